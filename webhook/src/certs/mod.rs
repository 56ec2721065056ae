//! The certificate that credhook manages itself, with a CA of its own.
//!
//! Every replica does the same work and none leads. They share one Secret, and each write names the
//! resourceVersion that it was based on, so of two that race only one takes effect.

mod chain;
mod registration;
mod schedule;
mod x509;

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use chain::{Chain, Occasion, Stage};
use registration::Registration;
pub(crate) use schedule::{Schedule, duration};

use crate::cluster::{Watch, Written, ask};
use crate::metrics::Metrics;
use crate::ownership::{Draft, Installation, creator};
use crate::tls::ServingCertificate;

/// Bounds the traffic if something else keeps undoing credhook's writes.
const LEAST_PAUSE: Duration = Duration::from_millis(200);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// Keeps a valid certificate in `serving`, and its CA in the registrations, from now on.
pub(crate) fn manage(
    client: Client,
    installation: Installation,
    schedule: Schedule,
    serving: ServingCertificate,
    metrics: Arc<Metrics>,
) -> Result<()> {
    schedule.check()?;
    let secret_name = format!("{}-tls", installation.name);
    let changed = Arc::new(Notify::new());
    let secrets = Api::<Secret>::default_namespaced(client.clone());
    notify_of_changes(secrets, &secret_name, &changed, &metrics);
    for api in registration::apis(&client) {
        notify_of_changes(api, &installation.name, &changed, &metrics);
    }
    let manager = Manager {
        client,
        installation,
        secret_name,
        schedule,
        serving,
        known: Chain::default(),
        settled: None,
        served: None,
    };
    tokio::spawn(manager.run(changed, metrics));
    Ok(())
}

fn notify_of_changes<K>(api: Api<K>, name: &str, changed: &Arc<Notify>, metrics: &Arc<Metrics>)
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static,
{
    let (changed, watch) = (changed.clone(), Watch::new(api, Some(name), metrics));
    tokio::spawn(watch.follow(move |_| changed.notify_one()));
}

struct Manager {
    client: Client,
    installation: Installation,
    secret_name: String,
    schedule: Schedule,
    serving: ServingCertificate,
    /// What the Secret last held.
    known: Chain,
    /// The stage that the registrations agree with, and since when this replica has seen them
    /// agree.
    settled: Option<(Stage, Instant)>,
    served: Option<x509::Certificate>,
}

impl Manager {
    async fn run(mut self, changed: Arc<Notify>, metrics: Arc<Metrics>) {
        loop {
            let result = self.reconcile().await;
            if let Err(error) = &result {
                self.settled = None;
                metrics.certificate_reload_failures.inc();
                let error = format!("{error:#}");
                tracing::error!(error, "cannot manage the certificate; trying again");
            }
            let patience = if result.is_ok() { self.schedule.interval() } else { RETRY_PAUSE };
            tokio::time::sleep(LEAST_PAUSE).await;
            let _ = tokio::time::timeout(patience, changed.notified()).await;
        }
    }

    async fn reconcile(&mut self) -> Result<()> {
        // In this order, the bundle that is published is never older than the one it replaces.
        let registrations = Registration::read_all(&self.client, &self.installation.name).await?;
        let (stored, version) = self.read_secret().await?;
        self.known = stored.or_carry_on_from(&self.known);
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        self.serve_if_trusted(&registrations, now)?;

        let host = format!("{}.{}.svc", self.installation.name, self.client.default_namespace());
        let settled_for = self.settled_for(&registrations, now);
        let mut next = self.known.clone();
        let steps =
            next.advance(&Occasion { host: &host, schedule: self.schedule, now, settled_for })?;
        if !steps.is_empty() {
            if self.write_secret(&next, version.as_deref()).await? == Written::Overtaken {
                return Ok(());
            }
            steps.iter().for_each(|step| tracing::info!("{}", step.as_done()));
        }

        let bundle = next.bundle();
        for registration in registrations.iter().filter(|registration| !registration.holds(&bundle))
        {
            if registration.publish(&bundle).await? == Written::Done {
                tracing::info!("caBundle published");
            }
        }
        Ok(())
    }

    async fn read_secret(&self) -> Result<(Chain, Option<String>)> {
        let (api, name) =
            (Api::<Secret>::default_namespaced(self.client.clone()), &self.secret_name);
        let secret = ask(api.get_opt(name)).await;
        let Some(secret) = secret.with_context(|| format!("cannot read the Secret {name}"))? else {
            return Ok(Default::default());
        };
        ensure!(
            creator(&secret.metadata) == Some(&self.installation.name),
            "credhook did not create the Secret {name}, and leaves it alone; \
             delete it, or serve it with --tls-cert and --tls-key"
        );
        Ok((Chain::from_data(&secret.data.unwrap_or_default()), secret.metadata.resource_version))
    }

    async fn write_secret(&self, chain: &Chain, replaces: Option<&str>) -> Result<Written> {
        let Self { client, installation, secret_name: name, .. } = self;
        let draft = Draft {
            namespace: client.default_namespace(),
            name,
            secret_type: "kubernetes.io/tls",
            data: chain.to_data(),
            annotations: Default::default(),
            owner: installation.owner(client, &installation.name).await?,
            replaces,
        };
        let written = installation.write(client, draft).await;
        written.with_context(|| format!("cannot write the Secret {name}"))
    }

    /// Since readiness follows this, a ready replica is one that the API server can call.
    fn serve_if_trusted(&mut self, registrations: &[Registration], now: u64) -> Result<()> {
        let Some((certificate, issuer)) =
            self.known.certificate.as_ref().zip(self.known.issuer(now))
        else {
            return Ok(());
        };
        let is_trusted = registrations.iter().all(|registration| registration.trusts(&issuer.pem));
        if is_trusted && self.served.as_ref() != Some(certificate) {
            self.serving.set(certificate.pem.as_bytes(), self.known.key.as_bytes())?;
            self.served = Some(certificate.clone());
        }
        Ok(())
    }

    /// Each replica times this for itself, so their clocks need not agree.
    fn settled_for(&mut self, registrations: &[Registration], now: u64) -> Duration {
        let (stage, bundle) = (self.known.stage(now), self.known.bundle());
        let is_published = registrations.iter().all(|registration| registration.holds(&bundle));
        let unchanged = self.settled.take().filter(|(earlier, _)| *earlier == stage);
        self.settled = is_published.then(|| unchanged.unwrap_or((stage, Instant::now())));
        self.settled.as_ref().map_or(Duration::ZERO, |(_, since)| since.elapsed())
    }
}
