//! Evaluates an expression.

use crdlint_manifest::Budget;

use super::compile::{Link, Program};
use super::edge::{Edge, ordering};
use super::library::{self, Operator};
use super::object::convert;
use super::outcome::{Outcome, Stop};
use super::syntax::{Call, Element, Expr, Fold, Kind, Macro, Selection};
use super::types::Type;
use super::value::{Value, builtin_type, position};
use crate::ApiServer;

/// The steps that compiling a regular expression is taken to cost.
const REGEX_STEPS: usize = 1000;

/// The value of a program, given those of `oldSelf` and `self`. A test that is at the edge
/// `flipped` gives the opposite.
pub(super) fn evaluate<'s>(
    program: &Program<'s>,
    [old, new]: [&Outcome<'s>; 2],
    flipped: Option<Edge>,
    server: &ApiServer,
    budget: &Budget,
) -> Outcome<'s> {
    let old = Scope { value: old.as_ref(), outer: None };
    let scope = &Scope { value: new.as_ref(), outer: Some(&old) };
    Evaluator { program, scope, flipped, server, budget }.eval(&program.expr)
}

struct Evaluator<'s, 'b> {
    program: &'b Program<'s>,
    scope: &'b Scope<'s, 'b>,
    flipped: Option<Edge>,
    server: &'b ApiServer,
    budget: &'b Budget,
}

/// A variable, and those outside it.
struct Scope<'s, 'b> {
    value: Result<&'b Value<'s>, &'b Stop>,
    outer: Option<&'b Scope<'s, 'b>>,
}

type Entry<'s> = (Value<'s>, Value<'s>);

