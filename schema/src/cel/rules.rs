//! Runs a schema's rules on a value.

use crdlint_manifest::Budget;
use serde_json::Value as Json;

use super::compile::{Program, compile};
use super::outcome::{Outcome, RuleError, Stop, rule_budget};
use super::programs::{Compiled, Programs, compile_rule};
use super::shape::Shape;
use super::syntax::CompileError;
use super::types::Type;
use super::value::Value;
use super::{Claim, Edge, claim, eval, object};
use crate::checks::Checks;
use crate::correlation::{is_type_meta, is_unchanged, old_items};
use crate::field_error::{FieldError, Kind, Pass, Wording};
use crate::json::is_scalar;
use crate::lazy_path::LazyPath;
use crate::{
    ApiServer, Cause, Feature, Pruning, Schema, Unknowns, ValidationRule, ViolationKind, field_path,
};

/// Steps for all the rules of one object.
const OBJECT_STEPS: usize = 10_000_000;
const LONGEST_MESSAGE: usize = 5 * 1024;

/// The value that an update replaces.
#[derive(Clone, Copy)]
pub(crate) struct Old<'a> {
    pub value: &'a Json,
    /// Whether an unchanged value may break a rule that does not read `oldSelf`.
    pub ratchets: bool,
}

/// Every rule at or below `schema`.
pub(crate) fn evaluate<'c>(
    server: &ApiServer,
    programs: &mut Programs<'c>,
    schema: &'c Schema,
    value: &Json,
    unknowns: &Unknowns,
    old: Option<Old>,
    is_resource: bool,
) -> Checks {
    let mut walk = Walk { programs, budget: Budget::new(OBJECT_STEPS), checks: Checks::default() };
    let shape = Shape::new(schema, is_resource);
    let ratchet = if old.is_some_and(|old| old.ratchets) { Ratchet::Changed } else { Ratchet::Off };
    let old = old.map(|old| old.value);
    walk.visit(Subject { server, shape, value, unknowns, old }, ratchet, &LazyPath::Root);
    walk.checks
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
        match self.outcome(server, value, old, None)? {
            Ok(holds) => Some(holds),
            Err(Stop::Error(_)) => Some(false),
            Err(Stop::Unknown(_)) => None,
        }
    }

    /// What it takes for the rule to hold, for the values that `place` takes.
    pub fn claim(&self, place: Pruning) -> Option<Claim> {
        claim::of(self.program.as_ref()?, place)
    }

    pub fn edges(&self) -> Vec<Edge> {
        self.program.iter().flat_map(Edge::all).collect()
    }

    /// Whether the outcome hangs on a test that is at this edge.
    pub fn reaches(
        &self,
        edge: Edge,
        server: &ApiServer,
        value: &Json,
        old: Option<&Json>,
    ) -> bool {
        let outcome = |flipped| match self.outcome(server, value, old, flipped)? {
            Err(Stop::Unknown(_)) => None,
            known => Some(known.ok()),
        };
        outcome(None).zip(outcome(Some(edge))).is_some_and(|(own, other)| own != other)
    }

    /// The error that the rule stops with, if it does.
    pub fn error(&self, server: &ApiServer, value: &Json, old: Option<&Json>) -> Option<RuleError> {
        match self.outcome(server, value, old, None)? {
            Err(Stop::Error(error)) => Some(*error),
            _ => None,
        }
    }

    fn outcome(
        &self,
        server: &ApiServer,
        value: &Json,
        old: Option<&Json>,
        flipped: Option<Edge>,
    ) -> Option<Result<bool, Stop>> {
        let subject = Subject { server, shape: self.shape, value, unknowns: Unknowns::none(), old };
        Some(subject.test(self.rule, self.program.as_ref()?, flipped, &rule_budget()))
    }
}

/// What the rules of one node are about.
#[derive(Clone, Copy)]
struct Subject<'c, 's> {
    server: &'s ApiServer,
    shape: Shape<'c>,
    value: &'s Json,
    unknowns: &'s Unknowns,
    old: Option<&'s Json>,
}

