//! Prints what `preview` found.

use credhook_policy::{Decision, Outcome, Step};
use serde_json::{Value, json};

use super::inputs::{Request, Subject};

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

pub(super) struct Verdict<'a> {
    pub(super) subject: &'a Subject,
    /// With every patch applied.
    pub(super) object: Value,
    /// Each round of admission, with its patch's operations.
    pub(super) decisions: Vec<(Decision, Vec<Value>)>,
}

impl Verdict<'_> {
    pub(super) fn refusal(&self) -> Option<&str> {
        self.decisions.iter().find_map(|(decision, _)| decision.refusal.as_deref())
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.decisions.iter().flat_map(|(decision, _)| &decision.steps)
    }

    fn warnings(&self) -> impl Iterator<Item = &String> {
        self.decisions.iter().flat_map(|(decision, _)| &decision.warnings)
    }

    fn operations(&self) -> impl Iterator<Item = &Value> {
        self.decisions.iter().flat_map(|(_, operations)| operations)
    }

    fn result(&self) -> &'static str {
        match (self.refusal(), self.operations().next()) {
            (Some(_), _) => "refused",
            (None, Some(_)) => "patched",
            (None, None) => "unchanged",
        }
    }
}

pub(super) fn render(verdicts: &[Verdict<'_>], format: Format) -> String {
    let each = |show: fn(&Verdict<'_>) -> String| verdicts.iter().map(show).collect::<Vec<_>>();
    match format {
        Format::Text if verdicts.is_empty() => {
            "The policy is valid. No pod, workload or Profile was given.\n".into()
        }
        Format::Text => each(text).join("\n"),
        Format::Yaml => each(|verdict| crdlint_manifest::to_yaml(&verdict.object)).join("---\n"),
        Format::Json => {
            format!("{:#}\n", json!({"objects": verdicts.iter().map(data).collect::<Value>()}))
        }
    }
}

fn text(verdict: &Verdict<'_>) -> String {
    let Subject { place, title, request, .. } = verdict.subject;
    let mut lines = vec![format!("{place}: {title}: {}", verdict.result())];
    if matches!(request, Request::OldPod) {
        lines.push("  a pod is patched only when it is created".into());
    }
    for Step { rule, outcome, reason, .. } in verdict.steps() {
        let separator = if reason.is_empty() { "" } else { ": " };
        lines.push(format!("  {:<9} {rule}{separator}{reason}", outcome.as_str()));
    }
    let skips: Vec<_> = verdict.steps().filter(|step| step.outcome == Outcome::Skipped).collect();
    let is_new = |warning: &&String| !skips.iter().any(|step| warning.ends_with(&*step.reason));
    lines.extend(verdict.warnings().filter(is_new).map(|warning| format!("  warning   {warning}")));
    lines.extend(verdict.operations().map(|operation| {
        format!("  + {} {}", operation["path"].as_str().unwrap_or_default(), operation["value"])
    }));
    lines.iter().map(|line| line.replace(char::is_control, "\u{fffd}") + "\n").collect()
}

fn data(verdict: &Verdict<'_>) -> Value {
    let step = |Step { rule, outcome, reason, .. }: &Step| {
        json!({
            "rule": &**rule, "outcome": outcome.as_str(), "reason": reason,
        })
    };
    json!({
        "place": verdict.subject.place,
        "resource": verdict.subject.title,
        "result": verdict.result(),
        "refusal": verdict.refusal(),
        "rules": verdict.steps().map(step).collect::<Value>(),
        "warnings": verdict.warnings().collect::<Vec<_>>(),
        "patch": verdict.operations().collect::<Vec<_>>(),
        "object": verdict.object,
    })
}
