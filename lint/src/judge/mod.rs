//! Runs the rules and decides which of their findings the user sees.

mod accept;
mod comments;
mod merge;
mod novelty;
mod restatements;

use self::accept::Ledger;
use crate::config::{Config, acceptance_for};
use crate::files::display;
use crate::finding::Finding;
use crate::inventory::Inventory;
use crate::rules::{self, Context, RULES, Rule, Settings, stale_acceptance};
use crate::verdict::{Coverage, RulePage, Verdict};

pub(crate) struct Judge<'a> {
    pub settings: &'a Settings,
    pub config: &'a Config,
    /// Hide the findings that the base has too.
    pub only_new: bool,
    /// Whether the check covers all that the configuration speaks of.
    pub sees_whole_project: bool,
}

impl Judge<'_> {
    pub fn verdict(&self, head: &Inventory, base: Option<&Inventory>) -> Verdict {
        let context = Context::new(&head.facts, base.map(|base| &base.facts), self.settings);
        let mut findings = rules::run(&context);
        let mut restated = restatements::remove(&mut findings, self.config);

        let mut ledger = Ledger::new(&self.config.acceptances, &context, self.sees_whole_project);
        let mut suppressed = ledger.remove_accepted(&mut findings);
        // So that an acceptance of a restatement is not called stale.
        ledger.remove_accepted(&mut restated);

        // That an acceptance is stale can be accepted too, so those that do so are judged last.
        let mut stale = ledger.stale(|rule| rule != stale_acceptance::RULE.name);
        suppressed.extend(ledger.remove_accepted(&mut stale));
        findings.extend(stale);
        findings.extend(ledger.stale(|rule| rule == stale_acceptance::RULE.name));

        let mut findings = self.with_configured_severity(findings);
        let preexisting = match base.filter(|_| self.only_new) {
            Some(base) => novelty::remove_old(&mut findings, &self.findings_of_base(base)),
            None => Vec::new(),
        };
        let mut findings = merge::merge(findings);
        for finding in &mut findings {
            finding.acceptance = acceptance_for(finding);
        }
        Verdict {
            findings,
            skipped: head.skipped.clone(),
            coverage: coverage(head, &context),
            unknowns: context.into_unknowns(),
            suppressed: merge::merge(suppressed).len(),
            preexisting: merge::merge(preexisting).len(),
            rules: RULES.iter().copied().map(page).collect(),
            config_file: display(self.config.file()),
        }
    }

    fn findings_of_base(&self, base: &Inventory) -> Vec<Finding> {
        self.with_configured_severity(rules::run(&Context::new(&base.facts, None, self.settings)))
    }

    fn with_configured_severity(&self, findings: Vec<Finding>) -> Vec<Finding> {
        findings
            .into_iter()
            .filter_map(|finding| {
                Some(Finding { severity: self.config.severity(&finding)?, ..finding })
            })
            .collect()
    }
}

fn page(rule: &Rule) -> RulePage {
    let Rule { name, summary, why, fix, .. } = *rule;
    RulePage { name, summary, why, fix, manual: rule.manual(), needs_base: rule.needs_base() }
}

fn coverage(head: &Inventory, context: &Context<'_>) -> Coverage {
    let facts = &head.facts;
    Coverage {
        files: head.files,
        crds: facts.crds.len(),
        objects: facts.objects.len() + head.other_live_objects,
        objects_without_crd: facts
            .objects
            .iter()
            .filter(|object| context.copies_for(object).is_empty())
            .count(),
        steps: facts.steps.len(),
        pools: facts.pools.len(),
    }
}
