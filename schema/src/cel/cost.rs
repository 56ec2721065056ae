//! The server's estimate of the most that one evaluation of an expression can cost.

use std::cell::RefCell;
use std::rc::Rc;

use super::compile::Program;
use super::price::{Operand, Size, price};
use super::shape::{Shape, is_reserved};
use super::syntax::{Call, Expr, Fold, Kind, Macro, Selection};
use super::types::Type;
use crate::{ApiServer, Feature};

const LIST_COST: u64 = 10;
const MAP_COST: u64 = 30;

pub(super) fn estimate<'s>(server: &ApiServer, program: &Program<'s>, this: Shape<'s>) -> u64 {
    Estimator { server, program, this, scope: Vec::new() }.estimate(&program.expr).cost
}

#[derive(Clone, Copy)]
enum Step<'s> {
    Field(&'s str),
    Element,
    Key,
}

/// The way to a value, from which its size is looked up in the schema.
///
/// Two oddities of the server decide which rules it accepts, so they are kept. Whatever the first
/// step is, it is taken for `self`. And routes that branch from one another share their storage
/// unless its length is a power of two, so the later branch overwrites the earlier.
#[derive(Clone, Default)]
struct Route<'s> {
    storage: Rc<RefCell<Vec<Step<'s>>>>,
    length: usize,
}

impl<'s> Route<'s> {
    fn then(&self, step: Step<'s>) -> Self {
        let storage = if self.length == 0 || self.length.is_power_of_two() {
            let steps = self.storage.borrow().iter().take(self.length).copied().collect();
            Rc::new(RefCell::new(steps))
        } else {
            self.storage.clone()
        };
        let mut steps = storage.borrow_mut();
        match steps.get_mut(self.length) {
            Some(slot) => *slot = step,
            None => steps.push(step),
        }
        drop(steps);
        Self { storage, length: self.length + 1 }
    }

    fn size(&self, server: &ApiServer, this: Shape<'s>) -> Option<Size> {
        let storage = self.storage.borrow();
        let (mut shape, steps) = (this, storage.get(1..self.length)?);
        for (index, step) in steps.iter().enumerate() {
            if let [Step::Field("metadata"), Step::Field(name)] = steps[index..]
                && let Some(size) = shape.max_name_size(server, name)
            {
                return Some(Size::up_to(size));
            }
            shape = match *step {
                // The estimate knows a reserved word only by its escaped name.
                Step::Field(name) if is_reserved(name) => return None,
                Step::Field(name) => shape.field(name)?,
                Step::Element => shape.element()?,
                Step::Key => return shape.is_map().then_some(Size::exactly(0)),
            };
        }
        Some(Size::up_to(shape.max_size(server)))
    }
}

#[derive(Default)]
struct Estimate<'s> {
    cost: u64,
    /// Where it follows from the expression rather than the schema.
    size: Option<Size>,
    /// The size of the items of a list or map that the expression builds.
    item_size: Option<Size>,
    route: Route<'s>,
}

struct Estimator<'p, 's> {
    server: &'p ApiServer,
    program: &'p Program<'s>,
    this: Shape<'s>,
    scope: Vec<(&'s str, Route<'s>)>,
}

impl<'p, 's> Estimator<'p, 's> {
    fn estimate(&mut self, expr: &Expr<'s>) -> Estimate<'s> {
        match &expr.kind {
            Kind::Literal(value) => {
                let size = Size::exactly(value.size().unwrap_or(1) as u64);
                Estimate { size: Some(size), ..Estimate::default() }
            }
            Kind::Name(name) => {
                let variable = self.scope.iter().rfind(|(known, _)| known == name);
                let from_self = || Route::default().then(Step::Field(name));
                let route = variable.map_or_else(from_self, |(_, route)| route.clone());
                Estimate { cost: 1, route, ..Estimate::default() }
            }
            Kind::Select(operand, field, how) => self.select(operand, field, *how),
            Kind::Call(call) => self.call(expr, call),
            Kind::Logic { terms, .. } => {
                Estimate { cost: self.cost_of_all(terms), ..Estimate::default() }
            }
            Kind::List(items) => self.collection(LIST_COST, items.iter().map(|item| &item.value)),
            Kind::Map(entries) => {
                let keys = self.cost_of_all(entries.iter().map(|(key, _)| key));
                let values = entries.iter().map(|(_, entry)| &entry.value);
                self.collection(MAP_COST.saturating_add(keys), values)
            }
            Kind::Macro(parts) if matches!(parts.fold, Fold::OptMap | Fold::OptFlatMap) => {
                self.map_optional(parts)
            }
            Kind::Macro(parts) => self.comprehension(parts),
        }
    }

    fn cost_of_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr<'s>>) -> u64
    where
        's: 'e,
    {
        exprs.into_iter().map(|expr| self.estimate(expr).cost).fold(0, u64::saturating_add)
    }

    fn size(&self, expr: &Expr<'s>, estimate: &Estimate<'s>) -> Size {
        let known = estimate.size.or_else(|| estimate.route.size(self.server, self.this));
        known.unwrap_or_else(|| Size::of_type(self.server, self.program.type_of(expr)))
    }

    fn select(&mut self, operand: &Expr<'s>, field: &'s str, how: Selection) -> Estimate<'s> {
        let owner = self.estimate(operand);
        let (own, route) = match how {
            Selection::Presence => (0, Route::default()),
            Selection::Optional => (1, Route::default()),
            Selection::Plain => {
                let is_typed =
                    matches!(self.program.type_of(operand), Type::Map(..) | Type::Object(_));
                (is_typed.into(), owner.route.then(Step::Field(field)))
            }
        };
        Estimate { cost: owner.cost.saturating_add(own), route, ..Estimate::default() }
    }

