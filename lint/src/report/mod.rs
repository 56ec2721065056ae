//! Renders a [`Verdict`]. Reporters see nothing else: no facts and no configuration.

pub(crate) mod diff;
mod fold;
mod github;
mod json;
mod junit;
mod markdown;
mod sarif;
mod snippet;
pub(crate) mod test_run;
mod text;

use crate::model::Severity;
use crate::terminal::{inert, inert_lines, plural};
use crate::triage::{Coverage, Judged, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Diagnostics with source lines
    Text,
    /// One JSON document
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions, then the text report
    Github,
    /// JUnit XML
    Junit,
    /// Markdown, for a job summary
    Markdown,
}

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub verbose: bool,
    pub colour: bool,
}

pub(crate) fn render(verdict: &Verdict, format: Format, style: Style) -> String {
    match format {
        Format::Text => text::render(verdict, style),
        Format::Json => json::render(verdict),
        Format::Sarif => sarif::render(verdict, style),
        Format::Github => github::render(verdict, style),
        Format::Junit => junit::render(verdict, style),
        Format::Markdown => markdown::render(verdict, style),
    }
}

/// The findings for a format that people read, where notes are only counted unless asked for.
fn shown(verdict: &Verdict, style: Style) -> impl Iterator<Item = &Judged> {
    verdict
        .findings
        .iter()
        .filter(move |finding| style.verbose || finding.is_always_shown || finding.blocks())
}

/// "1 error, 2 notes", or "No problems" if that is earned.
fn tally(verdict: &Verdict) -> String {
    let Coverage { compared, objects, objects_without_crd, .. } = verdict.coverage;
    let shortfalls = [
        (verdict.is_incomplete(), "incomplete"),
        (verdict.is_in_doubt && !verdict.is_incomplete(), "not fully checked"),
        (verdict.has_base && compared == 0, "no CRD was compared with the base"),
        (objects > 0 && objects == objects_without_crd, "no object met its CRD"),
    ];
    let mut parts: Vec<_> =
        shortfalls.iter().filter(|(holds, _)| *holds).map(|(_, it)| it.to_string()).collect();
    match parts.first_mut() {
        Some(first) => first[..1].make_ascii_uppercase(),
        None if verdict.count(Severity::Note) == verdict.findings.len() => {
            parts.push("No problems".into())
        }
        None => {}
    }
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        let count = verdict.count(severity);
        if count > 0 {
            parts.push(plural(count, &severity.to_string()));
        }
    }
    for (count, what) in [
        (verdict.suppressed, "accepted"),
        (verdict.preexisting, "already in the base"),
        (verdict.unknowns.len(), "not checked"),
    ] {
        if count > 0 {
            parts.push(format!("{count} {what}"));
        }
    }
    parts.join(", ")
}

fn coverage_line(verdict: &Verdict) -> String {
    let Coverage { files, crds, compared, objects, objects_without_crd, steps, pools } =
        verdict.coverage;
    let unchecked = if objects_without_crd == 0 {
        String::new()
    } else {
        format!(" ({objects_without_crd} with no CRD)")
    };
    let compared = if verdict.has_base { format!(" ({compared} compared)") } else { String::new() };
    format!(
        "Checked {}: {}{compared}, {}{unchecked}, {}, {}; {} skipped",
        plural(files, "file"),
        plural(crds, "CRD"),
        plural(objects, "object"),
        plural(steps, "step"),
        plural(pools, "pool"),
        plural(verdict.skipped.len(), "file"),
    )
}

/// A finding in plain lines, for a format that cannot quote the source.
fn details(finding: &Judged) -> String {
    let related = finding
        .related
        .iter()
        .map(|related| inert(&format!("{}: {}", related.place, related.message)));
    [inert(&finding.message)]
        .into_iter()
        .chain(related)
        .chain(advice(finding))
        .collect::<Vec<_>>()
        .join("\n")
}

fn advice(finding: &Judged) -> impl Iterator<Item = String> {
    let notes = finding.all_notes().map(|note| format!("note: {}", inert_lines(&note)));
    notes.chain(finding.help.iter().map(|help| format!("help: {}", inert_lines(help))))
}
