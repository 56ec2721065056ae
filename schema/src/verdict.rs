//! What a check of a CRD or of a value finds.

use std::collections::HashMap;

use crdlint_manifest::Path;
use serde_json::Value;

use crate::Unknowns;
use crate::field_error::FieldError;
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
    /// What the server says of a violation, where that is known. Of some it says nothing.
    pub said: Vec<(Violation, Vec<FieldError>)>,
    /// The score by which the server picks the branch of a junctor that it reports.
    pub checks_passed: usize,
    /// The server cannot route or decode the object, and says so in another kind of message.
    pub is_unread: bool,
}

impl Verdict {
    /// Adds to the server's words for the violation that was added last.
    pub fn in_words<W: IntoIterator<Item = FieldError>>(&mut self, words: impl FnOnce(&Path) -> W) {
        let last = self.violations.last();
        self.said.extend(last.map(|it| (it.clone(), words(&it.path).into_iter().collect())));
    }

    /// Adds the errors of `other`, which for us only follow from the last violation.
    pub fn adds_words_of(&mut self, other: &Self) {
        self.in_words(|_| other.errors().into_iter().map(|it| FieldError { origin: None, ..it }));
    }

    /// For each violation, what the server says of it.
    pub fn accounts(&self) -> impl Iterator<Item = Vec<FieldError>> {
        let mut said: HashMap<_, Vec<_>> = HashMap::new();
        for (it, errors) in &self.said {
            said.entry((&it.path, &it.message)).or_default().extend(errors);
        }
        self.violations.iter().map(move |it| match said.get_mut(&(&it.path, &it.message)) {
            Some(errors) => errors.drain(..).cloned().collect(),
            None => vec![FieldError::standing_for(it)],
        })
    }

    pub fn errors(&self) -> Vec<FieldError> {
        self.accounts().flatten().collect()
    }

    /// The verdict on a part, as one on the whole. The server's words stay as they are.
    pub fn below(mut self, part: &Path) -> Self {
        let mut paths: Vec<_> = self.violations.iter_mut().map(|it| &mut it.path).collect();
        paths.extend(self.unchecked.iter_mut().map(|it| &mut it.path));
        for (violation, errors) in &mut self.said {
            paths.push(&mut violation.path);
            paths.extend(errors.iter_mut().flat_map(|it| &mut it.origin).map(|it| &mut it.node));
        }
        paths.into_iter().for_each(|path| *path = part.join(path));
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
        self.withhold_below(&Path::root(), unknowns, reason);
    }

    /// The same, for the `unknowns` of the value at `top`.
    pub fn withhold_below(
        &mut self,
        top: &Path,
        unknowns: &Unknowns,
        reason: fn(&Violation) -> String,
    ) {
        if unknowns.is_empty() {
            return;
        }
        let may_go = |it: &Violation| {
            let path = it.path.segments().iter().skip(top.segments().len()).cloned().collect();
            unknowns.may_cause(&Violation { path, ..it.clone() })
        };
        self.said.retain(|(violation, _)| !may_go(violation));
        let withheld = self.violations.extract_if(.., |violation| may_go(violation));
        self.unchecked.extend(withheld.map(|it| Unchecked { reason: reason(&it), path: it.path }));
    }

    pub fn extend(&mut self, other: Self) {
        self.violations.extend(other.violations);
        self.unchecked.extend(other.unchecked);
        self.said.extend(other.said);
        self.checks_passed += other.checks_passed;
        self.is_unread |= other.is_unread;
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
