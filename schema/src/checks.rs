//! What the checks of a value have found so far.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crdlint_manifest::Path;
use serde_json::Value;

use crate::lazy_path::LazyPath;
use crate::wording::brief;
use crate::{Cause, Unchecked, Unknowns, Violation, ViolationKind};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Checks {
    pub violations: Vec<Violation>,
    pub unchecked: Vec<Unchecked>,
    /// The score by which the server picks the branch of a junctor that it reports.
    pub passed: usize,
}

impl Checks {
    pub fn refuse(
        &mut self,
        at: &LazyPath,
        kind: ViolationKind,
        message: impl Into<String>,
    ) -> &mut Violation {
        self.violations.push_mut(Violation::new(at.path(), kind, message))
    }

    pub fn refuse_type(&mut self, at: &LazyPath, expected: &str, found: &Value) -> &mut Violation {
        self.refuse(at, ViolationKind::Type, format!("must be {expected}, not {}", brief(found)))
    }

    pub fn skip(&mut self, at: &LazyPath, cause: Cause) {
        self.unchecked.push(Unchecked { path: at.path(), cause });
    }

    /// The checks of a part, as those of the whole. The server's words stay as they are.
    pub fn below(mut self, part: &Path) -> Self {
        let lower = |path: &mut Path| *path = part.join(path);
        for violation in &mut self.violations {
            lower(&mut violation.path);
            let origins = violation.known_errors_mut().flat_map(|error| &mut error.origin);
            origins.for_each(|origin| lower(&mut origin.node));
        }
        self.unchecked.iter_mut().for_each(|unchecked| lower(&mut unchecked.path));
        self
    }

    /// Makes an unchecked of each violation that may go once `unknowns` are filled in.
    pub fn withhold(&mut self, unknowns: &Unknowns) {
        self.withhold_below(&Path::root(), unknowns, |violation| Cause::Unfilled(violation.into()));
    }

    /// The same, for the `unknowns` of the value at `top`.
    pub fn withhold_below(
        &mut self,
        top: &Path,
        unknowns: &Unknowns,
        cause: fn(Violation) -> Cause,
    ) {
        if unknowns.is_empty() {
            return;
        }
        let withheld = self.violations.extract_if(.., |violation| {
            unknowns.may_cause(violation.kind, &violation.path.below(top))
        });
        self.unchecked.extend(
            withheld.map(|violation| Unchecked {
                path: violation.path.clone(),
                cause: cause(violation),
            }),
        );
    }

    /// Keeps one of each fault: a schema may repeat a check that the server makes anyway.
    pub fn merge_repeats(&mut self) {
        let mut firsts = HashMap::<_, usize>::new();
        for violation in std::mem::take(&mut self.violations) {
            match firsts.entry((violation.path.clone(), violation.message.clone())) {
                Entry::Occupied(first) => self.violations[*first.get()].merge(violation),
                Entry::Vacant(first) => {
                    first.insert(self.violations.len());
                    self.violations.push(violation);
                }
            }
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.violations.extend(other.violations);
        self.unchecked.extend(other.unchecked);
        self.passed += other.passed;
    }
}
