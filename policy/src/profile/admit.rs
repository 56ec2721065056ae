//! Completes a Profile's plugins, and refuses those that would harm its controller.
//!
//! The controller updates every Profile on every reconcile, and stops at the first error, before it
//! handles the finalizer. So only what a write adds or changes is ever filled or judged.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::problems::{entry_path, entry_problems, reads_as};
use super::rules::{DefaultPlugin, ProfileRules};
use super::{Effect, PluginKind, ProfileWrite, Pruning};
use crate::names::quoted;
use crate::patch::Patch;
use crate::{Decision, Outcome, Policy};

// The names under which decisions about Profiles are counted.
const DEFAULTS: &str = "profiles.defaults";
const PLUGINS: &str = "profiles.plugins";
const ALLOW: &str = "profiles.allow";
const CRD: &str = "profiles.crd";

/// Keeps a refusal readable, however many entries are wrong.
const MOST_FINDINGS: usize = 10;

impl Policy {
    /// Adds the default plugins to a new Profile, and fills the gaps in new or changed ones.
    pub fn default_profile(&self, write: &ProfileWrite<'_>) -> Decision {
        let mut decision = Decision::default();
        let (Some(rules), Ok(changed)) = (&self.profiles, write.changed_plugins()) else {
            return decision;
        };
        let name = Arc::from(DEFAULTS);
        let mut defaulting = Defaulting { write, patch: Patch::default(), added: Vec::new() };
        for default in &rules.defaults {
            let kind = default.kind.name();
            match defaulting.apply(default, &changed) {
                Ok(outcome) => decision.record(&name, outcome, kind),
                Err(cause) => {
                    decision.record(&name, Outcome::Skipped, format!("no default {kind}: {cause}"));
                }
            }
        }
        decision.patch = defaulting.finish();
        decision
    }

    /// Refuses a write that would crash the controller, slip past `allow`, or lose a plugin's spec.
    pub fn validate_profile(&self, write: &ProfileWrite<'_>) -> Decision {
        let mut decision = Decision::default();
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

struct Defaulting<'a> {
    write: &'a ProfileWrite<'a>,
    patch: Patch,
    added: Vec<Value>,
}

impl Defaulting<'_> {
    fn apply(
        &mut self,
        default: &DefaultPlugin,
        changed: &[(usize, Value)],
    ) -> Result<Outcome, String> {
        let kind = default.kind;
        let of_kind = changed.iter().filter(|(_, plugin)| PluginKind::of(plugin) == Some(kind));
        let is_missing = self.write.old.is_none() && of_kind.clone().next().is_none();
        let gaps: Vec<_> = of_kind.filter(|(_, plugin)| lacks_identity(kind, plugin)).collect();
        if !is_missing && gaps.is_empty() {
            return Ok(Outcome::Unneeded);
        }
        // The user's own value may be gone already, and ours would be stored unseen.
        if *self.write.pruning == Pruning::Unavailable {
            return Err("the Profile CRD could not be read".into());
        }
        if self.write.pruning.version_at_fault(kind).is_some() {
            return Err("the Profile CRD prunes plugin specs".into());
        }
        let spec = default.render(self.write.new.name())?;
        for (index, plugin) in gaps {
            self.fill(*index, &plugin["spec"], &spec);
        }
        if is_missing {
            self.added.push(json!({"kind": kind.name(), "spec": spec}));
        }
        Ok(Outcome::Applied)
    }

    fn fill(&mut self, index: usize, spec: &Value, default: &Map<String, Value>) {
        if spec.is_null() {
            return self.patch.add(format_args!("/spec/plugins/{index}/spec"), default);
        }
        for (field, value) in default.iter().filter(|(field, _)| is_unset(spec, field)) {
            self.patch.add(format_args!("/spec/plugins/{index}/spec/{field}"), value);
        }
    }

    fn finish(mut self) -> Option<String> {
        let profile = self.write.new;
        if profile.has_spec() {
            let has_list = matches!(profile.plugins_text(), Ok(Some(_)));
            self.patch.extend("/spec/plugins", has_list, &self.added);
        } else if !self.added.is_empty() {
            self.patch.add("/spec", &json!({"plugins": self.added}));
        }
        self.patch.finish()
    }
}

/// An entry that names its own identity is complete: a default's other fields are for the default.
fn lacks_identity(kind: PluginKind, plugin: &Value) -> bool {
    let spec = &plugin["spec"];
    (spec.is_null() || spec.is_object()) && is_unset(spec, kind.identity_field())
}

fn is_unset(spec: &Value, field: &str) -> bool {
    let mut spellings = spec.as_object().into_iter().flatten().filter(|(k, _)| reads_as(k, field));
    spellings.all(|(_, value)| value.is_null() || value == "")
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
