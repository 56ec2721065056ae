//! `[[accept]]` entries: which findings they match.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use crdlint_manifest::Path;

use super::patterns::{Index, Patterns};
use crate::model::{Finding, Place};
use crate::triage::entries::record;

/// One entry, or one of its `paths`. What is `None` matches anything.
#[derive(Clone)]
pub(crate) struct Acceptance {
    /// Which of the file's entries it is from.
    pub(super) entry: usize,
    pub place: Place,
    pub rule: &'static str,
    pub resource: Option<String>,
    pub(super) version: Option<String>,
    pub(super) path: Option<String>,
    /// It matches nothing below its path. With no path, it matches findings that have none.
    pub is_exact: bool,
    /// The one finding that it is for, as [`record`] words it.
    pub(super) record: Option<String>,
    pub(super) files: Option<Arc<Patterns>>,
    pub(super) reason: Arc<str>,
}

impl Acceptance {
    /// What stays the same when entries are moved or regrouped.
    pub fn identity(&self) -> impl Eq + Hash {
        let Self { rule, resource, version, path, record, files, reason, .. } = self;
        (rule, resource, version, path, record, files.as_ref().map(|files| &files.lines), reason)
    }
}

/// Every entry, filed so that a finding is tried only against those that may match it.
#[derive(Clone, Default)]
pub(crate) struct Acceptances {
    pub entries: Vec<Acceptance>,
    positions: HashMap<Subject, Index>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    rule: &'static str,
    resource: Option<String>,
    path: Option<String>,
}

impl Acceptances {
    pub(super) fn new(entries: Vec<Acceptance>) -> Self {
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, Acceptance { rule, resource, path, files, .. }) in entries.iter().enumerate()
        {
            let subject = Subject { rule, resource: resource.clone(), path: path.clone() };
            positions.entry(subject).or_default().push((position, files.as_deref()));
        }
        let positions =
            positions.into_iter().map(|(subject, it)| (subject, Index::of(&it))).collect();
        Self { entries, positions }
    }

    /// The positions of the entries that accept `finding`, some perhaps twice.
    pub fn matching(&self, finding: &Finding) -> Vec<usize> {
        if self.entries.is_empty() {
            return Vec::new();
        }
        let own = finding.path.as_ref().filter(|path| !path.is_root());
        let own_paths = [own.map(Path::to_string), own.map(|it| it.with_any_items().to_string())];
        let own_record = LazyCell::new(|| record(finding));
        let accepts = |&position: &usize| {
            let Acceptance { version, files, path, is_exact, record, .. } = &self.entries[position];
            (!is_exact || own_paths.contains(path))
                && record.as_ref().is_none_or(|record| *record == *own_record)
                && (version.is_none() || *version == finding.version)
                && files.as_ref().is_none_or(|files| files.matches(&finding.place.source.path))
        };
        let filed =
            subjects(finding).into_iter().filter_map(|subject| self.positions.get(&subject));
        filed.flat_map(|it| it.candidates(&finding.place.source.path)).filter(accepts).collect()
    }
}

/// Every way in which an entry can name `finding`: with or without its resource, and with no path
/// or one at or above its own, where `[*]` stands for any index.
fn subjects(finding: &Finding) -> Vec<Subject> {
    let mut paths = vec![None];
    if let Some(path) = &finding.path {
        for shown in [path.to_string(), path.with_any_items().to_string()] {
            let ends = shown.match_indices(['.', '[']).map(|(end, _)| end).chain([shown.len()]);
            paths.extend(ends.map(|end| Some(shown[..end].to_owned())));
        }
    }
    let with_and_without_resource = |path: Option<String>| {
        [finding.resource.clone(), None].map(|resource| Subject {
            rule: finding.rule,
            resource,
            path: path.clone(),
        })
    };
    paths.into_iter().flat_map(with_and_without_resource).collect()
}
