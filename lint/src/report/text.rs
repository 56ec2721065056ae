//! `--format text`: diagnostics in the style of rustc.

use std::collections::{HashMap, HashSet};

use annotate_snippets::{Group, Level, Message, Renderer};

use super::{Report, Style, snippet};
use crate::config;
use crate::files::display;
use crate::finding::{Finding, Severity};
use crate::rules::{self, Rule};
use crate::terminal::{inert, inert_lines, no_workflow_commands, plural};

/// How many entries of a list are shown without `--verbose`.
const LISTED: usize = 5;

pub(super) fn render(report: &Report, style: Style) -> String {
    let renderer = if style.colour { Renderer::styled() } else { Renderer::plain() };
    let mut out = String::new();
    let mut rules_shown = HashSet::new();
    for fold in folds(report, style) {
        let finding = fold[0];
        // A break is often intended. For the other rules, once is enough to show how.
        let shows_acceptance = rules_shown.insert(finding.rule)
            || style.verbose
            || rules::find(finding.rule).is_ok_and(Rule::needs_base);
        let acceptance =
            (shows_acceptance && finding.severity > Severity::Note).then(|| acceptance(finding));
        out += &renderer.render(&[diagnostic(finding, &fold[1..], style).elements(acceptance)]);
        out += "\n\n";
    }
    let skipped = report
        .skipped
        .iter()
        .map(|file| format!("skipped {}: {}", display(&file.path), file.reason));
    let unknowns = report.unknowns.iter().filter(|_| style.verbose);
    let unknowns =
        unknowns.map(|unknown| format!("not checked {}: {}", unknown.place, unknown.message));
    for section in
        [list(skipped, style), list(unknowns, style)].iter().filter(|section| !section.is_empty())
    {
        out += &format!("{section}\n\n");
    }
    let has_more =
        !style.verbose && (report.count(Severity::Note) > 0 || !report.unknowns.is_empty());
    let hint = if has_more { " (--verbose shows more)" } else { "" };
    out += &format!("{}{hint}.\n{}.\n", report.verdict(), report.coverage_line());
    no_workflow_commands(&out)
}

/// Groups the findings that share a theme, or a resource and a cause. No group is empty.
fn folds(report: &Report, style: Style) -> Vec<Vec<&Finding>> {
    let mut folds = Vec::<Vec<_>>::new();
    let mut fold_of_cause = HashMap::new();
    for finding in report.shown(style) {
        let by_cause = || finding.cause.as_ref().map(|cause| (finding.resource.as_ref(), cause));
        let likeness = finding
            .theme
            .as_ref()
            .map(|theme| (None, theme))
            .or_else(by_cause)
            .filter(|_| !style.verbose);
        let index = likeness.map_or(folds.len(), |likeness| {
            *fold_of_cause.entry((finding.rule, finding.severity, likeness)).or_insert(folds.len())
        });
        match folds.get_mut(index) {
            Some(fold) => fold.push(finding),
            None => folds.push(vec![finding]),
        }
    }
    folds
}

fn diagnostic(finding: &Finding, alike: &[&Finding], style: Style) -> Group<'static> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let repeats = finding.related.iter().filter(|related| related.is_repeat);
    let mut notes =
        vec![list(repeats.map(|repeat| format!("{}: {}", repeat.message, repeat.place)), style)];
    if !alike.is_empty() {
        let describe = |other: &&Finding| match &other.path {
            Some(path) => format!("{path} ({})", other.place),
            None => other.place.to_string(),
        };
        notes.push(format!(
            "the same at {}:\n{}",
            plural(alike.len(), "more place"),
            list(alike.iter().map(describe), style)
        ));
    }
    notes.extend(finding.notes.iter().map(|note| inert_lines(note)));
    if let Some(witness) = finding.witness.as_ref().filter(|_| style.verbose) {
        notes.push(format!(
            "an object that shows it:\n{}",
            inert_lines(crdlint_manifest::to_yaml(witness).trim_end())
        ));
    }
    level
        .primary_title(inert(&finding.message))
        .id(finding.rule)
        .elements(snippet::snippets(finding))
        .elements(
            notes.into_iter().filter(|note| !note.is_empty()).map(|note| Level::NOTE.message(note)),
        )
        .elements(finding.help.as_deref().map(|help| Level::HELP.message(inert_lines(help))))
}

fn acceptance(finding: &Finding) -> Message<'static> {
    let lines = inert_lines(&config::acceptance_for(finding));
    Level::NOTE
        .with_name("accept")
        .message(format!("if this is intended, add to {}\n{lines}", config::FILE_NAME))
}

/// One entry a line, cut short unless verbose.
fn list(entries: impl Iterator<Item = String>, style: Style) -> String {
    let mut lines: Vec<_> = entries.map(|entry| inert(&entry)).collect();
    if !style.verbose && lines.len() > LISTED + 1 {
        let rest = lines.len() - LISTED;
        lines.truncate(LISTED);
        lines.push(format!("and {rest} more (--verbose lists them)"));
    }
    lines.join("\n")
}
