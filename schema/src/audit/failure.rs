//! Rules that stop with an error on an object that nothing else refuses.

use crdlint_manifest::Path;
use serde_json::{Value, json};

use super::hazards::{Hazards, hazards};
use super::{Audit, RuleAt, is_accepted};
use crate::cel::{ErrorKind, RuleError};
use crate::json::value_at;
use crate::witness::{Constraint, cases_where, sample_with};
use crate::{Schema, Type, cel};

/// How many failing values are collected, and how many of those are grown into objects.
const MOST_VALUES: usize = 32;
const MOST_SEEDS: usize = 6;

/// An object on which a rule gives neither true nor false.
pub struct Failure {
    /// The rule's node.
    pub path: Path,
    /// The rule, in the CRD's document.
    pub source: Path,
    /// What the evaluation stops with.
    pub error: String,
    /// The object is created, and then cannot be updated.
    pub is_on_update: bool,
    /// The object deserves its refusal: it has no `spec`, or a text that does not parse, or it lacks
    /// a field that the rule asks for in its case.
    pub is_deserved: bool,
    /// The object.
    pub witness: Value,
}

impl Audit<'_> {
    /// Each rule that fails on a create, or on an update that changes nothing. An error on another
    /// update is the usual way to forbid removing a field.
    pub fn failing_rules(&self) -> Vec<Failure> {
        let failure = |rule: RuleAt| {
            let hazards = hazards(&rule.rule.rule, rule.schema);
            (hazards.in_lookup || hazards.in_parsing).then(|| self.failure(&rule, hazards))?
        };
        self.rules().filter_map(failure).collect()
    }

    fn failure(&self, at: &RuleAt, hazards: Hazards) -> Option<Failure> {
        let RuleAt { ref path, schema, rule, .. } = *at;
        let (side, searcher) = (self.side()?, &self.searcher);
        let slot = self.begin(&side, path)?;
        let test = cel::Test::new(rule, schema, slot.pruning().is_resource());
        let error_of = |value: &Value| {
            let value = slot.normalise(value);
            let on =
                |old: Option<&Value>| Some((test.error(self.server, &value, old)?, old.is_some()));
            on(None).or_else(|| rule.rule.contains("oldSelf").then(|| on(Some(&value)))?)
        };
        let is_deserved = |value: &Value, error: &RuleError| match &error.kind {
            ErrorKind::MissingKey(key) if key == "spec" && path.is_root() => true,
            ErrorKind::MissingKey(_) if hazards.is_conditional => {
                self.refuses_empty(&test, schema, slot.normalise(value))
            }
            ErrorKind::MissingKey(_) | ErrorKind::Lookup => !hazards.in_lookup,
            ErrorKind::Other => true,
        };
        let marks = Constraint::Rule(schema, rule).marks(&slot);
        let fails = |value: &Value| error_of(value).is_some();
        let mut values = cases_where(&slot, &marks, MOST_VALUES, fails, searcher).values;
        values.sort_by_cached_key(|value| {
            error_of(value).is_none_or(|(error, _)| is_deserved(value, &error))
        });
        values.into_iter().take(MOST_SEEDS).find_map(|value| {
            let seed = sample_with(&[side.root()], path.segments(), value, searcher);
            let witness =
                self.complete(&side, seed, &|object| value_at(object, path).is_some_and(fails))?;
            let forgiven =
                Some(self.write(&searcher.server, &witness, None)).filter(is_accepted)?;
            let value = value_at(&forgiven.stored, path)?;
            let (error, is_on_update) = error_of(value)?;
            let old = if is_on_update { Some(self.stored(&witness, None)?) } else { None };
            let is_refused = !self.write(self.server, &witness, old.as_ref()).violations.is_empty();
            is_refused.then(|| Failure {
                path: path.clone(),
                source: self.source_of_rule(at),
                is_deserved: is_deserved(value, &error),
                error: error.message,
                is_on_update,
                witness,
            })
        })
    }

    /// Whether the rule is false once each key that it misses is set and empty.
    fn refuses_empty(&self, test: &cel::Test, schema: &Schema, mut value: Value) -> bool {
        for _ in 0..MOST_SEEDS {
            let Some(error) = test.error(self.server, &value, None) else {
                return test.holds(self.server, &value, None) == Some(false);
            };
            let ErrorKind::MissingKey(key) = error.kind else { return false };
            add_empty(schema, &mut value, &cel::unescape(&key));
        }
        false
    }
}

/// Gives `key` its empty value wherever it is declared and missing.
fn add_empty(schema: &Schema, value: &mut Value, key: &str) {
    if let (Value::Array(items), Some(schema)) = (&mut *value, &schema.items) {
        items.iter_mut().for_each(|item| add_empty(schema, item, key));
    }
    let Value::Object(fields) = value else { return };
    for (name, field) in fields.iter_mut() {
        schema.child(name).into_iter().for_each(|schema| add_empty(schema, field, key));
    }
    if let Some(declared) = schema.properties.get(key) {
        fields.entry(key).or_insert(match declared.ty {
            Some(Type::Object) => json!({}),
            Some(Type::Array) => json!([]),
            Some(Type::Boolean) => json!(false),
            Some(Type::String) => json!(""),
            _ => json!(0),
        });
    }
}
