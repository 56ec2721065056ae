//! Reads each side once, runs the rules of both products on them, and has the findings triaged.

pub(crate) mod inventory;
pub(crate) mod registry;

use crdlint_schema::ApiServer;

use self::inventory::{Facts, Inventory};
use crate::crd::facts::CrdCopy;
use crate::input::files::display;
use crate::model::{Coverage, Finding, Range, Unchecked, Verdict};
use crate::triage::config::Config;
use crate::triage::{Scope, Triage, Triaged};
use crate::{crd, gke};

/// What the user told us beyond the files.
#[derive(Default)]
pub(crate) struct Settings {
    /// CRDs that are used but not linted.
    pub extra_crds: Vec<CrdCopy>,
    pub server: ApiServer,
    pub kubernetes: Option<Range>,
    pub gke: gke::Settings,
}

impl Settings {
    /// Objects are judged as the newest version in a range that was given.
    pub fn for_range(kubernetes: Option<Range>) -> Self {
        let version = kubernetes.map(|range| range.newest).unwrap_or_default();
        Self { server: ApiServer::default().with_version(version), kubernetes, ..Self::default() }
    }
}

pub(crate) struct Linter<'a> {
    pub settings: &'a Settings,
    pub config: &'a Config,
    /// Hide the findings that the base has too.
    pub only_new: bool,
    /// Whether the check covers all that the configuration speaks of.
    pub sees_whole_project: bool,
}

impl Linter<'_> {
    pub fn verdict(&self, head: &Inventory, base: Option<&Inventory>) -> Verdict {
        let (facts, base) = (&head.facts, base.map(|base| &base.facts));
        let (findings, context) = self.run(facts, base);
        let baseline = base.filter(|_| self.only_new).map(|base| self.run(base, None).0);
        let scope = Scope {
            has_base: base.is_some(),
            is_whole_project: self.sees_whole_project,
            crd_names: head.crd_names(),
        };
        let triage = Triage { config: self.config, ignores: &facts.ignores, scope };
        let Triaged { findings, suppressed, preexisting, stale } =
            triage.apply(findings, baseline.unwrap_or_default());
        Verdict {
            findings,
            skipped: head.skipped.clone(),
            coverage: coverage(head, &context),
            has_base: base.is_some(),
            is_in_doubt: context.is_in_doubt() || facts.gke.is_in_doubt(),
            unknowns: in_order(
                [context.into_unknowns(), facts.gke.unknowns.clone(), facts.unknowns.clone()]
                    .concat(),
            ),
            suppressed,
            preexisting,
            stale,
            rules: registry::rules().collect(),
            config_file: display(self.config.file()),
        }
    }

    fn run<'a>(
        &'a self,
        head: &'a Facts,
        base: Option<&'a Facts>,
    ) -> (Vec<Finding>, crd::Context<'a>) {
        let Settings { extra_crds, server, kubernetes, gke } = self.settings;
        let crd = crd::Context::new(
            &head.crd,
            base.map(|base| &base.crd),
            extra_crds,
            server,
            *kubernetes,
        );
        let gke = gke::Context::new(&head.gke, base.map(|base| &base.gke), gke);
        let (mut findings, more) = rayon::join(|| crd::check(&crd), || gke::check(&gke));
        findings.extend(more);
        (findings, crd)
    }
}

fn in_order(mut unknowns: Vec<Unchecked>) -> Vec<Unchecked> {
    unknowns.sort_by_cached_key(|Unchecked { place, message, .. }| {
        (place.source.path.clone(), place.in_file().span.start, message.clone())
    });
    unknowns.dedup_by(|a, b| a.message == b.message && a.place.to_string() == b.place.to_string());
    unknowns
}

fn coverage(head: &Inventory, context: &crd::Context<'_>) -> Coverage {
    let Facts { crd, gke, .. } = &head.facts;
    Coverage {
        files: head.files,
        crds: crd.crds.len(),
        compared: context.compared(),
        objects: crd.objects.len() + head.other_live_objects,
        objects_without_crd: crd
            .objects
            .iter()
            .filter(|it| context.copies_for(it).is_empty())
            .count(),
        steps: gke.steps.len(),
        pools: gke.pools.len(),
    }
}
