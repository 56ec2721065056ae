//! What a check of a CRD or of a value finds.

use crdlint_manifest::Path;
use serde_json::Value;

use crate::Unknowns;
use crate::lazy_path::LazyPath;
use crate::wording::brief;

/// A reason for the server to refuse a CRD.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Problem {
    /// The place in the CRD's document. For a missing key, where it should be.
    pub path: Path,
    /// What is wrong. It names the key, but not the path.
    pub message: String,
    /// How to fix it, where that is not plain from the message.
    pub help: Option<String>,
}

/// A reason for the server to refuse an object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// The place in the object. For a missing key, where it should be.
    pub path: Path,
    /// The sort of check that failed.
    pub kind: ViolationKind,
    /// What is wrong, worded to follow the path: "must be a string, not 5".
    pub message: String,
}

/// The sort of check behind a [`Violation`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ViolationKind {
    /// The CRD does not serve this `apiVersion` and `kind`.
    NotServed,
    /// The value has the wrong type.
    Type,
    /// A required key is missing.
    Required,
    /// The key is not allowed, whatever its value.
    Forbidden,
    /// `enum`.
    Enum,
    /// `format`.
    Format,
    /// `pattern`.
    Pattern,
    /// A bound on a number, or `multipleOf`.
    Range,
    /// `minLength`, `minItems` or `minProperties`.
    TooSmall,
    /// `maxLength`, `maxItems` or `maxProperties`.
    TooLarge,
    /// An item of a set or a map list repeats an earlier one.
    Duplicate,
    /// `anyOf`, `oneOf` or `not`, which may depend on anything below the path.
    Junctor,
    /// A name, a label or the like, in `metadata`, `apiVersion` or `kind`.
    Metadata,
    /// A CEL rule, which may depend on anything below the path.
    Rule,
}

/// A check that the server makes and that could not be made here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unchecked {
    /// The place in the object.
    pub path: Path,
    /// Which check, and why not.
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Verdict {
    pub violations: Vec<Violation>,
    pub unchecked: Vec<Unchecked>,
    /// What the server says after the path of a violation.
    pub said: Vec<(Violation, String)>,
}

impl Verdict {
    /// Keeps the server's words for the violation that was added last.
    pub fn in_words(&mut self, words: impl FnOnce(&Path) -> String) {
        self.said.extend(self.violations.last().map(|it| (it.clone(), words(&it.path))));
    }

    /// The verdict on a part, as one on the whole.
    pub fn below(mut self, part: &Path) -> Self {
        let violations = self.violations.iter_mut().chain(self.said.iter_mut().map(|(it, _)| it));
        let unchecked = self.unchecked.iter_mut().map(|it| &mut it.path);
        violations.map(|it| &mut it.path).chain(unchecked).for_each(|it| *it = part.join(it));
        self
    }

    pub fn refuse(&mut self, at: &LazyPath, kind: ViolationKind, message: impl Into<String>) {
        self.violations.push(Violation { path: at.path(), kind, message: message.into() });
    }

    pub fn refuse_type(&mut self, at: &LazyPath, expected: &str, found: &Value) {
        self.refuse(at, ViolationKind::Type, format!("must be {expected}, not {}", brief(found)));
    }

    pub fn skip(&mut self, at: &LazyPath, reason: impl Into<String>) {
        self.unchecked.push(Unchecked { path: at.path(), reason: reason.into() });
    }

    /// Makes an unchecked of each violation that may go once `unknowns` are filled in.
    pub fn withhold(&mut self, unknowns: &Unknowns, reason: fn(&Violation) -> String) {
        let withheld = self.violations.extract_if(.., |violation| unknowns.may_cause(violation));
        self.unchecked.extend(withheld.map(|it| Unchecked { reason: reason(&it), path: it.path }));
    }

    pub fn extend(&mut self, other: Self) {
        self.violations.extend(other.violations);
        self.unchecked.extend(other.unchecked);
        self.said.extend(other.said);
    }
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.path.is_root() {
            write!(f, "the object {}", self.message)
        } else {
            write!(f, "{} {}", self.path, self.message)
        }
    }
}
