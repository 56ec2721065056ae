//! `unreachable-field`: a CRD names a field that it prunes.

use crdlint_manifest::Path;
use crdlint_schema::Version;

use crate::crd::Context;
use crate::crd::analysis::mentions::{self, Mention, Mentioner};
use crate::crd::analysis::spelling::similar_property;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::placeholder::is_placeholder;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "unreachable-field",
    about: About::Crd,
    summary: "`required`, a printer column or a scale path names a field that is pruned.",
    why: "The server prunes before it does anything else. An object that requires an undeclared field is
therefore refused however it is written, which is an error. A column that shows one is always empty, and
scaling through one does nothing; those are warnings.",
    fix: "Correct the name, or declare the field.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object\nrequired: [size]\nproperties:\n  count: {type: integer}")],
        good: &[Sample::Schema("type: object\nrequired: [size]\nproperties:\n  size: {type: integer}")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Version(check)];

fn check(_: &Context<'_>, copy: &CrdCopy, version: &Version) -> Vec<Finding> {
    if !version.served || version.schema.is_none() {
        return Vec::new();
    }
    let mentions = mentions::unreachable(version, copy.crd.api).into_iter();
    let known = mentions.filter(|mention| !mention.field.last_key().is_some_and(is_placeholder));
    known.map(|mention| finding(copy, version, mention)).collect()
}

fn consequence(by: Mentioner<'_>, field: &Path) -> String {
    match by {
        Mentioner::Required if field.parent().is_root() => {
            "but requires it, so every object is refused".into()
        }
        Mentioner::Required => {
            format!("but requires it, so every object with {} is refused", field.parent())
        }
        Mentioner::Column(name) => format!("so the column {name} is always empty"),
        Mentioner::Scale("specReplicasPath") => "so scaling does nothing".into(),
        Mentioner::Scale("statusReplicasPath") => "so its scale always reports 0 replicas".into(),
        Mentioner::Scale(_) => "so an autoscaler cannot find its pods".into(),
    }
}

fn finding(copy: &CrdCopy, version: &Version, Mention { at, field, by }: Mention<'_>) -> Finding {
    let (severity, cause) = match by {
        Mentioner::Required => (Severity::Error, "required"),
        Mentioner::Column(_) => (Severity::Warning, "column"),
        Mentioner::Scale(key) => (Severity::Warning, key),
    };
    let consequence = consequence(by, &field);
    let message = format!("{} {} drops {field}, {consequence}", copy.crd.names.kind, version.name);
    let meant =
        || similar_property(field.last_key()?, version.locate(&field.parent())?.0, |_| true);
    let help = match meant() {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("declare {field}, or stop naming it here"),
    };
    let finding = Finding::new(severity, copy.document.place(&at), message);
    finding.label("the schema does not declare this").path(field).cause(cause).help(help)
}
