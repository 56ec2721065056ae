//! The plugins that the profile controller knows, and the identities that they name.

use serde::Deserialize;
use serde_json::Value;

use crate::names::{is_dns_word, is_subdomain};

/// The controller cuts this many bytes off an account without looking, and panics on a shorter one.
pub(super) const ACCOUNT_SUFFIX: &str = ".iam.gserviceaccount.com";

/// A kind of plugin that the profile controller applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum PluginKind {
    /// Binds a Google service account.
    WorkloadIdentity,
    /// Binds an AWS role.
    AwsIamForServiceAccount,
}

impl PluginKind {
    /// Every kind.
    pub const ALL: [Self; 2] = [Self::WorkloadIdentity, Self::AwsIamForServiceAccount];

    /// The value of a plugin's `kind`.
    pub fn name(self) -> &'static str {
        match self {
            Self::WorkloadIdentity => "WorkloadIdentity",
            Self::AwsIamForServiceAccount => "AwsIamForServiceAccount",
        }
    }

    /// The keys of a plugin's `spec`. The first names the account or the role.
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::WorkloadIdentity => &["gcpServiceAccount"],
            Self::AwsIamForServiceAccount => &["awsIamRole", "annotateOnly"],
        }
    }

    /// The kind of an entry of `spec.plugins`. Unlike the keys of its spec, case matters.
    pub(super) fn of(plugin: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| plugin["kind"] == kind.name())
    }

    pub(super) fn identity_field(self) -> &'static str {
        self.fields()[0]
    }

    pub(super) fn identity_form(self) -> &'static str {
        match self {
            Self::WorkloadIdentity => "NAME@PROJECT.iam.gserviceaccount.com",
            Self::AwsIamForServiceAccount => "arn:aws:iam::ACCOUNT:role/NAME",
        }
    }

    /// Whether an identity has the [form](Self::identity_form) that the controller can work with.
    pub(super) fn is_identity(self, text: &str) -> bool {
        match self {
            Self::WorkloadIdentity => account_id(text).is_some(),
            Self::AwsIamForServiceAccount => role_name(text).is_some(),
        }
    }

    /// Why the cloud would not create this identity, if it would not.
    pub(super) fn naming_fault(self, text: &str) -> Option<&'static str> {
        let is_id = |id: &str| (6..=30).contains(&id.len()) && id.starts_with(char::is_alphabetic);
        match self {
            Self::WorkloadIdentity => (!account_id(text).is_some_and(is_id))
                .then_some("an account's id is 6 to 30 of a-z, 0-9 and `-`, a letter first"),
            Self::AwsIamForServiceAccount => role_name(text)
                .is_none_or(|name| name.len() > 64)
                .then_some("a role's name is at most 64 letters, digits and `+=,.@_-`"),
        }
    }
}

fn account_id(email: &str) -> Option<&str> {
    let (id, project) = email.strip_suffix(ACCOUNT_SUFFIX)?.split_once('@')?;
    (is_dns_word(id) && is_subdomain(project)).then_some(id)
}

fn role_name(arn: &str) -> Option<&str> {
    let (partition, rest) = arn.strip_prefix("arn:")?.split_once(":iam::")?;
    let (account, path) = rest.split_once(":role/")?;
    let is_segment = |segment: &str| {
        !segment.is_empty()
            && segment.chars().all(|c| c.is_ascii_alphanumeric() || "+=,.@_-".contains(c))
    };
    let is_number = !account.is_empty() && account.bytes().all(|b| b.is_ascii_digit());
    let is_valid = is_dns_word(partition) && is_number && path.split('/').all(is_segment);
    path.rsplit('/').next().filter(|_| is_valid)
}
