//! Reads the objects that change how pods pull: ServiceAccounts, Secrets, Namespaces, PodDefaults.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::built::names;
use super::field::Field;
use super::pod::pull_secrets;
use super::yaml::Yaml;
use crate::gke::facts::{
    Facts, Labels, Named, Origin, PodDefault, PullSecret, Secret, ServiceAccount, StepLanguage,
    Text,
};
use crate::input::resource::Resource;

fn named<T: Clone>(resource: &Resource, content: T) -> impl Iterator<Item = Named<T>> {
    let namespace = Yaml::of(&resource.document).at(&["metadata", "namespace"]);
    names(&resource.document).map(move |name| Named {
        name: name.into(),
        namespace: namespace.and_then(|name| name.known()),
        origins: Origin::all_of(resource),
        content: content.clone(),
    })
}

fn listed(list: Option<Yaml<'_>>) -> Vec<PullSecret> {
    list.iter().flat_map(|list| pull_secrets(list, StepLanguage::PodSpec)).collect()
}

pub(super) fn read_service_account(resource: &Resource, facts: &mut Facts) {
    let account = Yaml::of(&resource.document);
    let opt_in = account.at(&["metadata", "annotations", "iam.gke.io/enable-wi-image-pull"]);
    let mut content = ServiceAccount {
        pull_secrets: listed(account.get("imagePullSecrets")),
        pulls_as_itself: opt_in
            .is_some_and(|value| value.known().is_none_or(|known| known == "true")),
    };
    let doubts = resource.doubts.iter().filter(|doubt| !doubt.is_aimless());
    let open = doubts.filter(|doubt| doubt.at.keys().take(1).all(|key| key == "imagePullSecrets"));
    content
        .pull_secrets
        .extend(open.map(|doubt| PullSecret::new(Text::unknown(), doubt.place.clone())));
    facts.service_accounts.extend(named(resource, content));
}

pub(super) fn read_namespace(resource: &Resource, facts: &mut Facts) {
    let namespace = Yaml::of(&resource.document);
    let labels =
        namespace.at(&["metadata", "labels"]).map_or(Some(Vec::new()), |labels| labels.entries());
    let known = |(key, value): (Text, Yaml<'_>)| Some((key.to_string(), value.known()?));
    let labels = labels.and_then(|all| all.into_iter().map(known).collect::<Option<Labels>>());
    if let Some(labels) = labels.filter(|_| resource.doubts.is_empty()) {
        facts.namespaces.extend(named(resource, labels));
    }
}

pub(super) fn read_pod_default(resource: &Resource, facts: &mut Facts) {
    let Some(spec) = Yaml::of(&resource.document).get("spec") else { return };
    let selector = spec.get("selector").map(|given| serde_json::from_value(given.node.to_json()));
    if let Ok(selector) = selector.transpose().map(Option::unwrap_or_default) {
        let pull_secrets = listed(spec.get("imagePullSecrets"));
        facts.pod_defaults.extend(named(resource, PodDefault { selector, pull_secrets }));
    }
}

pub(super) fn read_secret(resource: &Resource, facts: &mut Facts) {
    let secret = Yaml::of(&resource.document);
    let kind = secret.string("type").unwrap_or_default();
    let content = match &*kind {
        "kubernetes.io/dockerconfigjson" => logins(secret, ".dockerconfigjson", "/auths"),
        "kubernetes.io/dockercfg" => logins(secret, ".dockercfg", ""),
        _ => kind.is_known().then_some(Secret::OtherType),
    };
    let content = content.filter(|_| resource.doubts.iter().all(|doubt| !doubt.at.is_root()));
    facts.secrets.extend(named(resource, content.unwrap_or(Secret::Unknown)));
}

/// `None` for a Secret that is encrypted, or empty for something else to fill in.
fn logins(secret: Yaml<'_>, key: &str, pointer: &str) -> Option<Secret> {
    let text = |section| secret.node.str_at(&[section, key]);
    let decoded = || STANDARD.decode(text("data")?.replace(['\r', '\n'], "")).ok();
    let bytes = text("stringData").map(|text| text.as_bytes().to_vec()).or_else(decoded)?;
    let config: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
    let logins = config.pointer(pointer)?.as_object().filter(|logins| !logins.is_empty())?;
    // A host in capitals is a word for some tool to replace.
    let is_open = logins
        .keys()
        .any(|host| !host.contains(char::is_lowercase) && host.contains(char::is_uppercase));
    (!is_open).then(|| Secret::Logins(logins.keys().map(|host| host.as_str().into()).collect()))
}
