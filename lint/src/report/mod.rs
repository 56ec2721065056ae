//! Renders the outcome of a check. Reporters see findings and counts, never facts.

mod github;
mod json;
mod junit;
mod markdown;
mod sarif;
mod snippet;
mod text;

pub(crate) use json::pretty;

use crate::facts::Unknown;
use crate::finding::{Finding, Severity};
use crate::inventory::Skipped;
use crate::terminal::{inert, inert_lines, plural};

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

pub(crate) struct Report {
    /// Worst first.
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    pub unknowns: Vec<Unknown>,
    pub coverage: Coverage,
    /// Findings that the configuration or a comment accepts.
    pub suppressed: usize,
    /// Findings that `--only-new` hides.
    pub preexisting: usize,
}

/// What the check looked at.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Coverage {
    pub files: usize,
    pub crds: usize,
    pub objects: usize,
    pub objects_without_crd: usize,
    pub steps: usize,
    pub pools: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub verbose: bool,
    pub colour: bool,
}

impl Report {
    pub fn render(&self, format: Format, style: Style) -> String {
        match format {
            Format::Text => text::render(self, style),
            Format::Json => json::render(self),
            Format::Sarif => sarif::render(self, style),
            Format::Github => github::render(self, style),
            Format::Junit => junit::render(self, style),
            Format::Markdown => markdown::render(self, style),
        }
    }

    fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The findings for a format that people read, where notes are only counted unless asked for.
    fn shown(&self, style: Style) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| {
            style.verbose || finding.is_always_shown || finding.severity > Severity::Note
        })
    }

    /// "1 error, 2 notes", or "No problems".
    fn verdict(&self) -> String {
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .map(|severity| (self.count(severity), severity));
        let mut parts: Vec<_> = counts
            .iter()
            .filter(|(n, _)| *n > 0)
            .map(|(n, severity)| plural(*n, &severity.to_string()))
            .collect();
        if self.skipped.iter().any(|file| file.is_fatal) {
            parts.insert(0, "Incomplete".to_owned());
        } else if self.findings.iter().all(|finding| finding.severity == Severity::Note) {
            parts.insert(0, "No problems".to_owned());
        }
        if self.suppressed > 0 {
            parts.push(format!("{} accepted", self.suppressed));
        }
        if self.preexisting > 0 {
            parts.push(format!("{} already in the base", self.preexisting));
        }
        if !self.unknowns.is_empty() {
            parts.push(format!("{} not checked", self.unknowns.len()));
        }
        parts.join(", ")
    }

    fn coverage_line(&self) -> String {
        let Coverage { files, crds, objects, objects_without_crd, steps, pools } = self.coverage;
        let unchecked = if objects_without_crd == 0 {
            String::new()
        } else {
            format!(" ({objects_without_crd} with no CRD)")
        };
        format!(
            "Checked {}: {}, {}{unchecked}, {}, {}; {} skipped",
            plural(files, "file"),
            plural(crds, "CRD"),
            plural(objects, "object"),
            plural(steps, "step"),
            plural(pools, "pool"),
            plural(self.skipped.len(), "file"),
        )
    }
}

/// A finding in plain lines, for a format that cannot quote the source.
fn details(finding: &Finding) -> String {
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

fn advice(finding: &Finding) -> impl Iterator<Item = String> {
    let notes = finding.notes.iter().map(|note| format!("note: {}", inert_lines(note)));
    notes.chain(finding.help.iter().map(|help| format!("help: {}", inert_lines(help))))
}
