//! `incompatible-versions`: with no conversion webhook, one version refuses what another accepts.

use crdlint_schema::{Evidence, Refusal, Version};

use crate::crd::Context;
use crate::crd::analysis::changes::named;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Basis, Cause, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "incompatible-versions",
    about: About::Crd,
    summary: "With no conversion webhook, a value that one served version accepts is refused by another.",
    why: "Conversion `None` checks nothing, so a client of the stricter version reads objects that break its schema.
It cannot create them again, as a restore from backup must, and its edits near the value are refused.
It is a warning in the change that brings it, unless one of the two is deprecated, and otherwise a
note. Each finding has a witness. A CRD is left out if another copy of it has a webhook.",
    fix: "Give the versions the same constraints, or convert between them with a webhook.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Version("
schema:
  openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: 9}}}
---
name: v1beta1
served: true
storage: false
schema:
  openAPIV3Schema: {type: object, properties: {size: {type: integer}}}
")],
        good: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer, maximum: 9}")],
    },
};

/// Each pair of versions costs a comparison.
const MOST_VERSIONS: usize = 6;

pub(super) const CHECKS: &[Check] = &[Check::NewInCrd(check)];

fn check(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    let mut served: Vec<_> = copy.crd.versions.iter().filter(|version| version.served).collect();
    let extra = context.extra_crds.iter().filter(|extra| extra.crd.name == copy.crd.name);
    let mut copies =
        context.copies().named(&copy.crd.name).iter().copied().chain(extra).chain([copy]);
    if served.len() < 2 || copies.any(|copy| copy.crd.converts_by_webhook()) {
        return Vec::new();
    }
    served.sort_by_key(|version| !version.storage);
    if let Some(first) = served.get(MOST_VERSIONS) {
        let place = copy.document.place(&first.path.child("name"));
        context.unchecked(
            place,
            Cause::Budget,
            format!("only {MOST_VERSIONS} versions are compared with each other"),
        );
        served.truncate(MOST_VERSIONS);
    }
    let mut findings = Vec::new();
    for strict in &served {
        for lax in served.iter().filter(|lax| lax.schema != strict.schema) {
            // Under one name, the two are a change from one to the other.
            let (before, mut after) =
                (copy.crd.with_only(&lax.name), copy.crd.with_only(&strict.name));
            after.versions.iter_mut().for_each(|version| version.name.clone_from(&lax.name));
            let refusals = context.server.compare(&before, &after).refusals(&[]);
            findings.extend(
                refusals.into_iter().filter_map(|refusal| finding(copy, lax, strict, refusal)),
            );
        }
    }
    findings
}

fn finding(copy: &CrdCopy, lax: &Version, strict: &Version, refusal: Refusal) -> Option<Finding> {
    let Refusal { path, keyword, source, requirement, evidence, .. } = refusal;
    let (Evidence::Witness(witness) | Evidence::OnStatusWrite(witness)) = evidence else {
        return None;
    };
    // A deprecated version is usually frozen on purpose, while its successor moves on.
    let severity =
        if strict.deprecated || lax.deprecated { Severity::Note } else { Severity::Warning };
    let (lax, strict) = (&lax.name, &strict.name);
    let message = format!(
        "{} {strict} refuses objects that {lax} accepts: {} {requirement}",
        copy.crd.names.kind,
        named(&path)
    );
    let finding = Finding::new(severity, copy.document.place(&source), message)
        .version(strict)
        .path(path)
        .cause(format!("{keyword} against {lax}"))
        .witness(witness)
        .note(format!("nothing converts them, so a client of {strict} reads such an object and cannot create it again"))
        .help("give both versions the same constraint, or convert between them with a webhook");
    Some(finding.basis(Basis::FieldAndKey(["spec", "conversion", "strategy"].into())))
}
