//! Evaluates Jinja's expressions. A test of something unknown is put to [`super::Choices`].

use minijinja::machinery::ast::{
    BinOp, BinOpKind, Call, CallArg, CompareOpKind, Expr, Test, UnaryOpKind,
};

use super::filters;
use super::output::{printed, quoted};
use super::statement::Render;
use crate::gke::facts::Text;
use crate::gke::read::evaluation::{Data, Entries, Limits, Value};
use crate::model::Place;

#[derive(Default)]
struct Arguments {
    positional: Vec<Value>,
    named: Entries,
}

impl<'a> Render<'a> {
    pub fn eval(&mut self, expression: &'a Expr<'a>) -> Value {
        let place = self.place(expression.span());
        if !self.limits.enter(&place) {
            return Limits::beyond(&place);
        }
        let data = self.known(expression, &place);
        self.limits.leave();
        let value = data.unwrap_or_else(|| Data::unknown(place.text())).at(&place);
        self.limits.spend(value.items().len() + value.as_map().map_or(0, Entries::len), &place);
        self.limits.admit(value)
    }

    /// What `{{ expression }}` would print.
    pub fn eval_to_text(&mut self, expression: &'a Expr<'a>) -> Text {
        let value = self.eval(expression);
        // A scalar is paid for when it is evaluated.
        if value.depth > 0 {
            self.limits.spend(value.size, &value.place);
        }
        printed(&value)
    }

    pub fn holds(&mut self, condition: &'a Expr<'a>) -> bool {
        let value = self.eval(condition);
        self.is_true(&value)
    }

    fn is_true(&mut self, value: &Value) -> bool {
        filters::truth(value).unwrap_or_else(|| self.choices.decide(&printed(value)))
    }

    fn known(&mut self, expression: &'a Expr<'a>, place: &Place) -> Option<Data> {
        Some(match expression {
            Expr::Var(name) => {
                let found = self.scopes.iter().rev().find_map(|scope| scope.get(name.id));
                found.map_or(Data::Undefined, |value| value.data.clone())
            }
            Expr::Const(constant) => constant_data(&constant.value)?,
            Expr::List(list) => Data::list(list.items.iter().map(|item| self.eval(item))),
            Expr::Tuple(tuple) => Data::list(tuple.items.iter().map(|item| self.eval(item))),
            Expr::Map(map) => {
                let entry = |(key, value)| (self.eval_to_text(key), self.eval(value));
                Data::map(map.keys.iter().zip(&map.values).map(entry))
            }
            Expr::GetAttr(field) => {
                let holder = self.eval(&field.expr);
                self.member(&holder, &Data::text(field.name).at(place))
            }
            Expr::GetItem(item) => {
                let (holder, key) = (self.eval(&item.expr), self.eval(&item.subscript_expr));
                self.member(&holder, &key)
            }
            Expr::UnaryOp(operation) => match operation.op {
                UnaryOpKind::Not => Data::Bool(!self.holds(&operation.expr)),
                UnaryOpKind::Neg => Data::Number(-self.eval(&operation.expr).as_number()?),
            },
            Expr::BinOp(operation) => self.binary(operation)?,
            Expr::Compare(chain) => {
                let (mut left, mut holds) = (self.eval(&chain.expr), true);
                for link in &chain.ops {
                    let right = self.eval(&link.expr);
                    holds &= self.compare(&left, link.op, &right);
                    left = right;
                }
                Data::Bool(holds)
            }
            Expr::IfExpr(choice) if self.holds(&choice.test_expr) => {
                self.eval(&choice.true_expr).data
            }
            Expr::IfExpr(choice) => {
                choice.false_expr.as_ref().map_or(Data::Undefined, |other| self.eval(other).data)
            }
            Expr::Filter(filter) => {
                let value = self.eval(filter.expr.as_ref()?);
                let arguments = self.arguments(&filter.args)?.positional;
                filters::apply(filter.name, &value, &arguments, self.limits)?
            }
            Expr::Test(test) => Data::Bool(self.test(test)),
            Expr::Call(call) => self.call(call, place)?,
            Expr::Slice(_) => return None,
        })
    }

