//! One write of a Profile, as admission sees it.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::problems::not_a_list;
use super::{PluginKind, Pruning};

/// Real plugins take a few hundred bytes. Decoded JSON can take forty times its size in memory.
const MOST_PLUGIN_BYTES: usize = 128 << 10;

/// A Profile, as much of it as matters. Decode it with `serde_json`, from text.
///
/// Its spec may hold anything, since an old CRD may have no schema.
#[derive(Debug, Deserialize)]
#[serde(expecting = "a Profile")]
pub struct Profile<'a> {
    #[serde(default)]
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    deletion_timestamp: Option<String>,
    annotations: Option<Annotations>,
}

#[derive(Debug, Deserialize)]
struct Annotations {
    #[serde(rename = "credhook.io/inject")]
    inject: Option<String>,
}

#[derive(Deserialize)]
struct Spec<'a> {
    #[serde(borrow)]
    plugins: Option<&'a RawValue>,
}

/// A create or an update of a Profile.
#[derive(Debug, Clone, Copy)]
pub struct ProfileWrite<'a> {
    /// What is to be stored.
    pub new: &'a Profile<'a>,
    /// What was stored; `None` for a create.
    pub old: Option<&'a Profile<'a>>,
    /// Who is writing.
    pub user: &'a str,
    /// What the CRD does to this write.
    pub pruning: &'a Pruning,
}

impl<'a> Profile<'a> {
    /// Its name. With `generateName`, empty until after mutating admission.
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub(super) fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub(super) fn declines_defaults(&self) -> bool {
        let inject = self.metadata.annotations.as_ref().and_then(|all| all.inject.as_ref());
        inject.is_some_and(|inject| inject.eq_ignore_ascii_case("false"))
    }

    /// Whether it has a plugin of this kind.
    pub(super) fn has(&self, kind: PluginKind) -> bool {
        self.plugins()
            .is_ok_and(|all| all.iter().any(|plugin| PluginKind::of(plugin) == Some(kind)))
    }

    pub(super) fn has_spec(&self) -> bool {
        self.spec.is_some()
    }

    /// The JSON of `spec.plugins`, or of a `spec` that is not a map.
    pub(super) fn plugins_text(&self) -> Result<Option<&'a str>, &'a str> {
        let Some(spec) = self.spec.map(RawValue::get) else { return Ok(None) };
        let decoded = serde_json::from_str::<Spec<'a>>(spec).ok().filter(|_| spec.starts_with('{'));
        Ok(decoded.ok_or(spec)?.plugins.map(RawValue::get))
    }

    /// The entries of `spec.plugins`, or why they cannot be judged.
    pub(super) fn plugins(&self) -> Result<Vec<Value>, String> {
        let text = self.plugins_text().map_err(|_| "spec: it is not a map")?.unwrap_or("[]");
        if text.len() > MOST_PLUGIN_BYTES {
            return Err(format!("spec.plugins: larger than {} KiB", MOST_PLUGIN_BYTES >> 10));
        }
        match serde_json::from_str(text) {
            Ok(Value::Array(plugins)) => Ok(plugins),
            Ok(_) => Err(format!("spec.plugins: {}", not_a_list().message)),
            Err(error) => Err(format!("spec.plugins: {error}")),
        }
    }

    fn plugins_not_in(&self, other: Option<&Profile<'_>>) -> Result<Vec<(usize, Value)>, String> {
        if other.is_some_and(|other| other.plugins_text() == self.plugins_text()) {
            return Ok(Vec::new());
        }
        let theirs = other.and_then(|other| other.plugins().ok()).unwrap_or_default();
        let mut theirs: Vec<_> = theirs.iter().map(meaning).collect();
        theirs.sort_unstable();
        let ours = self.plugins()?.into_iter().enumerate();
        Ok(ours.filter(|(_, plugin)| theirs.binary_search(&meaning(plugin)).is_err()).collect())
    }
}

impl ProfileWrite<'_> {
    /// The entries that this write adds or changes, each with its index.
    pub(super) fn changed_plugins(&self) -> Result<Vec<(usize, Value)>, String> {
        self.new.plugins_not_in(self.old)
    }

    /// Whether it removes or changes a stored entry.
    pub(super) fn drops_plugin(&self) -> bool {
        let dropped = self.old.and_then(|old| old.plugins_not_in(Some(self.new)).ok());
        dropped.is_some_and(|dropped| !dropped.is_empty())
    }
}

/// What is left of an entry once the controller has read it and written it back, as it does on
/// every reconcile: it drops other keys, and empty ones.
fn meaning(plugin: &Value) -> String {
    let kept = |key: &str| Some(&plugin[key]).filter(|value| *value != "").cloned();
    let mut meaning = match plugin {
        Value::Object(_) | Value::Null => {
            serde_json::json!([kept("apiVersion"), kept("kind"), plugin["spec"]])
        }
        _ => serde_json::json!({"undecodable": plugin}),
    };
    meaning.sort_all_objects();
    meaning.to_string()
}
