//! Schema changes: each witness must replay, and what is called safe must spare every random
//! object.

use std::ops::RangeInclusive;

use crdlint_schema::{Api, ApiServer, Crd, Evidence};
use serde_json::{Value, json};

use super::objects::{valid_crd, warned};
use super::random::{Random, merge};
use super::schemas::Schemas;
use super::server::{Installed, Server};
use super::{Tally, faults, values};

const CHANGES_A_BATCH: usize = 15;
const OBJECTS_A_CHANGE: usize = 40;
const OUTCOMES: [&str; 3] = ["loss replayed", "refusal replayed", "spared"];

#[test]
fn v1_changes_do_what_the_comparison_says() {
    Server::v1().into_iter().for_each(|server| compare(server, server));
}

#[test]
fn moves_to_v1_do_what_the_comparison_says() {
    Server::v1beta1().zip(Server::v1()).into_iter().for_each(|(old, new)| compare(old, new));
}

/// A server takes long over each CRD, so the engine, which the other tests hold to it, stands in
/// for more.
#[test]
fn changes_do_in_the_engine_what_the_comparison_says() {
    let (mut random, mut tally) = (Random::seeded(), Tally::default());
    while tally.cases() < 3 * super::cases() {
        let api = if random.percent(25) { Api::V1beta1 } else { Api::V1 };
        let change = Change::random(&mut random, api);
        change.judge(&mut random, &mut tally, |object| {
            [&change.base, &change.head].map(|crd| Answer::predicted(crd, object))
        });
    }
    tally.finish("changes in the engine", &OUTCOMES);
}

fn compare(old: Server, new: Server) {
    let (mut random, mut tally) = (Random::seeded(), Tally::default());
    while tally.wants_more() {
        let changes: Vec<_> =
            (0..CHANGES_A_BATCH).map(|_| Change::random(&mut random, old.api)).collect();
        let install =
            |change: &Change| [old.install(&change.before), new.install(&regrouped(&change.after))];
        let installed: Vec<_> = changes.iter().map(install).collect();
        for (change, [before, after]) in changes.iter().zip(&installed) {
            change.judge(&mut random, &mut tally, |object| {
                [Answer::asked(before, object), Answer::asked(after, &regrouped(object))]
            });
        }
    }
    tally.finish(&format!("changes from {:?}", old.api), &OUTCOMES);
}

/// The same document in another group, so that both sides of a change can be installed at once.
fn regrouped(document: &Value) -> Value {
    serde_json::from_str(&document.to_string().replace("random-", "changed-")).unwrap()
}

struct Change {
    before: Value,
    after: Value,
    base: Crd,
    head: Crd,
}

/// What one side does with an object.
struct Answer {
    /// `None` if it is refused.
    stored: Option<Value>,
    /// The only sign of pruning in a `status` that a create discards anyway.
    warns: bool,
}

impl Answer {
    fn predicted(crd: &Crd, object: &Value) -> Self {
        let admission = ApiServer::default().admit(crd, object);
        Self {
            warns: !admission.pruned.is_empty(),
            stored: admission.violations.is_empty().then_some(admission.stored),
        }
    }

