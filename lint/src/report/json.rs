//! `--format json`. Its fields are a public interface.

use serde::Serialize;
use serde_json::Value;

use super::{Coverage, Report};
use crate::config::acceptance_for;
use crate::files::display;
use crate::finding::{Finding, Severity};
use crate::source::Place;
use crate::terminal;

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
    message: &'a str,
    help: Option<&'a str>,
    #[serde(flatten)]
    location: Location<'a>,
    resource: Option<&'a str>,
    version: Option<&'a str>,
    path: Option<String>,
    witness: Option<&'a Value>,
    related: Vec<Remark<'a>>,
    notes: &'a [String],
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

pub(super) fn render(report: &Report) -> String {
    pretty(&Document {
        findings: report.findings.iter().map(entry).collect(),
        skipped: report
            .skipped
            .iter()
            .map(|file| Skipped { file: display(&file.path), reason: &file.reason })
            .collect(),
        unknown: report
            .unknowns
            .iter()
            .map(|unknown| remark(&unknown.place, &unknown.message))
            .collect(),
        summary: Summary {
            coverage: report.coverage,
            errors: report.count(Severity::Error),
            warnings: report.count(Severity::Warning),
            notes: report.count(Severity::Note),
            suppressed: report.suppressed,
            preexisting: report.preexisting,
        },
    })
}

/// Indented JSON that is also safe to print in a terminal or a CI log.
pub(crate) fn pretty(value: &impl Serialize) -> String {
    // Only a map with keys that are not strings can fail, and we have none.
    let json = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut out = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c != '\n' && terminal::is_active(c) {
            out.push_str(&format!("\\u{:04x}", u32::from(c)))
        } else {
            out.push(c)
        }
    }
    out.replace("##[", "#\\u0023[").replace("##vso[", "#\\u0023vso[") + "\n"
}

fn entry(finding: &Finding) -> Entry<'_> {
    Entry {
        rule: finding.rule,
        severity: finding.severity,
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
        notes: &finding.notes,
        fixable: finding.fix.is_some(),
        accept: acceptance_for(finding),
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
