//! Runs a schema's rules on a value.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::compile::{Program, compile};
use super::outcome::{Budget, Outcome, Stop};
use super::shape::Shape;
use super::syntax::CompileError;
use super::types::Type;
use super::value::Value;
use super::{eval, object};
use crate::lazy_path::LazyPath;
use crate::verdict::Verdict;
use crate::wording::cut_short;
use crate::{
    ApiServer, ListType, Schema, Unknowns, ValidationRule, Violation, ViolationKind, field_path,
};

/// Steps for all the rules of one object.
const OBJECT_STEPS: usize = 10_000_000;
const LONGEST_MESSAGE: usize = 5 * 1024;

/// Every rule at or below `schema`. `old` is the value being replaced, which a create lacks.
pub(crate) fn evaluate(
    server: &ApiServer,
    schema: &Schema,
    value: &Json,
    unknowns: &Unknowns,
    old: Option<&Json>,
    is_resource: bool,
) -> Verdict {
    let (mut walk, shape) = (Walk::default(), Shape::new(schema, is_resource));
    walk.visit(Subject { server, shape, value, unknowns, old }, &LazyPath::Root);
    walk.verdict
}

/// One rule, compiled to be put to many values.
pub(crate) struct Test<'s> {
    rule: &'s ValidationRule,
    shape: Shape<'s>,
    program: Option<Program<'s>>,
}

impl<'s> Test<'s> {
    pub fn new(rule: &'s ValidationRule, schema: &'s Schema, is_resource: bool) -> Self {
        let shape = Shape::new(schema, is_resource);
        Self { rule, shape, program: compile_rule(rule, shape).ok() }
    }

    /// Whether the rule lets `value` be created, or replace `old`. None if that is not known.
    pub fn holds(&self, server: &ApiServer, value: &Json, old: Option<&Json>) -> Option<bool> {
        let subject = Subject { server, shape: self.shape, value, unknowns: Unknowns::none(), old };
        match subject.test(self.rule, self.program.as_ref()?, &Budget::full()) {
            Ok(holds) => Some(holds),
            Err(Stop::Error(_)) => Some(false),
            Err(Stop::Unknown(_)) => None,
        }
    }
}

fn compile_rule<'s>(rule: &'s ValidationRule, shape: Shape<'s>) -> Result<Program<'s>, Stop> {
    compile(&rule.rule, shape, rule.has_optional_old_self(), &Type::BOOL).map_err(|error| {
        match error {
            CompileError::Invalid { .. } => Stop::Unknown("it does not compile"),
            CompileError::Undecided(why) => Stop::Unknown(why),
        }
    })
}

/// What the rules of one node are about.
#[derive(Clone, Copy)]
struct Subject<'s> {
    server: &'s ApiServer,
    shape: Shape<'s>,
    value: &'s Json,
    unknowns: &'s Unknowns,
    old: Option<&'s Json>,
}

impl<'s> Subject<'s> {
    fn old(self) -> Option<&'s Json> {
        self.old.filter(|old| !old.is_null())
    }

    fn run(self, program: &Program<'s>, optional_old: bool, budget: &Budget) -> Outcome<'s> {
        let convert = |json| object::convert(json, self.shape, Unknowns::none(), budget);
        let old = match self.old().filter(|_| program.uses_old_self).map(convert).transpose() {
            Ok(old) if optional_old => Ok(Value::optional(old)),
            old => old.and_then(|old| old.ok_or(Stop::Unknown("there is no old value"))),
        };
        let new = object::convert(self.value, self.shape, self.unknowns, budget);
        eval::evaluate(
            program,
            vec![("oldSelf", old), ("self", new)],
            &self.server.patterns,
            budget,
        )
    }

    fn test(
        self,
        rule: &ValidationRule,
        program: &Program<'s>,
        budget: &Budget,
    ) -> Result<bool, Stop> {
        let optional_old = rule.has_optional_old_self();
        let awaits_update = program.uses_old_self && self.old().is_none() && !optional_old;
        if awaits_update || self.value.is_null() {
            return Ok(true);
        }
        self.run(program, optional_old, budget)?.as_bool()
    }

    /// The rule's `messageExpression`, if it gives something that the server would print.
    fn computed_message(self, rule: &'s ValidationRule, budget: &Budget) -> Option<String> {
        let program = compile(&rule.message_expression, self.shape, false, &Type::STRING).ok()?;
        let Ok(Value::String(text)) = self.run(&program, false, budget) else { return None };
        let text = text.trim();
        (!text.is_empty() && text.len() <= LONGEST_MESSAGE && !text.contains('\n'))
            .then(|| text.into())
    }

    /// The earlier form of an item. Only the items of a map list have one.
    fn old_item(self, item: &Json) -> Option<&'s Json> {
        let keywords = self.shape.schema.keywords();
        let items = self.old?.as_array().filter(|_| keywords.list_type == Some(ListType::Map))?;
        items
            .iter()
            .find(|old| keywords.list_map_keys.iter().all(|key| old.get(key) == item.get(key)))
    }
}

