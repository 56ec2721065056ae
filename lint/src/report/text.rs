//! `--format text`: diagnostics in the style of rustc.

use std::collections::HashSet;

use annotate_snippets::{Group, Level, Message, Renderer};

use super::fold::{Fold, Folding, folds, list};
use super::{Style, coverage_line, snippet, tally};
use crate::model::Severity;
use crate::terminal::{first_few, inert, inert_lines, no_workflow_commands, plural};
use crate::triage::Verdict;
use crate::triage::entries::{ANY_REASON, entries_for};

/// Without `--verbose`, findings are shown in full until they have taken this many lines.
const LINES_IN_FULL: usize = 120;
/// Then this many more get a line each.
const ONE_LINERS: usize = 30;
/// Nobody would paste a longer one.
const LINES_OF_ACCEPTANCE: usize = 20;
const ACCEPT_COMMAND: &str = "run `crdlint accept --reason TEXT` with the same arguments";

pub(super) fn render(verdict: &Verdict, style: Style) -> String {
    let mut out = findings(verdict, style);
    let skipped = verdict
        .skipped
        .iter()
        .map(|file| format!("skipped {}: {}", file.place.source.file(), file.message));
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

fn findings(verdict: &Verdict, style: Style) -> String {
    let renderer = if style.colour { Renderer::styled() } else { Renderer::plain() };
    let (mut out, mut brief, mut notes) = (String::new(), Vec::new(), Vec::new());
    let (mut rules_shown, mut lines) = (HashSet::new(), 0);
    for fold in folds(verdict, style, Folding::OneSort) {
        let Fold { first, .. } = fold;
        if !style.verbose && first.severity() == Severity::Note {
            let help = first.help.as_ref().map(|help| format!("; {}", inert(help)));
            notes.push(one_line(&fold) + &help.unwrap_or_default());
        } else if !style.verbose && lines > LINES_IN_FULL {
            brief.push(one_line(&fold));
        } else {
            // A break is often intended. For the other rules, once is enough to show how.
            let is_break =
                verdict.rules.iter().any(|rule| rule.name == first.rule && rule.needs_base());
            let shows_acceptance = rules_shown.insert(first.rule) || style.verbose || is_break;
            let acceptance = (shows_acceptance && first.blocks())
                .then(|| acceptance(&fold, &verdict.config_file));
            let text =
                renderer.render(&[diagnostic(&fold, verdict, style).elements(acceptance)]) + "\n\n";
            lines += text.lines().count();
            out += &text;
        }
    }
    if !brief.is_empty() {
        brief = first_few(ONE_LINERS, brief);
        brief
            .push(format!("--verbose shows these in full. If all are intended, {ACCEPT_COMMAND}."));
    }
    let sections = [brief, notes].into_iter().filter(|lines| !lines.is_empty());
    out + &sections.map(|lines| lines.join("\n") + "\n\n").collect::<String>()
}

fn one_line(Fold { first, alike }: &Fold<'_>) -> String {
    let more = Some(alike.len()).filter(|count| *count > 0);
    let more =
        more.map(|count| format!(" and {}", plural(count, "more place"))).unwrap_or_default();
    inert(&format!(
        "{}[{}]: {} ({}{more})",
        first.severity(),
        first.rule,
        first.message,
        first.place
    ))
}

fn diagnostic(fold: &Fold<'_>, verdict: &Verdict, style: Style) -> Group<'static> {
    let finding = fold.first;
    let level = match finding.severity() {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let repeats = finding.related.iter().filter(|related| related.is_repeat);
    let mut notes =
        vec![list(repeats.map(|repeat| format!("{}: {}", repeat.message, repeat.place)), style)];
    notes.extend(fold.others(style));
    notes.extend(finding.all_notes().map(|note| inert_lines(&note)));
    if let Some(witness) = finding.witness.as_ref().filter(|_| style.verbose) {
        notes.push(format!(
            "an object that shows it:\n{}",
            inert_lines(crdlint_manifest::to_yaml(witness).trim_end())
        ));
    }
    level
        .primary_title(inert(&finding.message))
        .id(finding.rule)
        .elements(snippet::snippets(finding, &verdict.secrets))
        .elements(
            notes.into_iter().filter(|note| !note.is_empty()).map(|note| Level::NOTE.message(note)),
        )
        .elements(finding.help.as_deref().map(|help| Level::HELP.message(inert_lines(help))))
}

fn acceptance(Fold { first, alike }: &Fold<'_>, config_file: &str) -> Message<'static> {
    let entries = entries_for([first].into_iter().chain(alike).copied(), ANY_REASON).join("\n");
    let how = match entries.lines().count() {
        ..=LINES_OF_ACCEPTANCE => format!("add to {}\n{entries}", inert(config_file)),
        _ => ACCEPT_COMMAND.to_owned(),
    };
    Level::NOTE.with_name("accept").message(format!("if this is intended, {how}"))
}
