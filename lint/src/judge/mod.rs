//! Runs the rules and decides which of their findings the user sees.

mod accept;
mod merge;
mod novelty;

use crate::config::Config;
use crate::finding::Finding;
use crate::inventory::Inventory;
use crate::report::{Coverage, Report};
use crate::rules::{self, Context, Settings};

pub(crate) struct Judge<'a> {
    pub settings: &'a Settings,
    pub config: &'a Config,
    /// Hide the findings that the base has too.
    pub only_new: bool,
    /// Whether the check covers all that the configuration speaks of.
    pub sees_whole_project: bool,
}

impl Judge<'_> {
    pub fn report(&self, head: &Inventory, base: Option<&Inventory>) -> Report {
        let context = Context::new(&head.facts, base.map(|base| &base.facts), self.settings);
        let mut findings = rules::run(&context);
        merge::drop_restatements(&mut findings);
        let suppressed = accept::remove_accepted(&mut findings, &context, self);
        let mut findings = self.with_configured_severity(findings);
        let preexisting = match base.filter(|_| self.only_new) {
            Some(base) => {
                let old = self.with_configured_severity(rules::run(&Context::new(
                    &base.facts,
                    None,
                    self.settings,
                )));
                novelty::remove_old(&mut findings, &old)
            }
            None => Vec::new(),
        };
        Report {
            findings: merge::merge(findings),
            skipped: head.skipped.clone(),
            coverage: coverage(head, &context),
            unknowns: context.into_unknowns(),
            suppressed: merge::merge(suppressed).len(),
            preexisting: merge::merge(preexisting).len(),
        }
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