#[derive(Default)]
struct Walk<'s> {
    /// So that a rule on a list's items is compiled once.
    programs: HashMap<*const ValidationRule, Result<Program<'s>, Stop>>,
    steps: usize,
    verdict: Verdict,
}

impl<'s> Walk<'s> {
    fn visit(&mut self, subject: Subject<'s>, at: &LazyPath) {
        let schema = subject.shape.schema;
        if !subject.value.is_null() {
            schema.keywords().validations.iter().for_each(|rule| self.apply(rule, subject, at));
        }
        for (key, value) in subject.value.as_object().into_iter().flatten() {
            if let Some(shape) = schema.child(key).map(Shape::nested) {
                let old = subject.old.and_then(|old| old.get(key));
                let unknowns = subject.unknowns.field(key);
                self.visit(Subject { shape, value, unknowns, old, ..subject }, &at.key(key));
            }
        }
        if let (Some(items), Some(shape)) = (subject.value.as_array(), subject.shape.element()) {
            for (index, value) in items.iter().enumerate() {
                let (unknowns, old) = (subject.unknowns.item(index), subject.old_item(value));
                self.visit(Subject { shape, value, unknowns, old, ..subject }, &at.index(index));
            }
        }
    }

    fn apply(&mut self, rule: &'s ValidationRule, subject: Subject<'s>, at: &LazyPath) {
        if self.steps > OBJECT_STEPS {
            return;
        }
        let budget = Budget::full();
        let program =
            self.programs.entry(rule).or_insert_with(|| compile_rule(rule, subject.shape));
        let outcome =
            program.as_ref().map_err(Stop::clone).and_then(|it| subject.test(rule, it, &budget));
        match outcome {
            Ok(true) => {}
            Ok(false) => self.refuse(rule, subject, at, &budget),
            Err(Stop::Error(why)) => {
                let message = format!("makes the rule `{}` fail: {why}", one_line(&rule.rule));
                self.verdict.refuse(at, ViolationKind::Rule, message);
            }
            Err(Stop::Unknown(why)) => {
                self.verdict.skip(at, format!("the rule `{}`: {why}", one_line(&rule.rule)));
            }
        }
        self.steps += budget.spent();
        if self.steps > OBJECT_STEPS {
            self.verdict.skip(at, "the remaining rules: the object ran out of budget");
        }
    }

    fn refuse(
        &mut self,
        rule: &'s ValidationRule,
        subject: Subject<'s>,
        at: &LazyPath,
        budget: &Budget,
    ) {
        let written = Some(rule.message.trim()).filter(|text| !text.is_empty());
        let message = match subject.computed_message(rule, budget).as_deref().or(written) {
            Some(text) => format!("breaks a rule: {text}"),
            None => format!("breaks the rule `{}`", one_line(&rule.rule)),
        };
        let (below, _) =
            field_path::resolve(&rule.field_path, subject.shape.schema).unwrap_or_default();
        let path = at.path().join(&below);
        self.verdict.violations.push(Violation { path, kind: ViolationKind::Rule, message });
    }
}

/// An expression for a message: on one line, and cut short.
fn one_line(source: &str) -> String {
    const LONGEST: usize = 120;
    cut_short(&source.split_whitespace().collect::<Vec<_>>().join(" "), LONGEST)
}
