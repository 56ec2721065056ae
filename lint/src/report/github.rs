//! `--format github`: workflow commands that GitHub Actions shows on the pull request's lines.

use super::fold::{Fold, Folding, folds};
use super::{Style, details, text};
use crate::model::Severity;
use crate::terminal::inert_lines;
use crate::triage::Verdict;

/// The text report follows the annotations, since GitHub shows only ten of each level.
pub(super) fn render(verdict: &Verdict, style: Style) -> String {
    let folds = folds(verdict, style, Folding::OneCause);
    folds.iter().map(|fold| annotation(fold, style)).collect::<String>()
        + &text::render(verdict, style)
}

fn annotation(fold: &Fold<'_>, style: Style) -> String {
    let finding = fold.first;
    let others = fold.others(style).map(|others| format!("\n{others}")).unwrap_or_default();
    let level = match finding.severity() {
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
        data(&(details(finding) + &others)),
    )
}

fn data(text: &str) -> String {
    inert_lines(text).replace('%', "%25").replace('\n', "%0A").replace("##[", "##\\[")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
