//! Which checks a version's schema gets, and in which order.

use super::{Problems, defaults, keywords, structural};
use crate::lazy_path::LazyPath;
use crate::{Api, ApiServer, Crd, Programs, Schema, Type, Version, cel};

pub(super) fn check<'c>(
    server: &ApiServer,
    programs: &mut Programs<'c>,
    crd: &'c Crd,
    problems: &mut Problems,
) {
    if crd.api == Api::V1 && crd.preserve_unknown_fields {
        problems.add_with_help(
            &LazyPath::Root.key("spec").key("preserveUnknownFields"),
            "`preserveUnknownFields` cannot be true in v1",
            "remove it, and put `x-kubernetes-preserve-unknown-fields: true` on each object that holds undeclared keys",
        );
    }
    let strict = crd.api == Api::V1 || !crd.preserve_unknown_fields;
    let must_be_structural = strict
        || crd
            .versions
            .iter()
            .filter_map(|version| version.schema.as_deref())
            .any(|root| root.any(uses_extensions));
    let mut sound: Option<&Schema> = None;
    for version in &crd.versions {
        let at = LazyPath::From(&version.schema_path);
        let Some(schema) = version.schema.as_deref() else {
            if strict && (crd.api == Api::V1 || version.served) {
                let help = "to allow anything, use `type: object` with `x-kubernetes-preserve-unknown-fields: true`";
                problems.add_with_help(
                    &at,
                    format!("the version {:?} has no `openAPIV3Schema`", version.name),
                    help,
                );
            }
            continue;
        };
        check_root(version, schema, &at, problems);
        // Versions often repeat one schema.
        if sound != Some(schema)
            && is_sound(server, programs, schema, crd.api, must_be_structural, &at, problems)
        {
            sound = Some(schema);
        }
    }
}

fn is_sound<'c>(
    server: &ApiServer,
    programs: &mut Programs<'c>,
    schema: &'c Schema,
    api: Api,
    must_be_structural: bool,
    at: &LazyPath,
    problems: &mut Problems,
) -> bool {
    let before = problems.0.len();
    keywords::check(schema, api, at, problems);
    if must_be_structural {
        structural::check(schema, api, at, problems);
    }
    // Defaults and rules mean something only in a schema that is otherwise right.
    if api == Api::V1 && problems.0.len() == before {
        problems.0.extend(cel::check(server, programs, schema, at));
        defaults::check(server, programs, schema, at, problems);
    }
    problems.0.len() == before
}

/// In `v1beta1`, any of these makes the server insist on a structural schema.
fn uses_extensions(schema: &Schema) -> bool {
    schema.preserve_unknown_fields
        || schema.embedded_resource
        || schema.int_or_string
        || schema.keywords().list_type.is_some()
}

fn check_root(version: &Version, root: &Schema, at: &LazyPath, problems: &mut Problems) {
    if root.nullable {
        problems.add(&at.key("nullable"), "the root cannot be `nullable`");
    }
    if !version.status_subresource {
        return;
    }
    if root.ty.is_some_and(|ty| ty != Type::Object) {
        problems.add(&at.key("type"), structural::ROOT_TYPE);
    }
    let keywords = root.keywords();
    let forbidden = [
        ("$schema", keywords.unsupported.contains(&"$schema")),
        ("additionalProperties", root.additional_properties.is_some()),
        ("allOf", !keywords.all_of.is_empty()),
        ("anyOf", !keywords.any_of.is_empty()),
        ("oneOf", !keywords.one_of.is_empty()),
        ("not", keywords.not.is_some()),
        ("default", keywords.default.is_some()),
        ("enum", !keywords.enumeration.is_empty()),
        ("minProperties", keywords.min_properties.is_some()),
        ("maxProperties", keywords.max_properties.is_some()),
        ("x-kubernetes-embedded-resource", root.embedded_resource),
        ("x-kubernetes-int-or-string", root.int_or_string),
        ("x-kubernetes-map-type", keywords.map_type.is_some()),
    ];
    let empty = keywords
        .left_empty
        .iter()
        .copied()
        .filter(|key| !["properties", "required", "x-kubernetes-validations"].contains(key));
    for key in forbidden.into_iter().filter_map(|(key, is_set)| is_set.then_some(key)).chain(empty)
    {
        problems.add(
            &at.key(key),
            format!("the root cannot have `{key}` while the status subresource is on"),
        );
    }
}
