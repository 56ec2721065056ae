//! What the profile controller would make of a Profile's plugins, whatever the policy.
//!
//! It decodes each known plugin's spec with Go's `encoding/json`, which ignores unknown keys and
//! letter case, and takes null for absent. If one spec fails to decode, it applies no plugin.

use crdlint_manifest::{Path, suggest};
use serde_json::{Map, Value};

use super::PluginKind;
use super::kind::ACCOUNT_SUFFIX;
use crate::names::quoted;

/// Something wrong with one of a Profile's plugins.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PluginProblem {
    /// The place in the Profile. For a missing field, where it should be.
    pub path: Path,
    /// What the controller does about it.
    pub effect: Effect,
    /// What is wrong, and what follows.
    pub message: String,
    /// What to write.
    pub help: String,
}

/// What a [`PluginProblem`] does to the profile controller, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It panics, or cannot list Profiles: every Profile suffers.
    Crash,
    /// Every reconcile of this Profile fails, so it cannot be deleted either.
    Stall,
    /// It silently applies none of this Profile's plugins.
    SkipAll,
    /// It silently skips this plugin.
    Skip,
    /// It ignores this key, or reads it as one that is spelt in another case.
    Misread,
}

impl Effect {
    fn consequence(self) -> &'static str {
        match self {
            Self::Crash => "which crashes the profile controller",
            Self::Stall => "so the profile controller can neither reconcile nor delete the Profile",
            Self::SkipAll => "so the profile controller skips all of the Profile's plugins",
            Self::Skip => "so the profile controller skips it",
            Self::Misread => "so the profile controller ignores it",
        }
    }
}

impl PluginProblem {
    fn new(path: Path, effect: Effect, fault: &str, help: impl Into<String>) -> Self {
        let message = format!("{fault}, {}", effect.consequence());
        Self { path, effect, message, help: help.into() }
    }
}

/// The problems of a whole Profile's `spec.plugins`.
pub fn plugin_problems(profile: &Value) -> Vec<PluginProblem> {
    match &profile["spec"]["plugins"] {
        Value::Null => Vec::new(),
        Value::Array(plugins) => {
            plugins.iter().enumerate().flat_map(|(index, p)| entry_problems(index, p)).collect()
        }
        _ => vec![not_a_list()],
    }
}

pub(super) fn not_a_list() -> PluginProblem {
    let (path, help) = (Path::from(["spec", "plugins"]), "write a list of `kind` and `spec`");
    PluginProblem::new(path, Effect::Crash, "`plugins` is not a list", help)
}

pub(super) fn entry_path(index: usize) -> Path {
    Path::from(["spec", "plugins"]).child(index)
}

pub(super) fn entry_problems(index: usize, plugin: &Value) -> Vec<PluginProblem> {
    let path = entry_path(index);
    if !matches!(plugin, Value::Object(_) | Value::Null) {
        let help = "write a map of `kind` and `spec`";
        return vec![PluginProblem::new(path, Effect::Crash, "the plugin is not a map", help)];
    }
    let is_mistyped = |key: &&str| !matches!(plugin[key], Value::String(_) | Value::Null);
    if let Some(key) = ["kind", "apiVersion"].into_iter().find(is_mistyped) {
        let fault = format!("`{key}` is not a string");
        return vec![PluginProblem::new(path.child(key), Effect::Crash, &fault, "write a string")];
    }
    match PluginKind::of(plugin) {
        Some(kind) => spec_problems(kind, &plugin["spec"], &path.child("spec")),
        None => vec![unknown_kind(plugin["kind"].as_str().unwrap_or_default(), &path)],
    }
}

fn unknown_kind(kind: &str, plugin: &Path) -> PluginProblem {
    let known = PluginKind::ALL.map(PluginKind::name);
    let fault = match kind {
        "" => "the plugin has no `kind`".to_owned(),
        _ => format!("{} is not a kind of plugin", quoted(kind)),
    };
    PluginProblem::new(plugin.child("kind"), Effect::Skip, &fault, advice(kind, &known))
}

fn advice(written: &str, known: &[&str]) -> String {
    match suggest(written, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the controller knows `{}`", known.join("` and `")),
    }
}

fn spec_problems(kind: PluginKind, spec: &Value, path: &Path) -> Vec<PluginProblem> {
    let empty = Map::new();
    let Some(spec) = spec.as_object().or(spec.is_null().then_some(&empty)) else {
        let help = format!("write `{{{}: {}}}`", kind.identity_field(), kind.identity_form());
        let fault = "`spec` is not a map";
        return vec![PluginProblem::new(path.clone(), Effect::SkipAll, fault, help)];
    };
    let keys = spec.iter().filter_map(|(key, value)| key_problem(kind, key, value, path));
    let mut problems: Vec<_> = keys.collect();
    // A spec that does not decode is never applied, so its identity cannot matter yet.
    if problems.iter().all(|problem| problem.effect != Effect::SkipAll) {
        problems.extend(identity_problem(kind, spec, path));
    }
    problems.sort_by_key(|problem| problem.effect);
    problems
}

fn key_problem(kind: PluginKind, key: &str, value: &Value, spec: &Path) -> Option<PluginProblem> {
    let path = spec.child(key);
    let Some(field) = kind.fields().iter().find(|field| reads_as(key, field)) else {
        let fault = format!("{} is not a field of {}", quoted(key), kind.name());
        return Some(PluginProblem::new(path, Effect::Misread, &fault, advice(key, kind.fields())));
    };
    let (is_right_type, help) = if *field == kind.identity_field() {
        (value.is_string(), "write a string")
    } else {
        (value.is_boolean(), "write `true` or `false`, without quotes")
    };
    if !is_right_type && !value.is_null() {
        let fault = format!("{} has the wrong type", quoted(key));
        return Some(PluginProblem::new(path, Effect::SkipAll, &fault, help));
    }
    (key != *field).then(|| PluginProblem {
        path,
        effect: Effect::Misread,
        message: format!("the profile controller reads {} as `{field}`", quoted(key)),
        help: format!("write `{field}`, the only spelling that schemas and policies see"),
    })
}

