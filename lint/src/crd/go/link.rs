//! Points a finding in a generated CRD at the Go field, which is what people edit.

use crdlint_manifest::Segment;

use super::generated::root;
use super::types::{Shape, Types, Written};
use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::model::{Finding, Place};

/// The Go field at a finding's path, or else the last one on the way there.
struct Origin {
    place: Place,
    name: String,
    is_exact: bool,
    /// The innermost named type around it with the way from there, and the project's own type
    /// that it has.
    types: [Option<String>; 2],
}

pub(crate) fn link(context: &Context<'_>, findings: &mut [Finding]) {
    let (facts, copies) = (context.head, context.copies());
    if facts.go.packages.is_empty() {
        return;
    }
    // No edit of a Go type brings a stale copy up to date.
    for finding in findings.iter_mut().filter(|it| it.rule != "diverging-copies") {
        let named = finding.resource.as_deref().map(|name| copies.named(name));
        // One that a kustomize patch causes is in that patch.
        let holds_it = |copy: &&&CrdCopy| copy.document.source.path == finding.place.source.path;
        let copy = named.and_then(|named| named.iter().find(holds_it));
        let copy = copy.filter(|copy| !copies.is_archived(copy));
        if let Some(Origin { place, name, is_exact, .. }) =
            copy.and_then(|copy| origin(&facts.go, copy, finding))
        {
            let message = if is_exact { name } else { format!("within {name}") };
            *finding = finding.clone().related(place.clone(), message);
            finding.origin = Some(place);
        }
    }
}

/// What a finding's field has in common with the other uses of its Go type.
pub(crate) fn types_at(types: &Types, copy: &CrdCopy, finding: &Finding) -> Vec<String> {
    origin(types, copy, finding).into_iter().flat_map(|origin| origin.types).flatten().collect()
}

fn origin(types: &Types, copy: &CrdCopy, finding: &Finding) -> Option<Origin> {
    let path = finding.path.as_ref()?;
    let version = finding.version.as_ref().or(copy.crd.storage_version().map(|it| &it.name))?;
    let (mut place, mut ty) = root(types, copy, version)?;
    let mut name = format!("the Go type `{}`", copy.crd.names.kind);
    let (mut own, mut around): (Option<Written<'_>>, _) = (None, None);
    for (depth, step) in path.segments().iter().enumerate() {
        let from_here = |name: String| format!("{name} {:?}", &path.segments()[depth..]);
        (own, ty) = match (ty.shape, step) {
            (Shape::List(item), Segment::AnyItem | Segment::Index(_))
            | (Shape::Map(item), Segment::AnyValue | Segment::Key(_)) => {
                (Some(item), item.resolve())
            }
            (Shape::Struct(it), Segment::Key(wanted))
                if let Some(key) = it.keys().into_iter().find(|key| key.name == wanted) =>
            {
                (place, name) = (key.place(), format!("the Go field `{}`", key.field()));
                around = key.within.own_name().map(from_here).or(around);
                (Some(key.written()), key.resolve())
            }
            _ => {
                let around = own.and_then(Written::imported_name).map(from_here).or(around);
                return Some(Origin { place, name, is_exact: false, types: [around, None] });
            }
        };
    }
    Some(Origin { place, name, is_exact: true, types: [around, own.and_then(Written::own_name)] })
}
