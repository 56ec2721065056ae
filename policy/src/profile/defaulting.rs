//! Completes a Profile's plugins.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::problems::reads_as;
use super::rules::{DefaultPlugin, ProfileRules};
use super::{PluginKind, ProfileWrite, Pruning};
use crate::patch::Patch;
use crate::{Decision, Outcome, Policy};

/// The name under which these decisions are counted.
const DEFAULTS: &str = "profiles.defaults";

impl Policy {
    /// Adds each default plugin that a write leaves the Profile without, and fills the gaps in new
    /// or changed ones.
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
        decision.under(rules.mode)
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
        let ProfileWrite { new, old, .. } = self.write;
        // One that never had it is left so, or the controller's next update would hand it out.
        let is_due = old.is_none_or(|old| old.has(kind) && !old.is_terminating());
        let is_missing = is_due && !new.has(kind) && !new.declines_defaults();
        let gaps: Vec<_> = of_kind.filter(|(_, plugin)| lacks_identity(kind, plugin)).collect();
        if !is_missing && gaps.is_empty() {
            return Ok(Outcome::Unneeded);
        }
        // The user's own value may be gone already, and ours would be stored unseen.
        if *self.write.pruning == Pruning::Unavailable {
            return Err("the Profile CRD could not be read".into());
        }
        if self.write.pruning.of_plugin(Some(kind)).is_some() {
            return Err("the Profile CRD prunes plugins".into());
        }
        let spec = default.render(new.name())?;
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

impl ProfileRules {
    /// Whether a default gives this entry its identity, were the defaults enforced.
    pub(super) fn would_fill(&self, plugin: &Value, profile: &str) -> bool {
        self.defaults.iter().any(|default| {
            PluginKind::of(plugin) == Some(default.kind)
                && lacks_identity(default.kind, plugin)
                && default.render(profile).is_ok()
        })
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
