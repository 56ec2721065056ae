//! `--probe`: asks registries for manifests. No text of a registry's is passed on.

use std::collections::HashMap;
use std::time::Duration;

use credhook_policy::{Fact, is_loopback};
use futures_util::{StreamExt, stream};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as Error, OciErrorCode as Code};
use oci_client::manifest::OciManifest;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};

use super::answer::Failure;
use super::facts::{Facts, Key, Probe};
use super::keyring::{Flaw, Login};
use super::stuck::{Pull, StuckPod};
use crate::tls;

/// For one image, with all of its logins.
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_PROBES: usize = 32;
const AT_ONCE: usize = 16;

/// Pods with the same image and logins share a probe.
pub(super) async fn probe_all(pods: &[StuckPod], facts: &Facts) -> HashMap<Key, Probe> {
    let readiness = tls::prepare_to_call("a registry");
    let (mut questions, mut asked, mut probes) = (Vec::new(), Vec::new(), HashMap::new());
    for (pod, pull) in pods.iter().flat_map(|pod| pod.pulls.iter().map(move |pull| (pod, pull))) {
        let key = (pod.uid.clone(), pull.image.clone());
        let question = readiness
            .as_ref()
            .map_err(ToString::to_string)
            .and_then(|()| question(pod, pull, facts));
        let place = question.and_then(|question| {
            match questions.iter().position(|known| *known == question) {
                Some(place) => Ok(place),
                None if questions.len() == MOST_PROBES => {
                    Err(format!("a run makes at most {MOST_PROBES} probes; name a pod"))
                }
                None => {
                    questions.push(question);
                    Ok(questions.len() - 1)
                }
            }
        });
        match place {
            Ok(place) => asked.push((key, place)),
            Err(reason) => drop(probes.insert(key, Probe::NotMade(reason))),
        }
    }
    let probing = stream::iter(&questions).map(|(image, logins)| probe(image, logins));
    let answers: Vec<_> = probing.buffered(AT_ONCE).collect().await;
    probes.extend(asked.into_iter().map(|(key, place)| (key, answers[place].clone())));
    probes
}

/// The image and the logins for it, or why a probe would not show what the kubelet sees.
fn question<'a>(
    pod: &'a StuckPod,
    pull: &Pull,
    facts: &'a Facts,
) -> Result<(Reference, Vec<&'a Login>), String> {
    for name in &pod.pull_secrets {
        match facts.pull_secret(pod, name) {
            Fact::Known(Err(Flaw::Unparsable(_))) => {
                return Err("the kubelet would not ask either".into());
            }
            Fact::Unchecked => return Err(format!("`{name}` could not be read")),
            _ => {}
        }
    }
    let invalid = "the image's name is not valid";
    let image = pull.valid_image().ok_or(invalid)?;
    // Both parsers must agree on the host, or a login could go to another.
    let reference = image.to_string().parse::<Reference>().ok();
    let reference =
        reference.filter(|reference| reference.registry() == image.host()).ok_or(invalid)?;
    let logins = facts.offered(pod, &image).into_iter().map(|(_, login)| login);
    Ok((reference, logins.filter(|login| !login.is_blank()).collect()))
}

/// Like the kubelet, tries each login in turn, and none only if there is none.
async fn probe(image: &Reference, logins: &[&Login]) -> Probe {
    let basic = |login: &&Login| RegistryAuth::Basic(login.user.clone(), login.password.clone());
    let tries: Vec<_> = logins
        .iter()
        .map(basic)
        .chain(logins.is_empty().then_some(RegistryAuth::Anonymous))
        .collect();
    let image = image.clone();
    // In a task, since the library panics at a token that cannot be a header.
    let task = tokio::spawn(tokio::time::timeout(PATIENCE, async move {
        let mut furthest = Failure::Other;
        for auth in &tries {
            match platforms(&image, auth).await {
                Ok(platforms) => return Probe::Served(platforms),
                Err(error) => furthest = furthest.min(failure(&error)),
            }
        }
        Probe::Failed(furthest)
    }));
    task.await.map_or(Probe::Failed(Failure::Other), |probe| {
        probe.unwrap_or(Probe::Failed(Failure::Unreachable))
    })
}

async fn platforms(image: &Reference, auth: &RegistryAuth) -> Result<Vec<String>, Error> {
    let mut config = ClientConfig::default();
    if is_loopback(image.registry()) {
        // As containerd does. Naming a proxy that nothing uses turns off those of the environment,
        // which would be sent the login in the clear.
        config.protocol = ClientProtocol::Http;
        config.http_proxy = Some("http://127.0.0.1:1".into());
        config.no_proxy = Some("*,0.0.0.0/0,::/0".into());
    }
    // A client keeps the first login that it is given.
    let client = Client::try_from(config)?;
    client.auth(image, auth, RegistryOperation::Pull).await?;
    let OciManifest::ImageIndex(index) = client.pull_manifest(image, auth).await?.0 else {
        return Ok(Vec::new());
    };
    let listed = index.manifests.into_iter().filter_map(|entry| entry.platform);
    let names = listed.map(|platform| format!("{}/{}", platform.os, platform.architecture));
    let is_plain = |name: &String| {
        name.len() < 24 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'/')
    };
    // An attestation is listed as unknown/unknown.
    Ok(names.filter(|name| is_plain(name) && name != "unknown/unknown").collect())
}

fn failure(error: &Error) -> Failure {
    match error {
        Error::UnauthorizedError { .. } | Error::ServerError { code: 403, .. } => Failure::Refused,
        Error::ServerError { code: 404, .. } => Failure::NotFound,
        Error::ServerError { code: 429, .. } => Failure::RateLimited,
        Error::ServerError { code: 500.., .. } | Error::RequestError(_) => Failure::Unreachable,
        // The library does not keep the status of the token's request.
        Error::AuthenticationFailure(body) => match Failure::of(body) {
            failure @ (Failure::RateLimited | Failure::NotFound | Failure::Unreachable) => failure,
            _ => Failure::Refused,
        },
        Error::RegistryError { envelope, .. } => {
            match envelope.errors.first().map(|error| &error.code) {
                Some(Code::Unauthorized | Code::Denied) => Failure::Refused,
                Some(Code::ManifestUnknown | Code::NameUnknown | Code::NotFound) => {
                    Failure::NotFound
                }
                Some(Code::Toomanyrequests) => Failure::RateLimited,
                _ => Failure::Other,
            }
        }
        _ => Failure::Other,
    }
}