    fn asked(side: &Installed, object: &Value) -> Self {
        let reply = side.try_object(object);
        Self { warns: !warned(&reply).is_empty(), stored: reply.is_ok().then_some(reply.body) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Kept,
    /// Only nulls are dropped or defaulted, which the comparison may report and need not.
    NullsLost,
    Pruned,
    Refused,
}

impl Change {
    fn random(random: &mut Random, api: Api) -> Self {
        loop {
            let before = valid_crd(random, api);
            let mut after = as_v1(before.clone());
            if api == Api::V1 || random.percent(40) {
                edit(random, &mut after);
            }
            let (base, head) = (Crd::from_json(&before), Crd::from_json(&after));
            if base != head && ApiServer::default().problems(&head).is_empty() {
                return Self { before, after, base, head };
            }
        }
    }

    /// `ask` gives the answers of the base and the head.
    fn judge(&self, random: &mut Random, tally: &mut Tally, ask: impl Fn(&Value) -> [Answer; 2]) {
        let comparison = ApiServer::default().compare(&self.base, &self.head);
        let (losses, refusals) = (comparison.losses(&[]), comparison.refusals(&[]));
        let mut check = |object: &Value, claim, expected: RangeInclusive<Fate>| {
            let [before, after] = ask(object).map(|answer| self.fate(object, &answer));
            let holds = before == Fate::Kept && expected.contains(&after);
            let (old, new) = (&self.before["spec"], &self.after["spec"]);
            let case =
                || format!("{old}\n{new}\n{object}\nnot {claim}: {before:?}, then {after:?}");
            tally.record(holds.then_some(claim).ok_or_else(case));
        };
        for evidence in losses.iter().map(|loss| comparison.prove(loss)) {
            if let Evidence::Witness(object) = evidence {
                check(&object, "loss replayed", Fate::NullsLost..=Fate::Pruned);
            }
        }
        for refusal in &refusals {
            if let Evidence::Witness(object) = &refusal.evidence {
                check(object, "refusal replayed", Fate::Refused..=Fate::Refused);
            }
        }
        if !losses.is_empty() || !refusals.is_empty() {
            return;
        }
        let objects = (0..OBJECTS_A_CHANGE).map(|_| values::object(random, &self.before));
        let kept = objects.filter(|object| self.base_keeps(object));
        kept.for_each(|object| check(&object, "spared", Fate::Kept..=Fate::NullsLost));
    }

    fn base_keeps(&self, object: &Value) -> bool {
        self.fate(object, &Answer::predicted(&self.base, object)) == Fate::Kept
            && ApiServer::default().admit(&self.base, object).unchecked.is_empty()
    }

    fn fate(&self, sent: &Value, answer: &Answer) -> Fate {
        let Some(stored) = &answer.stored else { return Fate::Refused };
        let version = sent["apiVersion"]
            .as_str()
            .and_then(|name| self.base.version(name.rsplit('/').next()?));
        let mut data = sent.clone();
        merge(&mut data, json!({"apiVersion": null, "metadata": null}));
        if version.is_some_and(|version| version.status_subresource) {
            merge(&mut data, json!({"status": null}));
        }
        if answer.warns { Fate::Pruned } else { survival(&data, Some(stored)) }
    }
}

/// How much of `sent` is in `stored`, which may have gained defaults.
fn survival(sent: &Value, stored: Option<&Value>) -> Fate {
    let worst = match (sent, stored) {
        (Value::Object(sent), Some(Value::Object(stored))) => {
            sent.iter().map(|(key, sent)| survival(sent, stored.get(key))).max()
        }
        (Value::Array(sent), Some(Value::Array(stored))) => {
            sent.iter().zip(stored).map(|(sent, stored)| survival(sent, Some(stored))).max()
        }
        _ if Some(sent) == stored => None,
        (Value::Null, _) => Some(Fate::NullsLost),
        _ => Some(Fate::Pruned),
    };
    worst.unwrap_or(Fate::Kept)
}

/// The careless move to `v1`: the settings go to their new places, and pruning comes on.
fn as_v1(mut crd: Value) -> Value {
    crd["apiVersion"] = json!("apiextensions.k8s.io/v1");
    let spec = crd["spec"].as_object_mut().unwrap();
    spec.shift_remove("preserveUnknownFields");
    for (from, to) in [("validation", "schema"), ("subresources", "subresources")] {
        if let Some(setting) = spec.shift_remove(from) {
            spec["versions"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|version| version[to] = setting.clone());
        }
    }
    crd
}

fn edit(random: &mut Random, crd: &mut Value) {
    if random.percent(20) {
        return faults::edit_schema(random, crd);
    }
    let Some(node) = faults::any_node(random, crd) else { return };
    let mut fresh = Schemas { random, api: Api::V1, loose: false }.node(1);
    let any_key = |random: &mut Random, of: &Value| {
        let keys: Vec<_> =
            of.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect();
        if keys.is_empty() { String::new() } else { random.pick(&keys) }
    };
    match random.below(6) {
        0 => *node = fresh,
        1 => merge(node, json!({any_key(random, &node.clone()): null})),
        2 if node["properties"].is_object() => {
            let key = if random.percent(50) {
                any_key(random, &node["properties"])
            } else {
                "c".to_owned()
            };
            merge(&mut node["properties"], json!({key: random.percent(50).then_some(fresh)}));
        }
        // The keywords of another node of the same type: other bounds, patterns, enums and rules.
        _ => {
            for _ in 0..20 {
                if fresh["type"] == node["type"] {
                    merge(&mut fresh, json!({"properties": null, "items": null}));
                    return merge(node, fresh);
                }
                fresh = Schemas { random, api: Api::V1, loose: false }.node(1);
            }
        }
    }
}
