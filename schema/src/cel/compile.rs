//! Parses an expression and checks its types, as the server does before it accepts a CRD.

use std::borrow::Cow;

use crdlint_manifest::suggest;

use super::library::Operator;
use super::shape::{self, Shape};
use super::syntax::{Call, CompileError, Element, Expr, Fold, Kind, Macro, Selection};
use super::types::{Inference, Type};
use super::value::{Value, builtin_type};
use super::{literals, parser, signatures};

type Checked<'s> = Result<Type<'s>, CompileError>;

/// An expression that the server would compile.
pub(super) struct Program<'s> {
    pub expr: Expr<'s>,
    pub uses_old_self: bool,
    /// By node id.
    types: Vec<Type<'s>>,
    /// By node id.
    pub links: Vec<Link<'s>>,
}

/// What the checker found a node to mean, so that no evaluation has to work it out.
#[derive(Clone)]
pub(super) enum Link<'s> {
    None,
    /// The variable that is so many steps out from the innermost.
    Variable(usize),
    /// A list of literals.
    Constant(Value<'static>),
    Operator(Operator),
    /// A property of `owner`, as an object spells it.
    Field {
        owner: Shape<'s>,
        name: Cow<'s, str>,
        shape: Shape<'s>,
    },
}

impl<'s> Program<'s> {
    pub fn type_of(&self, expr: &Expr) -> &Type<'s> {
        self.types.get(expr.id).unwrap_or(&Type::Dyn)
    }
}

/// Compiles `source` for the node `this`. Its value must have the type `wanted`.
pub(super) fn compile<'s>(
    source: &'s str,
    this: Shape<'s>,
    optional_old_self: bool,
    wanted: &Type<'s>,
) -> Result<Program<'s>, CompileError> {
    let (expr, nodes) = parser::parse(source)?;
    let this = this
        .ty()
        .ok_or_else(|| CompileError::at(0, "`self` has no type, or holds values that have none"))?;
    let old = if optional_old_self { Type::optional(this.clone()) } else { this.clone() };
    let mut checker = Checker {
        scope: vec![("oldSelf", old), ("self", this)],
        inference: Inference::default(),
        types: vec![Type::Dyn; nodes],
        links: vec![Link::None; nodes],
        uses_old_self: false,
    };
    let outcome = checker.check(&expr);
    let types = checker.types.iter().map(|ty| checker.inference.substitute(ty)).collect();
    if checker.inference.is_exhausted() {
        return Err(CompileError::Undecided("its types are too large to work out"));
    }
    outcome?;
    let program =
        Program { expr, uses_old_self: checker.uses_old_self, types, links: checker.links };
    literals::check(&program)?;
    match program.type_of(&program.expr) {
        found if found == wanted => Ok(program),
        found => Err(CompileError::at(0, format!("it gives {found}, not {wanted}"))),
    }
}

struct Checker<'s> {
    /// Variables, innermost last.
    scope: Vec<(&'s str, Type<'s>)>,
    inference: Inference<'s>,
    types: Vec<Type<'s>>,
    links: Vec<Link<'s>>,
    uses_old_self: bool,
}

