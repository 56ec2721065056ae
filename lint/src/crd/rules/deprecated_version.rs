//! `deprecated-version`: an object uses a version that its CRD marks as deprecated.

use crdlint_manifest::Path;

use crate::crd::analysis::admissions::Admitted;
use crate::crd::checks::{Check, InCopy};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const WIDGET: Sample =
    Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}");

pub(super) const RULE: Rule = Rule {
    name: "deprecated-version",
    about: About::Object,
    summary: "An object uses a version that is marked deprecated.",
    why: "The server takes it with a warning today, and will refuse it once the version is no longer served. It is
a note.",
    fix: "Write the object in a version that is not deprecated.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Version("deprecated: true\nschema: {openAPIV3Schema: {type: object}}"), WIDGET],
        good: &[Sample::Schema("type: object"), WIDGET],
    },
};

pub(super) const CHECKS: &[Check] =
    &[Check::Object(|_, admitted| Vec::from_iter(finding(admitted)))];

fn finding<'a>(admitted: &Admitted<'a>) -> Option<InCopy<'a>> {
    let (object, path) = (admitted.object, Path::from(["apiVersion"]));
    let (document, name) = (&object.document, object.document.group_version().1);
    let (copy, version) = admitted.served().find_map(|(copy, _)| {
        Some((copy, copy.crd.version(name).filter(|version| version.deprecated)?))
    })?;
    let message = format!("{} {} uses {name}, which is deprecated", document.kind(), object.name());
    let mut finding = Finding::new(Severity::Note, document.place(&path), message)
        .related(copy.document.place(&version.path.child("deprecated")), "deprecated here");
    if let Some(warning) = &version.deprecation_warning {
        finding = finding.note(format!("the server warns: {warning}"));
    }
    let current = copy
        .crd
        .versions
        .iter()
        .filter(|other| other.served && !other.deprecated)
        .max_by_key(|other| other.storage);
    finding.help =
        current.map(|other| format!("move it to {} before {name} is no longer served", other.name));
    Some((copy, finding.path(path)))
}
