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
/// The values of that annotation that allow nothing. The chart has the same list.
const DENIALS: [&str; 3] = ["", "false", "no"];

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a map with `crds`", deny_unknown_fields)]
pub(crate) struct CrdGuard {
    #[serde(default = "only_profiles")]
    crds: Vec<CrdPattern>,
    #[serde(default)]
    pub(crate) mode: Mode,
}

fn only_profiles() -> Vec<CrdPattern> {
    vec![CrdPattern(PROFILE_CRD.into())]
}

checked_string!(
    CrdPattern,
    |pattern| pattern.contains('.') && is_subdomain(pattern.strip_prefix("*.").unwrap_or(pattern)),
    "a CRD's name, such as profiles.kubeflow.org, or a pattern such as *.acme.io"
);

/// An update of a CRD, as much of it as the policy reads.
pub struct CrdUpdate<'a> {
    /// The CRD's name.
    pub name: &'a str,
    /// An annotation's value before the update, and after it.
    pub annotation: &'a dyn Fn(&str) -> [Option<&'a str>; 2],
    /// What it prunes.
    pub loss: CrdLoss,
}

/// What an update of a CRD starts to prune. `places` names them, each with its fix.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are described above and with each variant")]
pub enum CrdLoss {
    /// It keeps all that it kept.
    Nothing,
    /// No stored object has a value there.
    Unused { places: String },
    /// Something under a Profile's `spec.plugins`, whatever is stored.
    Plugins { places: String },
    /// This object would lose the value at this path.
    Stored { places: String, object: String, path: String },
    /// The stored objects could not be checked.
    Unlisted { places: String, cause: String },
    /// The two CRDs could not be compared.
    Uncompared { cause: String },
}

impl CrdGuard {
    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.crds.is_empty() {
            return Err(Fault::at(["crdGuard", "crds"], "`crds` is empty; list some"));
        }
        Ok(())
    }

    fn lists(&self, name: &str) -> bool {
        self.crds.iter().any(|CrdPattern(pattern)| match pattern.strip_prefix('*') {
            Some(suffix) => name.ends_with(suffix) && is_subdomain(name),
            None => name == pattern,
        })
    }
}

impl CrdUpdate<'_> {
    /// An annotation that was left behind must not let every later update through.
    fn allows_pruning(&self) -> bool {
        let [old, new] = (self.annotation)(ALLOW_PRUNING);
        old != new && new.is_some_and(|value| !DENIALS.contains(&&*value.to_ascii_lowercase()))
    }

    fn way_through(&self) -> String {
        match (self.annotation)(ALLOW_PRUNING) {
            [Some(old), Some(new)] if old == new => {
                format!("give the annotation `{ALLOW_PRUNING}` a new value in this update")
            }
            _ => format!("add the annotation `{ALLOW_PRUNING}: \"true\"` in this update"),
        }
    }
}

impl Policy {
    /// Whether updates of the CRD with this name are compared.
    pub fn guards_crd(&self, name: &str) -> bool {
        self.guard_mode(name).is_some()
    }

    /// Refuses an update of a guarded CRD that loses data, or is not known to lose none.
    pub fn validate_crd(&self, update: &CrdUpdate<'_>) -> Decision {
        let (mut decision, rule) = (Decision::default(), GUARD.into());
        let Some(mode) = self.guard_mode(update.name) else { return decision };
        let harm = match &update.loss {
            CrdLoss::Nothing => None,
            CrdLoss::Unused { places } => {
                decision.warn(GUARD, &format!("{places}, but no stored object has a value there"));
                None
            }
            CrdLoss::Plugins { places } => {
                Some(format!("this update would erase the plugins of Profiles: {places}"))
            }
            CrdLoss::Stored { places, object, path } => {
                Some(format!("this update would erase {path} of {object}: {places}"))
            }
            CrdLoss::Unlisted { places, cause } => Some(format!(
                "this update may erase stored data: {places}. The stored objects could not be \
                 checked: {cause}"
            )),
            CrdLoss::Uncompared { cause } => {
                Some(format!("this update could not be checked for pruning: {cause}"))
            }
        };
        let (outcome, reason) = match harm {
            None => (Outcome::Unneeded, String::new()),
            Some(harm) if update.allows_pruning() => {
                (Outcome::Skipped, format!("let through by `{ALLOW_PRUNING}`, though {harm}"))
            }
            Some(harm) => {
                (Outcome::Refused, format!("{harm}. If that is meant, {}", update.way_through()))
            }
        };
        decision.record(&rule, outcome, reason);
        decision.under(mode)
    }

    /// A `profiles` section guards the Profile CRD, unless `crdGuard` has its own word on it.
    fn guard_mode(&self, name: &str) -> Option<Mode> {
        let listed = self.crd_guard.as_ref().filter(|guard| guard.lists(name));
        let profiles = self.profiles.as_ref().filter(|_| name == PROFILE_CRD);
        listed.map(|guard| guard.mode).or(profiles.map(|profiles| profiles.mode))
    }
}
