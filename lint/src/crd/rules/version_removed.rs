//! `version-removed`: a version of the base is gone or unserved.

use crdlint_manifest::Path;
use crdlint_schema::Version;

use crate::crd::Context;
use crate::crd::analysis::admissions::Admitted;
use crate::crd::analysis::breaks::{has_same_cause, released};
use crate::crd::analysis::pairing::Pair;
use crate::crd::analysis::upgrade::{Upgrade, steps, stranded_versions};
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::{CrdCopy, Object};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const BOTH: Sample = Sample::Version(
    "
schema: {openAPIV3Schema: {type: object}}
---
{name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
",
);

pub(super) const RULE: Rule = Rule {
    name: "version-removed",
    about: About::Change,
    summary: "A version that was served or stored is gone, or is no longer served.",
    why: "Every client and manifest that uses the version gets 404. If objects were ever stored in it, the API
server refuses the CRD itself: a version in `status.storedVersions` cannot leave `spec.versions`.

It is an error, but only a warning if the base had deprecated the version, nothing is stored in it and
no object among the inputs uses it. Removing a version that any earlier release stored is a warning even if the
base no longer serves it, since clusters keep it in that list. `--release none` leaves the tags out.

In a given CRD, it is found at each object that may be stored in the version.",
    fix: "Remove a version over three releases: mark it `deprecated`; stop serving it; then, once every object
is rewritten in the new storage version and `status.storedVersions` no longer lists it, delete it.",
    overlaps: None,
    example: Example {
        base: &[BOTH],
        bad: &[Sample::Schema("type: object")],
        good: &[BOTH],
    },
};

pub(super) const CHECKS: &[Check] = &[
    Check::Change(has_same_cause, check),
    Check::Upgrade(in_object),
    Check::Copies(without_objects),
];

fn check(context: &Context<'_>, pair: Pair<'_>) -> Vec<Finding> {
    let of_version = |old: &Version| {
        let is_retired = pair.head.crd.version(&old.name).is_none() && !strands_objects(pair, old);
        let release = is_retired.then(|| release_storing(context, pair.base, &old.name)).flatten();
        let user = context.object_in(&pair.base.crd, &old.name);
        (is_missed(pair, old) || release.is_some()).then(|| finding(pair, old, user, release))
    };
    pair.base.crd.versions.iter().filter_map(of_version).collect()
}

/// A cluster that once had such a release lists the version as stored until someone removes it.
fn release_storing<'a>(context: &Context<'a>, copy: &CrdCopy, version: &str) -> Option<&'a str> {
    let stores_it =
        |old: &&CrdCopy| old.crd.storage_version().is_some_and(|old| old.name == version);
    let counted = released(context, copy).into_iter().flatten().find(stores_it);
    counted.and_then(|old| old.document.source.revision.as_deref()).or_else(|| {
        let mut earlier = context.base?.stored.iter();
        Some(&*earlier.find(|old| old.crd == copy.crd.name && old.version == version)?.release)
    })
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

/// A `user` is an object among the inputs that is written in the `old` version. A `release` stored it,
/// though the base does not.
fn finding(pair: Pair<'_>, old: &Version, user: Option<&Object>, release: Option<&str>) -> Finding {
    let Pair { base, head } = pair;
    let (kind, name) = (&base.crd.names.kind, &old.name);
    let (new, strands_objects) = (head.crd.version(name), strands_objects(pair, old));
    let was_announced = old.deprecated && !strands_objects && user.is_none();
    let severity =
        if was_announced || !is_missed(pair, old) { Severity::Warning } else { Severity::Error };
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
    } else if let Some(release) = release {
        finding
            .note(format!("a cluster that had {release} refuses this update until {name} is taken out of `status.storedVersions`"))
            .help(format!("keep {name} listed; or, if upgrades rewrite the objects and clear that field, accept this finding"))
    } else if old.deprecated {
        finding.help("if its deprecation has run its course, accept this finding")
    } else {
        finding.help(
            "serve it for one more release with `deprecated: true`, so that its clients are warned",
        )
    };
    finding.version(name).cause(format!("{name} removed"))
}

/// An object that is written in the version too is refused, which another rule reports.
fn in_object<'a>(upgrade: &Upgrade<'a>, admitted: &Admitted<'a>) -> Vec<InCopy<'a>> {
    let (object, path, mut findings) = (admitted.object, Path::from(["apiVersion"]), Vec::new());
    for [(old, _), (new, _)] in steps(upgrade, admitted) {
        for Version { name, .. } in stranded_versions(&old.crd, &new.crd) {
            let kind = object.document.kind();
            let message = format!(
                "{kind} {} may be stored as {name}, which its new CRD lacks",
                object.name()
            );
            let finding = Finding::new(Severity::Error, object.document.place(&path), message)
                .related(new.document.key_place(&["spec", "versions"].into()), "a cluster that has the old CRD refuses this update")
                .help(format!("first upgrade to a release that lists {name} and stores another version; then rewrite every {kind}, and take {name} out of `status.storedVersions`"));
            findings.push((*new, finding.path(path.clone())));
        }
    }
    findings
}

/// The update of a given CRD is refused even if there is nothing left to migrate.
fn without_objects<'a>(context: &Context<'a>) -> Vec<InCopy<'a>> {
    let pairs = context.upgrade().into_iter().flat_map(|upgrade| upgrade.crds.pairs());
    let unused = pairs.filter(|pair| context.objects().objects(&pair.head.crd).values.is_empty());
    let of_pair = |&Pair { base, head }: &Pair<'a>| {
        let name = &stranded_versions(&base.crd, &head.crd).first().copied()?.name;
        let message = format!(
            "a cluster that has stored {} as {name} refuses its new CRD",
            head.crd.names.kind
        );
        let place = head.document.key_place(&["spec", "versions"].into());
        let mut finding = Finding::new(Severity::Note, place, message)
            .help("none of your objects is of that kind; if the cluster has none either, delete the old CRD first");
        finding.is_always_shown = true;
        Some((head, finding.version(name).theme(name)))
    };
    unused.filter_map(of_pair).collect()
}
