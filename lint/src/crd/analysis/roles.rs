//! The reasons that a document's role gives: no user installs an old release or a test today.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use super::archive::has_same_file_text;
use super::copies::GroupKind;
use crate::crd::Context;
use crate::crd::facts::Object;
use crate::input::fixtures::TestUse;
use crate::model::{Document, Finding, Reason};

type Why = (Reason, &'static str);

/// By file, and then by the bytes of the document.
pub(crate) struct Reasons<'a>(HashMap<&'a Path, Vec<(Range<usize>, Why)>>);

impl<'a> Reasons<'a> {
    pub fn of(context: &Context<'a>) -> Self {
        let (mut by_file, mut homes) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        let mut add = |document: &'a Document, why| {
            let span = document.place_of(document.written()).in_file().span;
            by_file.entry(&*document.source.path).or_default().push((span, why));
        };
        // An overlay may change one form of a document and not another.
        let (archived, current): (Vec<_>, Vec<_>) =
            context.head.crds.iter().partition(|copy| context.copies().is_archived(copy));
        let current: HashSet<_> = current.iter().map(|copy| copy.document.id()).collect();
        for copy in archived.into_iter().filter(|copy| !current.contains(&copy.document.id())) {
            add(
                &copy.document,
                (Reason::Archived, "it is the record of one release, and there is a current copy"),
            );
            let home = copy.role.numbered.as_ref().map(|numbered| &*numbered.home);
            homes.extend(home.map(|home| (GroupKind::defined_by(&copy.crd), home)));
        }
        let old = context.base.iter().flat_map(|base| &base.objects).filter(|_| !homes.is_empty());
        let old: HashMap<_, _> =
            old.map(|old| (&old.document.source.path, &old.document)).collect();
        let is_beside_archive = |object: &Object| {
            let Object { document, install, .. } = object;
            document.source.path.ancestors().any(|home| {
                homes.contains(&(GroupKind::of(object), home))
                    && install.roots.iter().all(|root| root.starts_with(home))
            })
        };
        let is_left_alone = |Object { document, .. }: &Object| match old.get(&document.source.path)
        {
            Some(old) => has_same_file_text(old, document),
            None => {
                context.base.is_none()
                    || context.head.objects.iter().any(|other| {
                        has_same_file_text(&other.document, document) && !is_beside_archive(other)
                    })
            }
        };
        for object in &context.head.objects {
            let is_archived = || is_beside_archive(object) && is_left_alone(object);
            let why = match object.role.test_use {
                Some(TestUse::Assertion) => {
                    (Reason::Test, "it is a test's assertion, which is never sent to the server")
                }
                Some(TestUse::Patch) => (Reason::Test, "its test merges it into another object"),
                Some(TestUse::Refused) => (Reason::Test, "its test expects it to be refused"),
                _ if is_archived() => {
                    (Reason::Archived, "it lies beside an archived copy of its CRD")
                }
                _ => continue,
            };
            add(&object.document, why);
        }
        Self(by_file)
    }

    /// Gives `finding` the reason of the document that it stands in, if that has one.
    pub fn add_to(&self, finding: &mut Finding) {
        let Some(in_file) = self.0.get(&*finding.place.source.path) else { return };
        let start = finding.place.in_file().span.start;
        if let Some(&(_, (reason, why))) = in_file.iter().find(|(span, _)| span.contains(&start)) {
            finding.add_reason(reason, why);
        }
    }
}
