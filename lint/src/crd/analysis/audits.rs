//! Searches each CRD for the faults inside it. Copies that are alike share one search.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use crdlint_manifest::Tree;
use crdlint_schema::{ApiServer, Audit, Bypass, Crd, Failure, Kubernetes, Unusable, Version};

use super::copies::are_alike;
use crate::crd::Context;
use crate::crd::edit::value_at;
use crate::crd::facts::CrdCopy;
use crate::model::{Cause, Range};

/// The copies that are worth a search. An archived one is not.
pub(crate) struct Audits<'a> {
    pub head: Vec<Searched<'a>>,
    /// Only of the CRDs that the head has too. An archived one counts if it has a successor.
    pub base: Vec<Searched<'a>>,
}

/// With how many of the last forms of its CRD a copy is compared, to share their search.
const MOST_FORMS: usize = 8;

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
    unusable: OnceLock<Vec<(Unusable, Range)>>,
}

/// One served version of a copy.
pub(crate) struct Search<'s, 'a> {
    pub copy: &'s CrdCopy,
    pub version: &'s Version,
    pub context: &'s Context<'a>,
    first: (&'s CrdCopy, &'s Version),
    faults: &'s Faults,
}

impl<'a> Audits<'a> {
    pub fn of(context: &Context<'a>) -> Self {
        let mut by_name = HashMap::<_, Vec<Searched<'a>>>::new();
        let mut share = |copy: &'a CrdCopy| {
            let forms = by_name.entry(&copy.crd.name).or_default();
            let mut recent = forms.iter().rev().take(MOST_FORMS);
            if let Some(alike) = recent.find(|form| are_alike(&form.first.crd, &copy.crd)) {
                return Searched { copy, ..alike.clone() };
            }
            let by_version = copy.crd.versions.iter().map(|_| Faults::default()).collect();
            let searched = Searched { copy, first: copy, by_version };
            forms.push(searched.clone());
            searched
        };
        let current = context.head.crds.iter().filter(|copy| !context.copies().is_archived(copy));
        let head: Vec<_> = current.map(&mut share).collect();
        let succeeded = head.iter().filter_map(|searched| context.predecessor(searched.copy));
        let succeeded: HashSet<_> = succeeded.map(CrdCopy::address).collect();
        let counts = |old: &&CrdCopy| {
            succeeded.contains(&old.address())
                || !context.copies().named(&old.crd.name).is_empty()
                    && !context.base_copies().is_archived(old)
        };
        Self { base: context.base_crds().iter().filter(counts).map(share).collect(), head }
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
    /// What `check` finds once the failing rules that `successor` has dropped are taken out. Such
    /// a rule refuses the objects that would show another fault.
    pub fn unhidden<T>(&self, successor: &CrdCopy, check: fn(&Search<'_, '_>) -> T) -> Option<T> {
        let (root, next) = (self.copy.document.root(), successor.crd.version(&self.version.name)?);
        let mut edited = None;
        for Failure { path, source, .. } in self.failing_rules() {
            let rule = root.locate(source).value.as_str()?;
            let (_, now) = next.locate(path)?;
            let kept = successor.document.root().locate(&now).value;
            let mut rules = kept.items_at(&["x-kubernetes-validations"]);
            if !rule.contains("oldSelf") && !rules.any(|kept| kept.str_at(&["rule"]) == Some(rule))
            {
                *value_at(edited.get_or_insert_with(|| root.to_json()), source)? = "true".into();
            }
        }
        let tree = Tree::from_json(&edited?).ok()?;
        let crd = Arc::new(Crd::read(tree.documents().next()?));
        let copy = &CrdCopy { crd, ..self.copy.clone() };
        let version = copy.crd.version(&self.version.name)?;
        let (context, faults) = (self.context, &Faults::default());
        Some(check(&Search { copy, version, context, first: (copy, version), faults }))
    }

    pub fn failing_rules(&self) -> &[Failure] {
        self.faults.failures.get_or_init(|| self.ask(|audit| audit.failing_rules()))
    }

    pub fn bypasses(&self) -> &[Bypass] {
        self.faults.bypasses.get_or_init(|| self.ask(|audit| audit.bypasses()))
    }

    /// On every version of the model, since copies that are alike may differ in their range.
    pub fn unusable_fields(&self) -> &[(Unusable, Range)] {
        let (context, (copy, version)) = (self.context, self.first);
        let ask = |server: &ApiServer| {
            on_server(context, server, copy, version, |audit| audit.unusable_fields())
        };
        let key = |field: &Unusable| (field.source.clone(), field.bound);
        let all = Range::since(Kubernetes::OLDEST);
        self.faults.unusable.get_or_init(|| all.faults(context.server, ask, key))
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
    on_server(context, context.server, copy, version, ask)
}

fn on_server<T>(
    context: &Context<'_>,
    server: &ApiServer,
    copy: &CrdCopy,
    version: &Version,
    ask: impl FnOnce(&Audit<'_>) -> T,
) -> T {
    let audit = server.audit(&copy.crd, version);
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