impl<'c: 's, 's> Subject<'c, 's> {
    fn old(self) -> Option<&'s Json> {
        self.old.filter(|old| !old.is_null())
    }

    fn run(
        self,
        program: &Program<'s>,
        optional_old: bool,
        flipped: Option<Edge>,
        budget: &Budget,
    ) -> Outcome<'s> {
        let fits = |json| crate::witness::Kind::of(json).has_type(self.shape.schema);
        let convert = |json: &'s Json| match json {
            Json::Array(_) | Json::Object(_) if optional_old && fits(json) => {
                object::untyped(json, budget)
            }
            _ => object::convert(json, self.shape, Unknowns::none(), budget),
        };
        let old = self.old().filter(|_| program.uses_old_self).map(convert);
        // An old value of the wrong type is there all the same, and fails only when it is read.
        let (old, unreadable) = match old {
            None if optional_old => (Ok(Value::Optional(None)), None),
            None => (Err(Stop::Unknown("there is no old value")), None),
            Some(Ok(old)) if optional_old => (Ok(Value::optional(Some(old))), None),
            Some(Err(stop)) if optional_old => {
                (Ok(Value::optional(Some(Value::Unknown))), Some(stop))
            }
            Some(old) => (old, None),
        };
        let new = object::convert(self.value, self.shape, self.unknowns, budget);
        eval::evaluate(program, [&old, &new], flipped, self.server, budget)
            .map_err(|stop| unreadable.filter(|_| matches!(stop, Stop::Unknown(_))).unwrap_or(stop))
    }

    fn test(
        self,
        rule: &ValidationRule,
        program: &Program<'s>,
        flipped: Option<Edge>,
        budget: &Budget,
    ) -> Result<bool, Stop> {
        let optional_old = rule.has_optional_old_self();
        let awaits_update = program.uses_old_self && self.old().is_none() && !optional_old;
        if awaits_update || self.value.is_null() {
            return Ok(true);
        }
        match self.run(program, optional_old, flipped, budget).and_then(|value| value.as_bool()) {
            Err(Stop::Error(_)) if self.server.forgives_rule_errors => Ok(true),
            outcome => outcome,
        }
    }

    fn ty(self) -> &'static str {
        self.shape.schema.ty.map_or("", crate::Type::name)
    }

    /// What the server shows of a value that a rule is false for.
    fn shown(self) -> Option<Json> {
        match self.ty() {
            ty if self.server.version() < Feature::ValuesInRuleErrors.since() => Some(ty.into()),
            "object" | "array" => None,
            _ => Some(self.value.clone()),
        }
    }

    /// Names the rule as the origin of `error`.
    fn blame(self, rule: &ValidationRule, at: &LazyPath, error: FieldError) -> [FieldError; 1] {
        let mut rules = self.shape.schema.keywords().validations.iter();
        let entry = rules.position(|other| std::ptr::eq(other, rule));
        [error.by(at.path(), "x-kubernetes-validations", entry)]
    }

    /// The rule's `messageExpression`, if it gives something that the server would print.
    fn computed_message(self, rule: &'s ValidationRule, budget: &Budget) -> Option<String> {
        let (source, optional_old) = (&rule.message_expression, rule.has_optional_old_self());
        let program = compile(source, self.shape, optional_old, &Type::STRING).ok()?;
        // Whatever `oldSelf` was compiled as, the server gives this expression the plain value.
        let Ok(Value::String(text)) = self.run(&program, false, None, budget) else { return None };
        let text = text.trim();
        (!text.is_empty() && text.len() <= LONGEST_MESSAGE && !text.contains('\n'))
            .then(|| text.into())
    }
}

/// A value that has no old form of its own takes its parent's state.
#[derive(Clone, Copy, PartialEq)]
enum Ratchet {
    Off,
    Changed,
    Unchanged,
}

struct Walk<'c, 'p> {
    programs: &'p mut Programs<'c>,
    budget: Budget,
    checks: Checks,
}

