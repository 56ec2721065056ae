//! Whether a pod brings a credential of its own for an image.

use std::collections::HashMap;

use crate::gke::facts::{
    Answer, Facts, MountedKey, Named, Origin, PullSecret, Secret, ServiceAccount, Step, Text,
};

/// The accounts that Kubeflow Pipelines runs steps as: standalone, and in a Profile's namespace.
const PIPELINE_ACCOUNTS: [&str; 2] = ["pipeline-runner", "default-editor"];

type ByName<'a, T> = HashMap<Option<&'a str>, Vec<&'a Named<T>>>;

/// Tells whether an object with some origins is where a step runs.
pub(crate) type IsDeployed<'f> = &'f dyn Fn(&[Origin]) -> Answer;

/// What the inputs show of Secrets and ServiceAccounts. `None` is a name that is not known.
pub(crate) struct Credentials<'a> {
    accounts: ByName<'a, ServiceAccount>,
    secrets: ByName<'a, Secret>,
}

/// Those of one step.
pub(crate) struct Keyring<'a> {
    step: &'a Step,
    /// Each with the Secrets among the inputs that it may name.
    pub pull_secrets: Vec<(&'a PullSecret, Vec<&'a Secret>)>,
    pulls_as_itself: bool,
}

/// The names of the ServiceAccounts that `step` may run as; `None` if they are not known.
pub(super) fn account_names(step: &Step) -> Option<Vec<&str>> {
    match step.service_account.as_ref().map(Text::known) {
        None | Some(Some("pipeline-runner")) => Some(PIPELINE_ACCOUNTS.to_vec()),
        Some(name) => name.map(|name| vec![name]),
    }
}

fn by_name<T>(objects: &[Named<T>]) -> ByName<'_, T> {
    let mut index = ByName::new();
    for object in objects {
        index.entry(object.name.known()).or_default().push(object);
    }
    index
}

/// Of namesakes, those that `step` would meet: the ones that are surest to be deployed with it.
pub(super) fn nearest<'a, T>(
    namesakes: impl Iterator<Item = &'a Named<T>>,
    step: &Step,
    is_deployed: IsDeployed<'_>,
) -> Vec<&'a T> {
    let in_namespace = namesakes.filter(|namesake| namesake.may_share_namespace(step));
    let rated: Vec<_> =
        in_namespace.map(|secret| (is_deployed(&secret.origins), &secret.content)).collect();
    let surest = rated.iter().map(|&(answer, _)| answer).fold(Answer::Maybe, Answer::max);
    rated.into_iter().filter(|&(answer, _)| answer == surest).map(|(_, content)| content).collect()
}

impl<'a> Credentials<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        Self { accounts: by_name(&facts.service_accounts), secrets: by_name(&facts.secrets) }
    }

    pub fn keyring(&self, step: &'a Step, is_deployed: IsDeployed<'_>) -> Keyring<'a> {
        let namesakes: Vec<_> = match account_names(step) {
            Some(names) => {
                names.into_iter().filter_map(|name| self.accounts.get(&Some(name))).collect()
            }
            None => self.accounts.values().collect(),
        };
        let accounts: Vec<_> = (namesakes.into_iter())
            .flat_map(|all| nearest(all.iter().copied(), step, is_deployed))
            .collect();
        // Kubernetes gives a pod its ServiceAccount's pull secrets only if it has none of its own.
        let named: Vec<_> = if step.pull_secrets.is_empty() {
            accounts.iter().flat_map(|account| &account.pull_secrets).collect()
        } else {
            step.pull_secrets.iter().collect()
        };
        let pulls_as_itself = accounts.iter().any(|account| account.pulls_as_itself);
        Keyring { pulls_as_itself, ..self.keyring_of(named, step, is_deployed) }
    }

    /// If `step` had just these pull secrets.
    pub fn keyring_of(
        &self,
        named: impl IntoIterator<Item = &'a PullSecret>,
        step: &'a Step,
        is_deployed: IsDeployed<'_>,
    ) -> Keyring<'a> {
        let with_secrets = |named: &'a PullSecret| {
            let all = named.name.known().and_then(|name| self.secrets.get(&Some(name)));
            (named, nearest(all.into_iter().flatten().copied(), step, is_deployed))
        };
        Keyring {
            step,
            pull_secrets: named.into_iter().map(with_secrets).collect(),
            pulls_as_itself: false,
        }
    }
}

