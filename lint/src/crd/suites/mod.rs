//! Suites of test cases for a CRD, in the format of openshift/api: reading, running and writing them.

mod coverage;
mod difference;
mod generate;
mod read;
mod steps;
mod subject;

use rayon::prelude::*;

pub(crate) use generate::generate;
pub(crate) use read::{Suite, read};
pub(crate) use subject::{Subject, choose};

use crate::model::test_run::{CaseRun, SuiteRun, TestRun};

/// Runs every case, each suite against its CRD.
pub(crate) fn run(suites: &[(Suite, Subject<'_>)], with_coverage: bool) -> TestRun {
    let endings: Vec<Vec<_>> = suites
        .par_iter()
        .map(|(suite, subject)| {
            suite.cases.par_iter().map(|it| steps::run(subject, &it.steps)).collect()
        })
        .collect();
    let subjects = suites.iter().map(|(_, subject)| subject);
    let coverage = with_coverage.then(|| coverage::measure(subjects.zip(&endings)));
    let suites = suites.iter().zip(endings).map(|((suite, _), endings)| {
        let cases = suite.cases.iter().zip(endings).map(|(case, ending)| CaseRun {
            name: case.name.clone(),
            place: case.place.clone(),
            failure: ending.failure,
            refusal: ending.rejection.map(|(_, it)| it.message),
        });
        SuiteRun { name: suite.name.clone(), cases: cases.collect() }
    });
    TestRun { suites: suites.collect(), coverage }
}
