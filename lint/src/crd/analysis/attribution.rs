//! Ties a finding to the copy of a CRD that it rests on, and trusts it no more than that copy.

use crdlint_manifest::{Path, Segment};
use crdlint_schema::Version;

use super::mentions::described_field;
use crate::crd::facts::CrdCopy;
use crate::input::files::display;
use crate::model::{Finding, Severity, Unchecked};

/// Keys whose values have no say in what becomes of an object.
const COSMETIC: [&str; 7] = [
    "additionalPrinterColumns",
    "categories",
    "conversion",
    "deprecated",
    "deprecationWarning",
    "description",
    "shortNames",
];
/// The keywords that have a say in what becomes of the fields below.
const STRUCTURAL: [&str; 6] = [
    "additionalProperties",
    "items",
    "properties",
    "type",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-preserve-unknown-fields",
];

impl Finding {
    /// Names `copy` as the resource, and [rests on](Self::resting_on) it.
    pub(crate) fn about(self, copy: &CrdCopy) -> Self {
        self.resting_on(copy).naming(copy)
    }

    /// Names `copy` as the resource, and says how it was built.
    pub(crate) fn naming(self, copy: &CrdCopy) -> Self {
        let mut finding = self.resource(&copy.crd.name);
        if copy.has_other_forms {
            let roots: Vec<_> = copy
                .install
                .roots
                .iter()
                .take(3)
                .map(|root| format!("./{}", display(root)))
                .collect();
            let more = if copy.install.roots.len() > roots.len() { " and others" } else { "" };
            finding = finding.note(format!("as kustomize builds it in {}{more}", roots.join(", ")));
        }
        match &copy.patches[..] {
            [] => finding,
            [only] => finding.note(format!("judged after the kustomize patch at {only}")),
            [first, rest @ ..] => finding.note(format!(
                "judged after the kustomize patch at {first} and {} more",
                rest.len()
            )),
        }
    }

    /// Drops to a note if a step that was not followed may change its field in `copy`.
    pub(crate) fn resting_on(self, copy: &CrdCopy) -> Self {
        let doubt = copy.doubts_that_matter().find(|doubt| may_change(doubt, copy, &self));
        self.lowered_by(doubt)
    }

    /// The same, for a place in the CRD's own document.
    pub(crate) fn resting_on_key(self, copy: &CrdCopy, path: &Path) -> Self {
        let is_written = |above: &Path| {
            let next: Path =
                path.segments().iter().take(above.segments().len() + 1).cloned().collect();
            copy.document.root().locate(&next).exact
        };
        let touches = |doubt: &&Unchecked| {
            let at = &doubt.at;
            path.covers(at) || at.covers(path) && !(doubt.only_adds() && is_written(at))
        };
        self.lowered_by(copy.doubts.iter().find(touches))
    }

    fn lowered_by(self, doubt: Option<&Unchecked>) -> Self {
        let Some(Unchecked { place, message, .. }) = doubt else { return self };
        Self { severity: Severity::Note, ..self }
            .note(format!("it may not be so: at {place}, {message}"))
    }
}

impl CrdCopy {
    /// Those that may change what becomes of its objects.
    pub(crate) fn doubts_that_matter(&self) -> impl Iterator<Item = &Unchecked> {
        self.doubts.iter().filter(|Unchecked { at, .. }| {
            let keys = || at.segments().iter().map(key);
            // The key after `properties` is a field's name.
            let is_cosmetic = keys()
                .zip(keys().skip(1))
                .any(|(above, it)| above != "properties" && COSMETIC.contains(&it));
            keys().next().is_none_or(|top| top == "spec") && !is_cosmetic
        })
    }
}

fn key(segment: &Segment) -> &str {
    if let Segment::Key(key) = segment { key } else { "" }
}

fn may_change(doubt: &Unchecked, copy: &CrdCopy, finding: &Finding) -> bool {
    let in_schema = described_field(&copy.crd, &doubt.at);
    let Some(path) = &finding.path else { return in_schema.is_none() };
    let own = copy.crd.versions.iter().find(|it| !copy.is_v1beta1() && it.path.covers(&doubt.at));
    if own.is_some_and(|own| {
        !own.storage && finding.version.as_ref().is_some_and(|it| *it != own.name)
    }) {
        return false;
    }
    let versions = &copy.crd.versions;
    let are_alike = || versions.iter().all(|it| it.schema == versions[0].schema);
    match doubt.at.segments().iter().map(key).collect::<Vec<_>>()[..] {
        ["spec", "scope" | "names", ..] | ["spec", "versions", _, "selectableFields", ..] => {
            return false;
        }
        ["spec", "versions", _, "storage"] => return !are_alike(),
        ["spec", "versions", _, "subresources", ..] => return Path::from(["status"]).covers(path),
        _ => {}
    }
    let field = in_schema.as_ref().map(|(_, field)| field.clone()).unwrap_or_default();
    if path.with_any_items().covers(&field) || !field.covers(path) {
        return path.with_any_items().covers(&field);
    }
    let keyword = in_schema.and_then(|(version, field)| {
        doubt.at.segments().get(version.locate(&field)?.1.segments().len())
    });
    // What is added beside a declared field does not change that field.
    let next: Path = path.segments().iter().take(field.segments().len() + 1).cloned().collect();
    let is_declared = |version: &Version| version.locate(&next).is_some();
    keyword.is_none_or(|keyword| STRUCTURAL.contains(&key(keyword)))
        && !(doubt.only_adds()
            && own.map_or_else(|| copy.crd.versions.iter().all(is_declared), is_declared))
}
