//! Evaluates an expression.

use crdlint_manifest::Budget;

use super::compile::{Link, Program};
use super::edge::{Edge, ordering};
use super::library;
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
    /// An unknown value may be carried about in a collection, and is never a result.
    fn eval(&self, expr: &Expr<'s>) -> Outcome<'s> {
        self.budget.spend(1)?;
        let outcome = self.compute(expr);
        match outcome {
            Ok(Value::Unknown) => Err(Stop::UNFILLED),
            Ok(Value::Bool(truth))
                if let Some(edge) = self.flipped.filter(|edge| edge.id == expr.id) =>
            {
                self.flip(expr, truth, edge)
            }
            _ => outcome,
        }
    }

    #[cold]
    fn flip(&self, test: &Expr<'s>, truth: bool, edge: Edge) -> Outcome<'s> {
        let operands = match ordering(test) {
            Some((operator, a, b)) => Some((operator, self.eval(a)?, self.eval(b)?)),
            None => None,
        };
        Ok((truth != edge.has(truth, operands)).into())
    }

    #[inline]
    fn compute(&self, expr: &Expr<'s>) -> Outcome<'s> {
        match &expr.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::Name(name) => match self.variable(expr) {
                Some(value) => value.cloned().map_err(Stop::clone),
                None => {
                    builtin_type(name).map(Value::Type).ok_or(Stop::Unknown("a variable is unset"))
                }
            },
            Kind::Select(operand, field, how) => self.field(expr, operand, field, *how),
            Kind::Call(call) => match (&self.program.links[expr.id], call.args.as_slice()) {
                (&Link::Operator(operator), [a]) => self.with(a, |a| {
                    library::operate((operator, call.name), [a], self.server, self.budget)
                }),
                (&Link::Operator(operator), [a, b]) => self.with(a, |a| {
                    self.with(b, |b| {
                        library::operate((operator, call.name), [a, b], self.server, self.budget)
                    })
                }),
                _ if call.name == "sum" => {
                    self.call(call).map(|sum| typed_zero(sum, self.program.type_of(expr)))
                }
                _ => self.call(call),
            },
            Kind::Logic { decisive, terms } => {
                decide(*decisive, terms.iter().map(|term| self.test(term)), self.budget)
            }
            Kind::List(items) => self.list(expr, items),
            Kind::Map(entries) => self.map(entries),
            Kind::Macro(parts) => self.comprehension(parts),
        }
    }

    /// Lends the value of `expr` to `then`. Half of all nodes have one that needs no copy.
    #[inline]
    fn with(&self, expr: &Expr<'s>, then: impl FnOnce(&Value<'s>) -> Outcome<'s>) -> Outcome<'s> {
        let (ready, steps) = match (&expr.kind, &self.program.links[expr.id]) {
            (Kind::Literal(value), _) => (Some(value), 1),
            (Kind::List(items), Link::Constant(list)) => (Some(list), 1 + items.len()),
            _ => (self.variable(expr).and_then(Result::ok), 1),
        };
        let computed;
        then(match ready {
            // A boolean may have to be flipped.
            None | Some(Value::Unknown | Value::Bool(_)) => {
                computed = self.eval(expr)?;
                &computed
            }
            Some(value) => self.budget.spend(steps).map(|()| value)?,
        })
    }

    #[inline]
    fn test(&self, expr: &Expr<'s>) -> Result<bool, Stop> {
        self.eval(expr)?.as_bool()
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

    fn field(
        &self,
        expr: &Expr,
        operand: &Expr<'s>,
        field: &'s str,
        how: Selection,
    ) -> Outcome<'s> {
        let object = match self.variable(operand) {
            Some(Ok(Value::Object(object))) => self.budget.spend(1).map(|()| *object)?,
            _ => match self.eval(operand)? {
                Value::Object(object) => object,
                other => return self.select(&other, &Value::borrowed(field), how),
            },
        };
        let found = match &self.program.links[expr.id] {
            Link::Field { owner, name, shape } if *owner == object.shape => {
                object.read_as(name, Some(*shape), self.budget)?
            }
            _ => object.get(field, self.budget)?,
        };
        selected(found, how, || Value::borrowed(field).missing())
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
    fn call(&self, call: &Call<'s>) -> Outcome<'s> {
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
                self.optional(first)?.map_or_else(|| self.eval(fallback), Ok)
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
                match args {
                    [a] => call(&[self.eval(a)?]),
                    [a, b] => call(&[self.eval(a)?, self.eval(b)?]),
                    _ => call(
                        &args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>, _>>()?,
                    ),
                }
            }
        }
    }

    #[inline(never)]
    fn list(&self, expr: &Expr, items: &[Element<'s>]) -> Outcome<'s> {
        if let Link::Constant(list) = &self.program.links[expr.id] {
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

#[inline]
fn selected<'s>(
    found: Option<Value<'s>>,
    how: Selection,
    missing: impl Fn() -> Stop,
) -> Outcome<'s> {
    match how {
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
