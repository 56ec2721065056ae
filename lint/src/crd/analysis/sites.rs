//! Where the base must have a fault for it to be the same one. A fault in the head and one in the
//! base are the same if they share a site.

use crate::crd::facts::CrdCopy;
use crate::crd::{Context, go};
use crate::model::Finding;

/// That field in what `copy` was. A new version may inherit it from any other, and a new field
/// from another use of its Go type.
pub(crate) fn in_head(context: &Context<'_>, copy: &CrdCopy, finding: Finding) -> Finding {
    let old = context.predecessor(copy).unwrap_or(copy);
    let version = finding.version.as_deref().and_then(|name| old.crd.version(name));
    let mut sites = vec![field(old, version.map(|version| &*version.name), &finding)];
    let was_declared = context.predecessor(copy).is_some()
        && version.zip(finding.path.as_ref()).is_some_and(|(old, path)| old.locate(path).is_some());
    if !was_declared {
        sites.extend(go::types_at(&context.head.go, copy, &finding));
    }
    finding.only_if_new(sites)
}

pub(crate) fn in_base(context: &Context<'_>, old: &CrdCopy, finding: Finding) -> Finding {
    let fields = [finding.version.as_deref(), None].map(|version| field(old, version, &finding));
    let types = context.base.map(|base| go::types_at(&base.go, old, &finding));
    finding.only_if_new(fields.into_iter().chain(types.into_iter().flatten()).collect())
}

fn field(copy: &CrdCopy, version: Option<&str>, finding: &Finding) -> String {
    format!("{copy:p} {version:?} {:?}", finding.path)
}