impl<'s> Checker<'s> {
    fn check(&mut self, expr: &Expr<'s>) -> Checked<'s> {
        let ty = match &expr.kind {
            Kind::Literal(value) => Type::Named(value.type_name()),
            Kind::Name(name) => self.name(expr, name)?,
            Kind::Select(operand, field, how) => self.select(expr, operand, field, *how)?,
            Kind::Call(call) => {
                self.links[expr.id] = Operator::named(call.name).map_or(Link::None, Link::Operator);
                self.call(expr.at, call)?
            }
            Kind::Logic { terms, .. } => {
                terms.iter().try_for_each(|term| self.condition(term))?;
                Type::BOOL
            }
            Kind::List(items) => {
                let literal =
                    |item: &Element| item.value.literal().filter(|_| !item.optional).cloned();
                let constant = items.iter().map(literal).collect::<Option<_>>();
                self.links[expr.id] = constant.map_or(Link::None, Link::Constant);
                let types =
                    items.iter().map(|item| self.element(item)).collect::<Result<_, _>>()?;
                Type::list(self.join(types))
            }
            Kind::Map(entries) => self.map(entries)?,
            Kind::Macro(parts) => self.comprehension(parts)?,
        };
        let ty = self.inference.resolve(&ty);
        self.types[expr.id] = ty.clone();
        Ok(ty)
    }

    /// Checks that `expr` fits `wanted`, which `what` puts in words.
    fn expect(
        &mut self,
        expr: &Expr<'s>,
        wanted: Type<'s>,
        what: &str,
    ) -> Result<(), CompileError> {
        let found = self.check(expr)?;
        if self.inference.fit(&found, wanted) {
            Ok(())
        } else {
            Err(CompileError::at(expr.at, format!("expected {what}, found {found}")))
        }
    }

    fn condition(&mut self, expr: &Expr<'s>) -> Result<(), CompileError> {
        self.expect(expr, Type::BOOL, "bool")
    }

    /// The type inside the optional that `expr` must be.
    fn optional(&mut self, expr: &Expr<'s>) -> Checked<'s> {
        let inner = self.inference.variable();
        self.expect(expr, Type::optional(inner.clone()), "an optional")?;
        Ok(self.inference.resolve(&inner))
    }

    fn name(&mut self, expr: &Expr, name: &str) -> Checked<'s> {
        self.uses_old_self |= name == "oldSelf";
        if let Some(depth) = self.scope.iter().rposition(|(known, _)| *known == name) {
            self.links[expr.id] = Link::Variable(self.scope.len() - 1 - depth);
            return Ok(self.scope[depth].1.clone());
        }
        if builtin_type(name).is_some() {
            return Ok(Type::TYPE);
        }
        let is_field =
            |(_, ty): &(_, Type)| matches!(ty, Type::Object(shape) if shape.field(name).is_some());
        let help = match self.scope.iter().rfind(|variable| is_field(variable)) {
            Some((owner, _)) => Some(format!("did you mean `{owner}.{name}`?")),
            None => did_you_mean(name, self.scope.iter().map(|(known, _)| *known)),
        };
        Err(CompileError::at(expr.at, format!("there is no variable `{name}`")).with_help(help))
    }

    fn select(
        &mut self,
        &Expr { id, at, .. }: &Expr,
        operand: &Expr<'s>,
        field: &'s str,
        how: Selection,
    ) -> Checked<'s> {
        let (owner, in_optional) = match self.check(operand)? {
            Type::Optional(inner) => ((*inner).clone(), true),
            plain => (plain, false),
        };
        let ty = match owner {
            Type::Object(owner) => {
                let name = shape::unescape(field);
                let (shape, ty) = property(at, owner, field, &name)?;
                self.links[id] = Link::Field { owner, name, shape };
                ty
            }
            Type::Map(_, value) => (*value).clone(),
            Type::Dyn | Type::Variable(_) => {
                self.inference.fit(&owner, Type::Dyn);
                Type::Dyn
            }
            other => return Err(CompileError::at(at, format!("{other} has no field `{field}`"))),
        };
        Ok(match how {
            Selection::Presence => Type::BOOL,
            Selection::Plain if !in_optional => ty,
            _ => Type::optional(ty),
        })
    }

