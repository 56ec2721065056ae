//! Renders the outcome of a check. Reporters see findings and counts, never facts.

mod json;
mod snippet;
mod text;

use crate::facts::Unknown;
use crate::finding::{Finding, Severity};
use crate::inventory::Skipped;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Diagnostics with source lines
    Text,
    /// One JSON document
    Json,
}

pub(crate) struct Report {
    /// Worst first.
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    pub unknowns: Vec<Unknown>,
    pub coverage: Coverage,
    /// Findings that the configuration or a comment accepts.
    pub suppressed: usize,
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
        }
    }

    fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// The findings for a format that people read, where notes are only counted unless asked for.
    fn shown(&self, style: Style) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |finding| style.verbose || finding.severity > Severity::Note)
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
        if self.findings.iter().all(|finding| finding.severity == Severity::Note) {
            parts.insert(0, "No problems".to_owned());
        }
        if self.suppressed > 0 {
            parts.push(format!("{} accepted", self.suppressed));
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

pub(crate) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
