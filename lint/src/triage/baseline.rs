//! `--only-new`: tells the findings that a change brought from those that its base had.

use std::collections::HashMap;
use std::hash::Hash;

use crate::model::Finding;

/// Takes out and returns the findings that are among `old`. Each old one excuses one new one, in
/// its own file if possible, so that a moved fault stays hidden and a copied one does not.
pub(super) fn remove(findings: &mut Vec<Finding>, old: &[Finding]) -> Vec<Finding> {
    if old.is_empty() {
        return Vec::new();
    }
    let identity = |finding: &Finding| (finding.severity, finding.identity());
    let with_file = |finding: &Finding| (identity(finding), finding.place.source.path.clone());
    let mut in_own_file = tally(old.iter().map(with_file));
    let mut removed: Vec<_> = findings
        .extract_if(.., |finding| take_one(&mut in_own_file, &with_file(finding)))
        .collect();

    let mut elsewhere = HashMap::new();
    for ((identity, _file), left) in in_own_file {
        *elsewhere.entry(identity).or_default() += left;
    }
    removed.extend(findings.extract_if(.., |finding| take_one(&mut elsewhere, &identity(finding))));
    removed
}

fn tally<K: Eq + Hash>(keys: impl Iterator<Item = K>) -> HashMap<K, usize> {
    let mut counts = HashMap::new();
    for key in keys {
        *counts.entry(key).or_default() += 1;
    }
    counts
}

/// Counts `key` down, and says whether any was left.
fn take_one<K: Eq + Hash>(counts: &mut HashMap<K, usize>, key: &K) -> bool {
    let Some(count) = counts.get_mut(key).filter(|count| **count > 0) else { return false };
    *count -= 1;
    true
}
