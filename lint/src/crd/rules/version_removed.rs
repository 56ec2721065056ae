//! `version-removed`: a version of the base is gone or unserved.

use crdlint_manifest::Path;
use crdlint_schema::Version;

use crate::crd::Context;
use crate::crd::analysis::breaks::{has_same_cause, released};
use crate::crd::analysis::pairing::Pair;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::Object;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "version-removed",
    about: About::Change,
    summary: "A version that was served or stored is gone, or is no longer served.",
    why: "Every client and manifest that uses the version gets 404. If objects were ever stored in it, the API
server refuses the CRD itself: a version in `status.storedVersions` cannot leave `spec.versions`.

It is an error, but only a warning if the base had deprecated the version, nothing is stored in it and
no object among the inputs uses it. With `--release`, removing the version that the release stored is a
warning even if the base no longer serves it.",
    fix: "Remove a version over three releases: mark it `deprecated`; stop serving it; then, once every object
is rewritten in the new storage version and `status.storedVersions` no longer lists it, delete it.",
    overlaps: None,
    example: Example {
        base: &[Sample::Schema("type: object")],
        bad: &[Sample::File(
            "crd.yaml",
            "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
",
        )],
        good: &[Sample::File(
            "crd.yaml",
            "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
",
        )],
    },
};

pub(super) const CHECKS: &[Check] =
    &[Check::Change(has_same_cause, against_base), Check::Copies(against_releases)];

fn against_base(context: &Context<'_>, pair: Pair<'_>) -> Vec<Finding> {
    let versions = pair.base.crd.versions.iter().filter(|old| is_missed(pair, old));
    versions
        .map(|old| finding(pair, old, context.object_in(&pair.base.crd, &old.name), None))
        .collect()
}

/// The base may have retired the version that a release stored, but no user has had the time to
/// migrate.
fn against_releases<'a>(context: &Context<'a>) -> Vec<InCopy<'a>> {
    let of_pair = |&pair: &Pair<'a>| {
        let is_retired = move |name: &str| {
            pair.head.crd.version(name).is_none()
                && pair.base.crd.version(name).is_some_and(|old| !is_missed(pair, old))
        };
        released(context, pair.base).into_iter().flatten().filter_map(move |base| {
            let old = base.crd.storage_version().filter(|stored| is_retired(&stored.name))?;
            let release = base.document.source.revision.as_deref()?;
            let finding = finding(Pair { base, ..pair }, old, None, Some(release));
            Some((pair.head, finding.also_resting_on(base)))
        })
    };
    context.pairs().iter().flat_map(of_pair).collect()
}

fn strands_objects(Pair { base, head }: Pair<'_>, old: &Version) -> bool {
    head.crd.version(&old.name).is_none()
        && (old.storage || base.crd.stored_versions.contains(&old.name))
}

/// Whether stored objects or clients need what is gone.
fn is_missed(pair: Pair<'_>, old: &Version) -> bool {
    strands_objects(pair, old)
        || old.served && pair.head.crd.version(&old.name).is_none_or(|new| !new.served)
}

/// A `user` is an object among the inputs that is written in the `old` version. With a `release`,
/// that stands in for the base.
fn finding(pair: Pair<'_>, old: &Version, user: Option<&Object>, release: Option<&str>) -> Finding {
    let Pair { base, head } = pair;
    let (kind, name) = (&base.crd.names.kind, &old.name);
    let (new, strands_objects) = (head.crd.version(name), strands_objects(pair, old));
    let was_announced = old.deprecated && !strands_objects && user.is_none();
    let severity =
        if was_announced || release.is_some() { Severity::Warning } else { Severity::Error };
    let mut finding = match new {
        Some(new) => {
            let place = head.document.place(&new.path.child("served"));
            Finding::new(severity, place, format!("{kind} {name} is no longer served"))
                .label("its clients get 404")
        }
        None => {
            let key = if head.document.root().at(&["spec", "versions"]).is_some() {
                "versions"
            } else {
                "version"
            };
            Finding::new(
                severity,
                head.document.key_place(&Path::from(["spec", key])),
                format!("{kind} {name} is gone"),
            )
            .label(format!("has no {name}"))
            .related(base.document.place(&old.path.child("name")), "the base had it here")
        }
    };
    if let Some(release) = release {
        finding.message += &format!(", and {release} stored its objects in it");
    }
    if let Some(user) = user {
        finding = finding
            .related(user.document.place(&Path::from(["apiVersion"])), "this object still uses it");
    }
    finding = if strands_objects {
        finding
            .note(format!("objects are stored as {name}, so a cluster that has the CRD refuses this update"))
            .help(format!("keep {name} listed until every object is rewritten and `status.storedVersions` drops it"))
    } else if old.deprecated {
        finding.help("if its deprecation has run its course, accept this finding")
    } else {
        finding.help(
            "serve it for one more release with `deprecated: true`, so that its clients are warned",
        )
    };
    finding.version(name).cause(format!("{name} removed"))
}
