//! `crdlint check --fix`.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crate::finding::{Finding, Fix, Severity};
use crate::source::Source;
use crate::{edit, terminal};

/// A corrected keyword can bring a whole subtree into view, with faults of its own.
const MOST_ROUNDS: usize = 20;

pub(super) struct Fixer<'a> {
    cwd: &'a Path,
    rounds: usize,
    said: HashSet<String>,
}

impl<'a> Fixer<'a> {
    pub fn new(cwd: &'a Path) -> Self {
        Self { cwd, rounds: 0, said: HashSet::new() }
    }

    /// Fixes the errors and warnings that it can. If it says that it did, the findings are stale.
    pub fn fix(&mut self, findings: &[Finding]) -> anyhow::Result<bool> {
        self.rounds += 1;
        if self.rounds > MOST_ROUNDS {
            return Ok(false);
        }
        // Spelling comes first: a misspelt keyword may be the whole cause of another finding.
        let (spellings, others): (Vec<_>, Vec<_>) = findings
            .iter()
            .filter(|finding| finding.severity > Severity::Note)
            .partition(|finding| finding.rule == "unknown-keyword");
        Ok(self.fix_files(&spellings)? || self.fix_files(&others)?)
    }

    fn fix_files(&mut self, findings: &[&Finding]) -> anyhow::Result<bool> {
        // Two names for one file are fixed one round after another.
        let mut files = BTreeMap::<_, (&Arc<Source>, Vec<&Fix>)>::new();
        for fix in findings.iter().filter_map(|finding| finding.fix.as_ref()) {
            for source in fix.edits.iter().map(|edit| &edit.place.source) {
                let Ok(real) = self.cwd.join(&source.path).canonicalize() else { continue };
                let (chosen, fixes) = files.entry(real).or_insert((source, Vec::new()));
                if Arc::ptr_eq(chosen, source)
                    && fixes.last().is_none_or(|last| !std::ptr::eq(*last, fix))
                {
                    fixes.push(fix);
                }
            }
        }
        let mut has_written = false;
        for (source, fixes) in files.values().filter(|(source, _)| source.revision.is_none()) {
            let (text, refusals) = edit::apply(source, fixes);
            if let Some(text) = text {
                edit::save(source, &text, self.cwd)?;
                has_written = true;
            }
            self.tell(source, fixes, &refusals);
        }
        Ok(has_written)
    }

    fn tell(&mut self, source: &Source, fixes: &[&Fix], refusals: &[Option<&str>]) {
        let outcomes = || fixes.iter().zip(refusals);
        let lines = outcomes().map(|(Fix { description, .. }, refusal)| match refusal {
            None => format!("fixed: {description}"),
            Some(why) => format!("did not {description}: {why}"),
        });
        let reminders =
            outcomes().filter(|(_, refusal)| refusal.is_none()).filter_map(|(fix, _)| fix.reminder);
        for line in lines.chain(reminders.map(str::to_owned)) {
            let line = terminal::inert(&format!("{}: {line}", source.file()));
            if self.said.insert(line.clone()) {
                terminal::say(&line);
            }
        }
    }
}
