//! The reasons that a document's role gives: no user installs an old release or a test today.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crate::crd::Context;
use crate::crd::facts::Object;
use crate::input::fixtures::TestUse;
use crate::model::{Finding, Reason};

type Why = (Reason, &'static str);

/// By file, and then by the bytes of the document.
pub(crate) struct Reasons<'a>(HashMap<&'a Path, Vec<(Range<usize>, Why)>>);

impl<'a> Reasons<'a> {
    pub fn of(context: &Context<'a>) -> Self {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for copy in context.head.crds.iter().filter(|copy| context.copies().is_archived(copy)) {
            let why = "this file is a snapshot of one release, and there is a current copy";
            by_file.insert(copy.file(), vec![(0..usize::MAX, (Reason::Archived, why))]);
        }
        for object in &context.head.objects {
            if let Some(why) = of_object(context, object) {
                let document = &object.document;
                let span = document.place_of(document.written()).in_file().span;
                by_file.entry(&document.source.path).or_default().push((span, why));
            }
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

fn of_object(context: &Context<'_>, object: &Object) -> Option<Why> {
    let has_current_crd = || context.copies_for(object).iter().any(|copy| !copy.role.is_snapshot);
    Some(match object.role.test_use {
        Some(TestUse::Assertion) => {
            (Reason::Test, "it is a test's assertion, which is never sent to the server")
        }
        Some(TestUse::Refused) => (Reason::Test, "its test expects it to be refused"),
        _ if object.role.is_snapshot && has_current_crd() => {
            (Reason::Archived, "its folder is that of one release, which may have had another CRD")
        }
        _ => return None,
    })
}
