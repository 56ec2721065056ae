//! What a change to a CRD does to its objects, judged by meaning rather than by text.
//!
//! Each finding is proposed by the walk over the two schemas and then put to the engine: a witness is
//! claimed only once [`ApiServer::admit`] has confirmed it on both sides.

mod defaults;
mod implied;
mod losses;
mod objects;
mod pruning;
mod refusals;
mod replacement;
mod requirement;
mod retention;
#[cfg(test)]
mod tests;
mod validation;
mod walk;

use std::cell::OnceCell;
use std::sync::Arc;

use crdlint_manifest::Path;
use serde_json::Value;

pub use defaults::DefaultChange;
pub use losses::{Loss, LossKind};
pub use refusals::Refusal;

use crate::witness::{Found, Searcher, Side};
use crate::{ApiServer, Cause, Crd, Version};

/// A CRD beside its base. Its searches share one budget.
#[derive(Debug)]
pub struct Comparison<'a> {
    base: &'a Crd,
    head: &'a Crd,
    searcher: Searcher,
    /// Copies of the base and the head, made when `status` is first compared.
    without_status_subresource: OnceCell<[Crd; 2]>,
}

/// What the search for an object that shows a regression came to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evidence {
    /// The base accepts this object and keeps it whole, and the head prunes or refuses it.
    Witness(Value),
    /// The same, except that the engine could not make one of the server's checks, for this reason.
    Unchecked(Value, Cause),
    /// The head prunes or refuses this object's `status`, and only a write to the subresource shows
    /// it.
    OnStatusWrite(Value),
    /// Only updates can be refused, so no single object shows it.
    OnUpdate,
    /// The version is not served, so only objects that are already stored are affected.
    StoredOnly,
    /// One of the caller's objects shows it, and is not given since it holds a password.
    Withheld,
    /// None was found, though values reached both sides of every test in a changed rule, and in the
    /// rules that it replaces.
    Agrees,
    /// None was found, and safety was not shown either.
    NotFound,
    /// The search stopped at its budget.
    OutOfBudget,
}

/// One of the caller's own objects that a regression hits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hit {
    /// Its position among the objects given.
    pub index: usize,
    /// The place in it that is lost or refused.
    pub path: Path,
    /// The object as the base keeps it, ready to be created.
    evidence: Arc<Evidence>,
    /// So much of it is hit that a copy of it in each finding would cost by the square.
    is_crowded: bool,
}

impl ApiServer {
    /// Compares a CRD with its base. Nothing is worked out until it is asked for.
    pub fn compare<'a>(&self, base: &'a Crd, head: &'a Crd) -> Comparison<'a> {
        let searcher = Searcher::new(self.clone());
        Comparison { base, head, searcher, without_status_subresource: OnceCell::new() }
    }
}

impl<'a> Comparison<'a> {
    /// Each version that both serve, the storage version first.
    fn served(&self) -> impl Iterator<Item = (Side<'a>, Side<'a>)> {
        let mut served: Vec<_> =
            self.shared().filter(|(old, new)| old.served && new.served).collect();
        served.sort_by_key(|(_, new)| !new.storage);
        served.into_iter().map(|(old, new)| (Side::new(self.base, old), Side::new(self.head, new)))
    }

    /// The version with this name, if both serve it.
    fn sides(&self, name: &str) -> Option<(Side<'a>, Side<'a>)> {
        let old = self.base.versions.iter().find(|old| old.served && old.name == name)?;
        let new = self.counterpart(old).filter(|new| new.served)?;
        Some((Side::new(self.base, old), Side::new(self.head, new)))
    }

    /// Like [`Self::sides`], but a create stands in for a write to the status subresource.
    fn status_sides(&self, name: &str) -> Option<(Side<'_>, Side<'_>)> {
        let [base, head] = self
            .without_status_subresource
            .get_or_init(|| [self.base, self.head].map(without_status_subresource));
        self.searcher.server.compare(base, head).sides(name)
    }

    /// Each version of the base with that of the head, served or not.
    fn shared(&self) -> impl Iterator<Item = (&'a Version, &'a Version)> {
        self.base.versions.iter().filter_map(|old| Some((old, self.counterpart(old)?)))
    }

    /// CRDs of different kinds have no version in common.
    fn counterpart(&self, old: &Version) -> Option<&'a Version> {
        let (base, head) = (self.base, self.head);
        let is_same_kind = base.group == head.group && base.names.kind == head.names.kind;
        head.version(&old.name).filter(|_| is_same_kind)
    }
}

impl Evidence {
    /// The object, whether or not it is fully checked.
    pub fn object(&self) -> Option<&Value> {
        match self {
            Self::Witness(object) | Self::Unchecked(object, _) | Self::OnStatusWrite(object) => {
                Some(object)
            }
            _ => None,
        }
    }

    fn of(found: Option<Found>, searcher: &Searcher) -> Self {
        match found {
            Some(Found { object, unchecked: None }) => Self::Witness(object),
            Some(Found { object, unchecked: Some(cause) }) => Self::Unchecked(object, cause),
            None if searcher.ran_out() => Self::OutOfBudget,
            None => Self::NotFound,
        }
    }
}

pub(crate) fn without_status_subresource(crd: &Crd) -> Crd {
    let mut copy = crd.clone();
    copy.versions.iter_mut().for_each(|version| version.status_subresource = false);
    copy
}

/// A constraint's keyword, and what it asks of the values of `slot`.
pub(crate) fn describe(
    constraint: crate::witness::Constraint,
    slot: &crate::witness::Slot,
) -> (&'static str, String) {
    (requirement::keyword(constraint), requirement::requirement(constraint, slot))
}