impl<'s> Evaluator<'s, '_> {
    /// Only dispatches, so that each value is written once, where its caller wants it.
    #[inline(always)]
    fn eval(&self, expr: &Expr<'s>) -> Outcome<'s> {
        self.budget.spend(1)?;
        match self.flipped {
            Some(edge) if edge.id == expr.id => self.flip(expr, edge),
            _ => self.compute(expr),
        }
    }

    #[cold]
    fn flip(&self, test: &Expr<'s>, edge: Edge) -> Outcome<'s> {
        let value = self.compute(test)?;
        let Value::Bool(truth) = value else { return Ok(value) };
        let operands = match ordering(test) {
            Some((operator, a, b)) => Some((operator, self.eval(a)?, self.eval(b)?)),
            None => None,
        };
        Ok((truth != edge.has(truth, operands)).into())
    }

    #[inline(never)]
    fn compute(&self, expr: &Expr<'s>) -> Outcome<'s> {
        match (&expr.kind, &self.program.links[expr.id]) {
            (Kind::Select(operand, field, how), link) => self.field(link, operand, field, *how),
            (Kind::Call(call), &Link::Operator(operator)) => self.operate(operator, call),
            (Kind::Call(call), _) => self.call(expr, call),
            (Kind::Logic { decisive, terms }, _) => self.logic(*decisive, terms),
            (Kind::Literal(value), _) => known(value),
            (Kind::Name(name), _) => self.name(expr, name),
            (Kind::List(items), link) => self.list(link, items),
            (Kind::Map(entries), _) => self.map(entries),
            (Kind::Macro(parts), _) => self.comprehension(parts),
        }
    }

    /// Lends the value of `expr` to `then`. Half of all nodes have one that needs no copy.
    #[inline(always)]
    fn with(&self, expr: &Expr<'s>, then: impl FnOnce(&Value<'s>) -> Outcome<'s>) -> Outcome<'s> {
        let (ready, steps) = match &expr.kind {
            Kind::Literal(value) => (Some(value), 1),
            Kind::Name(_) => (self.variable(expr).and_then(Result::ok), 1),
            Kind::List(items) if let Link::Constant(list) = &self.program.links[expr.id] => {
                (Some(list), 1 + items.len())
            }
            _ => (None, 0),
        };
        let computed;
        then(match ready {
            // A boolean may have to be flipped.
            None | Some(Value::Unknown | Value::Bool(_)) => {
                computed = self.eval(expr);
                computed.as_ref().map_err(Stop::clone)?
            }
            Some(value) => self.budget.spend(steps).map(|()| value)?,
        })
    }

    #[inline(always)]
    fn test(&self, expr: &Expr<'s>) -> Result<bool, Stop> {
        self.eval(expr).as_ref().map_err(Stop::clone)?.as_bool()
    }

    #[inline(never)]
    fn logic(&self, decisive: bool, terms: &[Expr<'s>]) -> Outcome<'s> {
        decide(decisive, terms.iter().map(|term| self.test(term)), self.budget)
    }

    fn optional(&self, expr: &Expr<'s>) -> Result<Option<Value<'s>>, Stop> {
        match self.eval(expr)? {
            Value::Optional(inner) => Ok(inner.as_deref().cloned()),
            other => Err(Stop::error(format!("expected an optional, found {}", other.type_name()))),
        }
    }

    #[inline]
    fn variable(&self, expr: &Expr) -> Option<Result<&Value<'s>, &Stop>> {
        let Link::Variable(steps) = self.program.links[expr.id] else { return None };
        Some((0..steps).try_fold(self.scope, |scope, _| scope.outer)?.value)
    }

    #[inline(never)]
    fn name(&self, expr: &Expr, name: &str) -> Outcome<'s> {
        match self.variable(expr) {
            Some(value) => known(value.map_err(Stop::clone)?),
            None => builtin_type(name).map(Value::Type).ok_or(Stop::Unknown("a variable is unset")),
        }
    }

    #[inline(never)]
    fn field(
        &self,
        link: &Link<'s>,
        operand: &Expr<'s>,
        field: &'s str,
        how: Selection,
    ) -> Outcome<'s> {
        self.with(operand, |operand| match (operand, link) {
            (Value::Object(object), Link::Field { owner, name, shape })
                if *owner == object.shape =>
            {
                match object.written(name, Some(*shape))? {
                    Some((json, _, unknowns))
                        if how == Selection::Plain && !unknowns.is_value() =>
                    {
                        convert(json, *shape, unknowns, self.budget)
                    }
                    found => {
                        let found = found.map(|(json, shape, unknowns)| {
                            convert(json, shape, unknowns, self.budget)
                        });
                        selected(found.transpose()?, how, || Value::borrowed(field).missing())
                    }
                }
            }
            _ => self.select(operand, &Value::borrowed(field), how),
        })
    }

    /// Reads a field or an item. Once a step is optional, so is every step after it.
    fn select(&self, operand: &Value<'s>, key: &Value<'s>, how: Selection) -> Outcome<'s> {
        let within = if how == Selection::Plain { Selection::Optional } else { how };
        let (found, how) = match operand {
            Value::Unknown => return Err(Stop::UNFILLED),
            Value::Optional(None) => (None, within),
            Value::Optional(Some(inner)) => return self.select(inner, key, within),
            Value::List(..) | Value::Map(_) | Value::Object(_) => {
                (operand.find(key, self.budget)?, how)
            }
            _ if how == Selection::Plain => (operand.find(key, self.budget)?, how),
            _ => (None, how),
        };
        selected(found, how, || key.missing())
    }

    #[inline(never)]
    fn operate(&self, operator: Operator, call: &Call<'s>) -> Outcome<'s> {
        let Self { server, budget, .. } = *self;
        let callee = (operator, call.name);
        self.with(&call.args[0], |a| match call.args.get(1) {
            None => library::operate(callee, [a], server, budget),
            Some(b) => self.with(b, |b| library::operate(callee, [a, b], server, budget)),
        })
    }

    #[inline(never)]
    fn call(&self, expr: &Expr, call: &Call<'s>) -> Outcome<'s> {
        match (call.name, call.args.as_slice()) {
            ("?:", [condition, then, otherwise]) => {
                let branch = if self.test(condition)? { then } else { otherwise };
                self.eval(branch)
            }
            ("or", [first, fallback]) => match self.optional(first)? {
                None => self.eval(fallback),
                some => Ok(Value::optional(some)),
            },
            ("orValue", [first, fallback]) => {
                self.optional(first)?.map_or_else(|| self.eval(fallback), |value| known(&value))
            }
            ("[]" | "[?]", [operand, key]) => {
                let how = if call.name == "[]" { Selection::Plain } else { Selection::Optional };
                self.with(operand, |operand| match operand {
                    Value::Optional(None) => Ok(Value::Optional(None)),
                    _ => self.with(key, |key| self.select(operand, key, how)),
                })
            }
            (name, args) => {
                if let ("matches" | "find" | "findAll", [_, regex, ..]) = (name, args)
                    && regex.literal().is_none()
                {
                    self.budget.spend(REGEX_STEPS)?;
                }
                let call = |args: &[_]| library::call(name, args, self.server, self.budget);
                let result = match args {
                    [a] => call(&[self.eval(a)?]),
                    [a, b] => call(&[self.eval(a)?, self.eval(b)?]),
                    _ => call(
                        &args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>, _>>()?,
                    ),
                };
                match result? {
                    Value::Unknown => Err(Stop::UNFILLED),
                    sum if name == "sum" => Ok(typed_zero(sum, self.program.type_of(expr))),
                    value => Ok(value),
                }
            }
        }
    }

    #[inline(never)]
    fn list(&self, link: &Link<'s>, items: &[Element<'s>]) -> Outcome<'s> {
        if let Link::Constant(list) = link {
            self.budget.spend(items.len())?;
            return Ok(list.clone());
        }
        items.iter().filter_map(|item| self.element(item).transpose()).collect()
    }

    fn element(&self, element: &Element<'s>) -> Result<Option<Value<'s>>, Stop> {
        if element.optional {
            self.optional(&element.value)
        } else {
            self.eval(&element.value).map(Some)
        }
    }

    #[cold]
    fn map(&self, entries: &[(Expr<'s>, Element<'s>)]) -> Outcome<'s> {
        let mut map: Vec<Entry> = Vec::new();
        for (key, value) in entries {
            let key = self.eval(key)?;
            if let Some(earlier) = position(map.iter().map(|(key, _)| key), &key, self.budget)? {
                map.remove(earlier);
            }
            map.extend(self.element(value)?.map(|value| (key, value)));
        }
        Ok(Value::Map(map.into()))
    }

    #[inline(never)]
    fn comprehension(&self, parts: &Macro<'s>) -> Outcome<'s> {
        if matches!(parts.fold, Fold::OptMap | Fold::OptFlatMap) {
            return self.map_optional(parts);
        }
        let (range, budget) = (self.eval(&parts.range)?, self.budget);
        let entries;
        let (items, entries) = match &range {
            Value::List(items, _) if parts.second.is_none() => {
                budget.spend(items.len() / 4).map(|()| (&items[..], &[][..]))?
            }
            _ => {
                entries = range.entries(budget)?;
                (&[][..], &entries[..])
            }
        };
        let variables = (items.iter().map(|item| (item, item)))
            .chain(entries.iter().map(|(key, value)| (key, value)));
        // The first variable and the body's value, for each entry that passes the filter.
        let steps = variables.filter_map(|(first, second)| {
            Some(self.step(parts, first, second).transpose()?.map(|body| (first, body)))
        });
        if matches!(parts.fold, Fold::All | Fold::Exists) {
            return decide(parts.fold == Fold::Exists, steps.map(|step| step?.1.as_bool()), budget);
        }
        let steps = steps.map(|step| step.map(|(first, body)| (first.clone(), body)));
        gather(parts.fold, steps.collect::<Result<_, _>>()?, budget)
    }

    fn map_optional(&self, parts: &Macro<'s>) -> Outcome<'s> {
        let Some(inner) = self.optional(&parts.range)? else { return Ok(Value::Optional(None)) };
        Ok(match self.step(parts, &inner, &inner)? {
            Some(value) if parts.fold == Fold::OptFlatMap => value,
            value => Value::optional(value),
        })
    }

    /// The value of a macro's body with its variables bound, unless its filter says no.
    fn step(
        &self,
        parts: &Macro<'s>,
        first: &Value<'s>,
        second: &Value<'s>,
    ) -> Result<Option<Value<'s>>, Stop> {
        let first = Scope { value: Ok(first), outer: Some(self.scope) };
        let second = Scope { value: Ok(second), outer: Some(&first) };
        let inner =
            Evaluator { scope: if parts.second.is_some() { &second } else { &first }, ..*self };
        let passes = parts.filter.as_ref().map_or(Ok(true), |filter| inner.test(filter))?;
        passes.then(|| inner.eval(&parts.body)).transpose()
    }
}

/// An unknown value may be carried about in a collection, and is never a result.
#[inline(never)]
fn known<'s>(value: &Value<'s>) -> Outcome<'s> {
    if let Value::Unknown = value { Err(Stop::UNFILLED) } else { Ok(value.clone()) }
}

