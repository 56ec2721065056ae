//! Takes one case through the model of the API server.

use crdlint_schema::{Crd, Rejection, Request, Version, Write};
use json_patch::Patch;
use serde_json::Value;

use super::{Subject, difference};
use crate::model::test_run::Failure;

pub(super) struct Steps {
    pub patches: Patch,
    pub initial: Value,
    /// None in a test of a create.
    pub updated: Option<Value>,
    pub expectation: Expectation,
}

impl Steps {
    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        let expected = match &self.expectation {
            Expectation::Stored(object) => object.as_ref(),
            _ => None,
        };
        [&self.initial].into_iter().chain(&self.updated).chain(expected)
    }
}

pub(super) enum Expectation {
    /// Any object will do, if none is given.
    Stored(Option<Value>),
    Error(String),
    StatusError(String),
}

#[derive(Default)]
pub(super) struct Ending {
    pub failure: Option<Failure>,
    /// The write under test that was refused.
    pub rejection: Option<(Stage, Rejection)>,
    /// What the last write stored, if none was refused.
    pub stored: Option<Value>,
}

/// Which write of a case.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Setup,
    Object,
    Status,
}

/// Why a case ends before its last write is stored.
enum Stop {
    Refused(Stage, Rejection),
    Undecided(String),
    Unpatched(String),
}

pub(super) fn run(subject: &Subject<'_>, steps: &Steps) -> Ending {
    let expected = || match &steps.expectation {
        Expectation::Stored(_) => "accepted".to_owned(),
        Expectation::Error(text) => format!("refused with: {text}"),
        Expectation::StatusError(text) => format!("status refused with: {text}"),
    };
    let failed = |actual| Failure { is_undecided: false, expected: expected(), actual };
    let undecided = |actual| Failure { is_undecided: true, ..failed(actual) };
    let mut ending = Ending::default();
    ending.failure = match (write_all(subject, steps), &steps.expectation) {
        (Ok(stored), expectation) => {
            let stored = ending.stored.insert(stored);
            match expectation {
                Expectation::Stored(object) => {
                    object.as_ref().and_then(|object| difference::between(object, stored))
                }
                _ => Some(failed("accepted".to_owned())),
            }
        }
        (Err(Stop::Unpatched(why)), _) => Some(failed(why)),
        (Err(Stop::Undecided(why)), _) => Some(undecided(format!("not checked: {why}"))),
        (Err(Stop::Refused(Stage::Setup, rejection)), _) => {
            Some(failed(format!("`initial` is refused with: {}", rejection.message)))
        }
        (Err(Stop::Refused(stage, rejection)), expectation) => {
            let is_expected = match (stage, expectation) {
                (Stage::Object, Expectation::Error(text))
                | (Stage::Status, Expectation::StatusError(text)) => rejection.says(text),
                _ => Some(false),
            };
            let what = if stage == Stage::Status { "status refused" } else { "refused" };
            let (_, Rejection { message, .. }) = ending.rejection.insert((stage, rejection));
            match is_expected {
                Some(true) => None,
                Some(false) => Some(failed(format!("{what} with: {message}"))),
                None => {
                    Some(undecided(format!("{what}, in words that are not all known: {message}")))
                }
            }
        }
    };
    ending
}

fn write_all(subject: &Subject<'_>, steps: &Steps) -> Result<Value, Stop> {
    let crd = &subject.crd;
    let initial = as_sent(&steps.initial);
    let Some(updated) = &steps.updated else {
        return write(subject, crd, &initial, Write::Create, Stage::Object);
    };
    let patched = (!steps.patches.is_empty()).then(|| subject.patched(&steps.patches));
    let patched = patched.transpose().map_err(|why| Stop::Unpatched(why.to_string()))?;
    let first = patched.as_ref().unwrap_or(crd);
    let stored = write(subject, first, &initial, Write::Create, Stage::Setup)?;
    let stored = write_status(subject, first, &initial, stored, Stage::Setup)?;

    let mut updated = as_sent(updated);
    if let Some(metadata) = updated["metadata"].as_object_mut() {
        metadata.shift_remove("name");
        metadata
            .extend(stored["metadata"].get("name").map(|name| ("name".to_owned(), name.clone())));
    }
    let stored = write(subject, crd, &updated, Write::Update(&stored), Stage::Object)?;
    // That write was to be refused, so there is no more to learn.
    if matches!(steps.expectation, Expectation::Error(_)) {
        return Ok(stored);
    }
    write_status(subject, crd, &updated, stored, Stage::Status)
}

/// Without the subresource, the write of the object has stored its status already.
fn write_status(
    subject: &Subject<'_>,
    crd: &Crd,
    object: &Value,
    stored: Value,
    stage: Stage,
) -> Result<Value, Stop> {
    let name = object["apiVersion"].as_str().and_then(|name| name.rsplit('/').next());
    let version = name.and_then(|name| crd.version(name));
    if object.get("status").is_none()
        || !version.is_some_and(|version: &Version| version.status_subresource)
    {
        return Ok(stored);
    }
    write(subject, crd, object, Write::UpdateStatus(&stored), stage)
}

fn write(
    subject: &Subject<'_>,
    crd: &Crd,
    object: &Value,
    write: Write<'_>,
    stage: Stage,
) -> Result<Value, Stop> {
    let admission = subject.server.admit(crd, Request::new(object, write));
    match (admission.unchecked.first(), subject.server.rejection(crd, &admission)) {
        (Some(open), _) if open.path.is_root() => Err(Stop::Undecided(open.cause.to_string())),
        (Some(open), _) => Err(Stop::Undecided(format!("{}: {}", open.path, open.cause))),
        (None, Some(rejection)) => Err(Stop::Refused(stage, rejection)),
        (None, None) => Ok(admission.stored),
    }
}

/// Go's client sorts keys, which makes that the likeliest order of errors.
fn as_sent(object: &Value) -> Value {
    let mut object = object.clone();
    if object["metadata"].is_object() || object["metadata"].is_null() {
        object["metadata"]["generateName"] = "test-".into();
        object["metadata"]["namespace"] = "default".into();
    }
    object.sort_all_objects();
    object
}