impl<'a> Keyring<'a> {
    /// The step's key, if this pull secret is the Secret that holds it, and so no pull secret.
    pub fn key_in(&self, named: &PullSecret, secrets: &[&Secret]) -> Option<&'a MountedKey> {
        self.step
            .key
            .as_ref()
            .filter(|key| key.secret.known() == Some(&named.name) && !holds_logins(secrets))
    }

    /// Why each pull secret is of no use for `image`; `None` if something may pull it.
    pub fn objections(&self, image: &Text) -> Option<Vec<String>> {
        let objection = |(named, secrets): &(&PullSecret, Vec<&Secret>)| {
            let may_serve = |secret: &&Secret| match secret {
                Secret::OtherType => false,
                Secret::Logins(logins) => logins.iter().any(|login| may_be_for(login, image)),
                Secret::Unknown => true,
            };
            let name = &named.name;
            Some(if named.is_bare && self.step.language.is_kfp() {
                format!("kfp takes the string `{name}` letter by letter; give it a list")
            } else if named.is_bare {
                format!("the server refuses `{name}` in `imagePullSecrets`; write `name: {name}`")
            } else if self.key_in(named, secrets).is_some() {
                format!("the pull secret `{name}` holds a key, which the kubelet does not read")
            } else if secrets.is_empty() || secrets.iter().any(may_serve) {
                return None;
            } else if holds_logins(secrets) {
                format!("the pull secret `{name}` has no login for this registry")
            } else {
                format!("the Secret `{name}` is not of type kubernetes.io/dockerconfigjson")
            })
        };
        self.pull_secrets
            .iter()
            .map(objection)
            .collect::<Option<_>>()
            .filter(|_| !self.pulls_as_itself)
    }
}

/// Whether one of `secrets` may have a type that the kubelet reads.
pub(crate) fn holds_logins(secrets: &[&Secret]) -> bool {
    secrets.iter().any(|secret| **secret != Secret::OtherType)
}

/// As the kubelet matches: each label of the host is a glob, and the path is a prefix.
fn may_be_for(login: &Text, image: &Text) -> bool {
    fn split(text: &str) -> (&str, &str) {
        text.split_once('/').unwrap_or((text, ""))
    }
    let (host, path) = split(login.split_once("://").map_or(&**login, |(_, rest)| rest));
    let path = path.strip_prefix("v1/").or(path.strip_prefix("v2/")).unwrap_or(path);
    let (image_host, image_path) = split(image.trim());
    let fits = |(glob, label): (&str, &str)| match glob.split_once('*').zip(glob.rsplit_once('*')) {
        Some(((start, _), (_, end))) => label.starts_with(start) && label.ends_with(end),
        None => glob.eq_ignore_ascii_case(label),
    };
    let is_host = if !image.part(image_host).is_known() {
        ["gcr.io", "pkg.dev"]
            .iter()
            .any(|google| host.ends_with(google) && image_host.ends_with(google))
    } else {
        host.split('.').count() == image_host.split('.').count()
            && host.split('.').zip(image_host.split('.')).all(fits)
    };
    !login.is_known()
        || is_host && (image_path.starts_with(path) || !image.part(image_path).is_known())
}

#[cfg(test)]
mod tests {
    use super::may_be_for;

    #[test]
    fn a_login_is_for_a_host_and_perhaps_a_path() {
        for (login, is_for) in [
            ("us-docker.pkg.dev", true),
            ("https://us-docker.pkg.dev/v2/", true),
            ("*.pkg.dev", true),
            ("*-docker.pkg.dev/acme", true),
            ("${REGISTRY}", true),
            ("us-docker.pkg.dev/other", false),
            ("europe-docker.pkg.dev", false),
            ("pkg.dev", false),
            ("*.dev", false),
            ("https://index.docker.io/v1/", false),
        ] {
            assert_eq!(
                may_be_for(&login.into(), &"us-docker.pkg.dev/acme/ml/train".into()),
                is_for,
                "{login}"
            );
        }
        assert!(may_be_for(
            &"us-docker.pkg.dev".into(),
            &"${REGION}-docker.pkg.dev/acme/ml/train".into()
        ));
    }
}
