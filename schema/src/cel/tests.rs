use serde_json::{Value, json};

use super::compile::compile;
use super::shape::Shape;
use super::types::Type;
use super::{Old, cost};
use crate::checks::Checks;
use crate::testing::crd;
use crate::{ApiServer, Problem, Schema, Unknowns};

const RULES: &str = include_str!("cases/rules.txt");

/// Recorded rules that we leave unchecked.
const UNCHECKED: [&str; 4] = [
    "dyn(self).untyped == 1",
    "has(dyn(self).untyped)",
    "'%.1f'.format([self.d]) == '2.5'",
    "'%s'.format([self.ints]) == '[3, 1, 2, 1]'",
];

fn evaluate(schema: &Schema, value: &Value, old: Option<&Value>) -> Checks {
    let old = old.map(|value| Old { value, ratchets: false });
    super::evaluate(
        &ApiServer::default(),
        &mut Default::default(),
        schema,
        value,
        Unknowns::none(),
        old,
        true,
    )
}

fn check(schema: &Schema) -> Vec<Problem> {
    super::check(
        &ApiServer::default(),
        &mut Default::default(),
        schema,
        &crate::lazy_path::LazyPath::Root,
    )
}

fn root(schema: Value) -> Schema {
    (**crd(schema).versions[0].schema.as_ref().unwrap()).clone()
}

/// A root schema whose `spec` is `schema` with these rules.
fn with_rules(mut schema: Value, rules: Value) -> Schema {
    schema["x-kubernetes-validations"] = rules;
    root(json!({"type": "object", "properties": {"spec": schema}}))
}

fn fixture() -> Value {
    serde_json::from_str(include_str!("cases/fixture.json")).unwrap()
}

/// Each recorded verdict, cost and rule.
fn recorded() -> impl Iterator<Item = (&'static str, Option<u64>, &'static str)> {
    let lines = RULES.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| (line[..8].trim(), line[8..15].trim().parse().ok(), &line[15..]))
}

fn verdict(fixture: &Value, rule: &str) -> &'static str {
    let schema = with_rules(fixture["schema"].clone(), json!([{"rule": rule}]));
    let found = evaluate(&schema, &json!({"spec": fixture["value"]}), None);
    match (check(&schema).first(), found.violations.first()) {
        (Some(problem), _) if problem.message.contains("could cost") => "costly",
        (Some(_), _) => "invalid",
        (_, Some(violation)) if violation.message.starts_with("breaks") => "false",
        (_, Some(_)) => "error",
        _ if found.unchecked.is_empty() => "true",
        _ => "unchecked",
    }
}

fn refusals(schema: &Schema, spec: Value) -> Vec<String> {
    let found = evaluate(schema, &json!({"spec": spec}), None);
    assert_eq!(found.unchecked, []);
    found
        .violations
        .iter()
        .map(|violation| format!("{} {}", violation.path, violation.message))
        .collect()
}

fn only_problem(schema: &Schema) -> Problem {
    let [problem] = check(schema).try_into().unwrap();
    problem
}

