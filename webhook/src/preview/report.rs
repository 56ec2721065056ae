//! Prints what `preview` found.

use std::collections::{BTreeMap, BTreeSet};

use crdlint_manifest::text::inert_json;
use credhook_policy::{Outcome, Step};
use json_patch::PatchOperation;
use serde_json::{Value, json};

use super::inputs::Subject;
use super::judge::Preview;
use crate::output;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(super) enum Format {
    /// Each rule's outcome, and what is added
    #[default]
    Text,
    /// The same, with the JSON Patch and the patched object
    Json,
    /// Only the patched pods and Profiles
    Yaml,
}

/// Keeps each object as it is printed, which is far smaller than its value.
#[derive(Default)]
pub(super) struct Report {
    format: Format,
    entries: Vec<String>,
    pub(super) has_failed: bool,
    pub(super) passed_over: BTreeMap<String, usize>,
    /// With `--cluster`, as `NAMESPACE/NAME`.
    pub(super) unusable_secrets: BTreeSet<String>,
}

impl Report {
    pub(super) fn new(format: Format) -> Self {
        Self { format, ..Self::default() }
    }

    pub(super) fn add(&mut self, preview: &Preview<'_>) {
        self.entries.push(match self.format {
            Format::Text => text(preview),
            Format::Json => inert_json(&data(preview)),
            Format::Yaml => crdlint_manifest::to_yaml(&preview.object),
        });
    }

    /// What the decisions alone would leave unsaid.
    pub(super) fn remarks(&self) -> String {
        let kinds = self.passed_over.iter().map(|(kind, count)| format!("{count} {kind}"));
        let secrets = Vec::from_iter(self.unusable_secrets.iter().cloned());
        let remarks = [
            ("Passed over, since `preview` finds no pod template in them", kinds.collect()),
            ("Pods list these pull secrets, which are missing or of another type", secrets),
        ];
        let made = remarks.iter().filter(|(_, names)| !names.is_empty());
        let paragraph = |line| output::lines(&[String::new(), line]);
        made.map(|(remark, names)| paragraph(format!("{remark}: {}", names.join(", ")))).collect()
    }

    pub(super) fn render(self, if_none: &str) -> String {
        match self.format {
            Format::Text if self.entries.is_empty() => format!("{if_none}\n{}", self.remarks()),
            Format::Text => self.entries.join("\n") + &self.remarks(),
            Format::Yaml => self.entries.join("---\n"),
            Format::Json => {
                let Self { entries, passed_over: kinds, unusable_secrets: secrets, .. } = self;
                let rest = json!({"passedOver": kinds, "unusablePullSecrets": secrets});
                output::json("objects", entries, &rest)
            }
        }
    }
}

fn text(preview: &Preview<'_>) -> String {
    let Subject { place, title, .. } = preview.subject;
    let mut lines = vec![format!("{place}: {title}: {}", preview.result())];
    lines.extend(preview.exemption.map(|reason| format!("  {reason}")));
    for step @ Step { rule, reason, .. } in preview.steps() {
        let separator = if reason.is_empty() { "" } else { ": " };
        lines.push(format!("  {:<9} {rule}{separator}{reason}", step.label()));
    }
    let warns = |step: &&Step| matches!(step.outcome, Outcome::Skipped | Outcome::Refused);
    let skips: Vec<_> = preview.steps().filter(warns).collect();
    let is_new = |warning: &&String| !skips.iter().any(|step| warning.ends_with(&*step.reason));
    lines.extend(preview.warnings().filter(is_new).map(|warning| format!("  warning   {warning}")));
    lines.extend(preview.patch.iter().filter_map(|operation| match operation {
        PatchOperation::Add(add) => Some(format!("  + {} {}", add.path, add.value)),
        _ => None,
    }));
    output::lines(&lines)
}

fn data(preview: &Preview<'_>) -> Value {
    let step =
        |step: &Step| json!({"rule": &*step.rule, "outcome": step.label(), "reason": step.reason});
    json!({
        "place": preview.subject.place,
        "resource": preview.subject.title,
        "result": preview.result(),
        "refusal": preview.refusal(),
        "exemption": preview.exemption,
        "rules": preview.steps().map(step).collect::<Value>(),
        "warnings": preview.warnings().collect::<Vec<_>>(),
        "patch": preview.patch,
        "object": preview.object,
    })
}
