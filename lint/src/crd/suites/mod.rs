//! Suites of test cases for a CRD, in the format of openshift/api: reading, running and writing them.

mod coverage;
mod difference;
mod generate;
mod read;
mod steps;
mod subject;

use rayon::prelude::*;

pub(crate) use generate::{Draft, Scope, generate};
pub(crate) use read::{Suite, read};
pub(crate) use subject::{Subject, choose};

use super::secrets::passwords;
use crate::model::secrets::hide;
use crate::model::test_run::{CaseRun, SuiteRun, TestRun};

/// Runs every case, each suite against its CRD.
pub(crate) fn run(suites: &[(Suite, Subject<'_>)], with_coverage: bool) -> TestRun {
    let endings: Vec<Vec<_>> = suites
        .par_iter()
        .map(|(suite, subject)| {
            suite.cases.par_iter().map(|case| steps::run(subject, &case.steps)).collect()
        })
        .collect();
    let subjects = suites.iter().map(|(_, subject)| subject);
    let coverage = with_coverage.then(|| coverage::measure(subjects.zip(&endings)));
    let suites = suites.iter().zip(endings).map(|((suite, subject), endings)| {
        let cases = suite.cases.iter().zip(endings).map(|(case, ending)| {
            let mut failure = ending.failure;
            let mut refusal = ending.rejection.map(|(_, rejection)| rejection.message);
            if failure.is_some() || refusal.is_some() {
                let passwords = passwords(&subject.crd, case.steps.objects());
                let sides = failure
                    .iter_mut()
                    .flat_map(|failure| [&mut failure.expected, &mut failure.actual]);
                sides.chain(&mut refusal).for_each(|text| hide(text, &passwords));
            }
            CaseRun { name: case.name.clone(), place: case.place.clone(), failure, refusal }
        });
        SuiteRun { name: suite.name.clone(), cases: cases.collect() }
    });
    TestRun { suites: suites.collect(), coverage }
}