    fn call(&mut self, at: usize, call: &Call<'s>) -> Checked<'s> {
        let overloads = signatures::of(call.name).ok_or_else(|| unknown_function(at, call.name))?;
        let args = call.args.iter().map(|arg| self.check(arg)).collect::<Result<Vec<_>, _>>()?;
        let mut result = None;
        for overload in overloads {
            if overload.method != call.method || overload.parameters.len() != args.len() {
                continue;
            }
            let first = self.inference.reserve(signatures::PARAMETERS);
            let wanted = overload.parameters.iter().map(|parameter| parameter.instantiate(first));
            if self.inference.fit_all(args.iter().zip(wanted)) {
                let gives = self.inference.resolve(&overload.result.instantiate(first));
                let agrees = result.as_ref().is_none_or(|earlier| *earlier == gives);
                result = Some(if agrees { gives } else { Type::Dyn });
            }
        }
        result.ok_or_else(|| no_overload(at, call, &args))
    }

    fn element(&mut self, element: &Element<'s>) -> Checked<'s> {
        if element.optional { self.optional(&element.value) } else { self.check(&element.value) }
    }

    fn map(&mut self, entries: &[(Expr<'s>, Element<'s>)]) -> Checked<'s> {
        let types = entries.iter().map(|(key, value)| Ok((self.check(key)?, self.element(value)?)));
        let (keys, values) = types.collect::<Result<_, CompileError>>()?;
        Ok(Type::map(self.join(keys), self.join(values)))
    }

    /// One type for the elements of a literal. Whether they may differ is for [`literals`] to say.
    fn join(&mut self, types: Vec<Type<'s>>) -> Type<'s> {
        let common = self.inference.variable();
        let fits = types.iter().all(|ty| self.inference.fit(ty, common.clone()));
        if fits { common } else { Type::Dyn }
    }

    fn comprehension(&mut self, parts: &Macro<'s>) -> Checked<'s> {
        let (first, second) = self.variables(parts)?;
        let outer = self.scope.len();
        self.scope.push((parts.first, first.clone()));
        self.scope.extend(parts.second.map(|name| (name, second)));
        parts.filter.iter().try_for_each(|filter| self.condition(filter))?;
        let body = &parts.body;
        let ty = match parts.fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => self.condition(body).map(|()| Type::BOOL),
            Fold::Filter => self.condition(body).map(|()| Type::list(first)),
            Fold::List => self.check(body).map(Type::list),
            Fold::SortBy => self.check(body).and_then(|key| match key {
                Type::Dyn | Type::Variable(_) => Ok(Type::list(first)),
                Type::Named(name) if signatures::is_ordered(name) => Ok(Type::list(first)),
                _ => Err(CompileError::at(body.at, format!("`sortBy` cannot put {key} in order"))),
            }),
            Fold::MapValues => self.check(body).map(|value| Type::map(first, value)),
            Fold::MapEntries => {
                let map = Type::map(self.inference.variable(), self.inference.variable());
                self.expect(body, map.clone(), "a map").map(|()| map)
            }
            Fold::OptMap => self.check(body).map(Type::optional),
            Fold::OptFlatMap => self.optional(body).map(Type::optional),
        };
        self.scope.truncate(outer);
        ty
    }

    /// The types of a macro's first and second variable.
    fn variables(&mut self, parts: &Macro<'s>) -> Result<(Type<'s>, Type<'s>), CompileError> {
        if matches!(parts.fold, Fold::OptMap | Fold::OptFlatMap) {
            return Ok((self.optional(&parts.range)?, Type::Dyn));
        }
        match self.check(&parts.range)? {
            Type::List(item) if parts.second.is_some() => Ok((Type::INT, (*item).clone())),
            Type::List(item) => Ok(((*item).clone(), Type::Dyn)),
            Type::Map(key, value) => Ok(((*key).clone(), (*value).clone())),
            Type::Dyn | Type::Variable(_) => Ok((Type::Dyn, Type::Dyn)),
            other => {
                let message = format!("a macro ranges over a list or a map, not {other}");
                Err(CompileError::at(parts.range.at, message))
            }
        }
    }
}

/// The property `name`, which a rule spells as `field`.
fn property<'s>(
    at: usize,
    object: Shape<'s>,
    field: &str,
    name: &str,
) -> Result<(Shape<'s>, Type<'s>), CompileError> {
    // Backticks spare no escape, and only a reserved word may go without one.
    let is_spelt_right = !field.starts_with(|first: char| first.is_ascii_digit())
        && !field.contains(' ')
        && (shape::is_reserved(field) || shape::escape(name) == field);
    let Some(property) = object.property(name).filter(|_| is_spelt_right) else {
        let spellings: Vec<_> = object.schema.properties.names().map(shape::escape).collect();
        let help = did_you_mean(field, spellings.iter().map(AsRef::as_ref));
        let message = format!("the schema gives rules no field `{field}` here");
        return Err(CompileError::at(at, message).with_help(help));
    };
    property.ty().map(|ty| (property, ty)).ok_or_else(|| {
        CompileError::at(at, format!("`{field}` has no type, so rules cannot see it"))
    })
}

fn did_you_mean<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    suggest(word, known).map(|meant| format!("did you mean `{meant}`?"))
}

fn unknown_function(at: usize, name: &str) -> CompileError {
    let help = did_you_mean(name, signatures::names());
    CompileError::at(at, format!("there is no function `{name}`")).with_help(help)
}

fn no_overload(at: usize, call: &Call, args: &[Type]) -> CompileError {
    let listed = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    let name = call.name;
    let message = match args {
        [receiver, rest @ ..] if call.method => {
            format!("{receiver} has no method `{name}({})`", listed(rest))
        }
        _ => format!("`{name}` does not take ({})", listed(args)),
    };
    let help = match args {
        [Type::Object(_), Type::Object(_)] => {
            Some("objects from different places in a schema never have the same type")
        }
        [_, Type::Named("null_type")] => Some("test for a missing or null field with `has()`"),
        _ => None,
    };
    CompileError::at(at, message).with_help(help.map(Into::into))
}
