//! What a pull secret holds, and how one is made from a source. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Map, Value, json};

use crate::ownership::creator;

/// A type of Secret that the kubelet pulls with, and the one entry that it reads there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Format {
    pub(super) secret_type: &'static str,
    entry: &'static str,
}

const CURRENT: Format =
    Format { secret_type: "kubernetes.io/dockerconfigjson", entry: ".dockerconfigjson" };
const LEGACY: Format = Format { secret_type: "kubernetes.io/dockercfg", entry: ".dockercfg" };

/// Registry credentials. Not `Debug`, so that they cannot be logged.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Content {
    pub(super) format: Format,
    config: Vec<u8>,
}

impl Content {
    /// Logs in to each host with a Google service account key.
    pub(super) fn from_key(key: &str, hosts: &BTreeSet<&str>) -> Self {
        let auth = BASE64_STANDARD.encode(format!("_json_key:{key}"));
        let login = json!({"username": "_json_key", "password": key, "auth": auth});
        let auths: Map<_, _> = hosts.iter().map(|&host| (host.into(), login.clone())).collect();
        Self { format: CURRENT, config: json!({"auths": auths}).to_string().into() }
    }

    pub(super) fn to_data(&self) -> BTreeMap<String, ByteString> {
        [(self.format.entry.into(), ByteString(self.config.clone()))].into()
    }

    pub(super) fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.format, &self.config).hash(&mut hasher);
        hasher.finish()
    }

    fn take_from(secret: &mut Secret) -> Option<Self> {
        let is_used = |format: &Format| secret.type_.as_deref() == Some(format.secret_type);
        let format = [CURRENT, LEGACY].into_iter().find(is_used)?;
        Some(Self { format, config: secret.data.as_mut()?.remove(format.entry)?.0 })
    }
}

/// A Secret that has the name of a synced pull secret.
pub(super) enum Held {
    /// One that some credhook created. There may be thousands, so their content is not kept.
    Copy(CopyState),
    /// Someone else's; `None` if it is no pull secret.
    Original(Option<Content>),
}

pub(super) struct CopyState {
    pub(super) creator: String,
    pub(super) version: String,
    /// `None` if it must be deleted to be changed.
    pub(super) writable_as: Option<Format>,
    pub(super) digest: Option<u64>,
}

impl From<Secret> for Held {
    fn from(mut secret: Secret) -> Self {
        let content = Content::take_from(&mut secret);
        let Some(creator) = creator(&secret.metadata) else { return Self::Original(content) };
        let format = content.as_ref().map(|content| content.format);
        Self::Copy(CopyState {
            creator: creator.into(),
            version: secret.metadata.resource_version.unwrap_or_default(),
            writable_as: format.filter(|_| secret.immutable != Some(true)),
            digest: content.as_ref().map(Content::digest),
        })
    }
}

/// The key file in a Secret, or why there is none.
pub(super) struct Key(pub(super) Result<String, &'static str>);

impl From<Secret> for Key {
    /// Takes `NAME.json`, as `use_gcp_secret` does, or else the only entry that is a key.
    fn from(secret: Secret) -> Self {
        let mut data = secret.data.unwrap_or_default();
        let usual = format!("{}.json", secret.metadata.name.unwrap_or_default());
        if let Some(file) = data.remove(&usual) {
            return Self(key_text(file).ok_or("its .json entry is not a service account key"));
        }
        let mut keys = data.into_values().filter_map(key_text);
        Self(match (keys.next(), keys.next()) {
            (Some(key), None) => Ok(key),
            (None, _) => Err("no entry is a service account key in JSON"),
            _ => Err("it holds several keys, and none is named after the Secret, with .json"),
        })
    }
}

fn key_text(file: ByteString) -> Option<String> {
    let (text, _) = crdlint_manifest::decode(file.0).ok()?;
    let fields: Map<String, Value> = serde_json::from_str(&text).ok()?;
    // Google's other credential files have a `type` too, and no registry takes them.
    fields.get("type").is_none_or(|kind| kind == "service_account").then(|| text.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = r#"{"type": "service_account", "private_key": "a\nb"}"#;

    fn key_among(entries: &[(&str, &[u8])]) -> Result<String, &'static str> {
        let data = entries.iter().map(|&(name, file)| (name.into(), ByteString(file.into())));
        let mut secret = Secret { data: Some(data.collect()), ..Secret::default() };
        secret.metadata.name = Some("user-gcp-sa".into());
        Key::from(secret).0
    }

    #[test]
    fn the_key_is_the_usual_entry_or_else_the_only_one() {
        let key = KEY.as_bytes();
        assert_eq!(key_among(&[("old.json", b"{}"), ("user-gcp-sa.json", key)]).unwrap(), KEY);
        assert_eq!(key_among(&[("README", b"hello"), ("key.json", key)]).unwrap(), KEY);
        assert!(key_among(&[("a.json", key), ("b.json", key)]).unwrap_err().contains("several"));
        assert!(key_among(&[]).unwrap_err().contains("no entry"));
    }

    #[test]
    fn other_files_are_not_keys() {
        for file in [&br#"{"type": "external_account"}"#[..], b"[]", b"{", b"\xff"] {
            let cause = key_among(&[("user-gcp-sa.json", file)]).unwrap_err();
            assert!(cause.contains("not a service account key"));
        }
    }

    #[test]
    fn a_key_saved_on_windows_is_read() {
        let marked = format!("\u{feff}{KEY}");
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [marked.as_bytes(), &utf16] {
            assert_eq!(key_among(&[("user-gcp-sa.json", file)]).unwrap(), KEY);
        }
    }

    #[test]
    fn a_key_logs_in_to_each_host() {
        let content = Content::from_key("{}", &["gcr.io", "us-docker.pkg.dev"].into());
        let login = json!({"username": "_json_key", "password": "{}", "auth": "X2pzb25fa2V5Ont9"});
        assert_eq!(
            serde_json::from_slice::<Value>(&content.config).unwrap(),
            json!({"auths": {"gcr.io": login, "us-docker.pkg.dev": login}})
        );
    }
}
