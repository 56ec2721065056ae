//! `stale-acceptance`: an acceptance matches no finding.

use crate::model::{About, Example, Finding, Place, Rule, Sample, Severity};

pub(crate) const RULE: Rule = Rule {
    name: "stale-acceptance",
    about: About::File,
    summary: "An `[[accept]]` entry or an ignore comment matches no finding.",
    why: "It would hide the next fault at that place. An accepted break goes stale as soon as it is merged,
which must not fail the next change, so this is a note, and one that is always shown. A comment that names
no rule is a warning.",
    fix: "Delete the comment. `crdlint accept --prune`, with the arguments of `check`, deletes the entries.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object  # crdlint: ignore[removed-api] kept for old clusters\nx-kubernetes-preserve-unknown-fields: true")],
        good: &[Sample::Schema("type: object\nx-kubernetes-preserve-unknown-fields: true")],
    },
};

pub(crate) fn stale(place: &Place, rule: &str) -> Finding {
    let message = format!("this acceptance is stale: it matches no {rule} finding");
    let mut finding = Finding::new(Severity::Note, place.clone(), message);
    (finding.rule, finding.is_always_shown) = (RULE.name, true);
    finding.theme("comment").help("delete it")
}

pub(crate) fn stale_entry(place: &Place, rule: &str) -> Finding {
    stale(place, rule).theme("entry").help("run `crdlint accept --prune` with the same arguments")
}

pub(crate) fn misspelt(place: &Place, complaint: String) -> Finding {
    let mut finding = Finding::new(Severity::Warning, place.clone(), complaint);
    finding.rule = RULE.name;
    finding.label("this comment ignores nothing")
}
