//! What a pull secret holds, and how one is made from a source. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use credhook_policy::{PullSecretFormat as Format, Source};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::ownership::creator;

/// The user names under which Google's registries take a key and a token.
const KEY_USER: &str = "_json_key";
const TOKEN_USER: &str = "oauth2accesstoken";
/// The annotation that holds a [`Stamp`].
const STAMP: &str = "credhook.io/token";
const SOURCE: &str = "credhook.io/source";

pub(super) type Hosts = BTreeSet<String>;

/// Stands for a pull secret's content, which is not kept: there may be thousands, and large ones.
///
/// For a login of our own making it has two parts, so that it follows from a key's digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Digest {
    pub(super) hosts: u64,
    password: u64,
}

/// The same in every replica of one build.
pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// An access token. Not `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub(super) struct Token {
    pub(super) text: String,
    /// In milliseconds of Unix time.
    pub(super) issued: i64,
}

/// Says which token a copy holds. Each replica has its own, and leaves a newer one be.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) issued: i64,
    digest: u64,
}

/// Registry credentials. Not `Debug`, so that they cannot be logged.
#[derive(PartialEq, Eq)]
pub(super) struct Content {
    pub(super) format: Format,
    pub(super) digest: Digest,
    pub(super) stamp: Option<Stamp>,
    config: Vec<u8>,
}

impl Content {
    /// Logs in to each host with a Google service account key.
    pub(super) fn from_key(key: &str, hosts: &Hosts) -> Self {
        Self::login(KEY_USER, key, hosts)
    }

    pub(super) fn from_token(token: &Token, hosts: &Hosts) -> Self {
        let login = Self::login(TOKEN_USER, &token.text, hosts);
        Self { stamp: Some(Stamp { issued: token.issued, digest: login.digest.password }), ..login }
    }

    pub(super) fn size(&self) -> usize {
        self.config.len()
    }

    pub(super) fn to_data(&self) -> BTreeMap<String, ByteString> {
        [(self.format.entry.into(), ByteString(self.config.clone()))].into()
    }

    pub(super) fn annotations(&self, source: &Source) -> BTreeMap<String, String> {
        let stamp = self.stamp.as_ref().map(|stamp| (STAMP.into(), json!(stamp).to_string()));
        stamp.into_iter().chain([(SOURCE.into(), source.to_string())]).collect()
    }

    fn login(user: &str, password: &str, hosts: &Hosts) -> Self {
        let auth = BASE64_STANDARD.encode(format!("{user}:{password}"));
        let login = json!({"username": user, "password": password, "auth": auth});
        let auths: Map<_, _> = hosts.iter().map(|host| (host.clone(), login.clone())).collect();
        let digest = Digest { hosts: hash(hosts), password: hash((user, password)) };
        let config = json!({"auths": auths}).to_string().into();
        Self { format: Format::CURRENT, digest, stamp: None, config }
    }

    fn take_from(secret: &mut Secret) -> Option<Self> {
        let format = Format::of(secret.type_.as_deref()?)?;
        let config = secret.data.as_mut()?.remove(format.entry)?.0;
        let rebuilt =
            Self::rebuild(&config).filter(|login| login.format == format && login.config == config);
        Some(rebuilt.unwrap_or_else(|| {
            let digest = Digest { hosts: 0, password: hash((format, &config)) };
            Self { format, digest, stamp: None, config }
        }))
    }

    /// The login that credhook would make of a config's hosts and its first password.
    fn rebuild(config: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Config {
            auths: BTreeMap<String, Login>,
        }
        #[derive(Deserialize)]
        struct Login {
            username: String,
            password: String,
        }
        let Config { auths } = serde_json::from_slice(config).ok()?;
        let Login { username, password } = auths.values().next()?;
        // Or one long password among many hosts would be rebuilt to gigabytes.
        let is_uniform =
            auths.values().all(|other| other.username == *username && other.password == *password);
        is_uniform.then(|| Self::login(username, password, &auths.keys().cloned().collect()))
    }
}

