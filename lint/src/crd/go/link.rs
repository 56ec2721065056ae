//! Points a finding in a generated CRD at the Go field, which is what people edit.

use crdlint_manifest::Segment;

use super::generated::root;
use super::types::{Shape, Types};
use crate::crd::analysis::copies::by_name;
use crate::crd::facts::{CrdCopy, Facts};
use crate::model::{Finding, Place};

/// The Go field at a finding's path, or else the last one on the way there.
struct Origin {
    place: Place,
    name: String,
    is_exact: bool,
}

pub(crate) fn link(facts: &Facts, findings: &mut [Finding]) {
    if facts.go.packages.is_empty() {
        return;
    }
    let copies = by_name(&facts.crds);
    // No edit of a Go type brings a stale copy up to date.
    for finding in findings.iter_mut().filter(|it| it.rule != "diverging-copies") {
        let named = finding.resource.as_deref().and_then(|name| copies.get(name));
        // One that a kustomize patch causes is in that patch.
        let holds_it = |copy: &&&CrdCopy| copy.document.source.path == finding.place.source.path;
        let copy = named.and_then(|copies| copies.iter().find(holds_it));
        if let Some(Origin { place, name, is_exact }) =
            copy.and_then(|copy| origin(&facts.go, copy, finding))
        {
            let message = if is_exact { name } else { format!("within {name}") };
            *finding = finding.clone().related(place.clone(), message);
            finding.origin = Some(place);
        }
    }
}

/// Whether the CRD has Go types, and the finding's field is in none that was read.
pub(crate) fn is_foreign(types: &Types, copy: &CrdCopy, finding: &Finding) -> bool {
    origin(types, copy, finding).is_some_and(|it| !it.is_exact)
}

fn origin(types: &Types, copy: &CrdCopy, finding: &Finding) -> Option<Origin> {
    let path = finding.path.as_ref()?;
    let version = finding.version.as_ref().or(copy.crd.storage_version().map(|it| &it.name))?;
    let (mut place, mut ty) = root(types, copy, version)?;
    let mut name = format!("the Go type `{}`", copy.crd.names.kind);
    for step in path.segments() {
        ty = match (ty.shape, step) {
            (Shape::List(item), Segment::AnyItem | Segment::Index(_)) => item.resolve(),
            (Shape::Map(value), Segment::AnyValue | Segment::Key(_)) => value.resolve(),
            (Shape::Struct(it), Segment::Key(wanted))
                if let Some(key) = it.keys().into_iter().find(|key| key.name == wanted) =>
            {
                (place, name) = (key.place(), format!("the Go field `{}`", key.field()));
                key.resolve()
            }
            _ => return Some(Origin { place, name, is_exact: false }),
        };
    }
    Some(Origin { place, name, is_exact: true })
}
