//! Reads each side once, runs the rules of both products on them, and has the findings triaged.

pub(crate) mod charts;
pub(crate) mod guesses;
pub(crate) mod inventory;
pub(crate) mod registry;
#[cfg(test)]
pub(crate) mod testing;

use std::collections::HashSet;
use std::ops::Deref;

use crdlint_schema::ApiServer;

use self::inventory::{Facts, Inventory};
use crate::crd::given::Given;
use crate::input::files::display;
use crate::model::difference::{Difference, Differences};
use crate::model::{Hides, Range, Unchecked};
use crate::triage::config::Config;
use crate::triage::{Coverage, Earlier, Gate, Scope, Triaged, Verdict, merge};
use crate::{crd, gke};

/// What the user told us beyond the files.
#[derive(Default)]
pub(crate) struct Settings {
    pub given: Given,
    pub server: ApiServer,
    pub kubernetes: Option<Range>,
    pub gke: gke::Settings,
}

impl Settings {
    /// What is put to one version alone is put to the newest of a range that was given.
    pub fn for_range(kubernetes: Option<Range>) -> Self {
        let version = kubernetes.map(|range| range.newest).unwrap_or_default();
        Self { server: ApiServer::default().with_version(version), kubernetes, ..Self::default() }
    }

    fn context<'a>(&'a self, head: &'a Facts, base: Option<&'a Facts>) -> crd::Context<'a> {
        let base = base.map(|base| &base.crd);
        crd::Context::new(&head.crd, base, &self.given.new.crds, &self.server, self.kubernetes)
            .upgrading(&self.given)
    }

    /// For one side by itself, with the old CRDs.
    fn earlier_context<'a>(&'a self, side: &'a Facts) -> crd::Context<'a> {
        crd::Context::new(&side.crd, None, &self.given.old.crds, &self.server, self.kubernetes)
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
        let context = self.settings.context(facts, base);
        let gke = |head, base| gke::Context::new(head, base, &self.settings.gke);
        let pipelines = gke(&facts.gke, base.map(|base| &base.gke));
        let (mut found, pulls) = rayon::join(|| crd::check(&context), || gke::check(&pipelines));
        let unchecked_pulls = pipelines.unchecked();
        found.findings.extend(pulls.findings);
        found.baseline.extend(pulls.baseline);
        let has_doubts = found.findings.iter().any(|finding| finding.is_in_doubt);
        let earlier =
            base.map(|base| Earlier { acceptances: &base.acceptances, ignores: &base.ignores });
        let needs_baseline = self.only_new || earlier.as_ref().is_some_and(Earlier::needs_baseline);
        // With `--base-crds` alone, the files are their own base.
        let before = base.or(self.only_new.then_some(facts));
        if let Some(base) = before.filter(|_| needs_baseline || has_doubts) {
            // What another rule finds there could match no finding and no acceptance.
            let found_now = found.findings.iter().map(|finding| finding.rule);
            let wanted: HashSet<_> =
                found_now.chain(earlier.into_iter().flat_map(Earlier::rules)).collect();
            let alone = self.settings.earlier_context(base);
            let has_pulls = gke::RULES.iter().any(|(rule, _)| wanted.contains(rule.name));
            let (crds, pulls) = rayon::join(
                || crd::baseline(&alone, &context, &wanted),
                || has_pulls.then(|| gke::check(&gke(&base.gke, None)).findings),
            );
            found.baseline.extend(crds.into_iter().chain(pulls.into_iter().flatten()));
        }
        let mut secrets = crd::secrets(&context);
        let sides = [facts].into_iter().chain(base);
        secrets.sensitive.extend(sides.flat_map(|side| side.gke.sensitive.iter().cloned()));
        // Before the gate, so that an entry neither records a secret nor has to match one.
        found.iter_mut().for_each(|finding| secrets.hide_in_finding(finding));
        let without_secrets = |mut all: Vec<Unchecked>| {
            all.iter_mut().for_each(|unchecked| secrets.hide_in_unchecked(unchecked));
            all
        };
        let scope = Scope {
            has_base: base.is_some(),
            is_whole_project: self.sees_whole_project,
            crd_names: head.crd_names(),
        };
        let gate = Gate {
            config: self.config,
            ignores: &facts.ignores,
            earlier,
            scope,
            only_new: self.only_new,
        };
        let Triaged { reported, accepted, preexisting, stale } = gate.apply(found);
        Verdict {
            findings: merge(reported),
            skipped: without_secrets(head.skipped.clone()),
            coverage: coverage(head, &context),
            has_base: base.is_some(),
            is_in_doubt: context.is_in_doubt()
                || facts.gke.is_in_doubt()
                || unchecked_pulls.iter().any(|pull| pull.hides == Hides::Pool),
            unknowns: in_order(without_secrets(
                [
                    context.into_unknowns(),
                    facts.gke.unknowns.clone(),
                    unchecked_pulls,
                    facts.unknowns.clone(),
                ]
                .concat(),
            )),
            suppressed: merge(accepted).len(),
            preexisting: merge(preexisting).len(),
            stale,
            rules: registry::rules().collect(),
            config_file: display(self.config.file()),
            secrets,
        }
    }
}

/// The changes to each CRD. A break is marked if it would block with no configuration.
pub(crate) fn differences(
    settings: &Settings,
    head: &Inventory,
    base: Option<&Inventory>,
) -> Differences {
    let context = settings.context(&head.facts, base.map(|base| &base.facts));
    let scope = Scope { has_base: base.is_some(), ..Scope::default() };
    let gate =
        Gate { config: &Config::default(), ignores: &[], earlier: None, scope, only_new: false };
    let reported = gate.apply(crd::breaks(&context)).reported;
    let mut differences =
        crd::diff::of(&context, reported.iter().filter(|judged| judged.blocks()).map(Deref::deref));
    let secrets = crd::secrets(&context);
    for Difference { name, changes, .. } in &mut differences.crds {
        let details = changes.iter_mut().flat_map(|change| &mut change.details);
        details.for_each(|detail| secrets.hide_in_text(detail, name));
    }
    differences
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
    let changes = crd::count_changes(context);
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
        given_changes: changes.map(|[all, _]| all),
        harmless_changes: changes.map(|[_, harmless]| harmless),
    }
}
