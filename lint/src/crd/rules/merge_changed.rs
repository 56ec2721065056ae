//! `merge-changed`: server-side apply merges a list or a map otherwise than it did.

use crdlint_manifest::{Path, Segment};
use crdlint_schema::{ListType, MapType, Schema, Type};

use crate::crd::analysis::breaks::overlaps;
use crate::crd::analysis::changes::{named, schema_path};
use crate::crd::analysis::mentions::search;
use crate::crd::analysis::pairing::Pair;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "merge-changed",
    about: About::Change,
    summary: "A list or a map no longer merges as it did under server-side apply.",
    why: "Where two managers share a keyed list, a set or a map, each owns its entries. Once it is atomic they
conflict, and a forced apply erases the other's entries. With other keys, applying an edited item adds a
second one. These are warnings. A reference or a selector that becomes atomic is a note, since one manager writes it.

Server-side apply also refuses every object that has a set of objects or of lists. That is a warning in
the change that adds the set.",
    fix: "Keep the list type and its keys in this version, and change them in a new one. For a set of objects, use
`x-kubernetes-list-type: map` with keys, or `atomic`.",
    overlaps: None,
    example: Example {
        base: &[Sample::Schema("type: object\nproperties:\n  hosts: {type: array, items: {type: string}, x-kubernetes-list-type: set}")],
        bad: &[Sample::Schema("type: object\nproperties:\n  hosts: {type: array, items: {type: string}}")],
        good: &[Sample::Schema("type: object\nproperties:\n  hosts: {type: array, items: {type: string}, x-kubernetes-list-type: set, minItems: 0}")],
    },
};

const LIST_TYPE: &str = "x-kubernetes-list-type";

#[derive(PartialEq)]
enum Merge<'a> {
    Whole,
    AsSet,
    /// Sorted.
    ByKeys(Vec<&'a str>),
    ByField,
}

fn merge_of(schema: &Schema) -> Merge<'_> {
    let keywords = schema.keywords();
    match (schema.ty, keywords.list_type) {
        (Some(Type::Array), Some(ListType::Set)) => Merge::AsSet,
        (Some(Type::Array), Some(ListType::Map)) => {
            let mut keys: Vec<_> = keywords.list_map_keys.iter().map(String::as_str).collect();
            keys.sort_unstable();
            Merge::ByKeys(keys)
        }
        (Some(Type::Object), _) if keywords.map_type != Some(MapType::Atomic) => Merge::ByField,
        _ => Merge::Whole,
    }
}

impl std::fmt::Display for Merge<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Whole => f.write_str("as one atomic value"),
            Self::AsSet => f.write_str("as a set"),
            Self::ByKeys(keys) => write!(f, "by {}", keys.join(" and ")),
            Self::ByField => f.write_str("key by key"),
        }
    }
}

pub(super) const CHECKS: &[Check] = &[
    Check::NewInCrd(|_, copy| sets_of_objects(copy)),
    Check::Change(overlaps, |_, pair| of_pair(pair)),
];

fn of_pair(pair: Pair<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for new in pair.head.crd.versions.iter().filter(|version| version.served) {
        let old = pair.base.crd.version(&new.name).filter(|version| version.served);
        if let Some((before, after)) =
            old.and_then(|old| old.schema.as_ref()).zip(new.schema.as_ref())
        {
            let mut report = |path: &Path, old: &Schema, schema: &Schema| {
                findings.push(changed(pair, &new.name, path, old, schema))
            };
            walk(before, after, &mut Path::root(), &mut report);
        }
    }
    findings
}

fn walk(
    old: &Schema,
    new: &Schema,
    path: &mut Path,
    report: &mut impl FnMut(&Path, &Schema, &Schema),
) {
    // Another type is `validation-regression`'s to report.
    if old == new || old.ty != new.ty || merge_of(old) == Merge::Whole {
        return;
    }
    if merge_of(old) != merge_of(new) {
        return report(path, old, new);
    }
    let fields = old.properties.iter().map(|(name, old)| (name.into(), Some(old), new.child(name)));
    let others = [
        (Segment::AnyItem, old.items.as_deref(), new.items.as_deref()),
        (Segment::AnyValue, old.map_values(), new.map_values()),
    ];
    for (segment, old, new) in fields.chain(others) {
        if let Some((old, new)) = old.zip(new) {
            path.push(segment);
            walk(old, new, path, report);
            path.pop();
        }
    }
}

fn changed(
    Pair { base, head }: Pair<'_>,
    version: &str,
    path: &Path,
    old: &Schema,
    new: &Schema,
) -> Finding {
    let (before, after) = (merge_of(old), merge_of(new));
    let keyword = match (&before, &after) {
        (Merge::ByField, _) => "x-kubernetes-map-type",
        (Merge::ByKeys(_), Merge::ByKeys(_)) => "x-kubernetes-list-map-keys",
        _ => LIST_TYPE,
    };
    let place =
        |copy: &CrdCopy| copy.document.place(&schema_path(copy, version, path).child(keyword));
    let effect = match after {
        Merge::Whole => {
            "two managers that share it now conflict, and a forced apply erases the other's entries"
        }
        _ => "its items have another identity, so applying an edited item can add a second one",
    };
    let severity = if is_reference_or_selector(new) { Severity::Note } else { Severity::Warning };
    let message = format!(
        "{} {version} now merges {} {after}, not {before}",
        head.crd.names.kind,
        named(path)
    );
    Finding::new(severity, place(head), message)
        .version(version)
        .path(path.clone())
        .cause("merge")
        .related(place(base), "the base had this")
        .note(format!("under server-side apply, {effect}"))
        .help("keep it as it was in this version, and change it in a new one")
}

/// By the fields of the types that Kubernetes itself marks as atomic.
fn is_reference_or_selector(schema: &Schema) -> bool {
    const FIELDS: &str = "apiGroup apiVersion containerName divisor fieldPath key kind matchExpressions \
        matchFields matchLabels name namespace nodeSelectorTerms optional resource resourceVersion uid";
    !schema.properties.is_empty()
        && schema.properties.names().all(|name| FIELDS.split(' ').any(|field| field == name))
}

fn sets_of_objects(copy: &CrdCopy) -> Vec<Finding> {
    let is_refused = |schema: &Schema| {
        let holds_more = |items: &Schema| matches!(items.ty, Some(Type::Object | Type::Array));
        schema.keywords().list_type == Some(ListType::Set)
            && schema.items.as_deref().is_some_and(holds_more)
    };
    let mut findings = Vec::new();
    for version in copy.crd.versions.iter().filter(|version| version.served) {
        for (path, ()) in search(version, |schema, _| is_refused(schema).then_some(())) {
            let place =
                copy.document.place(&schema_path(copy, &version.name, &path).child(LIST_TYPE));
            let message = format!(
                "server-side apply refuses every {} {} that has {path}: only scalars can form a set",
                copy.crd.names.kind, version.name
            );
            let finding =
                Finding::new(Severity::Warning, place, message).version(&version.name).path(path);
            let help =
                "give the list the type `map` with `x-kubernetes-list-map-keys`, or `atomic`";
            findings.push(finding.cause("set of objects").help(help));
        }
    }
    findings
}
