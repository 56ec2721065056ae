//! The rules about pods: as written (an `Entry`), and checked.

mod credentials;
mod federation;
mod injection;
mod pull_secret;
mod source;

use std::sync::Arc;

pub(crate) use credentials::{Credentials, CredentialsEntry, CredentialsRule};
pub(crate) use federation::Federation;
pub use injection::CREDENTIAL_VARIABLES;
pub(crate) use injection::{CREDENTIAL_CONFIG, Injection, LIBRARY_VARIABLE, Mount, Variable};
pub(crate) use pull_secret::PullSecretEntry;
pub use pull_secret::PullSecretRule;
pub use source::Source;

use crate::Selector;
use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::{ObjectName, checked_string, is_label_word};

checked_string!(
    /// Short enough to follow `rule.` in the name of an annotation.
    RuleName,
    |name| name.len() <= 58 && is_label_word(name),
    "a rule name: use at most 58 letters, digits, `-`, `_` and `.`"
);

/// What every pod rule has: a name, and the pods that it is about.
#[derive(Debug, Clone)]
pub(crate) struct Scope {
    pub(crate) name: Arc<str>,
    pub(crate) mode: Mode,
    /// The annotation that records, on a pod, that the rule applied.
    pub(crate) annotation: String,
    pub(crate) namespace_selector: Selector,
    pub(crate) pod_selector: Selector,
    /// Empty for any.
    pub(crate) service_accounts: Vec<String>,
}

impl Scope {
    fn new(
        name: String,
        mode: Mode,
        namespace_selector: Selector,
        pod_selector: Selector,
        service_accounts: Option<Vec<ObjectName>>,
    ) -> Result<Self, Fault> {
        let service_accounts = not_empty(service_accounts, "serviceAccounts")?;
        Ok(Self {
            annotation: format!("credhook.io/rule.{name}"),
            name: name.into(),
            mode,
            namespace_selector,
            pod_selector,
            service_accounts: service_accounts.into_iter().map(|name| name.0).collect(),
        })
    }

    pub(crate) fn covers_service_account(&self, name: &str) -> bool {
        self.service_accounts.is_empty() || self.service_accounts.iter().any(|known| known == name)
    }
}

/// Refuses `[]`, which one reader takes for "any" and another for "none".
fn not_empty<T>(list: Option<Vec<T>>, key: &str) -> Result<Vec<T>, Fault> {
    if list.as_ref().is_some_and(Vec::is_empty) {
        return Err(Fault::at([key], format!("`{key}` is empty; list some, or leave it out")));
    }
    Ok(list.unwrap_or_default())
}
