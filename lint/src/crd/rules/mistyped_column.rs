//! `mistyped-column`: a printer column's type cannot show its field.

use crdlint_manifest::Path;
use crdlint_schema::{Column, Type, Version};

use crate::crd::Context;
use crate::crd::analysis::changes::declaration;
use crate::crd::analysis::mentions::field_of;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "mistyped-column",
    about: About::Crd,
    summary: "A printer column's type cannot show its field.",
    why: "`kubectl get` leaves the column empty, or prints `<invalid>` for a `date` of other text. A `string` column
shows anything. A `date` column of a plain string is not reported, since that may hold a time. It is a
warning in the change that brings it, and otherwise a note.",
    fix: "Give the column the type of its field, or `string`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Version("
additionalPrinterColumns: [{name: Ready, type: boolean, jsonPath: .ready}]
schema:
  openAPIV3Schema: {type: object, properties: {ready: {type: string}}}
")],
        good: &[Sample::Version("
additionalPrinterColumns: [{name: Ready, type: string, jsonPath: .ready}]
schema:
  openAPIV3Schema: {type: object, properties: {ready: {type: string}}}
")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::NewInCrd(check)];

fn check(_: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    let served = copy.crd.versions.iter().filter(|version| version.served);
    let columns =
        served.flat_map(|version| version.columns.iter().map(move |column| (version, column)));
    columns.filter_map(|(version, column)| finding(copy, version, column)).collect()
}

/// The type of a field, and whether it may hold a time.
fn content(version: &Version, path: &Path) -> Option<(Type, bool)> {
    match path.to_string().as_str() {
        "metadata.creationTimestamp" | "metadata.deletionTimestamp" => {
            return Some((Type::String, true));
        }
        "metadata.name" | "metadata.namespace" => return Some((Type::String, false)),
        _ => {}
    }
    let (schema, _) = version.locate(path).filter(|(schema, _)| !schema.int_or_string)?;
    let keywords = schema.keywords();
    let is_other_text = !keywords.enumeration.is_empty()
        || keywords
            .format
            .as_deref()
            .is_some_and(|format| ["date", "duration", "uri", "uuid"].contains(&format));
    Some((schema.ty?, !is_other_text))
}

fn finding(copy: &CrdCopy, version: &Version, column: &Column) -> Option<Finding> {
    let path = field_of(&column.json_path)?;
    let (ty, may_be_time) = content(version, &path)?;
    let shown = match (column.ty.as_str(), ty) {
        ("date", Type::String) if !may_be_time => "`<invalid>`",
        ("integer" | "number", Type::Integer | Type::Number)
        | ("boolean", Type::Boolean)
        | ("date", Type::String) => return None,
        ("integer" | "number" | "boolean" | "date", _) => "empty",
        _ => return None,
    };
    let message = format!(
        "the {} column {:?} of {} {} is always {shown}: {path} has the type {ty}",
        column.ty, column.name, copy.crd.names.kind, version.name
    );
    let at = column.path.child("type");
    let fitting =
        if matches!(ty, Type::Integer | Type::Number | Type::Boolean) { ty } else { Type::String };
    let mut finding = Finding::new(Severity::Warning, copy.document.place(&at), message)
        .help(format!("give the column `type: {fitting}`"));
    if let Some(place) = declaration(copy, &version.name, &path) {
        finding = finding.related(place, "declared here");
    }
    Some(finding.version(&version.name).path(path).cause(&column.ty).basis(Basis::FieldAndKey(at)))
}
