//! `--format github`: workflow commands that GitHub Actions shows on the pull request's lines.

use super::{Style, details, shown, text};
use crate::finding::{Finding, Severity};
use crate::terminal::inert_lines;
use crate::verdict::Verdict;

/// The text report follows the annotations, since GitHub shows only ten of each level.
pub(super) fn render(verdict: &Verdict, style: Style) -> String {
    shown(verdict, style).map(annotation).collect::<String>() + &text::render(verdict, style)
}

fn annotation(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let position = finding.edited_place().in_file().position();
    format!(
        "::{level} file={},line={},col={},title={}::{}\n",
        property(&finding.edited_place().source.file()),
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
