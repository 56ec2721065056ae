//! Names the cause of one failing pull, from the registry's answer and the pull secrets. Pure.

use credhook_policy::is_google_registry;

use super::answer::Failure;
use super::case::{Case, Standing};
use super::facts::{Facts, Probe};
use super::stuck::{Pull, StuckPod};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    NoPullSecret,
    SecretMissing,
    SecretMalformed,
    SecretForAnotherRegistry,
    CredentialsRefused,
    ImageNotFound,
    RegistryUnreachable,
    RateLimited,
    WrongPlatform,
    Unknown,
}

impl Cause {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::NoPullSecret => "no-pull-secret",
            Self::SecretMissing => "secret-missing",
            Self::SecretMalformed => "secret-malformed",
            Self::SecretForAnotherRegistry => "secret-for-another-registry",
            Self::CredentialsRefused => "credentials-refused",
            Self::ImageNotFound => "image-not-found",
            Self::RegistryUnreachable => "registry-unreachable",
            Self::RateLimited => "rate-limited",
            Self::WrongPlatform => "wrong-platform",
            Self::Unknown => "unknown",
        }
    }
}

/// It names no pod, so that pods with the same fault have the same diagnosis.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Diagnosis {
    pub(super) cause: Cause,
    pub(super) why: Vec<String>,
    pub(super) probe: Vec<String>,
    pub(super) policy: Vec<String>,
    /// Sentences, and indented commands.
    pub(super) fix: Vec<String>,
}

pub(super) fn diagnose(pod: &StuckPod, pull: &Pull, facts: &Facts) -> Diagnosis {
    let Some(image) = pull.valid_image() else {
        let fix = "Correct `image`. Look for capitals, spaces, a scheme, or a variable that was \
             not filled in.";
        return Diagnosis::new(Cause::ImageNotFound, "The image's name is not valid.", fix);
    };
    let case = Case::new(pod, pull, facts, image);
    let probe = facts.probes.get(&(pod.uid.clone(), pull.image.clone()));
    let mut diagnosis = case.explain(probe);
    diagnosis.probe.extend(probe.map(|probe| case.tell(probe)));
    diagnosis
}

impl Diagnosis {
    fn new(cause: Cause, why: impl Into<String>, fix: impl Into<String>) -> Self {
        let (probe, policy) = Default::default();
        Self { cause, why: vec![why.into()], probe, policy, fix: vec![fix.into()] }
    }
}

