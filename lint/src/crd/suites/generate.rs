//! Writes a first suite: an object that is accepted, and a violation of each constraint.

use anyhow::{Context as _, ensure};
use crdlint_manifest::{Path, to_yaml};
use crdlint_schema::{ApiServer, Demand, Trials};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::steps::{self, Expectation, Stage, Steps};
use super::{Subject, coverage, difference};
use crate::crd::facts::CrdCopy;
use crate::crd::go::embedded;
use crate::model::secrets::hide;
use crate::model::test_run::Uncovered;

const MOST_CONSTRAINTS: usize = 10_000;
/// Each thread copies the schema, which is worth it only for so many searches.
const SEARCHES_A_THREAD: usize = 64;
/// A case that takes more bytes, as one past a large `maxLength` does, goes to the end.
const READABLE: usize = 4096;

/// What to write a suite for.
pub(crate) struct Scope<'a> {
    /// By default the one that is stored.
    pub version: Option<&'a str>,
    /// Whether the constraints inside Kubernetes' own types get cases too.
    pub has_embedded_types: bool,
}

pub(crate) struct Draft {
    /// Every case has passed on the model.
    pub yaml: String,
    /// The constraints for which no case was found.
    pub missed: Vec<Uncovered>,
    /// How many were out of scope.
    pub left_out: usize,
}

pub(crate) fn generate(
    server: &ApiServer,
    copy: &CrdCopy,
    &Scope { version, has_embedded_types }: &Scope<'_>,
) -> anyhow::Result<Draft> {
    let likeliest =
        copy.crd.versions.iter().max_by_key(|version| (version.served, version.storage));
    let subject =
        Subject::new(server, copy, version.or(likeliest.map(|version| version.name.as_str())))?;
    let (crd, name) = (&subject.crd, &subject.crd.name);
    let version = crd.versions.first().with_context(|| format!("{name} has no version"))?;
    let root = version.schema.as_deref().filter(|_| !has_embedded_types);
    let embedded = root.map(embedded::fields).unwrap_or_default();
    let (left_out, demands): (Vec<_>, Vec<_>) =
        crd.demands(version).into_iter().partition(|demand| {
            let mut above = Path::root();
            demand.path.segments().iter().any(|step| {
                above.push(step.clone());
                embedded.contains(&above)
            })
        });
    ensure!(
        demands.len() <= MOST_CONSTRAINTS,
        "{name} has {} constraints, more than the limit of {MOST_CONSTRAINTS} for --generate",
        demands.len()
    );
    let trials = || Trials::new(server, crd, version);
    let valid = trials().valid();
    let writer = Writer {
        subject: &subject,
        valid: valid.as_ref(),
        has_subresource: version.status_subresource,
    };
    let found: Vec<_> = demands
        .par_iter()
        .with_min_len(SEARCHES_A_THREAD)
        .map_init(trials, |trials, demand| {
            trials.breaking(demand, |trial| writer.refusal(demand, trial.old, trial.new))
        })
        .collect();
    let missed = demands.iter().zip(&found).filter(|(_, case)| case.is_none());
    let missed = missed.map(|(demand, _)| coverage::uncovered(&subject, version, demand)).collect();

    let mut cases: Vec<_> =
        writer.acceptance().into_iter().chain(found.into_iter().flatten()).collect();
    ensure!(!cases.is_empty(), "no case was found for {name}, not even an object that it accepts");
    cases.sort_by_cached_key(|case| case.to_string().len() > READABLE);
    let (updates, creates): (Vec<_>, Vec<_>) =
        cases.into_iter().partition(|case| case.get("updated").is_some());
    let lists = [("onCreate", creates), ("onUpdate", updates)].into_iter();
    let mut suite = json!({"name": crd.names.kind, "crdName": name});
    if copy.crd.versions.len() > 1 {
        suite["version"] = version.name.as_str().into();
    }
    suite["tests"] = lists.filter(|(_, cases)| !cases.is_empty()).collect();
    Ok(Draft { yaml: to_yaml(&suite), missed, left_out: left_out.len() })
}

struct Writer<'a> {
    subject: &'a Subject<'a>,
    valid: Option<&'a Value>,
    has_subresource: bool,
}

impl Writer<'_> {
    fn acceptance(&self) -> Option<Value> {
        let initial = self.valid?;
        let expected = difference::comparable(&self.run(initial, None).stored?);
        let mut case = json!({"name": "accepts a minimal object", "initial": to_yaml(initial)});
        let expected = Value::from(to_yaml(&expected));
        if self.may_show(&expected) {
            case["expected"] = expected;
        }
        Some(case).filter(|case| self.may_show(case))
    }

    /// A case with a mask in it would fail.
    fn may_show(&self, part: &Value) -> bool {
        match part {
            Value::Object(case) => case.values().all(|text| self.may_show(text)),
            Value::String(text) if !self.subject.passwords.is_empty() => {
                let mut masked = text.clone();
                hide(&mut masked, &self.subject.passwords);
                masked == *text
            }
            _ => true,
        }
    }

    /// A case for this write, if the server refuses it for `demand`.
    fn refusal(&self, demand: &Demand, old: Option<Value>, new: Value) -> Option<Value> {
        let case = |initial: &Value, updated: Option<&Value>| {
            let (stage, rejection) = self.run(initial, updated).rejection?;
            let (_, gist) =
                rejection.breaches.iter().find(|(source, _)| *source == demand.source)?;
            let mut case = json!({"name": coverage::title(demand), "initial": to_yaml(initial)});
            updated.into_iter().for_each(|updated| case["updated"] = to_yaml(updated).into());
            let key = if stage == Stage::Status { "expectedStatusError" } else { "expectedError" };
            case[key] = gist.as_str().into();
            (rejection.says(gist)? && self.may_show(&case)).then_some(case)
        };
        match (old, new.get("status").filter(|_| self.has_subresource)) {
            (Some(old), _) => case(&old, Some(&new)),
            (None, None) => case(&new, None),
            // A create discards the status, so it is written to an object that is there already.
            (None, Some(status)) => {
                [Some(&new), self.valid].into_iter().flatten().find_map(|object| {
                    let (mut initial, mut updated) = (object.clone(), object.clone());
                    initial.as_object_mut()?.shift_remove("status");
                    updated["status"] = status.clone();
                    case(&initial, Some(&updated))
                })
            }
        }
    }

    fn run(&self, initial: &Value, updated: Option<&Value>) -> steps::Ending {
        let (initial, updated, expectation) =
            (initial.clone(), updated.cloned(), Expectation::Stored(None));
        steps::run(
            self.subject,
            &Steps { patches: Default::default(), initial, updated, expectation },
        )
    }
}
