//! The one test of whether a change brought a finding, or its base had it.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crdlint_manifest::Path;

use super::Judged;
use crate::model::{Finding, Sameness};

/// For each of `findings`, whether `baseline` has it.
pub(super) fn are_old(findings: &[Judged], baseline: &[Judged]) -> Vec<bool> {
    let faults: HashSet<_> = baseline.iter().filter_map(|old| Fault::of(old)).collect();
    let is_inherited = |new: &Judged| Fault::of(new).is_some_and(|fault| faults.contains(&fault));
    let mut are_old: Vec<_> = findings.iter().map(is_inherited).collect();

    // Any other finding must read the same. Each old one stands for one new one, in its own file if
    // possible, so that a moved fault stays old and a copied one does not.
    let identity = |judged: &Judged| (judged.severity(), judged.identity());
    let with_file = |judged: &Judged| (identity(judged), judged.place.source.path.clone());
    let exact = baseline.iter().filter(|old| old.only_if_new.is_none());
    let left = take(findings, &mut are_old, exact.map(|old| (with_file(old), 1)), with_file);
    let elsewhere = left.into_iter().map(|((identity, _file), count)| (identity, count));
    take(findings, &mut are_old, elsewhere, identity);
    are_old
}

/// Marks as many findings with each `key` as `old` counts, and returns the counts that are left.
fn take<K: Eq + Hash>(
    findings: &[Judged],
    are_old: &mut [bool],
    old: impl Iterator<Item = (K, usize)>,
    key: impl Fn(&Judged) -> K,
) -> HashMap<K, usize> {
    let mut left = HashMap::new();
    old.for_each(|(key, count)| *left.entry(key).or_default() += count);
    if left.is_empty() {
        return left;
    }
    for (finding, is_old) in findings.iter().zip(are_old).filter(|(_, is_old)| !**is_old) {
        if let Some(count) = left.get_mut(&key(finding)).filter(|count| **count > 0) {
            *count -= 1;
            *is_old = true;
        }
    }
    left
}

/// What a finding that blocks only if it is new shares with one that it inherits.
#[derive(PartialEq, Eq, Hash)]
struct Fault<'a> {
    rule: &'a str,
    cause: Option<&'a str>,
    site: Site<'a>,
}

#[derive(PartialEq, Eq, Hash)]
enum Site<'a> {
    InCopy { copy: usize, version: Option<&'a str>, path: Option<&'a Path> },
    FieldName(&'a str),
    InResource { name: Option<&'a str>, path: Option<&'a Path> },
}

impl<'a> Fault<'a> {
    fn of(finding: &'a Finding) -> Option<Self> {
        let (version, path) = (finding.version.as_deref(), finding.path.as_ref());
        // `spec` and `status` are in every CRD, and are no type that they share.
        let field = path.filter(|path| path.segments().len() > 1).and_then(Path::last_key);
        let site = match (finding.only_if_new?, field) {
            (Sameness::NoBase, _) => return None,
            (Sameness::InCopy(copy), _) => Site::InCopy { copy, version, path },
            (Sameness::ByName, Some(name)) => Site::FieldName(name),
            (Sameness::ByName, None) => {
                Site::InResource { name: finding.resource.as_deref(), path }
            }
        };
        Some(Self { rule: finding.rule, cause: finding.cause.as_deref(), site })
    }
}
