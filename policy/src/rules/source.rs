//! The `source` of a rule under `pullSecrets`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::federation::Email;
use crate::names::{ObjectName, ShortName};

/// Where credhook gets a pull secret that it keeps in each selected namespace.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(from = "SourceEntry", into = "SourceEntry")]
pub enum Source {
    /// Built from the key in the Secret of this name, in the same namespace.
    GcpKey(String),
    /// Copied from this namespace, where it has the same name.
    CopyFrom(String),
    /// Short-lived tokens of the Google service account with this address.
    AccessToken(String),
}

impl Source {
    /// Reads what a copy records, which anyone in its namespace can have written.
    pub fn parse(text: &str) -> Option<Self> {
        let (kind, name) = text.split_once(' ')?;
        match kind {
            "gcpKey" => Some(Self::GcpKey(ObjectName::try_from(name.to_owned()).ok()?.0)),
            "copyFrom" => Some(Self::CopyFrom(ShortName::try_from(name.to_owned()).ok()?.0)),
            "accessToken" => Some(Self::AccessToken(Email::try_from(name.to_owned()).ok()?.0)),
            _ => None,
        }
    }
}

/// As each copy records it, such as `copyFrom registry`.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GcpKey(name) => write!(f, "gcpKey {name}"),
            Self::CopyFrom(namespace) => write!(f, "copyFrom {namespace}"),
            Self::AccessToken(account) => write!(f, "accessToken {account}"),
        }
    }
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
enum SourceEntry {
    GcpKey(ObjectName),
    CopyFrom(ShortName),
    AccessToken(AccessTokenEntry),
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a map with `serviceAccount`", deny_unknown_fields, rename_all = "camelCase")]
struct AccessTokenEntry {
    service_account: Email,
}

impl From<SourceEntry> for Source {
    fn from(entry: SourceEntry) -> Self {
        match entry {
            SourceEntry::GcpKey(secret) => Self::GcpKey(secret.0),
            SourceEntry::CopyFrom(namespace) => Self::CopyFrom(namespace.0),
            SourceEntry::AccessToken(token) => Self::AccessToken(token.service_account.0),
        }
    }
}

impl From<Source> for SourceEntry {
    fn from(source: Source) -> Self {
        match source {
            Source::GcpKey(secret) => Self::GcpKey(ObjectName(secret)),
            Source::CopyFrom(namespace) => Self::CopyFrom(ShortName(namespace)),
            Source::AccessToken(account) => {
                Self::AccessToken(AccessTokenEntry { service_account: Email(account) })
            }
        }
    }
}
