//! Refuses the plugins that would harm the profile controller, or that the policy does not allow.

use serde_json::{Value, json};

use super::problems::{entry_path, entry_problems};
use super::rules::ProfileRules;
use super::{Effect, PluginKind, ProfileWrite};
use crate::mode::Mode;
use crate::names::quoted;
use crate::{Decision, Outcome, Policy};

// The names under which these decisions are counted.
const PLUGINS: &str = "profiles.plugins";
const ALLOW: &str = "profiles.allow";
const CRD: &str = "profiles.crd";

/// Keeps a refusal readable, however many entries are wrong.
const MOST_FINDINGS: usize = 10;

impl Policy {
    /// Refuses a write that would crash the controller, slip past `allow`, or lose a plugin's spec.
    pub fn validate_profile(&self, write: &ProfileWrite<'_>) -> Decision {
        let mode = self.profiles.as_ref().map(|rules| rules.mode).unwrap_or_default();
        self.judge_profile(write).under(mode)
    }

    fn judge_profile(&self, write: &ProfileWrite<'_>) -> Decision {
        let mut decision = Decision::default();
        let audited = self.profiles.as_ref().filter(|rules| rules.mode == Mode::Audit);
        let is_pruned = check_pruning(write, &mut decision);
        if decision.refusal.is_some() {
            return decision;
        }
        let changed = write.changed_plugins().unwrap_or_else(|cause| {
            decision.record(&PLUGINS.into(), Outcome::Refused, cause);
            Vec::new()
        });
        for (index, plugin) in &changed {
            if decision.steps.len() + decision.warnings.len() >= MOST_FINDINGS
                && decision.refusal.is_some()
            {
                break;
            }
            if audited.is_some_and(|rules| rules.would_fill(plugin, write.new.name())) {
                continue;
            }
            // A spec that the CRD emptied is not the writer's doing, and must not block a deletion.
            if !(is_pruned && is_emptied(plugin)) {
                check_plugin(*index, plugin, &mut decision);
            }
            if let Some(rules) = &self.profiles {
                check_allowed(rules, write, (*index, plugin), &mut decision);
            }
        }
        decision.warnings.truncate(MOST_FINDINGS);
        decision
    }
}

fn is_emptied(plugin: &Value) -> bool {
    let spec = &plugin["spec"];
    PluginKind::of(plugin).is_some() && (spec.is_null() || *spec == json!({}))
}

/// Refuses or warns if the CRD prunes plugin specs; true if it prunes one that this Profile has.
fn check_pruning(write: &ProfileWrite<'_>, decision: &mut Decision) -> bool {
    let at_fault = |kind| write.pruning.version_at_fault(kind);
    let Some(any_version) = PluginKind::ALL.into_iter().find_map(at_fault) else { return false };
    let plugins = write.new.plugins().unwrap_or_default();
    let lost = plugins.iter().filter_map(PluginKind::of).find_map(at_fault);
    let advice = format!(
        "the Profile CRD prunes spec.plugins[*].spec; in version {} of profiles.kubeflow.org, \
         add `x-kubernetes-preserve-unknown-fields: true` to that field's schema",
        lost.unwrap_or(any_version)
    );
    if lost.is_some() && !write.new.is_terminating() {
        let reason = format!("this write would lose the specs of the Profile's plugins: {advice}");
        decision.record(&CRD.into(), Outcome::Refused, reason);
    } else {
        decision.warn(CRD, &advice);
    }
    lost.is_some()
}

fn check_plugin(index: usize, plugin: &Value, decision: &mut Decision) {
    for problem in entry_problems(index, plugin).into_iter().take(MOST_FINDINGS) {
        let text = format!("{}: {} ({})", problem.path, problem.message, problem.help);
        // A controller built with plugins of its own knows kinds that we do not.
        if problem.effect == Effect::Skip {
            decision.warn(PLUGINS, &text);
        } else {
            decision.record(&PLUGINS.into(), Outcome::Refused, text);
        }
    }
}

fn check_allowed(
    rules: &ProfileRules,
    write: &ProfileWrite<'_>,
    (index, plugin): (usize, &Value),
    decision: &mut Decision,
) {
    let Some(kind) = PluginKind::of(plugin) else { return };
    let (field, profile) = (kind.identity_field(), write.new.name());
    let identity = plugin["spec"][field].as_str().unwrap_or_default();
    if !kind.is_identity(identity) || rules.allows(identity, profile, write.user) {
        return;
    }
    let allowed: Vec<_> = rules.allowed_for(profile).iter().map(|text| quoted(text)).collect();
    let reason = format!(
        "{}: {} is not allowed by credhook's `profiles.allow` (this Profile may name {})",
        entry_path(index).child("spec").child(field),
        quoted(identity),
        if allowed.is_empty() { "none".to_owned() } else { allowed.join(", ") },
    );
    decision.record(&ALLOW.into(), Outcome::Refused, reason);
}
