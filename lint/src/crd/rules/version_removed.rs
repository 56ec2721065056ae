//! `version-removed`: a version of the base is gone or unserved.

use std::collections::HashMap;

use crdlint_manifest::Path;
use crdlint_schema::Version;

use crate::crd::Context;
use crate::crd::analysis::breaks::{breaks, has_same_cause, released};
use crate::crd::analysis::copies::GroupKind;
use crate::crd::analysis::pairing::Pair;
use crate::crd::facts::Object;
use crate::model::{Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "version-removed",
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

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut first_users = HashMap::new();
    for object in &context.head.objects {
        first_users
            .entry((GroupKind::of(object), object.document.group_version().1))
            .or_insert(object);
    }
    let of_version = |pair: Pair<'_>, old: &Version| {
        let user = first_users.get(&(GroupKind::defined_by(&pair.base.crd), old.name.as_str()));
        finding(pair, old, user.copied())
    };
    let of_pair = |pair: Pair<'_>| {
        pair.base.crd.versions.iter().filter_map(|old| of_version(pair, old)).collect()
    };
    let mut findings = breaks(context, has_same_cause, of_pair);
    for &pair in context.pairs() {
        // The base may have retired it, but no user has had the time to migrate.
        let is_retired = |name: &str| {
            pair.head.crd.version(name).is_none()
                && pair.base.crd.version(name).is_some_and(|it| of_version(pair, it).is_none())
        };
        let stored = released(context, pair.base).into_iter().flatten().filter_map(|base| {
            let old = base.crd.storage_version().filter(|it| is_retired(&it.name))?;
            let release = base.document.source.revision.as_deref()?;
            let finding = finding(Pair { base, ..pair }, old, None)?;
            let message = format!("{}, and {release} stored its objects in it", finding.message);
            Some(Finding { severity: finding.severity.min(Severity::Warning), message, ..finding })
        });
        findings.extend(stored);
    }
    findings
}

/// A `user` is an object among the inputs that is written in the `old` version.
fn finding(Pair { base, head }: Pair<'_>, old: &Version, user: Option<&Object>) -> Option<Finding> {
    let (kind, name) = (&base.crd.names.kind, &old.name);
    let new = head.crd.version(name);
    let strands_objects = new.is_none() && (old.storage || base.crd.stored_versions.contains(name));
    let strands_clients = old.served && new.is_none_or(|new| !new.served);
    if !strands_objects && !strands_clients {
        return None;
    }
    let was_announced = old.deprecated && !strands_objects && user.is_none();
    let severity = if was_announced { Severity::Warning } else { Severity::Error };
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
    Some(finding.version(name).cause(format!("{name} removed")).about(head).resting_on(base))
}