    fn member(&self, holder: &Value, key: &Value) -> Data {
        let found = match &holder.data {
            Data::List(items) => key.as_number().and_then(|at| {
                items.get(if at < 0.0 {
                    items.len().checked_sub(-at as usize)?
                } else {
                    at as usize
                })
            }),
            _ => key.spelt().and_then(|key| holder.get(&key)),
        };
        let name = || key.spelt().unwrap_or_default();
        match (found, &holder.data) {
            (Some(found), _) => found.data.clone(),
            (None, Data::Unknown(whole)) => Data::unknown(&format!("{whole} {}", name())),
            _ if key.is_unknown() || !self.template.has_all_properties => Data::unknown(&name()),
            _ => Data::Undefined,
        }
    }

    fn binary(&mut self, operation: &'a BinOp<'a>) -> Option<Data> {
        let left = self.eval(&operation.left);
        if let BinOpKind::ScAnd | BinOpKind::ScOr = operation.op {
            let is_settled = self.is_true(&left) == matches!(operation.op, BinOpKind::ScOr);
            return Some(if is_settled { left } else { self.eval(&operation.right) }.data);
        }
        let right = self.eval(&operation.right);
        let comparison = match operation.op {
            BinOpKind::Eq => CompareOpKind::Eq,
            BinOpKind::Ne => CompareOpKind::Ne,
            BinOpKind::Lt => CompareOpKind::Lt,
            BinOpKind::Lte => CompareOpKind::Lte,
            BinOpKind::Gt => CompareOpKind::Gt,
            BinOpKind::Gte => CompareOpKind::Gte,
            BinOpKind::In => CompareOpKind::In,
            _ => {
                self.limits.spend(left.size + right.size, &left.place).then_some(())?;
                return arithmetic(&left, &operation.op, &right);
            }
        };
        Some(Data::Bool(self.compare(&left, comparison, &right)))
    }

    fn compare(&mut self, left: &Value, operator: CompareOpKind, right: &Value) -> bool {
        use CompareOpKind::{Eq, Gt, Gte, In, Lt, Lte, Ne, NotIn};
        if !self.limits.spend(left.size + right.size, &left.place) {
            return false;
        }
        let order = left.as_number().zip(right.as_number());
        let (sign, answer) = match operator {
            Eq | Ne => ("==", left.equals(right)),
            Lt | Gte => ("<", order.map(|(left, right)| left < right)),
            Gt | Lte => (">", order.map(|(left, right)| left > right)),
            In | NotIn => ("in", self.contains(right, left)),
        };
        let answer = answer.unwrap_or_else(|| {
            self.choices.decide(&format!("{} {sign} {}", quoted(left), quoted(right)))
        });
        answer != matches!(operator, Ne | Gte | Lte | NotIn)
    }

    fn contains(&self, holder: &Value, wanted: &Value) -> Option<bool> {
        match &holder.data {
            Data::Text(text) => Some(text.contains(wanted.as_str()?)),
            Data::Map(map) => {
                let is_there = map.contains_key(wanted.as_str()?);
                (is_there || self.template.has_all_properties).then_some(is_there)
            }
            _ => holder.has_item(wanted),
        }
    }

    fn test(&mut self, test: &'a Test<'a>) -> bool {
        let value = self.eval(&test.expr);
        let is_given = self.template.has_all_properties || !value.is_unknown();
        match test.name {
            "defined" if is_given => !value.is_undefined(),
            "undefined" if is_given => value.is_undefined(),
            "none" if is_given => value.is_null(),
            "string" if is_given => matches!(value.data, Data::Text(_) | Data::Unknown(_)),
            "mapping" if is_given => value.as_map().is_some(),
            "number" if is_given => matches!(value.data, Data::Number(_)),
            name => {
                self.choices.decide(&format!("{} is {name}", value.spelt().unwrap_or_default()))
            }
        }
    }

