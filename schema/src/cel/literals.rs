//! What the server checks of the literals in an expression once its types are known.

use super::compile::Program;
use super::library;
use super::outcome::Stop;
use super::syntax::{Call, CompileError, Element, Expr, Kind};
use super::types::Type;
use super::value::Value;
use crate::pattern::{self, PatternError};

pub(super) fn check(program: &Program) -> Result<(), CompileError> {
    Literals { program, may_mix: false }.visit(&program.expr)
}

#[derive(Clone, Copy)]
struct Literals<'p, 's> {
    program: &'p Program<'s>,
    /// Only in a call of `format` may a list hold several types.
    may_mix: bool,
}

impl<'p, 's> Literals<'p, 's> {
    fn visit(self, expr: &Expr<'s>) -> Result<(), CompileError> {
        match &expr.kind {
            Kind::Literal(_) | Kind::Name(_) => Ok(()),
            Kind::Select(operand, ..) => self.visit(operand),
            Kind::Logic { terms, .. } => terms.iter().try_for_each(|term| self.visit(term)),
            Kind::Call(call) => {
                self.arguments(call).map_err(|message| CompileError::at(expr.at, message))?;
                let inside = Self { may_mix: self.may_mix || call.name == "format", ..self };
                call.args.iter().try_for_each(|arg| inside.visit(arg))
            }
            Kind::List(items) => self.uniform(items.iter().map(|item| self.typed(item))),
            Kind::Map(entries) => {
                self.uniform(entries.iter().map(|(key, _)| (key, self.program.type_of(key))))?;
                self.uniform(entries.iter().map(|(_, value)| self.typed(value)))
            }
            Kind::Macro(parts) => parts
                .filter
                .iter()
                .chain([&parts.range, &parts.body])
                .try_for_each(|part| self.visit(part)),
        }
    }

    fn typed<'e>(self, element: &'e Element<'s>) -> (&'e Expr<'s>, &'p Type<'s>) {
        match self.program.type_of(&element.value) {
            Type::Optional(inner) if element.optional => (&element.value, inner),
            ty => (&element.value, ty),
        }
    }

    fn uniform<'e>(
        self,
        elements: impl Iterator<Item = (&'e Expr<'s>, &'p Type<'s>)>,
    ) -> Result<(), CompileError>
    where
        's: 'e,
    {
        let mut first = None;
        for (expr, ty) in elements {
            let first = *first.get_or_insert(ty);
            if first != ty && !self.may_mix {
                return Err(CompileError::at(
                    expr.at,
                    format!("the literal mixes {first} and {ty}"),
                ));
            }
            self.visit(expr)?;
        }
        Ok(())
    }

    fn arguments(self, call: &Call<'s>) -> Result<(), String> {
        let literal = |index: usize| call.args.get(index).and_then(Expr::literal);
        match (call.name, literal(0), literal(1)) {
            ("matches" | "find" | "findAll", _, Some(Value::String(regex))) => {
                match pattern::translate(regex) {
                    Err(PatternError::Syntax(why)) => {
                        Err(format!("the regular expression is invalid: {why}"))
                    }
                    _ => Ok(()),
                }
            }
            // The server converts a constant when it compiles the rule.
            (
                "bool" | "bytes" | "double" | "duration" | "int" | "string" | "timestamp" | "uint",
                Some(constant),
                None,
            ) => match library::apply(call.name, constant) {
                Err(Stop::Error(error)) => Err(error.message),
                _ => Ok(()),
            },
            ("format", Some(Value::String(template)), _) => match call.args.get(1) {
                Some(Expr { kind: Kind::List(items), .. }) => {
                    library::check_template(template, items.iter().map(|item| self.typed(item).1))
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }
}
