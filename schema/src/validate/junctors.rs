//! `allOf`, `anyOf`, `oneOf` and `not`.

use serde_json::Value;

use super::Validator;
use crate::field_error::invalid;
use crate::lazy_path::LazyPath;
use crate::verdict::Verdict;
use crate::{Keywords, Schema, Unknowns, ViolationKind};

pub(super) const UNDECIDED: &str =
    "it is filled in later, and `anyOf`, `oneOf` or `not` depends on it";

pub(super) fn check(
    validator: Validator,
    keywords: &Keywords,
    value: &Value,
    at: &LazyPath,
    verdict: &mut Verdict,
) {
    for schema in &keywords.all_of {
        validator.walk(schema, value, at, verdict);
    }
    let mut require = |schemas: &[Schema], words: &str, fault: fn(&Branches) -> Option<String>| {
        let Some(branches) = Branches::try_all(validator, schemas, value, at, verdict) else {
            return;
        };
        if let Some(message) = fault(&branches) {
            verdict.refuse(at, ViolationKind::Junctor, message);
            verdict.in_words(|path| invalid(&"".into(), &format!("\"{path}\" must {words}")));
        }
    };
    require(&keywords.any_of, "validate at least one schema (anyOf)", |any| {
        (any.matched == 0).then(|| format!("must match a schema in `anyOf`: {}", any.why()))
    });
    require(&keywords.one_of, "validate one and only one schema (oneOf)", |one| {
        match one.matched {
            0 => Some(format!("must match one schema in `oneOf`: {}", one.why())),
            1 => None,
            several => {
                Some(format!("must match only one schema in `oneOf`, but matches {several}"))
            }
        }
    });
    let not = keywords.not.as_deref().map_or(&[][..], std::slice::from_ref);
    require(not, "not validate the schema (not)", |not| {
        (not.matched > 0).then(|| "must not match the schema in `not`".to_owned())
    });
}

struct Branches {
    matched: usize,
    /// The first fault under each schema that does not match.
    faults: Vec<String>,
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
        let mut branches = Self { matched: 0, faults: Vec::new() };
        for schema in schemas {
            // At a placeholder itself, the junctor is one more check to withhold if it fails.
            let unknowns =
                if validator.unknowns.is_value() { Unknowns::none() } else { validator.unknowns };
            let mut branch =
                Validator { unknowns, is_in_branch: true, ..validator }.run(schema, value);
            branch.withhold(unknowns, |_| UNDECIDED.to_owned());
            if let Some(first) = branch.violations.first() {
                let place =
                    if first.path.is_root() { "it".to_owned() } else { first.path.to_string() };
                branches.faults.push(format!("{place} {}", first.message));
            } else if let Some(mut open) = branch.unchecked.into_iter().next() {
                open.path = at.path().join(&open.path);
                verdict.unchecked.push(open);
                return None;
            } else {
                branches.matched += 1;
            }
        }
        (!schemas.is_empty()).then_some(branches)
    }

    fn why(&self) -> String {
        const MOST_SHOWN: usize = 4;
        let shown = self.faults.iter().take(MOST_SHOWN).map(String::as_str);
        shown
            .chain((self.faults.len() > MOST_SHOWN).then_some("…"))
            .collect::<Vec<_>>()
            .join("; or ")
    }
}
