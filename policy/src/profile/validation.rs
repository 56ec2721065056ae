//! Refuses the plugins that would harm the profile controller, or that the policy does not allow.

use serde_json::{Value, json};

use super::problems::{entry_path, entry_problems};
use super::rules::ProfileRules;
use super::{Effect, PluginKind, ProfileWrite, Pruning};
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

/// Refuses or warns if the CRD prunes plugins; true if it may prune one that this Profile has.
fn check_pruning(write: &ProfileWrite<'_>, decision: &mut Decision) -> bool {
    let (pruning, is_going) = (write.pruning, write.new.is_terminating());
    if *pruning == Pruning::Unavailable && write.old.is_some() && !is_going {
        let reason = "the Profile CRD could not be read, so this write might erase a plugin";
        decision.record(&CRD.into(), Outcome::Refused, reason);
    }
    // Mending the CRD changes no resourceVersion, so nothing else stops such a write.
    if matches!(pruning, Pruning::Known { is_just_mended: true, .. })
        && !is_going
        && write.drops_plugin()
    {
        let reason = "the Profile CRD pruned plugins until a moment ago, and this write changes one \
                      as if it had been read then; read the Profile again, and try in a minute";
        decision.record(&CRD.into(), Outcome::Refused, reason);
    }
    // The stored ones too: no default can take the place of one that this write leaves out.
    let profiles = write.old.into_iter().chain([write.new]);
    let mut plugins = profiles.flat_map(|profile| profile.plugins().unwrap_or(vec![Value::Null]));
    let lost = pruning
        .of_list()
        .or_else(|| plugins.find_map(|plugin| pruning.of_plugin(PluginKind::of(&plugin))));
    let is_lost = lost.is_some();
    match lost.or_else(|| pruning.of_known_kinds()) {
        Some(advice) if is_lost && !is_going => {
            let reason = format!("this write would lose what the Profile's plugins hold: {advice}");
            decision.record(&CRD.into(), Outcome::Refused, reason);
        }
        Some(advice) => decision.warn(CRD, &advice),
        None => {}
    }
    is_lost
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
        "{}: {} is not allowed by credhook's `profiles.allow` (this Profile may name {}); \
         to allow it, add the line `- {identity:.300}` there",
        entry_path(index).child("spec").child(field),
        quoted(identity),
        if allowed.is_empty() { "none".to_owned() } else { allowed.join(", ") },
    );
    decision.record(&ALLOW.into(), Outcome::Refused, reason);
}
