//! Runs a rule that judges one version of a CRD at a time.

use crdlint_schema::Version;
use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::model::Finding;

/// Runs `check` on each version that objects pass through, and says whose its findings are.
pub(crate) fn in_each_version(
    context: &Context<'_>,
    check: impl Fn(&CrdCopy, &Version) -> Vec<Finding> + Sync,
) -> Vec<Finding> {
    let of_copy = |copy: &CrdCopy| {
        let in_use = copy.crd.versions.iter().filter(|version| version.served || version.storage);
        let of_version = |version: &Version| {
            let named = |finding: Finding| finding.version(&version.name).about(copy);
            check(copy, version).into_iter().map(named).collect::<Vec<_>>()
        };
        in_use.flat_map(of_version).collect::<Vec<_>>()
    };
    context.head.crds.par_iter().flat_map_iter(of_copy).collect()
}
