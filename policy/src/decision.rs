//! What the policy makes of one request.

use std::borrow::Cow;
use std::sync::Arc;

use crate::mode::Mode;

/// The answer to one admission request, and how each rule led to it.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Decision {
    /// A JSON Patch of `add` operations; never an empty one.
    pub patch: Option<String>,
    /// Why the request is refused, if it is.
    pub refusal: Option<String>,
    /// For whoever made the request.
    pub warnings: Vec<String>,
    /// One for each rule that was considered.
    pub steps: Vec<Step>,
    /// The rules' pull secrets that the pod lists itself, and that are missing or of another type.
    pub unusable_secrets: Vec<String>,
}

/// What one rule did.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// The rule's name.
    pub rule: Arc<str>,
    /// The result.
    pub outcome: Outcome,
    /// Why, or what that assumes; may be empty.
    pub reason: Cow<'static, str>,
    /// The rule is only audited, so nothing came of its outcome.
    pub is_audit: bool,
}

impl Step {
    /// Its outcome, as metrics and `credhook preview` show it.
    pub fn label(&self) -> &'static str {
        match self.outcome {
            Outcome::Applied if self.is_audit => "would-apply",
            Outcome::Refused if self.is_audit => "would-refuse",
            Outcome::Applied => "applied",
            Outcome::Unneeded => "unneeded",
            Outcome::Unmatched => "unmatched",
            Outcome::Skipped => "skipped",
            Outcome::Refused => "refused",
        }
    }
}

/// The result of one rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It added something.
    Applied,
    /// It matched, and nothing was missing.
    Unneeded,
    /// It is not about this object.
    Unmatched,
    /// It should have added something and could not. A warning says so.
    Skipped,
    /// It refused the request.
    Refused,
}

impl Decision {
    /// Notes a rule's outcome. A skip also warns, and a refusal refuses.
    pub(crate) fn record(
        &mut self,
        rule: &Arc<str>,
        outcome: Outcome,
        reason: impl Into<Cow<'static, str>>,
    ) {
        let reason = reason.into();
        match (outcome, &mut self.refusal) {
            (Outcome::Skipped, _) => self.warn(rule, &reason),
            (Outcome::Refused, None) => self.refusal = Some(reason.to_string()),
            (Outcome::Refused, Some(earlier)) => *earlier += &format!("; {reason}"),
            _ => {}
        }
        self.steps.push(Step { rule: rule.clone(), outcome, reason, is_audit: false });
    }

    /// Under audit, drops the patch and turns each refusal into a warning.
    pub(crate) fn under(mut self, mode: Mode) -> Self {
        if mode == Mode::Enforce {
            return self;
        }
        let mut steps = std::mem::take(&mut self.steps);
        for step in &mut steps {
            step.is_audit = true;
            if step.outcome == Outcome::Refused {
                let warning = format!("audit only, or this would be refused: {}", step.reason);
                self.warn(&step.rule, &warning);
            }
        }
        Self { patch: None, refusal: None, steps, ..self }
    }

    pub(crate) fn warn(&mut self, rule: &str, warning: &str) {
        self.warnings.push(format!("credhook ({rule}): {warning}"));
    }
}
