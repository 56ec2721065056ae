//! The breaks that only follow a change in one of Kubernetes' own Go types.

use crdlint_manifest::Node;
use serde_json::Value;

use super::changes::schema_path;
use crate::crd::facts::CrdCopy;
use crate::crd::go::Types;
use crate::crd::go::kubernetes::Inside;
use crate::model::Finding;

/// The lists in which Kubernetes refuses two items with one key, unlike `env` or `ports`.
const UNIQUE: [(&str, &str); 9] = [
    ("Container", "volumeDevices"),
    ("Container", "volumeMounts"),
    ("PodSpec", "containers"),
    ("PodSpec", "initContainers"),
    ("PodSpec", "resourceClaims"),
    ("PodSpec", "schedulingGates"),
    ("PodSpec", "topologySpreadConstraints"),
    ("PodSpec", "volumes"),
    ("ResourceRequirements", "claims"),
];
/// The fields that Kubernetes always required, and its types marked so only later.
const REQUIRED: [(&str, &str); 1] = [("HostAlias", "ip")];

/// A copy of a CRD, and the Go types beside it.
pub(crate) type Typed<'a> = (&'a CrdCopy, &'a Types);

/// The evidence in words, if Kubernetes made the change from `old` to `new` that `finding` is about.
pub(crate) fn evidence<'a>(
    finding: &Finding,
    old: impl FnOnce() -> Typed<'a>,
    new: Typed<'a>,
) -> Option<String> {
    let (version, path) = finding.version.as_ref().zip(finding.path.as_ref())?;
    let inside = |(copy, types)| Inside::of(types, copy, version, path);
    let now = inside(new).filter(|now| !now.is_in_metadata())?;
    let (module, from, to) = now.moved_on_from(&inside(old())?)?;
    let (copy, field) = (new.0, now.field());
    let is_followed = match finding.cause.as_deref()? {
        "property" => field.is_none(),
        "x-kubernetes-list-type" => field.is_some_and(|field| UNIQUE.contains(&field)),
        "required" => field.is_some_and(|field| REQUIRED.contains(&field)),
        "type" => field.is_none(),
        "merge" | "changed" | "removed" => true,
        _ => false,
    };
    // What a patch does there is the project's own doing.
    let is_patched = || {
        [path, &path.parent()].into_iter().any(|place| {
            let at = schema_path(copy, version, place);
            let [written, built] = [copy.document.written(), copy.document.root()];
            !copy.patches.is_empty()
                && outline(written.locate(&at).value) != outline(built.locate(&at).value)
        })
    };
    (is_followed && !is_patched()).then(|| {
        format!("it is inside a type of Kubernetes' own, and {module} went from v{from} to v{to}")
    })
}

/// A schema's own keywords, and the names of its properties.
fn outline(schema: Node<'_>) -> Vec<(&str, Value)> {
    let keywords =
        schema.entries().filter(|(keyword, _)| !["items", "description"].contains(keyword));
    let own = |(keyword, value): (_, Node<'_>)| match keyword {
        "properties" => (keyword, value.entries().map(|(name, _)| name).collect()),
        _ => (keyword, value.to_json()),
    };
    keywords.map(own).collect()
}