    fn arguments(&mut self, written: &'a [CallArg<'a>]) -> Option<Arguments> {
        let mut arguments = Arguments::default();
        for argument in written {
            match argument {
                CallArg::Pos(value) => arguments.positional.push(self.eval(value)),
                CallArg::Kwarg(name, value) => {
                    arguments.named.insert((*name).into(), self.eval(value));
                }
                _ => return None,
            }
        }
        Some(arguments)
    }

    pub fn call(&mut self, call: &'a Call<'a>, place: &Place) -> Option<Data> {
        let Arguments { positional, named } = self.arguments(&call.args)?;
        let (receiver, name) = match &call.expr {
            Expr::Var(function) => (None, function.id),
            Expr::GetAttr(method) => (Some(&method.expr), method.name),
            _ => return None,
        };
        match (receiver, name) {
            _ if self.macros.contains_key(name) => {
                self.expand(name, Arguments { positional, named }, place)
            }
            (None, "dict" | "namespace") => Some(Data::Map(named.into())),
            (None, "range") => filters::range(&positional, place, self.limits),
            (None, _) => None,
            (Some(receiver), "append" | "extend" | "update" | "pop" | "remove" | "insert") => {
                let changed = |old: &Value| filters::changed(name, old, positional.first()?);
                self.update(receiver, |old| {
                    changed(old).unwrap_or_else(|| Data::unknown(name)).at(place)
                });
                Some(Data::Undefined)
            }
            (Some(receiver), "get") => {
                let holder = self.eval(receiver);
                let found = self.member(&holder, positional.first()?);
                let default = positional.get(1).map_or(Data::Null, |default| default.data.clone());
                Some(if matches!(found, Data::Undefined) { default } else { found })
            }
            (Some(receiver), _) => {
                let value = self.eval(receiver);
                filters::method(name, &value, &positional, self.limits)
            }
        }
    }

    fn expand(
        &mut self,
        name: &str,
        Arguments { positional, named: mut scope }: Arguments,
        place: &Place,
    ) -> Option<Data> {
        let (definition, source) = *self.macros.get(name)?;
        self.limits.spend_steps(definition.args.len(), place).then_some(())?;
        let required = definition.args.len().saturating_sub(definition.defaults.len());
        self.within(source, |render| {
            for (at, parameter) in definition.args.iter().enumerate() {
                let Expr::Var(parameter) = parameter else { continue };
                let default = at.checked_sub(required).and_then(|at| definition.defaults.get(at));
                let value = positional
                    .get(at)
                    .cloned()
                    .or_else(|| default.map(|default| render.eval(default)));
                scope
                    .entry(parameter.id.into())
                    .or_insert(value.unwrap_or_else(|| Data::Undefined.at(place)));
            }
            render.scoped(scope, |render| render.captured(&definition.body)).ok()
        })
    }
}

fn constant_data(constant: &minijinja::Value) -> Option<Data> {
    use minijinja::value::ValueKind;
    Some(match constant.kind() {
        ValueKind::None => Data::Null,
        ValueKind::Bool => Data::Bool(constant.is_true()),
        ValueKind::Number => Data::Number(f64::try_from(constant.clone()).ok()?),
        _ => Data::text(constant.as_str()?),
    })
}

fn arithmetic(left: &Value, operator: &BinOpKind, right: &Value) -> Option<Data> {
    Some(match (&left.data, operator, &right.data) {
        (Data::Number(a), BinOpKind::Add, Data::Number(b)) => Data::Number(a + b),
        (Data::Number(a), BinOpKind::Sub, Data::Number(b)) => Data::Number(a - b),
        (Data::Number(a), BinOpKind::Mul, Data::Number(b)) => Data::Number(a * b),
        (Data::Number(a), BinOpKind::Rem, Data::Number(b)) => Data::Number(a % b),
        (Data::List(a), BinOpKind::Add, Data::List(b)) => Data::list([&a[..], &b[..]].concat()),
        (_, BinOpKind::Add, _) => Data::text(Text::concat([left.spelt()?, right.spelt()?])),
        (_, BinOpKind::Concat, _) => Data::text(Text::concat([left, right].map(printed))),
        (_, BinOpKind::Rem, Data::List(values)) => Data::text(left.formatted(values)?),
        (_, BinOpKind::Rem, _) => Data::text(left.formatted(std::slice::from_ref(right))?),
        _ => return None,
    })
}
