//! `crdlint check --fix`.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crdlint_schema::ApiServer;

use crate::crd::edit::{self, Applied};
use crate::model::{Fix, Source};
use crate::terminal;
use crate::triage::Judged;

/// A corrected keyword can bring a whole subtree into view, with faults of its own.
const MOST_ROUNDS: usize = 20;

pub(super) struct Fixer<'a> {
    cwd: &'a Path,
    servers: Vec<ApiServer>,
    rounds: usize,
    said: HashSet<String>,
}

struct FileFixes<'a> {
    source: &'a Arc<Source>,
    fixes: Vec<Fix>,
}

impl<'a> Fixer<'a> {
    pub fn new(cwd: &'a Path, servers: Vec<ApiServer>) -> Self {
        Self { cwd, servers, rounds: 0, said: HashSet::new() }
    }

    /// Fixes the errors and warnings that it can. If it says that it did, the findings are stale.
    pub fn fix(&mut self, findings: &[Judged]) -> anyhow::Result<bool> {
        self.rounds += 1;
        if self.rounds > MOST_ROUNDS {
            return Ok(false);
        }
        let (first, rest): (Vec<_>, Vec<_>) = findings
            .iter()
            .filter(|finding| finding.blocks())
            .filter_map(|finding| finding.fix.as_ref())
            .partition(|fix| fix.goes_first);
        Ok(self.fix_files(&first)? || self.fix_files(&rest)?)
    }

    fn fix_files(&mut self, fixes: &[&Fix]) -> anyhow::Result<bool> {
        let mut has_written = false;
        for FileFixes { source, fixes } in self.by_file(fixes) {
            let fixes: Vec<_> = fixes.iter().collect();
            let Applied { text, refusals } = edit::apply(source, &fixes, &self.servers);
            if let Some(text) = text {
                edit::save(source, &text, self.cwd)?;
                has_written = true;
            }
            self.tell(source, &fixes, &refusals);
        }
        Ok(has_written)
    }

    /// Splits `fixes` among the files on the disk that they change.
    fn by_file<'f>(&self, fixes: &[&'f Fix]) -> Vec<FileFixes<'f>> {
        let mut files = BTreeMap::new();
        for fix in fixes {
            let mut edits: Vec<_> = fix.edits.iter().collect();
            edits.sort_by_key(|edit| &edit.place.source.path);
            for edits in
                edits.chunk_by(|one, next| Arc::ptr_eq(&one.place.source, &next.place.source))
            {
                let source = &edits[0].place.source;
                let Ok(real) = self.cwd.join(&source.path).canonicalize() else { continue };
                let file = files.entry(real).or_insert(FileFixes { source, fixes: Vec::new() });
                // Two names for one file are fixed one round after another.
                if Arc::ptr_eq(file.source, source) {
                    file.fixes.push(fix.with_edits(edits.iter().copied().cloned().collect()));
                }
            }
        }
        files.into_values().filter(|file| file.source.revision.is_none()).collect()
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
