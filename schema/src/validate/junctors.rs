//! `allOf`, `anyOf`, `oneOf` and `not`.

use crdlint_manifest::Path;
use serde_json::Value;

use super::Validator;
use crate::checks::Checks;
use crate::field_error::{FieldError, Pass, dotted};
use crate::lazy_path::LazyPath;
use crate::{Cause, Keywords, Schema, Unknowns, Violation, ViolationKind, go_text};

pub(super) fn check(
    validator: Validator,
    keywords: &Keywords,
    value: &Value,
    at: &LazyPath,
    checks: &mut Checks,
) {
    let Keywords { all_of, any_of, one_of, not, .. } = keywords;
    if all_of.is_empty() && any_of.is_empty() && one_of.is_empty() && not.is_none() {
        return;
    }
    let try_all =
        |schemas, checks: &mut _| Branches::try_all(validator, schemas, value, at, checks);
    if let Some(any) = try_all(any_of, checks) {
        checks.passed += any.best().map_or(0, |best| best.passed);
        if any.matched.is_empty() {
            let message = format!("must match a schema in `anyOf`: {}", any.why(at));
            any.refuse("anyOf", message, "validate at least one schema (anyOf)", at, checks);
        }
    }
    if let Some(one) = try_all(one_of, checks) {
        let words = |found| format!("validate one and only one schema (oneOf). Found {found}");
        let matched = one.matched.len();
        checks.passed += one.best().filter(|_| matched < 2).map_or(0, |best| best.passed);
        if matched == 0 {
            let message = format!("must match one schema in `oneOf`: {}", one.why(at));
            one.refuse("oneOf", message, &words("none valid".to_owned()), at, checks);
        } else if matched > 1 {
            let message = format!("must match only one schema in `oneOf`, but matches {matched}");
            one.refuse(
                "oneOf",
                message,
                &words(format!("{matched} valid alternatives")),
                at,
                checks,
            );
        }
    }
    check_all_of(validator, all_of, value, at, checks);
    let not = not.as_deref().map_or(&[][..], std::slice::from_ref);
    if let Some(not) = try_all(not, checks).filter(|not| !not.matched.is_empty()) {
        let message = "must not match the schema in `not`".to_owned();
        not.refuse("not", message, "not validate the schema (not)", at, checks);
    }
}

fn check_all_of(
    validator: Validator,
    schemas: &[Schema],
    value: &Value,
    at: &LazyPath,
    checks: &mut Checks,
) {
    let mut failed = 0;
    for (index, schema) in schemas.iter().enumerate() {
        let mut branch = Checks::default();
        validator.walk(schema, value, at, &mut branch);
        failed += usize::from(!branch.violations.is_empty());
        for error in branch.violations.iter_mut().flat_map(Violation::known_errors_mut) {
            *error = error.clone().by(at.path(), "allOf", Some(index));
        }
        checks.extend(branch);
    }
    if let Some(last) = checks.violations.last_mut().filter(|_| failed > 0) {
        let none = if failed == schemas.len() { ". None validated" } else { "" };
        last.in_words(|_| [error(at, &format!("validate all the schemas (allOf){none}"))]);
    }
}

/// The server gives these no place of their own.
fn error(at: &LazyPath, words: &str) -> FieldError {
    let detail = format!("{} must {words}", go_text::quoted(&dotted(&at.path())));
    FieldError::invalid(Pass::Values, &Path::root(), "", &detail)
}

#[derive(Default)]
struct Branches {
    matched: Vec<Checks>,
    failed: Vec<Checks>,
}

impl Branches {
    /// `None` if there are no schemas, or if one could not be decided, which is then noted in
    /// `checks`.
    fn try_all(
        validator: Validator,
        schemas: &[Schema],
        value: &Value,
        at: &LazyPath,
        checks: &mut Checks,
    ) -> Option<Self> {
        let mut branches = Self::default();
        for schema in schemas {
            // At a placeholder itself, the junctor is one more check to withhold if it fails.
            let unknowns =
                if validator.unknowns.is_value() { Unknowns::none() } else { validator.unknowns };
            let mut branch = Checks::default();
            Validator { unknowns, is_in_branch: true, ..validator }.walk(
                schema,
                value,
                at,
                &mut branch,
            );
            branch.withhold_below(&at.path(), unknowns, |_| Cause::UnfilledInBranch);
            if !branch.violations.is_empty() {
                branches.failed.push(branch);
            } else if branch.unchecked.is_empty() {
                branches.matched.push(branch);
            } else {
                checks.unchecked.extend(branch.unchecked.into_iter().next());
                return None;
            }
        }
        (!schemas.is_empty()).then_some(branches)
    }

    /// The one that the server goes by: the first that matches, or else the first that came nearest.
    fn best(&self) -> Option<&Checks> {
        self.matched.first().or_else(|| self.failed.iter().rev().max_by_key(|branch| branch.passed))
    }

    fn refuse(
        &self,
        keyword: &'static str,
        message: String,
        words: &str,
        at: &LazyPath,
        checks: &mut Checks,
    ) {
        checks
            .refuse(at, ViolationKind::Junctor, message)
            .in_words(|path| [error(at, words).by(path.clone(), keyword, None)])
            .in_words_of(self.best().map_or(&[], |best| &best.violations));
    }

    /// The first fault under each schema.
    fn why(&self, at: &LazyPath) -> String {
        const MOST_SHOWN: usize = 4;
        let node = at.path();
        let firsts = self.failed.iter().filter_map(|branch| branch.violations.first());
        let shown = firsts.take(MOST_SHOWN).map(|first| {
            let below = first.path.below(&node);
            let place = if below.is_root() { "it".to_owned() } else { below.to_string() };
            format!("{place} {}", first.message)
        });
        let more = (self.failed.len() > MOST_SHOWN).then(|| "…".to_owned());
        shown.chain(more).collect::<Vec<_>>().join("; or ")
    }
}
