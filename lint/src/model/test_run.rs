//! What `crdlint test` found, as a report sees it.

use super::Place;

pub(crate) struct TestRun {
    pub suites: Vec<SuiteRun>,
    /// With `--coverage`.
    pub coverage: Option<Coverage>,
}

pub(crate) struct SuiteRun {
    pub name: String,
    pub cases: Vec<CaseRun>,
}

pub(crate) struct CaseRun {
    pub name: String,
    pub place: Place,
    pub failure: Option<Failure>,
    /// The message of the write that was refused, if one was.
    pub refusal: Option<String>,
}

pub(crate) struct Failure {
    /// The model cannot tell whether the case passes.
    pub is_undecided: bool,
    pub expected: String,
    pub actual: String,
}

#[derive(Default)]
pub(crate) struct Coverage {
    pub constraints: usize,
    pub uncovered: Vec<Uncovered>,
}

/// A rule or a keyword that no case violates.
pub(crate) struct Uncovered {
    pub place: Place,
    pub crd: String,
    pub version: String,
    pub path: String,
    pub keyword: &'static str,
    /// "spec.size must be at most 9".
    pub message: String,
}

impl TestRun {
    pub fn cases(&self) -> impl Iterator<Item = &CaseRun> {
        self.suites.iter().flat_map(|suite| &suite.cases)
    }

    pub fn failures(&self) -> impl Iterator<Item = (&CaseRun, &Failure)> {
        self.cases().filter_map(|case| Some((case, case.failure.as_ref()?)))
    }
}
