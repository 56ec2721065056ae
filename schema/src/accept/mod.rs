//! Whether the server would accept a CRD: its own version for `v1`, with strict field validation, and 1.21 for
//! `v1beta1`.

mod conversion;
mod decoding;
mod defaults;
mod identity;
mod keywords;
mod lists;
mod rules;
mod schema;
mod structural;
mod versions;

use std::collections::HashSet;

use crdlint_manifest::{Path, suggest};

use crate::lazy_path::LazyPath;
use crate::names::Fault;
use crate::{ApiServer, Crd, Kubernetes, Programs};

/// A reason for the server to refuse a CRD.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Problem {
    /// The place in the CRD's document. For a missing key, where it should be.
    pub path: Path,
    /// What is wrong. It names the key, but not the path.
    pub message: String,
    /// How to fix it, where that is not plain from the message.
    pub help: Option<String>,
}

impl ApiServer {
    /// Why the server would refuse to create a CRD. Empty if it would not.
    pub fn problems(&self, crd: &Crd) -> Vec<Problem> {
        self.problems_with(crd, &mut Programs::default())
    }

    fn problems_with<'c>(&self, crd: &'c Crd, programs: &mut Programs<'c>) -> Vec<Problem> {
        let mut problems = Problems::default();
        identity::check(crd, &mut problems);
        versions::check(self, crd, &mut problems);
        conversion::check(crd, &mut problems);
        schema::check(self, programs, crd, &mut problems);

        // A value that did not decode is not also missing, and versions may share a top-level
        // setting.
        let mut all = decoding::problems(crd);
        let undecoded: HashSet<_> = all.iter().map(|problem| problem.path.clone()).collect();
        let mut seen = HashSet::new();
        let others = problems.0.into_iter().filter(|problem| !undecoded.contains(&problem.path));
        all.extend(others.filter(|problem| seen.insert(problem.clone())));
        all
    }

    /// The problems of a CRD on each version of the model, from the oldest.
    pub fn problems_by_version(&self, crd: &Crd) -> Vec<(Kubernetes, Vec<Problem>)> {
        let (all, programs) = (Kubernetes::OLDEST..=Kubernetes::NEWEST, &mut Programs::default());
        let answers = self.across(all, |server| server.problems_with(crd, programs));
        let on = |version| {
            let (_, problems) = answers.iter().find(|(span, _)| span.contains(&version))?;
            Some((version, problems.clone()))
        };
        Kubernetes::all().filter_map(on).collect()
    }
}

#[derive(Default)]
struct Problems(Vec<Problem>);

impl Problems {
    fn add(&mut self, at: &LazyPath, message: impl Into<String>) {
        self.0.push(Problem { path: at.path(), message: message.into(), help: None });
    }

    fn add_with_help(
        &mut self,
        at: &LazyPath,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.0.push(Problem { path: at.path(), message: message.into(), help: Some(help.into()) });
    }

    /// Checks a string that must be present and well formed. `what` is its key, or what it is an
    /// item of.
    fn name(&mut self, at: &LazyPath, what: &str, name: &str, check: impl Fn(&str) -> Fault) {
        if name.is_empty() {
            self.add(at, format!("{what} is required"));
        } else if let Some(fault) = check(name) {
            self.add(at, format!("{what} is {name:?}, but {fault}"));
        }
    }

    /// Checks a string that must be one of a few words.
    fn choice(&mut self, at: &LazyPath, what: &str, word: &str, choices: &[&str]) {
        if choices.contains(&word) {
            return;
        }
        let found = if word.is_empty() { "missing".to_owned() } else { format!("{word:?}") };
        let message = format!("{what} is {found}, but must be one of {}", choices.join(", "));
        self.0.push(Problem {
            path: at.path(),
            message,
            help: did_you_mean(word, choices.iter().copied()),
        });
    }
}

fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    suggest(word, candidates).map(|meant| format!("did you mean `{meant}`?"))
}

#[cfg(test)]
mod tests;