#[inline]
fn selected<'s>(
    found: Option<Value<'s>>,
    how: Selection,
    missing: impl Fn() -> Stop,
) -> Outcome<'s> {
    match how {
        Selection::Plain if matches!(found, Some(Value::Unknown)) => Err(Stop::UNFILLED),
        Selection::Plain => found.ok_or_else(missing),
        Selection::Optional => Ok(Value::optional(found)),
        Selection::Presence => Ok(found.is_some().into()),
    }
}

/// An empty list sums to the zero of its item type, which only the static type can tell.
fn typed_zero<'s>(sum: Value<'s>, ty: &Type) -> Value<'s> {
    match (sum, ty) {
        (Value::Int(0), Type::Named("uint")) => Value::Uint(0),
        (Value::Int(0), Type::Named("double")) => Value::Double(0.0),
        (Value::Int(0), Type::Named("duration")) => Value::Duration(0),
        (sum, _) => sum,
    }
}

/// One decisive term settles `||`, `&&`, `exists` or `all`, even if the others fail.
fn decide<'s>(
    decisive: bool,
    terms: impl Iterator<Item = Result<bool, Stop>>,
    budget: &Budget,
) -> Outcome<'s> {
    let mut stopped = None;
    for term in terms {
        match term {
            Ok(value) if value == decisive => return Ok(decisive.into()),
            Ok(_) => {}
            Err(stop) if budget.is_spent() => return Err(stop),
            // A term that we cannot evaluate might have been decisive, so it outranks an error.
            Err(unknown @ Stop::Unknown(_)) => stopped = Some(unknown),
            Err(error) => stopped = stopped.or(Some(error)),
        }
    }
    stopped.map_or(Ok((!decisive).into()), Err)
}

