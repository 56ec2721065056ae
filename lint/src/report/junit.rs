//! `--format junit`: a test case for each finding and each skipped file, and one for the run.

use super::{Style, coverage_line, details, shown};
use crate::model::{Finding, Place, Severity};
use crate::terminal::inert_lines;
use crate::triage::{Judged, Verdict};

pub(super) const PROLOG: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

pub(super) fn render(verdict: &Verdict, style: Style) -> String {
    let mut cases: Vec<_> = shown(verdict, style).map(case).collect();
    let failures = verdict.count(Severity::Error) + verdict.count(Severity::Warning);
    let errors = verdict.skipped.iter().filter(|file| file.is_fatal()).count();
    let skipped = cases.len() - failures + verdict.skipped.len() - errors;
    for file in &verdict.skipped {
        let element = if file.is_fatal() { "error" } else { "skipped" };
        let (name, reason) = (escape(&file.place.source.file()), escape(&file.message));
        cases.push(format!("<testcase classname=\"read\" name=\"{name}\"><{element} message=\"{reason}\"/></testcase>"));
    }
    // Some CI systems take a report with no test case for a failure.
    let coverage = escape(&coverage_line(verdict));
    cases.push(format!("<testcase classname=\"crdlint\" name=\"coverage\"><system-out>{coverage}</system-out></testcase>"));
    let counts = format!(
        "name=\"crdlint\" tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"",
        cases.len()
    );
    format!(
        "{PROLOG}\n<testsuites {counts}>\n  <testsuite {counts} skipped=\"{skipped}\">\n    {}\n  </testsuite>\n</testsuites>\n",
        cases.join("\n    ")
    )
}

fn case(finding: &Judged) -> String {
    let Finding { rule, place, message, .. } = &**finding;
    let outcome = match finding.severity() {
        Severity::Note => format!("<skipped message=\"{}\"/>", escape(message)),
        severity => failure(&severity.to_string(), message, &details(finding)),
    };
    test_case(rule, &format!("{place}: {message}"), place, &outcome)
}

/// `outcome` is XML, and empty for a case that passed.
pub(super) fn test_case(class: &str, name: &str, place: &Place, outcome: &str) -> String {
    let [class, name, file] = [class, name, &place.source.file()].map(escape);
    let line = place.in_file().position().line;
    format!(
        "<testcase classname=\"{class}\" name=\"{name}\" file=\"{file}\" line=\"{line}\">{outcome}</testcase>"
    )
}

pub(super) fn failure(kind: &str, message: &str, details: &str) -> String {
    let [message, details] = [message, details].map(escape);
    format!("<failure type=\"{kind}\" message=\"{message}\">{details}</failure>")
}

/// For text and attributes alike. XML 1.0 cannot hold control characters even as references.
pub(super) fn escape(text: &str) -> String {
    let references = [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("\"", "&quot;"),
        ("\n", "&#10;"),
        ("##", "#&#35;"),
    ];
    references.iter().fold(inert_lines(text), |text, (raw, reference)| text.replace(raw, reference))
}
