//! Decides conditions where it can. `None` means that either answer is possible.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, UnaryOp};

use super::heap::Role;
use super::machine::Machine;
use super::value::{Kind, Site, Value};
use crate::gke::facts::Text;

/// A longer string settles no condition, which keeps comparing cheap.
const LONGEST_COMPARED: usize = 1024;

pub(super) fn answer(holds: Option<bool>, at: Site) -> Value {
    holds.map_or(Value::not_followed(at), |holds| Kind::Bool(holds).at(at))
}

fn unanimous(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = answers.next()?;
    first.filter(|_| answers.all(|other| other == first))
}

impl<'a> Machine<'a> {
    pub fn test(&mut self, condition: &'a Expr) -> Option<bool> {
        let value = self.evaluate(condition);
        self.truth(value)
    }

    pub fn truth(&self, value: Value) -> Option<bool> {
        unanimous(self.heap.alternatives(value).into_iter().map(|value| match value.kind {
            Kind::Unknown(_) | Kind::External(_) | Kind::Either(_) => None,
            Kind::None => Some(false),
            Kind::Bool(holds) => Some(holds),
            Kind::Int(number) => Some(number != 0),
            Kind::Str(_) => self.certain_text(value).map(|text| !text.is_empty()),
            Kind::List(id) => match self.heap.lists[id].first() {
                Some(first) => (!first.is_unknown()).then_some(true),
                None => Some(false),
            },
            Kind::Object(id) => {
                let object = &self.heap.objects[id];
                Some(object.role != Role::Dict || !object.fields.is_empty())
            }
            Kind::Function(_) | Kind::Partial(_) => Some(true),
        }))
    }

    /// The text of a string that nothing at run time, and no edit by the user, will change.
    pub fn certain_text(&self, value: Value) -> Option<&str> {
        let Kind::Str(id) = value.kind else { return None };
        let string = &self.heap.strings[id];
        let is_short = string.text.len() < LONGEST_COMPARED;
        (is_short && !string.is_default).then(|| string.text.known())?
    }

    pub fn unary(&mut self, node: &'a ast::ExprUnaryOp, at: Site) -> Value {
        let operand = self.evaluate(&node.operand);
        match (node.op, operand.kind) {
            (UnaryOp::Not, _) => answer(self.truth(operand).map(|holds| !holds), at),
            (UnaryOp::USub, Kind::Int(number)) => Kind::Int(number.saturating_neg()).at(at),
            _ => operand.obscured(at),
        }
    }

    pub fn short_circuit(&mut self, node: &'a ast::ExprBoolOp, at: Site) -> Value {
        let stops_on = node.op == BoolOp::Or;
        let mut possible = Vec::new();
        for (index, operand) in node.values.iter().enumerate() {
            let value = self.evaluate(operand);
            let truth = self.truth(value);
            if truth != Some(!stops_on) || index + 1 == node.values.len() {
                possible.push(value);
            }
            if truth == Some(stops_on) {
                break;
            }
        }
        self.heap.either(possible, at)
    }

    pub fn choice(&mut self, node: &'a ast::ExprIf, at: Site) -> Value {
        let holds = self.test(&node.test);
        let sides = [(&node.body, true), (&node.orelse, false)].into_iter();
        let possible = sides.filter(|&(_, when)| holds != Some(!when));
        let values: Vec<_> = possible.map(|(side, _)| self.evaluate(side)).collect();
        self.heap.either(values, at)
    }

    pub fn comparison(&mut self, node: &'a ast::ExprCompare, at: Site) -> Value {
        let ([operator], [right]) = (&node.ops[..], &node.comparators[..]) else {
            return Value::not_followed(at);
        };
        let (left, right) = (self.evaluate(&node.left), self.evaluate(right));
        let lefts = self.heap.alternatives(left).into_iter();
        if let Kind::List(id) = right.kind {
            self.spend(lefts.len() * self.heap.lists[id].len(), at);
        }
        answer(unanimous(lefts.map(|left| self.compare(left, *operator, right))), at)
    }

    fn compare(&self, left: Value, operator: CmpOp, right: Value) -> Option<bool> {
        let order = || match (left.kind, right.kind) {
            (Kind::Int(a), Kind::Int(b)) => Some(a.cmp(&b)),
            _ => None,
        };
        Some(match operator {
            CmpOp::Eq | CmpOp::Is => self.equals(left, right)?,
            CmpOp::NotEq | CmpOp::IsNot => !self.equals(left, right)?,
            CmpOp::In => self.contains(right, left)?,
            CmpOp::NotIn => !self.contains(right, left)?,
            CmpOp::Lt => order()?.is_lt(),
            CmpOp::LtE => order()?.is_le(),
            CmpOp::Gt => order()?.is_gt(),
            CmpOp::GtE => order()?.is_ge(),
        })
    }

    fn equals(&self, left: Value, right: Value) -> Option<bool> {
        let is_open = |kind| matches!(kind, Kind::Unknown(_) | Kind::External(_) | Kind::Either(_));
        let is_task = |value| matches!(self.heap.role(value), Some((Role::Task(_), _)));
        match (left.kind, right.kind) {
            (a, b) if is_open(a) || is_open(b) => None,
            (Kind::Str(_), Kind::Str(_)) => {
                Some(self.certain_text(left)? == self.certain_text(right)?)
            }
            (a @ Kind::None, b) | (a, b @ Kind::None) => Some(a == b),
            (Kind::Bool(a), Kind::Bool(b)) => Some(a == b),
            (Kind::Int(a), Kind::Int(b)) => Some(a == b),
            (a, b) => (is_task(left) && is_task(right)).then_some(a == b),
        }
    }

    fn contains(&self, holder: Value, item: Value) -> Option<bool> {
        match holder.kind {
            Kind::Str(_) => Some(self.certain_text(holder)?.contains(self.certain_text(item)?)),
            Kind::List(id) => {
                let answers: Vec<_> =
                    self.heap.lists[id].iter().map(|&member| self.equals(member, item)).collect();
                let is_in = answers.contains(&Some(true));
                (is_in || !answers.contains(&None)).then_some(is_in)
            }
            Kind::Object(id) if self.heap.objects[id].role == Role::Dict => {
                let is_in = self.heap.get(id, self.certain_text(item)?).is_some();
                (is_in || self.heap.get(id, &Text::unknown()).is_none()).then_some(is_in)
            }
            _ => None,
        }
    }
}
