//! Ties a finding to the copy of a CRD that it rests on, and trusts it no more than that copy.

use crdlint_manifest::{Path, Segment};
use crdlint_schema::Version;

use super::mentions::described_field;
use super::pairing::Pair;
use crate::crd::facts::{CrdCopy, Object};
use crate::input::files::display;
use crate::model::{Basis, Finding, Reason, Unchecked};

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
    /// Names `copy` as the resource, and rests on it.
    pub(crate) fn about(self, copy: &CrdCopy) -> Self {
        self.resting_on(copy, Side::Own).naming(copy)
    }

    pub(crate) fn about_change(self, Pair { base, head }: Pair<'_>) -> Self {
        self.about(head).also_resting_on(base)
    }

    /// Names `object`, and rests on `copy`. The same fault in other objects of its kind folds with it.
    pub(crate) fn about_object(self, object: &Object, copy: &CrdCopy) -> Self {
        let (document, path) = (&object.document, self.path.clone().unwrap_or_default());
        let aimless = object.doubts.iter().find(|doubt| doubt.is_aimless());
        (aimless.into_iter().fold(self, Self::without_step))
            .resource(object.name())
            .version(document.group_version().1)
            .theme(format!("{} {}", document.kind(), path.with_any_items()))
            .resting_on(copy, Side::Own)
    }

    /// For a fault that something which is added to `object` may mend.
    pub(crate) fn unless_patched(mut self, object: &Object) -> Self {
        if object.is_partial {
            let why = "a patch or a template changes this object before it is applied";
            self.add_reason(Reason::Patched, why);
        }
        self
    }

    /// For a finding that compares its own copy with `other`.
    pub(crate) fn also_resting_on(self, other: &CrdCopy) -> Self {
        self.resting_on(other, Side::Other)
    }

    /// Names `copy` as the resource, and says how it was built.
    fn naming(self, copy: &CrdCopy) -> Self {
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

    /// It is in doubt if a step that was not followed writes to its basis in `copy`.
    fn resting_on(mut self, copy: &CrdCopy, side: Side) -> Self {
        let mut aimed = copy.doubts_that_matter().filter(|doubt| !doubt.is_aimless());
        let mut of_field = || aimed.find(|doubt| may_change(doubt, copy, &self));
        let doubts = match (&self.basis, side) {
            (Basis::Field, _) => [of_field(), None],
            (Basis::FieldAndKey(key), _) => [of_field(), doubt_about_key(copy, key)],
            (Basis::Key(key), _)
            | (Basis::Keys { own: key, .. }, Side::Own)
            | (Basis::Keys { other: key, .. }, Side::Other) => [doubt_about_key(copy, key), None],
            (Basis::Nothing, _) => [None, None],
        };
        self.is_in_doubt |= doubts.iter().any(Option::is_some);
        let aimless = copy.doubts.iter().find(|doubt| doubt.is_aimless());
        doubts.into_iter().flatten().chain(aimless).fold(self, Self::without_step)
    }

    fn without_step(self, Unchecked { place, message, .. }: &Unchecked) -> Self {
        self.note(format!("judged without the step at {place}: {message}"))
    }
}

/// Which of two copies that a finding compares.
enum Side {
    Own,
    Other,
}

pub(crate) fn doubt_about_key<'a>(copy: &'a CrdCopy, key: &Path) -> Option<&'a Unchecked> {
    let is_written = |above: &Path| {
        let next: Path = key.segments().iter().take(above.segments().len() + 1).cloned().collect();
        copy.document.root().locate(&next).exact
    };
    copy.doubts.iter().filter(|doubt| !doubt.is_aimless()).find(|doubt| {
        let at = &doubt.at;
        key.covers(at) || at.covers(key) && !(doubt.only_adds() && is_written(at))
    })
}

impl CrdCopy {
    /// Those that may change what becomes of its objects.
    pub(crate) fn doubts_that_matter(&self) -> impl Iterator<Item = &Unchecked> {
        self.doubts.iter().filter(|doubt| may_matter(doubt))
    }
}

/// Whether a doubt about a CRD may change what becomes of its objects.
pub(crate) fn may_matter(doubt: &Unchecked) -> bool {
    let keys = || doubt.at.segments().iter().map(key);
    // The key after `properties` is a field's name.
    let is_cosmetic = keys()
        .zip(keys().skip(1))
        .any(|(above, key)| above != "properties" && COSMETIC.contains(&key));
    keys().next().is_none_or(|top| top == "spec") && !is_cosmetic
}

fn key(segment: &Segment) -> &str {
    if let Segment::Key(key) = segment { key } else { "" }
}

fn may_change(doubt: &Unchecked, copy: &CrdCopy, finding: &Finding) -> bool {
    let in_schema = described_field(&copy.crd, &doubt.at);
    let Some(path) = &finding.path else { return in_schema.is_none() };
    let own = copy.crd.versions.iter().find(|own| !copy.is_v1beta1() && own.path.covers(&doubt.at));
    if own.is_some_and(|own| {
        !own.storage && finding.version.as_ref().is_some_and(|name| *name != own.name)
    }) {
        return false;
    }
    let versions = &copy.crd.versions;
    let are_alike = || versions.iter().all(|version| version.schema == versions[0].schema);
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
