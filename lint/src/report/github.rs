//! `--format github`: workflow commands that GitHub Actions shows on the pull request's lines.

use super::{Report, Style, details, text};
use crate::finding::{Finding, Severity};
use crate::terminal::inert_lines;

/// The text report follows the annotations, since GitHub shows only ten of each level.
pub(super) fn render(report: &Report, style: Style) -> String {
    report.shown(style).map(annotation).collect::<String>() + &text::render(report, style)
}

fn annotation(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let position = finding.place.in_file().position();
    format!(
        "::{level} file={},line={},col={},title={}::{}\n",
        property(&finding.place.source.file()),
        position.line,
        position.column,
        property(&format!("crdlint: {}", finding.rule)),
        data(&details(finding)),
    )
}

fn data(text: &str) -> String {
    inert_lines(text).replace('%', "%25").replace('\n', "%0A").replace("##[", "##\\[")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
