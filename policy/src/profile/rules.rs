//! The policy's `profiles` section.

use crdlint_manifest::Path;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::PluginKind;
use super::problems::entry_problems;
use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::{checked_string, quoted, wildcard_match};

const PLACEHOLDER: &str = "{profile}";

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, expecting = "a map", deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ProfileRules {
    pub(crate) mode: Mode,
    pub(super) defaults: Vec<DefaultPlugin>,
    #[cfg_attr(test, schemars(extend("type" = "array"), skip_serializing_if = "Option::is_none"))]
    allow: Option<Vec<Glob>>,
    trusted_users: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a map of kind and spec", deny_unknown_fields)]
pub(super) struct DefaultPlugin {
    pub(super) kind: PluginKind,
    spec: Map<String, Value>,
}

checked_string!(
    Glob,
    |glob| !glob.is_empty() && !glob.replace(PLACEHOLDER, "").contains(['{', '}', '?', '[']),
    "a pattern: only `*` and `{profile}` are special"
);

impl ProfileRules {
    pub(crate) fn check(&self) -> Result<(), Fault> {
        for (index, default) in self.defaults.iter().enumerate() {
            let place = Path::from(["defaults"]).child(index);
            if self.defaults.iter().take(index).any(|earlier| earlier.kind == default.kind) {
                let cause = format!("there is already a default {}", default.kind.name());
                return Err(Fault::at(place.child("kind"), cause));
            }
            default.check().map_err(|fault| fault.below(&place.child("spec")))?;
        }
        Ok(())
    }

    /// Whether `user` may make the Profile called `profile` name this identity.
    pub(super) fn allows(&self, identity: &str, profile: &str, user: &str) -> bool {
        if self.allow.is_none() && self.defaults.is_empty() {
            return true;
        }
        let is_default = |default: &DefaultPlugin| {
            default.render(profile).is_ok_and(|spec| default.identity(&spec) == identity)
        };
        self.trusted_users.iter().any(|trusted| trusted == user)
            || self.allow.iter().flatten().any(|glob| glob.matches(identity, profile))
            || self.defaults.iter().any(is_default)
    }

    /// What this Profile may name, for a refusal.
    pub(super) fn allowed_for(&self, profile: &str) -> Vec<String> {
        let defaults = self.defaults.iter().filter_map(|default| {
            Some(default.identity(&default.render(profile).ok()?).to_owned())
        });
        let globs = self.allow.iter().flatten().map(|glob| glob.0.replace(PLACEHOLDER, profile));
        defaults.chain(globs).collect()
    }
}

impl DefaultPlugin {
    /// The spec for one Profile, or why there is none. A name is never cut to fit.
    pub(super) fn render(&self, profile: &str) -> Result<Map<String, Value>, String> {
        if profile.is_empty() && self.identity(&self.spec).contains(PLACEHOLDER) {
            return Err("the Profile has no name yet".into());
        }
        let spec = self.substitute(profile);
        let identity = self.identity(&spec);
        match self.kind.naming_fault(identity) {
            Some(fault) => Err(format!("{} cannot exist: {fault}", quoted(identity))),
            None => Ok(spec),
        }
    }

    fn substitute(&self, profile: &str) -> Map<String, Value> {
        let mut spec = self.spec.clone();
        if let Some(Value::String(identity)) = spec.get_mut(self.kind.identity_field()) {
            *identity = identity.replace(PLACEHOLDER, profile);
        }
        spec
    }

    fn identity<'a>(&self, spec: &'a Map<String, Value>) -> &'a str {
        spec.get(self.kind.identity_field()).and_then(Value::as_str).unwrap_or_default()
    }

    /// Refuses a default that no Profile's name could make valid.
    fn check(&self) -> Result<(), Fault> {
        let plugin = json!({"kind": self.kind.name(), "spec": self.substitute("profile")});
        if let Some(problem) = entry_problems(0, &plugin).into_iter().max_by_key(|p| p.effect) {
            let key = problem.path.last_key().unwrap_or_default();
            return Err(Fault::at([key], format!("{}; {}", problem.message, problem.help)));
        }
        match (self.render("a"), self.render("sample")) {
            (Err(cause), Err(_)) => Err(Fault::at([self.kind.identity_field()], cause)),
            _ => Ok(()),
        }
    }
}

impl Glob {
    fn matches(&self, identity: &str, profile: &str) -> bool {
        // A `*` in the name must not become a wildcard. Such a Profile is invalid anyway.
        if profile.contains('*') {
            return false;
        }
        let glob = self.0.replace(PLACEHOLDER, profile);
        // The controller acts on what follows a role's last slash, so `role/team-*` must not
        // take `role/team-x/admin`.
        let names = glob.rsplit_once('/').zip(identity.rsplit_once('/'));
        wildcard_match(&glob, identity)
            && names.is_none_or(|((_, glob), (_, name))| wildcard_match(glob, name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_the_whole_identity() {
        for (glob, identity, expected) in [
            ("kf-{profile}@acme", "kf-ada@acme", true),
            ("kf-{profile}@acme", "kf-ada@acme.evil", false),
            ("kf-{profile}@acme", "kf-bob@acme", false),
            ("*@acme", "x@acme", true),
            ("a*a", "a", false),
            ("a*b*c", "a-b-b-c", true),
            ("*", "arn:aws:iam::1:role/path/x", true),
            ("arn:aws:iam::1:role/*", "arn:aws:iam::1:role/path/x", true),
            ("arn:aws:iam::1:role/{profile}-*", "arn:aws:iam::1:role/ada-gpu", true),
            ("arn:aws:iam::1:role/{profile}-*", "arn:aws:iam::1:role/ada-x/admin", false),
        ] {
            assert_eq!(Glob(glob.into()).matches(identity, "ada"), expected, "{glob} {identity}");
        }
    }
}