#[test]
fn verdicts_are_the_servers() {
    let fixture = fixture();
    let misses: Vec<_> = recorded()
        .map(|(theirs, _, rule)| {
            (if UNCHECKED.contains(&rule) { "unchecked" } else { theirs }, rule)
        })
        .map(|(theirs, rule)| (verdict(&fixture, rule), theirs, rule))
        .filter(|(ours, theirs, _)| ours != theirs)
        .map(|(ours, theirs, rule)| format!("{ours}, not {theirs}: {rule}"))
        .collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn costs_are_the_servers() {
    let schema = root(fixture()["schema"].clone());
    let shape = Shape::nested(&schema);
    let misses: Vec<_> = recorded()
        .filter_map(|(_, theirs, rule)| {
            let ours = cost::estimate(
                &ApiServer::default(),
                &compile(rule, shape, false, &Type::BOOL).ok()?,
                shape,
            );
            theirs
                .filter(|&theirs| theirs != ours)
                .map(|theirs| format!("{ours}, not {theirs}: {rule}"))
        })
        .collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn a_refusal_has_the_rules_message_and_field() {
    let schema = with_rules(
        json!({
            "type": "object", "properties": {"n": {"type": "integer"}, "s": {"type": "string"}},
        }),
        json!([
            {"rule": "self.n  > 5"},
            {"rule": "self.n > 6", "message": "too few", "fieldPath": ".n"},
            {"rule": "self.n > 7", "messageExpression": "'%d is too few'.format([self.n])"},
            {"rule": "self.n > 8", "messageExpression": "self.s", "message": "the fallback"},
            {"rule": "self.s != ''"},
        ]),
    );
    assert_eq!(
        refusals(&schema, json!({"n": 1})),
        [
            "spec breaks the rule `self.n > 5`",
            "spec.n breaks a rule: too few",
            "spec breaks a rule: 1 is too few",
            "spec breaks a rule: the fallback",
            "spec makes the rule `self.s != ''` fail: no such key: s",
        ]
    );
}

#[test]
fn only_an_optional_old_self_runs_on_create() {
    let rules = json!([
        {"rule": "self == oldSelf", "message": "immutable"},
        {"rule": "oldSelf.hasValue() || self > 0", "optionalOldSelf": true, "message": "positive"},
    ]);
    let schema = with_rules(json!({"type": "integer"}), rules);
    assert_eq!(refusals(&schema, json!(0)), ["spec breaks a rule: positive"]);
    let update = evaluate(&schema, &json!({"spec": 0}), Some(&json!({"spec": 1})));
    let messages: Vec<_> = update.violations.iter().map(|violation| &violation.message).collect();
    assert_eq!(messages, ["breaks a rule: immutable"]);
}

#[test]
fn nodes_share_a_compiled_rule_only_if_they_are_equal() {
    let node = |ty| json!({"type": ty, "x-kubernetes-validations": [{"rule": "self > 1"}]});
    let fields = json!({"a": node("integer"), "b": node("integer"), "c": node("string")});
    let schema = with_rules(json!({"type": "object", "properties": fields}), json!([]));
    let problem = only_problem(&schema);
    assert!(problem.path.to_string().starts_with("properties.spec.properties.c."), "{problem:?}");
    assert_eq!(refusals(&schema, json!({"a": 2, "b": 1})), ["spec.b breaks the rule `self > 1`"]);
}

#[test]
fn old_self_needs_a_list_with_keys() {
    let item =
        json!({"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]});
    let problem = only_problem(&with_rules(json!({"type": "array", "items": item}), json!([])));
    assert_eq!(problem.path.to_string(), "properties.spec.items.x-kubernetes-validations[0].rule");
    assert!(problem.message.contains("cannot use `oldSelf`"), "{problem:?}");
}

#[test]
fn a_compile_error_names_the_place_and_the_likely_field() {
    let rules = json!([{"rule": "self.i > 0 && self.lables.size() > 0"}]);
    let problem = only_problem(&with_rules(fixture()["schema"].clone(), rules));
    assert_eq!(
        problem.message,
        "the rule does not compile: the schema gives rules no field `lables` here (character 20)"
    );
    assert_eq!(problem.help.unwrap(), "did you mean `labels`?");
}

#[test]
fn rules_that_are_cheap_enough_alone_can_cost_too_much_together() {
    let list = json!({"type": "array", "items": {"type": "integer"}});
    let rules = vec![json!({"rule": "self.all(x, x > 0)"}); 13];
    assert_eq!(check(&with_rules(list.clone(), json!(rules[1..]))), []);
    let problem = only_problem(&with_rules(list, json!(rules)));
    assert_eq!(
        problem.message,
        "the schema's rules together could cost 1.1 times what the server allows"
    );
}

#[test]
fn what_is_past_a_budget_is_unchecked() {
    let doubled =
        |body: &str| format!("['x']{}.size() == 0", format!(".map(a, {body})").repeat(40));
    for (rule, reason) in [
        ("self.all(a, self.all(b, self.all(c, true)))".into(), "ran out of budget"),
        (doubled("a + a"), "ran out of budget"),
        (
            "quantity('0').sub(quantity('-170141183460469231731687303715884105727n').sub(quantity('1n'))).isInteger()".into(),
            "too many digits",
        ),
        (doubled("{a: a}"), "types are too large"),
        (format!("{}true{}", "(".repeat(9000), ")".repeat(9000)), "nests too deeply"),
        (format!("1{} == 0", " + 1".repeat(9000)), "nests too deeply"),
    ] {
        let list = json!({"type": "array", "items": {"type": "integer"}});
        let schema = with_rules(list, json!([{"rule": rule}]));
        let found = evaluate(&schema, &json!({"spec": vec![1; 500]}), None);
        assert_eq!(found.violations, []);
        assert!(found.unchecked[0].cause.to_string().contains(reason), "{:?}", found.unchecked);
    }
}

#[test]
fn spliced_rules_never_panic() {
    let (fixture, mut random) = (fixture(), fastrand::Rng::with_seed(1));
    let rules: Vec<_> = recorded().map(|(.., rule)| rule).collect();
    let mut cut = || {
        let rule = rules[random.usize(..rules.len())];
        rule.split_at(rule.floor_char_boundary(random.usize(..=rule.len())))
    };
    let verdicts: Vec<_> =
        (0..400).map(|_| verdict(&fixture, &[cut().0, cut().1].concat())).collect();
    assert!(verdicts.contains(&"true") && verdicts.contains(&"invalid"));
}