impl<'c> Walk<'c, '_> {
    fn visit(&mut self, mut subject: Subject<'c, '_>, mut ratchet: Ratchet, at: &LazyPath) {
        let Subject { shape: Shape { schema, .. }, value, old, .. } = subject;
        if ratchet == Ratchet::Changed && old.is_some_and(|old| is_unchanged(schema, value, old)) {
            ratchet = Ratchet::Unchanged;
        }
        if schema.has_rules() && !value.is_null() && !self.budget.is_spent() {
            let rules = self.programs.of(subject.shape, &schema.keywords().validations);
            subject.shape = rules.shape;
            for (rule, program) in &rules.compiled {
                self.apply(rule, program, subject, ratchet, at);
            }
        }
        for (key, value) in value.as_object().into_iter().flatten() {
            let has_work = |child: &&Schema| child.has_rules() || !is_scalar(value);
            if let Some(shape) = schema.child(key).filter(has_work).map(Shape::nested) {
                let (unknowns, old) =
                    (subject.unknowns.field(key), old.and_then(|old| old.get(key)));
                let is_exempt = matches!(at, LazyPath::Root) && is_type_meta(key);
                let ratchet = if is_exempt { Ratchet::Off } else { ratchet };
                let field = Subject { shape, value, unknowns, old, ..subject };
                self.visit(field, ratchet, &at.key(key));
            }
        }
        if let (Some(items), Some(shape)) = (value.as_array(), subject.shape.element()) {
            let olds = old_items(schema, items, old);
            for (index, (value, old)) in items.iter().zip(olds).enumerate() {
                let unknowns = subject.unknowns.item(index);
                let item = Subject { shape, value, unknowns, old, ..subject };
                self.visit(item, ratchet, &at.index(index));
            }
        }
    }

    fn apply(
        &mut self,
        rule: &'c ValidationRule,
        program: &Compiled<'c>,
        subject: Subject<'c, '_>,
        ratchet: Ratchet,
        at: &LazyPath,
    ) {
        if self.budget.is_spent() {
            return;
        }
        let budget = rule_budget();
        let outcome = match program {
            Ok(program) => subject.test(rule, program, None, &budget),
            Err(CompileError::Invalid { .. }) => Err(Stop::Unknown("it does not compile")),
            Err(CompileError::Undecided(why)) => Err(Stop::Unknown(why)),
        };
        let is_ratcheted = ratchet == Ratchet::Unchanged
            && program.as_ref().is_ok_and(|program| !program.uses_old_self);
        match outcome {
            Ok(true) => {}
            Ok(false) if is_ratcheted => {}
            Ok(false) => self.refuse(rule, subject, at, &budget),
            Err(Stop::Error(error)) => {
                let RuleError { message: why, is_exact, .. } = *error;
                let said = written_message(rule)
                    .map(|message| format!(" ({message})"))
                    .unwrap_or_default();
                let message =
                    format!("makes the rule `{}` fail: {why}{said}", one_line(&rule.rule));
                let named = written_message(rule).unwrap_or(rule.rule.trim());
                let wording =
                    if is_exact { Wording::Exact } else { Wording::ExactAfter(why.len()) };
                self.checks
                    .refuse(at, ViolationKind::Rule, message)
                    .of_rule(&one_line(&rule.rule))
                    .in_words(|path| {
                        let detail = format!("{why} evaluating rule: {named}");
                        let error = FieldError::invalid(Pass::Rules, path, subject.ty(), &detail);
                        subject.blame(rule, at, FieldError { wording, ..error })
                    });
            }
            Err(Stop::Unknown(why)) => {
                self.checks.skip(at, Cause::UndecidedRule { rule: one_line(&rule.rule), why });
            }
        }
        if self.budget.spend(budget.spent()).is_err() {
            self.checks.skip(at, Cause::OutOfBudget);
        }
    }

    fn refuse(
        &mut self,
        rule: &'c ValidationRule,
        subject: Subject<'c, '_>,
        at: &LazyPath,
        budget: &Budget,
    ) {
        let computed = subject.computed_message(rule, budget);
        let (message, detail) = match computed.as_deref().or(written_message(rule)) {
            Some(text) => (format!("breaks a rule: {text}"), text.to_owned()),
            None => (
                format!("breaks the rule `{}`", one_line(&rule.rule)),
                format!("failed rule: {}", rule.rule.trim()),
            ),
        };
        let (below, _) =
            field_path::resolve(&rule.field_path, subject.shape.schema).unwrap_or_default();
        let path = at.path().join(&below);
        self.checks
            .refuse(&LazyPath::From(&path), ViolationKind::Rule, message)
            .of_rule(&one_line(&rule.rule))
            .in_words(|path| {
                let plain = |kind| FieldError::new(Pass::Rules, path, kind);
                let with_value = |kind| FieldError { value: subject.shown(), ..plain(kind) };
                let error = match rule.reason.as_deref() {
                    Some("FieldValueForbidden") => plain(Kind::Forbidden).saying(&detail),
                    Some("FieldValueRequired") => plain(Kind::Required).saying(&detail),
                    Some("FieldValueDuplicate") => with_value(Kind::Duplicate),
                    _ => with_value(Kind::Invalid).saying(&detail),
                };
                subject.blame(rule, at, error)
            });
    }
}

fn written_message(rule: &ValidationRule) -> Option<&str> {
    Some(rule.message.trim()).filter(|text| !text.is_empty())
}

fn one_line(source: &str) -> String {
    source.split_whitespace().collect::<Vec<_>>().join(" ")
}