fn identity_problem(
    kind: PluginKind,
    spec: &Map<String, Value>,
    path: &Path,
) -> Option<PluginProblem> {
    let field = kind.identity_field();
    // The API server sorts keys, and the controller keeps the last spelling that it meets.
    let spellings = spec.iter().filter(|(key, _)| reads_as(key, field));
    let read = spellings.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).max();
    let (key, identity) = read.unwrap_or((field, ""));
    if kind.is_identity(identity) {
        return None;
    }
    let panics = kind == PluginKind::WorkloadIdentity && identity.len() < ACCOUNT_SUFFIX.len();
    let fault = match (read, identity) {
        (None, _) => format!("`{field}` is missing"),
        (_, "") => format!("`{field}` is empty"),
        _ => format!("`{field}` is the malformed {}", quoted(identity)),
    };
    let effect = if panics { Effect::Crash } else { Effect::Stall };
    let help = format!("write `{field}: {}`", kind.identity_form());
    Some(PluginProblem::new(path.child(key), effect, &fault, help))
}

/// Whether Go would decode `key` into `field`. Its folding also maps `ſ` to `s` and `K` to `k`.
pub(super) fn reads_as(key: &str, field: &str) -> bool {
    let fold = |c: char| match c {
        '\u{17f}' => 's',
        '\u{212a}' => 'k',
        _ => c.to_ascii_lowercase(),
    };
    key.chars().map(fold).eq(field.chars().map(fold))
}

#[cfg(test)]
mod tests {
    use Effect::{Crash, Misread, Skip, SkipAll, Stall};
    use serde_json::json;

    use super::*;

    const ACCOUNT: &str = "ml@acme.iam.gserviceaccount.com";
    const ROLE: &str = "arn:aws:iam::123456789012:role/ml";

    #[track_caller]
    fn assert_problems(plugin: Value, expected: &[(&str, Effect)]) {
        let problems = plugin_problems(&json!({"spec": {"plugins": [plugin]}}));
        let found: Vec<_> = problems.iter().map(|p| (p.path.to_string(), p.effect)).collect();
        let whole = |(path, effect): &(&str, Effect)| (format!("spec.plugins[0]{path}"), *effect);
        assert_eq!(found, expected.iter().map(whole).collect::<Vec<_>>(), "{problems:#?}");
    }

    fn google(spec: Value) -> Value {
        json!({"kind": "WorkloadIdentity", "spec": spec})
    }

    fn amazon(spec: Value) -> Value {
        json!({"kind": "AwsIamForServiceAccount", "spec": spec})
    }

    #[test]
    fn complete_plugins_are_fine() {
        assert_problems(google(json!({"gcpServiceAccount": ACCOUNT})), &[]);
        assert_problems(amazon(json!({"awsIamRole": ROLE, "annotateOnly": true})), &[]);
        assert_eq!(plugin_problems(&json!({"spec": {}})), []);
    }

    #[test]
    fn a_short_account_crashes_and_a_long_wrong_one_stalls() {
        let field = ".spec.gcpServiceAccount";
        for spec in [json!(null), json!({}), json!({"gcpServiceAccount": "ml@example.com"})] {
            assert_problems(google(spec), &[(field, Crash)]);
        }
        let compute = json!({"gcpServiceAccount": "1-compute@developer.gserviceaccount.com"});
        assert_problems(google(compute), &[(field, Stall)]);
        assert_problems(amazon(json!({"awsIamRole": "ml"})), &[(".spec.awsIamRole", Stall)]);
    }

    #[test]
    fn a_wrong_type_skips_every_plugin() {
        assert_problems(google(json!("x")), &[(".spec", SkipAll)]);
        let number = google(json!({"gcpServiceAccount": 5}));
        assert_problems(number, &[(".spec.gcpServiceAccount", SkipAll)]);
        let quoted = amazon(json!({"awsIamRole": ROLE, "annotateOnly": "true"}));
        assert_problems(quoted, &[(".spec.annotateOnly", SkipAll)]);
    }

    #[test]
    fn other_spellings_are_read_and_other_keys_are_not() {
        for key in ["gcpserviceaccount", "gcp\u{17f}erviceAccount"] {
            let problems = entry_problems(0, &google(json!({key: ACCOUNT})));
            assert_eq!(problems.iter().map(|p| p.effect).collect::<Vec<_>>(), [Misread]);
        }
        assert_problems(
            google(json!({"gcpServiceAcount": ACCOUNT})),
            &[(".spec.gcpServiceAccount", Crash), (".spec.gcpServiceAcount", Misread)],
        );
    }

    #[test]
    fn an_unknown_kind_is_skipped_and_an_undecodable_entry_crashes() {
        let problems = entry_problems(0, &json!({"kind": "workloadIdentity"}));
        assert_eq!(
            (problems[0].effect, &*problems[0].help),
            (Skip, "did you mean `WorkloadIdentity`?")
        );
        assert_problems(json!({"kind": 1}), &[(".kind", Crash)]);
        assert_problems(json!("WorkloadIdentity"), &[("", Crash)]);
    }
}