impl Case<'_> {
    /// The node's answer counts, unless it gave none or a probe got past its refusal.
    fn failure(&self, probe: Option<&Probe>) -> Option<Failure> {
        let probed = match probe {
            Some(Probe::Served(platforms)) if self.lacks_platform(platforms) => {
                Some(Failure::WrongPlatform)
            }
            Some(Probe::Failed(failure @ (Failure::NotFound | Failure::Refused))) => Some(*failure),
            _ => None,
        };
        // In their own clouds nodes log in to these by themselves, which a probe cannot.
        let host = self.image.host();
        let is_a_clouds = is_google_registry(host)
            || host.ends_with(".amazonaws.com")
            || host.ends_with(".azurecr.io");
        let probed = probed.filter(|probed| *probed != Failure::Refused || !is_a_clouds);
        match self.pull.failure() {
            None => probed,
            Some(Failure::Refused) if !self.offered.is_empty() => probed.or(Some(Failure::Refused)),
            failure => failure,
        }
    }

    fn lacks_platform(&self, platforms: &[String]) -> bool {
        !platforms.is_empty()
            && self.facts.platform(self.pod).is_some_and(|own| !platforms.contains(&own))
    }

    fn explain(&self, probe: Option<&Probe>) -> Diagnosis {
        let (host, failure) = (self.image.host(), self.failure(probe));
        let is_served = matches!(probe, Some(Probe::Served(_)));
        let has_unseen = self.secrets.iter().any(|secret| secret.0 == Standing::Unseen);
        let (cause, why, fix): (_, String, &str) = match (failure, self.standing()) {
            (Some(Failure::NeverPulled), _) => (
                Cause::ImageNotFound,
                "The image is not on the node, and `imagePullPolicy` is Never.".into(),
                "Load the image onto the node, or set `imagePullPolicy: IfNotPresent`.",
            ),
            (_, Some(Standing::Unparsable(_))) => return self.blame_secrets(),
            (Some(Failure::Refused), _) if is_served => (
                Cause::Unknown,
                format!(
                    "{host} refused the node's last try, but serves the image to this \
                     machine now."
                ),
                "If a Secret or a role has just changed, wait up to five minutes or recreate \
                 the pod. Otherwise look for a mirror on the node, or a limit on addresses.",
            ),
            (Some(Failure::Refused), _) => return self.blame_secrets(),
            (None, Some(Standing::Missing | Standing::WrongType(_) | Standing::Empty(_)))
                if !is_served =>
            {
                let mut diagnosis = self.blame_secrets();
                diagnosis.why.push(
                    "The registry's answer is not known, so there may be another fault too.".into(),
                );
                return diagnosis;
            }
            (None, _) => (
                Cause::Unknown,
                "Neither the pod's status nor an Event gives the registry's answer.".into(),
                "Run this again after the kubelet's next try, within five minutes, or \
                 with --probe.",
            ),
            (Some(Failure::BadSecret), _) if has_unseen => (
                Cause::SecretMalformed,
                "The kubelet cannot parse one of the pull secrets, and so pulls nothing \
                 for the pod."
                    .into(),
                "Have it made again with `kubectl create secret docker-registry`.",
            ),
            (Some(Failure::NotFound), _) => (
                Cause::ImageNotFound,
                format!("{host} does not have this repository, tag or digest."),
                "Correct `image`, or push the image.",
            ),
            (Some(Failure::WrongPlatform), _) => (
                Cause::WrongPlatform,
                format!(
                    "The image is not built for {}.",
                    self.facts.platform(self.pod).as_deref().unwrap_or("the node's platform")
                ),
                "Build it for that platform too, or select other nodes by the label \
                 `kubernetes.io/arch` or `kubernetes.io/os`.",
            ),
            (Some(Failure::RateLimited), _) => (
                Cause::RateLimited,
                format!("{host} is limiting pulls."),
                if self.offered.is_empty() && !has_unseen {
                    "Wait, or use a mirror. The pod has no login for it, and a pull \
                     secret usually raises the limit."
                } else {
                    "Wait, use a mirror, or raise the account's limit."
                },
            ),
            (Some(Failure::Throttled), _) => (
                Cause::RateLimited,
                "The kubelet started more pulls than it allows itself.".into(),
                "Wait, or raise `registryPullQPS` and `registryBurst` in the kubelet's \
                 configuration.",
            ),
            (Some(Failure::Untrusted), _) => (
                Cause::RegistryUnreachable,
                format!("The node cannot make a trusted TLS connection to {host}."),
                "Give the registry a valid certificate, or give its CA to the nodes' \
                 container runtime.",
            ),
            (Some(Failure::Unreachable), _) => (
                Cause::RegistryUnreachable,
                format!("{host} is down, or the node cannot reach it."),
                if self.pool().is_some() && !is_google_registry(host) {
                    "Check the host's name, and the node's DNS, firewall and proxy. \
                     Private GKE nodes need Cloud NAT to reach it."
                } else {
                    "Check the host's name, and the node's DNS, firewall and proxy."
                },
            ),
            (Some(Failure::BadSecret), _) => (
                Cause::Unknown,
                "The node could not parse a login at its last try, but the pod's pull \
                 secrets parse now."
                    .into(),
                "If one has just changed, wait or recreate the pod. Otherwise look at \
                 the node's own registry logins.",
            ),
            (Some(Failure::InvalidName | Failure::Other), _) => (
                Cause::Unknown,
                "The node's error is not one that credhook can explain.".into(),
                "Read the error, and the log of the node's container runtime. --probe \
                 tells whether the registry is at fault.",
            ),
        };
        let mut diagnosis = Diagnosis::new(cause, why, fix);
        // A registry may answer so to someone who has not logged in.
        if matches!(
            failure,
            None | Some(Failure::NotFound | Failure::RateLimited | Failure::BadSecret)
        ) {
            let is_amiss = |secret: &&(Standing<'_>, &str)| {
                !matches!(secret.0, Standing::Offered | Standing::Elsewhere)
            };
            diagnosis
                .why
                .extend(self.secrets.iter().filter(is_amiss).map(|secret| self.describe(*secret)));
        }
        diagnosis
    }

    fn blame_secrets(&self) -> Diagnosis {
        let (host, standing) = (self.image.host(), self.standing());
        let cause = match standing {
            None => Cause::NoPullSecret,
            Some(Standing::Offered) => Cause::CredentialsRefused,
            Some(Standing::Missing) => Cause::SecretMissing,
            Some(Standing::Unparsable(_) | Standing::WrongType(_) | Standing::Empty(_)) => {
                Cause::SecretMalformed
            }
            Some(Standing::Unseen) => Cause::Unknown,
            Some(Standing::Elsewhere) => Cause::SecretForAnotherRegistry,
        };
        let mut why = match standing {
            None => vec![format!("{host} refused the pull, and the pod has no pull secret.")],
            Some(Standing::Unseen) => vec![format!("{host} refused the pull.")],
            _ => Vec::new(),
        };
        let is_blocked = matches!(standing, Some(Standing::Unparsable(_)));
        let bears = |secret: &&(Standing<'_>, &str)| match secret.0 {
            Standing::Offered => !is_blocked,
            Standing::Elsewhere => standing == Some(Standing::Elsewhere),
            _ => true,
        };
        why.extend(self.secrets.iter().filter(bears).map(|secret| self.describe(*secret)));
        let (mut policy, mut fix) = (Vec::new(), self.mend_secret());
        if !is_blocked {
            why.extend(self.hints());
            why.extend(self.mounted_key().map(|secret| {
                format!(
                    "The pod mounts a Google key from `{secret}`, but a mounted key cannot \
                     pull. Only a pull secret or the node's own account can."
                )
            }));
            policy = self.consult_policy(&mut fix);
            fix.extend(self.mend_node_pool());
        }
        Diagnosis { cause, why, probe: Vec::new(), policy, fix }
    }

    fn tell(&self, probe: &Probe) -> String {
        let host = self.image.host();
        let outcome = match probe {
            Probe::NotMade(reason) => return format!("Not probed: {reason}."),
            Probe::Served(platforms) if self.lacks_platform(platforms) => {
                format!("has the image only for {}", platforms[..platforms.len().min(8)].join(", "))
            }
            Probe::Served(_) => "serves the manifest".into(),
            Probe::Failed(Failure::Refused) => "refuses".into(),
            Probe::Failed(Failure::NotFound) => "does not have the image".into(),
            Probe::Failed(Failure::RateLimited) => "is limiting pulls".into(),
            Probe::Failed(Failure::Unreachable) => "cannot be reached".into(),
            Probe::Failed(_) => "answers with something other than a manifest".into(),
        };
        let mut secrets: Vec<_> = self.offered.iter().map(|(secret, _)| *secret).collect();
        secrets.dedup();
        let with = if secrets.is_empty() {
            "no login".into()
        } else {
            format!("`{}`", secrets.join("`, `"))
        };
        format!("From this machine, with {with}, {host} {outcome}.")
    }
}
