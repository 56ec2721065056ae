//! The policy's `crdGuard` section: what becomes of an update that makes a CRD prune.

use serde::Deserialize;

use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::{checked_string, is_subdomain};
use crate::{Decision, Outcome, Policy};

/// The name of Kubeflow's Profile CRD.
pub const PROFILE_CRD: &str = "profiles.kubeflow.org";

/// The name under which these decisions are counted.
const GUARD: &str = "crdGuard";
const ALLOW_PRUNING: &str = "credhook.io/allow-pruning";

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a map with `crds`", deny_unknown_fields)]
pub(crate) struct CrdGuard {
    crds: Vec<CrdPattern>,
    #[serde(default)]
    pub(crate) mode: Mode,
}

checked_string!(
    CrdPattern,
    |pattern| pattern.contains('.') && is_subdomain(pattern.strip_prefix("*.").unwrap_or(pattern)),
    "a CRD's name, such as profiles.kubeflow.org, or a pattern such as *.acme.io"
);

/// An update of a CRD, as much of it as the policy reads.
pub struct CrdUpdate<'a> {
    /// The new CRD's annotations.
    pub annotation: &'a dyn Fn(&str) -> Option<&'a str>,
    /// A sentence for each place that it starts to prune, or why that is not known.
    pub losses: Result<Vec<String>, String>,
}

impl CrdGuard {
    /// What a `profiles` section brings when there is no `crdGuard`.
    pub(crate) fn for_profiles() -> Self {
        Self { crds: vec![CrdPattern(PROFILE_CRD.into())], mode: Mode::Audit }
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.crds.is_empty() {
            return Err(Fault::at(["crdGuard", "crds"], "`crds` is empty; list some"));
        }
        Ok(())
    }
}

impl Policy {
    /// Whether updates of the CRD with this name are compared.
    #[doc(hidden)]
    pub fn guards_crd(&self, name: &str) -> bool {
        let matches = |CrdPattern(pattern): &CrdPattern| match pattern.strip_prefix('*') {
            Some(suffix) => name.ends_with(suffix),
            None => name == pattern,
        };
        self.crd_guard.as_ref().is_some_and(|guard| guard.crds.iter().any(matches))
    }

    /// Refuses an update of a guarded CRD that loses data. One that cannot be judged is let in.
    #[doc(hidden)]
    pub fn validate_crd(&self, update: &CrdUpdate<'_>) -> Decision {
        let (mut decision, name) = (Decision::default(), GUARD.into());
        let Some(guard) = &self.crd_guard else { return decision };
        match &update.losses {
            Err(cause) => decision.record(&name, Outcome::Skipped, format!("not checked: {cause}")),
            Ok(losses) if losses.is_empty() => decision.record(&name, Outcome::Unneeded, ""),
            Ok(losses) if (update.annotation)(ALLOW_PRUNING) == Some("true") => {
                let reason = format!(
                    "let through by `{ALLOW_PRUNING}`, which you should remove afterwards: {}",
                    losses.join("; ")
                );
                decision.record(&name, Outcome::Skipped, reason);
            }
            Ok(losses) => {
                let reason = format!(
                    "this update would make the API server drop stored data: {}. If that is meant, \
                     annotate the CRD with `{ALLOW_PRUNING}: \"true\"`",
                    losses.join("; ")
                );
                decision.record(&name, Outcome::Refused, reason);
            }
        }
        decision.under(guard.mode)
    }
}