/// What is kept of a Secret that has the name of a synced pull secret.
pub(super) enum Held {
    /// One that some credhook created.
    Copy(CopyState),
    Foreign,
}

pub(super) struct CopyState {
    pub(super) creator: String,
    pub(super) version: String,
    /// `None` if it must be deleted to be changed.
    pub(super) writable_as: Option<Format>,
    pub(super) digest: Option<Digest>,
    /// What it was made from. A copy by 0.1.0 may not say.
    pub(super) source: Option<Source>,
    /// Only if it still holds that token.
    pub(super) stamp: Option<Stamp>,
}

impl From<Secret> for Held {
    fn from(mut secret: Secret) -> Self {
        let Some(creator) = creator(&secret.metadata).map(String::from) else {
            return Self::Foreign;
        };
        let content = Content::take_from(&mut secret);
        let (format, digest) = content.map(|content| (content.format, content.digest)).unzip();
        let annotations = secret.metadata.annotations.unwrap_or_default();
        let stamp =
            annotations.get(STAMP).and_then(|text| serde_json::from_str::<Stamp>(text).ok());
        Self::Copy(CopyState {
            creator,
            version: secret.metadata.resource_version.unwrap_or_default(),
            writable_as: format.filter(|_| secret.immutable != Some(true)),
            digest,
            source: annotations.get(SOURCE).and_then(|text| Source::parse(text)),
            stamp: stamp.filter(|stamp| digest.is_some_and(|held| held.password == stamp.digest)),
        })
    }
}

/// The source of `copyFrom`, or why it cannot be one.
#[derive(PartialEq)]
pub(super) struct Original(pub(super) Result<Arc<Content>, &'static str>);

impl From<Secret> for Original {
    fn from(mut secret: Secret) -> Self {
        if creator(&secret.metadata).is_some() {
            return Self(Err(
                "it is itself a copy; remove its label credhook.io/managed-by and its owner",
            ));
        }
        let content = Content::take_from(&mut secret).map(Arc::new);
        Self(content.ok_or("its type is not kubernetes.io/dockerconfigjson"))
    }
}

/// What is kept of the source of `gcpKey`, or why it holds no key.
pub(super) struct Key(pub(super) Result<KeyDigest, &'static str>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct KeyDigest {
    password: u64,
    pub(super) size: usize,
}

impl KeyDigest {
    pub(super) fn of(key: &str) -> Self {
        Self { password: hash((KEY_USER, key)), size: key.len() }
    }

    /// That of [`Content::from_key`].
    pub(super) fn for_hosts(self, hosts: &Hosts) -> Digest {
        Digest { hosts: hash(hosts), password: self.password }
    }
}

impl From<Secret> for Key {
    fn from(secret: Secret) -> Self {
        Self(key_in(secret).map(|key| KeyDigest::of(&key)))
    }
}

/// Takes `NAME.json`, as `use_gcp_secret` does, or else the only entry that is a key.
pub(crate) fn key_in(secret: Secret) -> Result<String, &'static str> {
    let mut data = secret.data.unwrap_or_default();
    let usual = format!("{}.json", secret.metadata.name.unwrap_or_default());
    if let Some(file) = data.remove(&usual) {
        return key_text(file).ok_or("its .json entry is not a service account key");
    }
    let mut keys = data.into_values().filter_map(key_text);
    match (keys.next(), keys.next()) {
        (Some(key), None) => Ok(key),
        (None, _) => Err("no entry is a service account key in JSON"),
        _ => Err("it holds several keys, and none is named after the Secret, with .json"),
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
        key_in(secret)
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
        let content =
            Content::from_key("{}", &["gcr.io".into(), "us-docker.pkg.dev".into()].into());
        let login = json!({"username": "_json_key", "password": "{}", "auth": "X2pzb25fa2V5Ont9"});
        assert_eq!(
            serde_json::from_slice::<Value>(&content.config).unwrap(),
            json!({"auths": {"gcr.io": login, "us-docker.pkg.dev": login}})
        );
    }
}
