//! Reads the objects that change how pods pull: ServiceAccounts, Secrets and Namespaces.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::field::Field;
use super::pod::pull_secrets;
use super::yaml::Yaml;
use crate::gke::facts::{Facts, Labels, Named, Secret, ServiceAccount, StepLanguage, Text};

fn named<T>(object: Yaml<'_>, content: T) -> Option<Named<T>> {
    let metadata = object.get("metadata")?;
    Some(Named {
        name: metadata.string("name")?,
        namespace: metadata.get("namespace").and_then(|name| name.known()),
        file: object.place().source.path.clone(),
        content,
    })
}

pub(super) fn read_service_account(account: Yaml<'_>, facts: &mut Facts) {
    let opt_in = account.at(&["metadata", "annotations", "iam.gke.io/enable-wi-image-pull"]);
    let list = account.get("imagePullSecrets");
    let content = ServiceAccount {
        pull_secrets: list.iter().flat_map(|it| pull_secrets(it, StepLanguage::PodSpec)).collect(),
        pulls_as_itself: opt_in.is_some_and(|value| value.known().is_none_or(|it| it == "true")),
    };
    facts.service_accounts.extend(named(account, content));
}

pub(super) fn read_namespace(namespace: Yaml<'_>, facts: &mut Facts) {
    let labels = namespace.at(&["metadata", "labels"]).map_or(Some(Vec::new()), |it| it.entries());
    let known = |(key, value): (Text, Yaml<'_>)| Some((key.to_string(), value.known()?));
    let labels = labels.and_then(|all| all.into_iter().map(known).collect::<Option<Labels>>());
    facts.namespaces.extend(labels.and_then(|labels| named(namespace, labels)));
}

pub(super) fn read_secret(secret: Yaml<'_>, facts: &mut Facts) {
    let kind = secret.string("type").unwrap_or_default();
    let content = match &*kind {
        "kubernetes.io/dockerconfigjson" => logins(secret, ".dockerconfigjson", "/auths"),
        "kubernetes.io/dockercfg" => logins(secret, ".dockercfg", ""),
        _ => kind.is_known().then_some(Secret::OtherType),
    };
    facts.secrets.extend(named(secret, content.unwrap_or(Secret::Unknown)));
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