/// The result of a macro that looks at every entry.
fn gather<'s>(fold: Fold, steps: Vec<Entry<'s>>, budget: &Budget) -> Outcome<'s> {
    let chosen = || -> Result<Vec<_>, Stop> {
        let keep = |(item, test): &Entry<'s>| Ok(test.as_bool()?.then(|| item.clone()));
        steps.iter().map(keep).filter_map(Result::transpose).collect()
    };
    match fold {
        Fold::ExistsOne => Ok((chosen()?.len() == 1).into()),
        Fold::Filter => Ok(chosen()?.into_iter().collect()),
        Fold::SortBy => library::sorted(steps, budget),
        Fold::MapValues => Ok(Value::Map(steps.into())),
        Fold::MapEntries => merge(steps.iter().map(|(_, map)| map), budget),
        _ => Ok(steps.into_iter().map(|(_, value)| value).collect()),
    }
}

fn merge<'v, 's: 'v>(maps: impl Iterator<Item = &'v Value<'s>>, budget: &Budget) -> Outcome<'s> {
    let mut merged: Vec<Entry> = Vec::new();
    for map in maps {
        for entry in map.entries(budget)?.iter() {
            if position(merged.iter().map(|(key, _)| key), &entry.0, budget)?.is_some() {
                return Err(Stop::error("`transformMapEntry` gives the same key twice"));
            }
            merged.push(entry.clone());
        }
    }
    Ok(Value::Map(merged.into()))
}
