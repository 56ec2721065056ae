//! Follows expressions.

use ruff_python_ast::{self as ast, Expr, Operator};

use super::heap::Role;
use super::machine::Machine;
use super::strings::BYTES_PER_STEP;
use super::value::{Kind, Site, Value};

impl<'a> Machine<'a> {
    pub fn evaluate(&mut self, expression: &'a Expr) -> Value {
        let at = self.site(expression);
        let value = self.nested(at, |this| this.expression(expression, at));
        let value = value.unwrap_or(Value::unknown("is beyond the budget", at));
        // Whatever is done with a long string takes longer.
        self.spend(self.heap.text_length(value) / (4 * BYTES_PER_STEP), at);
        self.spend_on_code(at);
        value.kind.at(at)
    }

    fn expression(&mut self, expression: &'a Expr, at: Site) -> Value {
        match expression {
            Expr::NoneLiteral(_) => Kind::None.at(at),
            Expr::BooleanLiteral(node) => Kind::Bool(node.value).at(at),
            Expr::NumberLiteral(node) => {
                let whole = node.value.as_int().and_then(ast::Int::as_i64);
                whole.map_or(Value::not_followed(at), |whole| Kind::Int(whole).at(at))
            }
            Expr::StringLiteral(node) => self.literal(node.value.to_str(), at),
            Expr::FString(node) => self.f_string(node, at),
            Expr::Name(node) => self.name(&node.id, at),
            Expr::Attribute(node) => {
                let holder = self.evaluate(&node.value);
                self.attribute(holder, &node.attr, at)
            }
            Expr::Subscript(node) => self.subscript(node, at),
            Expr::Call(node) => self.call_expression(node, at),
            Expr::Lambda(node) => self.lambda(node, at),
            Expr::BinOp(node) => {
                let (left, right) = (self.evaluate(&node.left), self.evaluate(&node.right));
                self.operate(left, node.op, right, at)
            }
            Expr::UnaryOp(node) => self.unary(node, at),
            Expr::BoolOp(node) => self.short_circuit(node, at),
            Expr::Compare(node) => self.comparison(node, at),
            Expr::If(node) => self.choice(node, at),
            Expr::Named(node) => {
                let value = self.evaluate(&node.value);
                self.assign(&node.target, value);
                value
            }
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => self.sequence(elts, at),
            Expr::Dict(node) => self.dict(node, at),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                let mut items = Vec::new();
                self.comprehend(generators, &mut |this| items.push(this.evaluate(elt)));
                self.heap.list(items, at)
            }
            Expr::DictComp(node) => self.dict_comprehension(node, at),
            Expr::Await(node) => self.evaluate(&node.value),
            Expr::Yield(ast::ExprYield { value: Some(value), .. }) => {
                let value = self.evaluate(value);
                self.frame.yielded.push(value);
                Value::not_followed(at)
            }
            Expr::IpyEscapeCommand(_) => Value::unknown("is a command's output", at),
            _ => Value::not_followed(at),
        }
    }

    fn name(&mut self, name: &str, at: Site) -> Value {
        match self.scope_of(self.frame.scope, name).and_then(|scope| self.heap.get(scope, name)) {
            Some(value) => self.each(value, at, |this, value| this.resolve(value)),
            None => self.heap.external(name, None, at),
        }
    }

    fn subscript(&mut self, node: &'a ast::ExprSubscript, at: Site) -> Value {
        let holder = self.evaluate(&node.value);
        let Expr::Slice(slice) = &*node.slice else {
            let key = self.evaluate(&node.slice);
            return self.item(holder, key, at);
        };
        let bounds = [&slice.lower, &slice.upper, &slice.step];
        let bounds = bounds
            .map(|bound| bound.as_ref().map_or(Kind::None, |bound| self.evaluate(bound).kind));
        self.each(holder, at, |this, holder| this.slice(holder, bounds, at))
    }

    pub fn operate(&mut self, left: Value, operator: Operator, right: Value, at: Site) -> Value {
        self.each(left, at, |this, left| match (left.kind, operator, right.kind) {
            (Kind::Int(a), Operator::Add, Kind::Int(b)) => Kind::Int(a.saturating_add(b)).at(at),
            (Kind::Int(a), Operator::Sub, Kind::Int(b)) => Kind::Int(a.saturating_sub(b)).at(at),
            (Kind::List(_), Operator::Add, _) | (_, Operator::Add, Kind::List(_)) => {
                let items = [this.iterate(left), this.iterate(right)].concat();
                this.heap.list(items, at)
            }
            (Kind::Str(_), Operator::Add, _) | (_, Operator::Add, Kind::Str(_)) => {
                this.concatenate(&[left, right], at)
            }
            // A `pathlib.Path` is a string here.
            (Kind::Str(_), Operator::Div, _) | (_, Operator::Div, Kind::Str(_)) => {
                this.join("/", &[left, right], at)
            }
            (Kind::Str(_), Operator::Mod, _) => this.percent_format(left, right, at),
            (Kind::Object(_), Operator::BitOr, _) => {
                let union = this.heap.blank(Role::Dict, None);
                [left, right].into_iter().for_each(|part| this.update_dict(union, part));
                Kind::Object(union).at(at)
            }
            _ => left.obscured(at),
        })
    }

    fn sequence(&mut self, elements: &'a [Expr], at: Site) -> Value {
        let mut items = Vec::new();
        for element in elements {
            if let Expr::Starred(starred) = element {
                let inner = self.evaluate(&starred.value);
                items.extend(self.iterate(inner));
            } else {
                items.push(self.evaluate(element));
            }
        }
        self.heap.list(items, at)
    }

    fn dict(&mut self, node: &'a ast::ExprDict, at: Site) -> Value {
        let id = self.heap.blank(Role::Dict, None);
        let dict = Kind::Object(id).at(at);
        for ast::DictItem { key, value } in &node.items {
            match (key.as_ref().map(|key| self.evaluate(key)), self.evaluate(value)) {
                (Some(key), value) => self.set_item(dict, key, value),
                (None, other) => self.update_dict(id, other),
            }
        }
        dict
    }

    fn dict_comprehension(&mut self, node: &'a ast::ExprDictComp, at: Site) -> Value {
        let Some(key) = &node.key else { return Value::not_followed(at) };
        let dict = Kind::Object(self.heap.blank(Role::Dict, None)).at(at);
        self.comprehend(&node.generators, &mut |this| {
            let (key, value) = (this.evaluate(key), this.evaluate(&node.value));
            this.set_item(dict, key, value);
        });
        dict
    }

    /// Calls `emit` with the loop variables bound to each combination that the conditions may pass.
    fn comprehend(&mut self, loops: &'a [ast::Comprehension], emit: &mut dyn FnMut(&mut Self)) {
        let Some((first, inner)) = loops.split_first() else { return emit(self) };
        let sequence = self.evaluate(&first.iter);
        let outer = self.frame.scope;
        self.frame.scope = self.heap.blank(Role::Scope, Some(outer));
        for item in self.iterate(sequence) {
            self.assign(&first.target, item);
            if first.ifs.iter().all(|test| self.test(test) != Some(false)) {
                self.nested(sequence.at, |this| this.comprehend(inner, emit));
            }
        }
        self.frame.scope = outer;
    }
}
