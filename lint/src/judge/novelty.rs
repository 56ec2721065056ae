//! `--only-new`: tells the findings that a change brought from those that its base had.

use std::collections::HashMap;

use crate::finding::Finding;

/// Takes out and returns the findings that are among `old`. Each old one excuses one new one, in its
/// own file if possible, so that a moved fault stays hidden and a copied one does not.
pub(super) fn remove_old(findings: &mut Vec<Finding>, old: &[Finding]) -> Vec<Finding> {
    let identity = |finding: &Finding| (finding.severity, finding.identity());
    let mut unmatched = HashMap::<_, Vec<_>>::new();
    for finding in old {
        unmatched.entry(identity(finding)).or_default().push(&finding.place.source.path);
    }
    let mut removed = Vec::new();
    for in_any_file in [false, true] {
        removed.extend(findings.extract_if(.., |finding| {
            let Some(files) = unmatched.get_mut(&identity(finding)) else { return false };
            let index =
                files.iter().position(|&file| in_any_file || *file == finding.place.source.path);
            index.map(|index| files.swap_remove(index)).is_some()
        }));
    }
    removed
}
