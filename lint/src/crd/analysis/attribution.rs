//! Ties a finding to the copy of a CRD that it rests on.

use crate::crd::facts::CrdCopy;
use crate::finding::{Finding, Severity};

impl Finding {
    /// Names `copy` as the resource, and [trusts](Self::resting_on) it no more than it deserves.
    pub(crate) fn about(self, copy: &CrdCopy) -> Self {
        let finding = self.resource(&copy.crd.name).resting_on(copy);
        match &copy.patches[..] {
            [] => finding,
            [only] => finding.note(format!("judged after the kustomize patch at {only}")),
            [first, rest @ ..] => finding.note(format!(
                "judged after the kustomize patch at {first} and {} more",
                rest.len()
            )),
        }
    }

    /// Drops to a note if what the cluster would get for `copy` is in doubt.
    pub(crate) fn resting_on(self, copy: &CrdCopy) -> Self {
        match &copy.doubt {
            Some(doubt) => Self { severity: Severity::Note, ..self }.note(doubt),
            None => self,
        }
    }
}
