//! `credhook serve`: starts each part, and stops them in order.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing_appender::non_blocking::ErrorCounter;

use crate::events::Events;
use crate::http::{Listener, Phase};
use crate::metrics::Metrics;
use crate::ownership::Installation;
use crate::tls::ServingCertificate;
use crate::{admission, certs, cluster, log, ops, policy_file, sync, tls};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The policy; read again whenever it changes
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// Where to serve /mutate and /validate, over TLS
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:10250", value_parser = address)]
    listen: SocketAddr,
    /// Where to serve /healthz, /readyz and /metrics, in plain HTTP
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080", value_parser = address)]
    ops_listen: SocketAddr,
    /// The certificate chain, as PEM; read again whenever it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Use no cluster, and skip the checks that need one
    #[arg(long, requires = "tls_cert")]
    standalone: bool,
    /// How long to keep serving after SIGTERM, while traffic moves to other replicas
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    drain_delay: u16,
    /// The least severe lines to log: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info", env = "CREDHOOK_LOG")]
    log_level: tracing::Level,
    /// Raise no Kubernetes Events
    #[arg(long)]
    no_events: bool,
    /// How often to renew the pull secrets that hold an `accessToken`, which lasts an hour
    #[arg(long, value_name = "DURATION", default_value = "20m", value_parser = renewal)]
    token_renewal: Duration,
    /// A namespace that gets no copy of a pull secret, besides kube-system
    #[arg(long, value_name = "NAMESPACE")]
    exclude: Vec<String>,
    #[command(flatten)]
    installation: Installation,
    #[command(flatten)]
    schedule: certs::Schedule,
}

/// Also takes `:10250`, as Go programs do.
fn address(text: &str) -> Result<SocketAddr, String> {
    let host = if text.starts_with(':') { "0.0.0.0" } else { "" };
    format!("{host}{text}").parse().map_err(|_| "expected IP:PORT, such as 0.0.0.0:10250".into())
}

fn renewal(text: &str) -> Result<Duration, &'static str> {
    let period = certs::duration(text)?;
    (period <= Duration::from_mins(50)).then_some(period).ok_or("expected at most 50m")
}

pub(crate) fn run(options: Options) -> Result<()> {
    // A review takes microseconds, which is less than handing it to another thread would.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    // Comparing two CRDs, on a thread of its own, recurses as deep as their schemas go.
    let runtime = runtime.enable_all().thread_stack_size(16 << 20).build()?;
    let (dropped_log_lines, _log) = log::start(options.log_level);
    let result = runtime.block_on(serve(options, dropped_log_lines));
    runtime.shutdown_background();
    result
}

async fn serve(options: Options, dropped_log_lines: ErrorCounter) -> Result<()> {
    let metrics = Arc::new(Metrics::new());
    let mut policy = policy_file::follow(options.policy, options.standalone, metrics.clone())?;

    let certificate = ServingCertificate::new(&metrics);
    let help = "no cluster to use: set KUBECONFIG, run in a pod, or give --standalone";
    let client = if options.standalone { None } else { Some(cluster::connect(help).await?) };
    match options.tls_cert.zip(options.tls_key) {
        Some((chain, key)) => tls::follow_files(chain, key, certificate.clone(), &metrics)?,
        None => {
            let client = client.clone().context("--standalone needs --tls-cert and --tls-key")?;
            let (installation, schedule) = (options.installation.clone(), options.schedule);
            certs::manage(client, installation, schedule, certificate.clone(), metrics.clone())?;
        }
    }
    let events = client.clone().filter(|_| !options.no_events).map(Events::start);
    let events = Arc::new(events.unwrap_or_default());
    let has_synced = Arc::new(AtomicBool::new(client.is_none()));
    if let Some(client) = client.clone() {
        let context = sync::Context {
            client,
            installation: options.installation,
            metrics: metrics.clone(),
            events: events.clone(),
            token_renewal: options.token_renewal,
            excluded: options.exclude,
            is_ready: has_synced.clone(),
        };
        policy = sync::start(context, policy);
    }
    let active = cluster::follow_policy(policy, client, metrics.clone());

    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
    let (set_phase, phase) = watch::channel(Phase::Serving);
    let reviews = Listener::bind(options.listen, Some(certificate.acceptor()?), phase.clone())?;
    let probes = Listener::bind(options.ops_listen, None, phase.clone())?;
    let (listen, ops_listen) = (reviews.address()?, probes.address()?);
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(%listen, %ops_listen, version, "listening");
    tokio::spawn(probes.serve(ops::router(ops::Ops {
        active: active.clone(),
        certificate,
        phase,
        metrics: metrics.clone(),
        dropped_log_lines,
        has_synced,
        caches_have_filled: false.into(),
    })));
    let reviews = tokio::spawn(reviews.serve(admission::router(active, metrics, events)));

    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {
            // Kubernetes sends SIGTERM before the API server learns to stop calling.
            tracing::info!(seconds = options.drain_delay, "draining");
            set_phase.send_replace(Phase::Draining);
            let delay = Duration::from_secs(options.drain_delay.into());
            let _ = tokio::time::timeout(delay, interrupt.recv()).await;
        }
    }
    set_phase.send_replace(Phase::Stopping);
    reviews.await?;
    tracing::info!("stopped");
    Ok(())
}
