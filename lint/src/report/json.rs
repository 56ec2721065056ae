//! `--format json`. Its fields are a public interface.

use serde::Serialize;
use serde_json::Value;

use crate::model::{Place, Severity};
use crate::terminal::inert_json;
use crate::triage::entries::{ANY_REASON, entries_for};
use crate::triage::{Coverage, Judged, Verdict};

#[derive(Serialize)]
struct Document<'a> {
    findings: Vec<Entry<'a>>,
    skipped: Vec<Skipped<'a>>,
    unknown: Vec<Remark<'a>>,
    summary: Summary,
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'a str,
    severity: Severity,
    reason: Option<String>,
    message: &'a str,
    help: Option<&'a str>,
    #[serde(flatten)]
    location: Location<'a>,
    resource: Option<&'a str>,
    version: Option<&'a str>,
    path: Option<String>,
    witness: Option<&'a Value>,
    related: Vec<Remark<'a>>,
    notes: Vec<String>,
    fixable: bool,
    accept: String,
}

#[derive(Serialize)]
struct Location<'a> {
    file: String,
    line: usize,
    column: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<&'a str>,
}

#[derive(Serialize)]
struct Remark<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    message: &'a str,
}

#[derive(Serialize)]
struct Skipped<'a> {
    file: String,
    reason: &'a str,
}

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    coverage: Coverage,
    errors: usize,
    warnings: usize,
    notes: usize,
    suppressed: usize,
    preexisting: usize,
}

pub(super) fn render(verdict: &Verdict) -> String {
    inert_json(&Document {
        findings: verdict.findings.iter().map(entry).collect(),
        skipped: verdict
            .skipped
            .iter()
            .map(|file| Skipped { file: file.place.source.file(), reason: &file.message })
            .collect(),
        unknown: verdict
            .unknowns
            .iter()
            .map(|unknown| remark(&unknown.place, &unknown.message))
            .collect(),
        summary: Summary {
            coverage: verdict.coverage,
            errors: verdict.count(Severity::Error),
            warnings: verdict.count(Severity::Warning),
            notes: verdict.count(Severity::Note),
            suppressed: verdict.suppressed,
            preexisting: verdict.preexisting,
        },
    })
}

fn entry(finding: &Judged) -> Entry<'_> {
    Entry {
        rule: finding.rule,
        severity: finding.severity(),
        reason: finding.reason().map(|reason| reason.to_string()),
        message: &finding.message,
        help: finding.help.as_deref(),
        location: location(&finding.place),
        resource: finding.resource.as_deref(),
        version: finding.version.as_deref(),
        path: finding.path.as_ref().map(ToString::to_string),
        witness: finding.witness.as_ref(),
        related: finding
            .related
            .iter()
            .map(|related| remark(&related.place, &related.message))
            .collect(),
        notes: finding.all_notes().collect(),
        fixable: finding.fix.is_some(),
        accept: entries_for([finding], ANY_REASON).concat(),
    }
}

fn remark<'a>(place: &'a Place, message: &'a str) -> Remark<'a> {
    Remark { location: location(place), message }
}

fn location(place: &Place) -> Location<'_> {
    let (source, position) = (&place.source, place.in_file().position());
    Location {
        file: source.file(),
        line: position.line,
        column: position.column,
        part: source.part(),
        revision: source.revision.as_deref(),
    }
}
