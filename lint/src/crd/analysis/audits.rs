//! Searches each CRD for the faults inside it. Copies that are alike share one search.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crdlint_schema::{Audit, Bypass, Crd, Failure, Unusable, Version};

use super::copies::CopyIndex;
use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::model::Cause;

/// The copies that are worth a search. A snapshot is only if there is no other copy.
pub(crate) struct Audits<'a> {
    pub head: Vec<Searched<'a>>,
    /// Only of the CRDs that the head has too.
    pub base: Vec<Searched<'a>>,
}

#[derive(Clone)]
pub(crate) struct Searched<'a> {
    pub copy: &'a CrdCopy,
    /// The first copy that is alike, in which the search is made.
    first: &'a CrdCopy,
    by_version: Arc<[Faults]>,
}

#[derive(Default)]
struct Faults {
    failures: OnceLock<Vec<Failure>>,
    bypasses: OnceLock<Vec<Bypass>>,
    unusable: OnceLock<Vec<Unusable>>,
}

/// One served version of a copy.
pub(crate) struct Search<'s, 'a> {
    pub copy: &'a CrdCopy,
    pub version: &'a Version,
    context: &'s Context<'a>,
    first: (&'a CrdCopy, &'a Version),
    faults: &'s Faults,
}

impl<'a> Audits<'a> {
    pub fn of(context: &Context<'a>) -> Self {
        let mut by_name = HashMap::<_, Vec<Searched<'a>>>::new();
        let mut share = |copy: &'a CrdCopy| {
            let forms = by_name.entry(&copy.crd.name).or_default();
            if let Some(alike) = forms.iter().find(|form| are_alike(&form.first.crd, &copy.crd)) {
                return Searched { copy, ..alike.clone() };
            }
            let by_version = copy.crd.versions.iter().map(|_| Faults::default()).collect();
            let searched = Searched { copy, first: copy, by_version };
            forms.push(searched.clone());
            searched
        };
        let mut of_side = |crds: &'a [CrdCopy], side: &CopyIndex<'a>| {
            let counts = |copy: &&CrdCopy| {
                !context.copies().named(&copy.crd.name).is_empty()
                    && (!copy.role.is_snapshot
                        || side.named(&copy.crd.name).iter().all(|other| other.role.is_snapshot))
            };
            crds.iter().filter(counts).map(&mut share).collect()
        };
        Self {
            head: of_side(&context.head.crds, context.copies()),
            base: of_side(context.base_crds(), context.base_copies()),
        }
    }
}

impl<'a> Searched<'a> {
    pub fn versions<'s>(
        &'s self,
        context: &'s Context<'a>,
    ) -> impl Iterator<Item = Search<'s, 'a>> {
        let Self { copy, first, by_version } = self;
        let versions = copy.crd.versions.iter().zip(&first.crd.versions).zip(by_version.iter());
        let search = move |((version, in_first), faults)| Search {
            copy,
            version,
            context,
            first: (first, in_first),
            faults,
        };
        versions.map(search).filter(|search| search.version.served)
    }
}

impl Search<'_, '_> {
    pub fn failing_rules(&self) -> &[Failure] {
        self.faults.failures.get_or_init(|| self.ask(|audit| audit.failing_rules()))
    }

    pub fn bypasses(&self) -> &[Bypass] {
        self.faults.bypasses.get_or_init(|| self.ask(|audit| audit.bypasses()))
    }

    pub fn unusable_fields(&self) -> &[Unusable] {
        self.faults.unusable.get_or_init(|| self.ask(|audit| audit.unusable_fields()))
    }

    fn ask<T>(&self, search: fn(&Audit<'_>) -> T) -> T {
        within_budget(self.context, self.first.0, self.first.1, search)
    }
}

/// Asks about one version, and records it if the searches were cut short.
pub(crate) fn within_budget<T>(
    context: &Context<'_>,
    copy: &CrdCopy,
    version: &Version,
    ask: impl FnOnce(&Audit<'_>) -> T,
) -> T {
    let audit = context.server.audit(&copy.crd, version);
    let answer = ask(&audit);
    if audit.ran_out() {
        let place = copy.document.place(&version.path.child("name"));
        context.unchecked(
            place,
            Cause::Budget,
            "the search for faults inside this version ran out of budget",
        );
    }
    answer
}

/// Wider than sharing a canonical form, which takes the same text: a chart indents its copy anew.
fn are_alike(a: &Arc<Crd>, b: &Arc<Crd>) -> bool {
    Arc::ptr_eq(a, b)
        || (&a.names, &a.scope, a.converts_by_webhook(), &a.versions)
            == (&b.names, &b.scope, b.converts_by_webhook(), &b.versions)
}
