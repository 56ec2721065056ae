//! The rules and constraints that no case violates.

use std::collections::HashSet;

use crdlint_schema::{Demand, Version};

use super::Subject;
use super::steps::Ending;
use crate::crd::analysis::changes::named;
use crate::model::secrets::hide;
use crate::model::test_run::{Coverage, Uncovered};

/// The suites of one CRD count together.
pub(super) fn measure<'a>(
    runs: impl Iterator<Item = (&'a Subject<'a>, &'a Vec<Ending>)> + Clone,
) -> Coverage {
    let mut violated = HashSet::new();
    for (subject, endings) in runs.clone() {
        let rejections = endings.iter().filter_map(|ending| ending.rejection.as_ref());
        let sources = rejections
            .flat_map(|(_, rejection)| &rejection.breaches)
            .map(|(source, _)| source.clone());
        violated.extend(sources.map(|source| (subject.copy.document.id(), source)));
    }
    let (mut coverage, mut seen) = (Coverage::default(), HashSet::new());
    for (subject, _) in runs {
        let id = subject.copy.document.id();
        let served = subject.crd.versions.iter().filter(|version| version.served);
        for version in
            served.filter(|version| seen.insert((id.clone(), version.schema_path.clone())))
        {
            let mut demands = subject.crd.demands(version);
            coverage.constraints += demands.len();
            demands.retain(|demand| !violated.contains(&(id.clone(), demand.source.clone())));
            coverage
                .uncovered
                .extend(demands.iter().map(|demand| uncovered(subject, version, demand)));
        }
    }
    coverage
}

pub(super) fn uncovered(subject: &Subject<'_>, version: &Version, demand: &Demand) -> Uncovered {
    Uncovered {
        place: subject.copy.document.place(&demand.source),
        crd: subject.crd.name.clone(),
        version: version.name.clone(),
        path: demand.path.to_string(),
        keyword: demand.keyword,
        message: {
            let mut title = title(demand);
            hide(&mut title, &subject.passwords);
            title
        },
    }
}

pub(super) fn title(Demand { path, requirement, .. }: &Demand) -> String {
    format!("{} {requirement}", named(path))
}
