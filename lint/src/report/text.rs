//! `--format text`: diagnostics in the style of rustc.

use std::collections::{HashMap, HashSet};

use annotate_snippets::{Group, Level, Message, Renderer};

use super::{Style, coverage_line, shown, snippet, tally};
use crate::finding::{Finding, Severity};
use crate::input::files::display;
use crate::terminal::{inert, inert_lines, no_workflow_commands, plural};
use crate::verdict::Verdict;

/// How many entries of a list are shown without `--verbose`.
const LISTED: usize = 5;

pub(super) fn render(verdict: &Verdict, style: Style) -> String {
    let renderer = if style.colour { Renderer::styled() } else { Renderer::plain() };
    let mut out = String::new();
    let mut rules_shown = HashSet::new();
    for Fold { first, alike } in folds(verdict, style) {
        // A break is often intended. For the other rules, once is enough to show how.
        let is_break =
            verdict.rules.iter().any(|rule| rule.name == first.rule && rule.needs_base());
        let shows_acceptance = rules_shown.insert(first.rule) || style.verbose || is_break;
        let acceptance = (shows_acceptance && first.severity > Severity::Note)
            .then(|| acceptance(first, &verdict.config_file));
        out += &renderer.render(&[diagnostic(first, &alike, style).elements(acceptance)]);
        out += "\n\n";
    }
    let skipped = verdict
        .skipped
        .iter()
        .map(|file| format!("skipped {}: {}", display(&file.path), file.reason));
    let unknowns = verdict.unknowns.iter().filter(|_| style.verbose);
    let unknowns =
        unknowns.map(|unknown| format!("not checked {}: {}", unknown.place, unknown.message));
    for section in
        [list(skipped, style), list(unknowns, style)].iter().filter(|section| !section.is_empty())
    {
        out += &format!("{section}\n\n");
    }
    let has_more =
        !style.verbose && (verdict.count(Severity::Note) > 0 || !verdict.unknowns.is_empty());
    let hint = if has_more { " (--verbose shows more)" } else { "" };
    out += &format!("{}{hint}.\n{}.\n", tally(verdict), coverage_line(verdict));
    no_workflow_commands(&out)
}

/// A finding that is shown in full, and those that are only listed under it.
struct Fold<'a> {
    first: &'a Finding,
    alike: Vec<&'a Finding>,
}

/// Groups the findings that share a theme, or a resource and a cause. `--verbose` groups none.
fn folds(verdict: &Verdict, style: Style) -> Vec<Fold<'_>> {
    let mut folds = Vec::<Fold<'_>>::new();
    let mut fold_of_likeness = HashMap::new();
    for finding in shown(verdict, style) {
        let likeness = match (&finding.theme, &finding.cause) {
            _ if style.verbose => None,
            (Some(theme), _) => Some((None, theme)),
            (None, Some(cause)) => Some((finding.resource.as_ref(), cause)),
            (None, None) => None,
        };
        let index = likeness.map_or(folds.len(), |likeness| {
            *fold_of_likeness
                .entry((finding.rule, finding.severity, likeness))
                .or_insert(folds.len())
        });
        match folds.get_mut(index) {
            Some(fold) => fold.alike.push(finding),
            None => folds.push(Fold { first: finding, alike: Vec::new() }),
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

fn acceptance(finding: &Finding, config_file: &str) -> Message<'static> {
    let (file, lines) = (inert(config_file), inert_lines(&finding.acceptance));
    Level::NOTE.with_name("accept").message(format!("if this is intended, add to {file}\n{lines}"))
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