    fn collection<'e>(
        &mut self,
        base: u64,
        items: impl Iterator<Item = &'e Expr<'s>>,
    ) -> Estimate<'s>
    where
        's: 'e,
    {
        let (mut cost, mut count, mut item_size) = (base, 0, None);
        for item in items {
            let estimate = self.estimate(item);
            let size = self.size(item, &estimate);
            cost = cost.saturating_add(estimate.cost);
            count += 1;
            item_size = Some(size.either(item_size.unwrap_or(size)));
        }
        let item_size = item_size.or(Some(Size::exactly(0)));
        Estimate { cost, size: Some(Size::exactly(count)), item_size, route: Route::default() }
    }

    fn argument(&mut self, expr: &Expr<'s>) -> (Estimate<'s>, Operand<'p, 's>) {
        let estimate = self.estimate(expr);
        let operand = Operand {
            ty: self.program.type_of(expr),
            size: self.size(expr, &estimate),
            item_size: Size::UNKNOWN,
            constant: expr.literal().cloned(),
        };
        (estimate, operand)
    }

    fn call(&mut self, expr: &Expr<'s>, call: &Call<'s>) -> Estimate<'s> {
        // A receiver is estimated last, which matters to routes that share storage.
        let (receiver, rest) = call.args.split_at(usize::from(call.method));
        let (mut args, mut operands): (Vec<_>, Vec<_>) =
            rest.iter().chain(receiver).map(|arg| self.argument(arg)).unzip();
        args.rotate_right(receiver.len());
        operands.rotate_right(receiver.len());
        if let (true, [list, ..], [operand, ..]) = (call.method, &args[..], &mut operands[..])
            && matches!(operand.ty, Type::List(_))
            && list.route.length > 0
        {
            let copy = Route { storage: Rc::new((*list.route.storage).clone()), ..list.route };
            operand.item_size =
                copy.then(Step::Element).size(self.server, self.this).unwrap_or(Size::UNKNOWN);
        }

        let (own, size) = price(self.server, call.name, call.method, &operands);
        let cost = args.iter().map(|arg| arg.cost).fold(own, u64::saturating_add);
        let mut result = Estimate { cost, size, ..Estimate::default() };
        let either = |a: &Estimate, b: &Estimate| Some(a.item_size?.either(b.item_size?));
        match (call.name, &args[..], &operands[..]) {
            ("?:", [condition, then, otherwise], _) => {
                result.cost = condition.cost.saturating_add(then.cost.max(otherwise.cost));
                result.item_size = either(then, otherwise);
            }
            ("+", [left, right], _) => result.item_size = either(left, right),
            ("dyn", [inner], _) => result.item_size = inner.item_size,
            ("[]", [owner, _], [operand, _]) if !matches!(operand.ty, Type::Optional(_)) => {
                result.size = owner.item_size;
                result.route = owner.route.then(Step::Element);
            }
            _ => {}
        }
        result.size = Some(self.size(expr, &result));
        result
    }

    fn map_optional(&mut self, parts: &Macro<'s>) -> Estimate<'s> {
        // The macro reads its receiver twice: to test it, and to bind it.
        let receiver = self.estimate(&parts.range).cost.saturating_add(1).saturating_mul(2);
        self.scope.push((parts.first, Route::default()));
        let body = self.estimate(&parts.body).cost;
        self.scope.pop();
        let own = LIST_COST + u64::from(parts.fold == Fold::OptMap);
        Estimate { cost: receiver.saturating_add(body).saturating_add(own), ..Estimate::default() }
    }

    fn comprehension(&mut self, parts: &Macro<'s>) -> Estimate<'s> {
        let range = self.estimate(&parts.range);
        let is_list = matches!(self.program.type_of(&parts.range), Type::List(_));
        let first = if is_list && parts.second.is_none() { Step::Element } else { Step::Key };
        let first = range.route.then(first);
        let outer = self.scope.len();
        self.scope.push((parts.first, first.clone()));
        self.scope.extend(parts.second.map(|name| (name, range.route.then(Step::Element))));
        let filter = self.cost_of_all(&parts.filter);
        let body = self.estimate(&parts.body);
        let item_size = match parts.fold {
            Fold::List => Some(self.size(&parts.body, &body)),
            Fold::Filter | Fold::SortBy => {
                Some(first.size(self.server, self.this).unwrap_or(Size::UNKNOWN))
            }
            _ => None,
        };
        self.scope.truncate(outer);

        // The bookkeeping that the macro expands to: once, and for each entry.
        let (once, each) = match parts.fold {
            Fold::All => (1, 3),
            Fold::Exists => (1, 4),
            Fold::ExistsOne => (2, 2),
            Fold::Filter => (LIST_COST + 1, LIST_COST + 3),
            Fold::List | Fold::SortBy => (LIST_COST + 1, LIST_COST + 2),
            Fold::MapValues => (MAP_COST + 1, 3),
            _ => (MAP_COST + 1, 2),
        };
        let count = self.size(&parts.range, &range);
        // Sorting compares each key with each, twice.
        let each = if parts.fold == Fold::SortBy {
            count.max.saturating_mul(2).saturating_add(each)
        } else {
            each
        };
        let steps = count.max.saturating_mul(body.cost.saturating_add(filter).saturating_add(each));
        Estimate {
            cost: range.cost.saturating_add(once).saturating_add(steps),
            size: (!matches!(parts.fold, Fold::All | Fold::Exists | Fold::ExistsOne)
                && self.server.has(Feature::MacroResultCost))
            .then_some(count),
            item_size: item_size.map(|size| Size::up_to(size.max)),
            route: Route::default(),
        }
    }
}
