//! The list of versions, and what each has beside its schema.

use std::collections::HashSet;

use crdlint_manifest::Segment;

use super::Problems;
use crate::lazy_path::LazyPath;
use crate::{Api, ApiServer, Column, Crd, Feature, Scale, Type, Version, field_path, names};

const MOST_SELECTABLE_FIELDS: usize = 8;
const LONGEST_WARNING: usize = 256;

pub(super) fn check(server: &ApiServer, crd: &Crd, problems: &mut Problems) {
    let spec = LazyPath::Root.key("spec");
    match crd.versions.iter().filter(|version| version.storage).count() {
        _ if crd.versions.is_empty() => {
            problems.add(&spec.key("versions"), "`versions` must list at least one version")
        }
        1 => {}
        stored => {
            problems.add(
                &spec.key("versions"),
                format!("exactly one version must have `storage: true`, not {stored}"),
            );
        }
    }
    check_layout(crd, &spec, problems);
    let mut seen = HashSet::new();
    for version in &crd.versions {
        let at = LazyPath::From(&version.path);
        problems.name(&at.key("name"), "a version's name", &version.name, names::identifier);
        if !seen.insert(&version.name) {
            problems
                .add(&at.key("name"), format!("the version {:?} is listed twice", version.name));
        }
        check_deprecation(version, &at.key("deprecationWarning"), problems);
        check_selectable_fields(server, version, problems);
        version.columns.iter().for_each(|column| check_column(column, crd.api, problems));
        if let Some(scale) = &version.scale {
            check_scale(scale, &LazyPath::From(&version.subresources_path).key("scale"), problems);
        }
    }
}

fn check_layout(crd: &Crd, spec: &LazyPath, problems: &mut Problems) {
    let layout = &crd.layout;
    if crd
        .versions
        .first()
        .is_some_and(|first| !layout.version.is_empty() && first.name != layout.version)
    {
        problems.add(&spec.key("version"), "`version` must be the name of the first of `versions`");
    }
    for key in &layout.doubled {
        problems.add(
            &spec.key(key),
            format!("the top-level `{key}` cannot stand beside a version's own"),
        );
    }
    for key in &layout.repeated {
        let message =
            format!("v1beta1 refuses versions that all have the same `{key}` of their own");
        problems.add_with_help(&spec.key("versions"), message, format!("move it to `spec.{key}`"));
    }
}

fn check_deprecation(version: &Version, at: &LazyPath, problems: &mut Problems) {
    let Some(warning) = &version.deprecation_warning else { return };
    if !version.deprecated {
        problems.add(at, "`deprecationWarning` needs `deprecated: true`");
    } else if warning.is_empty() || warning.len() > LONGEST_WARNING {
        problems.add(
            at,
            format!(
                "`deprecationWarning` must have 1 to {LONGEST_WARNING} bytes, not {}",
                warning.len()
            ),
        );
    } else if warning.contains(|c: char| c.is_control() || (c.is_whitespace() && c != ' ')) {
        let help = "if it is a YAML block, begin it with `>-` so that it ends without a line break";
        problems.add_with_help(
            at,
            "`deprecationWarning` must be one line of printable characters",
            help,
        );
    }
}

fn check_column(column: &Column, api: Api, problems: &mut Problems) {
    let at = LazyPath::From(&column.path);
    problems.name(&at.key("name"), "a column's `name`", &column.name, |_| None);
    problems.choice(
        &at.key("type"),
        "a column's `type`",
        &column.ty,
        &["integer", "number", "string", "boolean", "date"],
    );
    if !column.format.is_empty() {
        let formats =
            ["int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
        problems.choice(&at.key("format"), "a column's `format`", &column.format, &formats);
    }
    let key = api.json_path_key();
    let dotted = |path: &str| (!path.starts_with('.')).then_some("must start with `.`");
    problems.name(&at.key(key), &format!("a column's `{key}`"), &column.json_path, dotted);
}

fn check_scale(scale: &Scale, at: &LazyPath, problems: &mut Problems) {
    let mut check = |key: &str, path: &str, prefixes: &[&str], fault| {
        let misplaced =
            |path: &str| (!prefixes.iter().any(|prefix| path.starts_with(prefix))).then_some(fault);
        problems.name(&at.key(key), &format!("`{key}`"), path, misplaced);
    };
    check("specReplicasPath", &scale.spec_replicas_path, &[".spec."], "must start with `.spec.`");
    check(
        "statusReplicasPath",
        &scale.status_replicas_path,
        &[".status."],
        "must start with `.status.`",
    );
    if !scale.label_selector_path.is_empty() {
        let fault = "must start with `.spec.` or `.status.`";
        check("labelSelectorPath", &scale.label_selector_path, &[".spec.", ".status."], fault);
    }
}

fn check_selectable_fields(server: &ApiServer, version: &Version, problems: &mut Problems) {
    if !version.selectable_fields.is_empty() && !server.has(Feature::SelectableFields) {
        let since = Feature::SelectableFields.since();
        let at = LazyPath::From(&version.path);
        return problems.add(
            &at.key("selectableFields"),
            format!("`selectableFields` needs Kubernetes {since}"),
        );
    }
    let Some(schema) = &version.schema else { return };
    let mut seen = HashSet::new();
    for field in &version.selectable_fields {
        let fault = match field_path::resolve(&field.json_path, schema) {
            _ if field.json_path.contains('[') => "it may not use `[…]`".to_owned(),
            Err(fault) => fault,
            Ok((path, _)) if path.segments().first() == Some(&Segment::from("metadata")) => {
                "it is in metadata".to_owned()
            }
            Ok((_, found))
                if !matches!(
                    found.and_then(|found| found.ty),
                    Some(Type::String | Type::Integer | Type::Boolean)
                ) =>
            {
                "it is not a string, an integer or a boolean".to_owned()
            }
            Ok(_) if !seen.insert(&field.json_path) => "it is listed twice".to_owned(),
            Ok(_) if seen.len() > MOST_SELECTABLE_FIELDS => {
                format!("a version may have only {MOST_SELECTABLE_FIELDS}")
            }
            Ok(_) => continue,
        };
        let message = format!("{:?} cannot be a selectable field: {fault}", field.json_path);
        problems.add(&LazyPath::From(&field.path).key("jsonPath"), message);
    }
}
