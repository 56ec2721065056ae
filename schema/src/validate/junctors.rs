//! `allOf`, `anyOf`, `oneOf` and `not`.

use crdlint_manifest::Path;
use serde_json::Value;

use super::Validator;
use crate::field_error::{FieldError, Pass, dotted};
use crate::lazy_path::LazyPath;
use crate::verdict::Verdict;
use crate::{Keywords, Schema, Unknowns, ViolationKind, go_text};

pub(super) const UNDECIDED: &str =
    "it is filled in later, and `anyOf`, `oneOf` or `not` depends on it";

pub(super) fn check(
    validator: Validator,
    keywords: &Keywords,
    value: &Value,
    at: &LazyPath,
    verdict: &mut Verdict,
) {
    let try_all =
        |schemas, verdict: &mut _| Branches::try_all(validator, schemas, value, at, verdict);
    if let Some(any) = try_all(&keywords.any_of, verdict) {
        verdict.checks_passed += any.best().map_or(0, |best| best.checks_passed);
        if any.matched.is_empty() {
            let message = format!("must match a schema in `anyOf`: {}", any.why(at));
            any.refuse("anyOf", message, "validate at least one schema (anyOf)", at, verdict);
        }
    }
    if let Some(one) = try_all(&keywords.one_of, verdict) {
        let words = |found| format!("validate one and only one schema (oneOf). Found {found}");
        let matched = one.matched.len();
        verdict.checks_passed +=
            one.best().filter(|_| matched < 2).map_or(0, |it| it.checks_passed);
        if matched == 0 {
            let message = format!("must match one schema in `oneOf`: {}", one.why(at));
            one.refuse("oneOf", message, &words("none valid".to_owned()), at, verdict);
        } else if matched > 1 {
            let message = format!("must match only one schema in `oneOf`, but matches {matched}");
            one.refuse(
                "oneOf",
                message,
                &words(format!("{matched} valid alternatives")),
                at,
                verdict,
            );
        }
    }
    check_all_of(validator, &keywords.all_of, value, at, verdict);
    let not = keywords.not.as_deref().map_or(&[][..], std::slice::from_ref);
    if let Some(not) = try_all(not, verdict).filter(|not| !not.matched.is_empty()) {
        let message = "must not match the schema in `not`".to_owned();
        not.refuse("not", message, "not validate the schema (not)", at, verdict);
    }
}

fn check_all_of(
    validator: Validator,
    schemas: &[Schema],
    value: &Value,
    at: &LazyPath,
    verdict: &mut Verdict,
) {
    let mut failed = 0;
    for (index, schema) in schemas.iter().enumerate() {
        let mut branch = Verdict::default();
        validator.walk(schema, value, at, &mut branch);
        failed += usize::from(!branch.violations.is_empty());
        for error in branch.said.iter_mut().flat_map(|(_, errors)| errors) {
            *error = error.clone().by(at.path(), "allOf", Some(index));
        }
        verdict.extend(branch);
    }
    if failed > 0 {
        let none = if failed == schemas.len() { ". None validated" } else { "" };
        verdict.in_words(|_| [error(at, &format!("validate all the schemas (allOf){none}"))]);
    }
}

/// The server gives these no place of their own.
fn error(at: &LazyPath, words: &str) -> FieldError {
    let detail = format!("{} must {words}", go_text::quoted(&dotted(&at.path())));
    FieldError::invalid(Pass::Values, &Path::root(), "", &detail)
}

#[derive(Default)]
struct Branches {
    matched: Vec<Verdict>,
    failed: Vec<Verdict>,
}

impl Branches {
    /// `None` if there are no schemas, or if one could not be decided, which is then noted in
    /// `verdict`.
    fn try_all(
        validator: Validator,
        schemas: &[Schema],
        value: &Value,
        at: &LazyPath,
        verdict: &mut Verdict,
    ) -> Option<Self> {
        let mut branches = Self::default();
        for schema in schemas {
            // At a placeholder itself, the junctor is one more check to withhold if it fails.
            let unknowns =
                if validator.unknowns.is_value() { Unknowns::none() } else { validator.unknowns };
            let mut branch = Verdict::default();
            Validator { unknowns, is_in_branch: true, ..validator }.walk(
                schema,
                value,
                at,
                &mut branch,
            );
            branch.withhold_below(&at.path(), unknowns, |_| UNDECIDED.to_owned());
            if !branch.violations.is_empty() {
                branches.failed.push(branch);
            } else if branch.unchecked.is_empty() {
                branches.matched.push(branch);
            } else {
                verdict.unchecked.extend(branch.unchecked.into_iter().next());
                return None;
            }
        }
        (!schemas.is_empty()).then_some(branches)
    }

    /// The one that the server goes by: the first that matches, or else the first that came nearest.
    fn best(&self) -> Option<&Verdict> {
        self.matched.first().or_else(|| self.failed.iter().rev().max_by_key(|it| it.checks_passed))
    }

    fn refuse(
        &self,
        keyword: &'static str,
        message: String,
        words: &str,
        at: &LazyPath,
        verdict: &mut Verdict,
    ) {
        verdict.refuse(at, ViolationKind::Junctor, message);
        verdict.in_words(|path| [error(at, words).by(path.clone(), keyword, None)]);
        self.best().into_iter().for_each(|best| verdict.adds_words_of(best));
    }

    /// The first fault under each schema.
    fn why(&self, at: &LazyPath) -> String {
        const MOST_SHOWN: usize = 4;
        let depth = at.path().segments().len();
        let firsts = self.failed.iter().filter_map(|branch| branch.violations.first());
        let shown = firsts.take(MOST_SHOWN).map(|first| {
            let below: Path = first.path.segments().iter().skip(depth).cloned().collect();
            let place = if below.is_root() { "it".to_owned() } else { below.to_string() };
            format!("{place} {}", first.message)
        });
        let more = (self.failed.len() > MOST_SHOWN).then(|| "…".to_owned());
        shown.chain(more).collect::<Vec<_>>().join("; or ")
    }
}
