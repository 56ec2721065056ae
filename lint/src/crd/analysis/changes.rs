//! What the rules that compare two CRDs share: where a loss is written, and how its evidence is
//! shown.

use crdlint_manifest::{Path, Segment};
use crdlint_schema::{Evidence, ListType, Loss, Version};

use crate::crd::facts::CrdCopy;
use crate::model::{Finding, Place, Severity};

/// An error takes a witness that was checked. Without one it is a warning.
pub(crate) fn as_shown(severity: Severity, evidence: Option<&Evidence>) -> Severity {
    match evidence {
        Some(Evidence::Witness(_) | Evidence::Withheld) => severity,
        _ => severity.min(Severity::Warning),
    }
}

/// Attaches the witness, or says why there is no checked one.
pub(crate) fn with_evidence(finding: Finding, evidence: Option<Evidence>) -> Finding {
    let Some(evidence) = evidence else { return finding };
    let finding = match evidence.object() {
        Some(object) => finding.witness(object.clone()),
        None => finding,
    };
    let doubt = match evidence {
        Evidence::Witness(_) => return finding,
        Evidence::Unchecked(_, reason) => format!("the object that shows it could not be fully checked: {reason}"),
        Evidence::OnStatusWrite(_) => {
            "only writes to the status subresource are affected, such as those of an older controller".to_owned()
        }
        Evidence::OnUpdate => "the rule reads `oldSelf`, so it can refuse updates and never a create".to_owned(),
        Evidence::StoredOnly => "the version is not served, but objects stored in it are pruned when read".to_owned(),
        Evidence::Withheld => "one of your objects shows it, and is not quoted since it holds a password".to_owned(),
        Evidence::Agrees => "no object was found that shows it".to_owned(),
        Evidence::NotFound => "no object was found that shows it, and it was not shown to be safe".to_owned(),
        Evidence::OutOfBudget => "the search for an object that shows it ran out of budget".to_owned(),
    };
    finding.note(doubt)
}

/// A place in an object, for a sentence.
pub(crate) fn named(path: &Path) -> String {
    if path.is_root() { "the object".to_owned() } else { path.to_string() }
}

/// Where a version's schema for a place in an object is written, or else its nearest ancestor's.
pub(crate) fn schema_path(copy: &CrdCopy, version: &str, path: &Path) -> Path {
    let Some(version) = copy.crd.version(version) else { return Path::from(["spec"]) };
    version.locate_nearest(path).map_or_else(|| version.path.clone(), |(_, at)| at)
}

/// Where a version declares a place in an object, if it does.
pub(crate) fn declaration(copy: &CrdCopy, version: &str, path: &Path) -> Option<Place> {
    let (_, at) = copy.crd.version(version)?.locate(path)?;
    Some(copy.document.key_place(&at))
}

/// The outermost list above a place whose items have no keys.
pub(crate) fn atomic_list_around(version: &Version, path: &Path) -> Option<Path> {
    let items = path
        .segments()
        .iter()
        .enumerate()
        .filter(|(_, step)| matches!(step, Segment::AnyItem | Segment::Index(_)));
    items.map(|(depth, _)| path.segments()[..depth].iter().cloned().collect()).find(|list| {
        version
            .locate(list)
            .is_none_or(|(schema, _)| schema.keywords().list_type != Some(ListType::Map))
    })
}

/// The line of `copy` that is to blame for a loss, and what is wrong there.
pub(crate) fn blame(copy: &CrdCopy, loss: &Loss) -> (Place, String) {
    use crdlint_schema::LossKind::*;
    let at = schema_path(copy, &loss.pruned_by, &loss.path);
    let version = &loss.pruned_by;
    let is_declared = declaration(copy, version, &loss.path).is_some();
    let (keyword, label) = match loss.kind {
        _ if !is_declared && loss.kind != Metadata => {
            let key =
                loss.path.last_key().map_or_else(|| "it".to_owned(), |key| format!("`{key}`"));
            ("properties", format!("does not declare {key}"))
        }
        Emptied | DeclaredEmpty => {
            ("type", format!("declares no properties, so {version} stores {{}}"))
        }
        Flattened => {
            ("additionalProperties", "keeps the keys, but empties every object below".to_owned())
        }
        Metadata => ("x-kubernetes-embedded-resource", "is now read as ObjectMeta".to_owned()),
        Null => ("type", "is not nullable".to_owned()),
        BelowMarker => {
            ("properties", "starts pruning again, as the marker above stops here".to_owned())
        }
        _ => ("properties", "only these are kept".to_owned()),
    };
    (copy.document.place(&at.child(keyword)), label)
}
