//! The tests in a rule that examples cannot stand for.
//!
//! `self.size() <= 5` and `self.trim().size() <= 5` can each come out true and false, agree on every
//! example, and still differ. So examples excuse only a change that leaves such tests as they were.

use std::collections::{BTreeMap, HashSet};
use std::mem::discriminant;

use super::scope::Scope;
use super::{literal, parse, undecided};
use crate::cel::syntax::{Call, Expr, Fold, Kind, Selection};
use crate::witness::{Marks, Slot};
use crate::{Schema, Type, ValidationRule, cel};

/// How often each such test is made, by a spelling that its opposite shares.
pub(crate) struct InexactTests(BTreeMap<String, usize>);

impl InexactTests {
    /// Those that read a place where `marks` are not exact. With `is_integer`, only the whole numbers
    /// among the values of `slot` count.
    pub fn of<'a>(
        rules: impl IntoIterator<Item = (&'a Schema, &'a ValidationRule)>,
        slot: &Slot,
        marks: &Marks,
        is_integer: bool,
    ) -> Self {
        let mut found = BTreeMap::new();
        for (schema, rule) in rules {
            let Some(expr) = parse(rule) else { continue };
            let (scope, undecided) =
                (Scope::new(schema, Some(slot)), undecided(rule, schema, slot));
            Finder { scope, marks, is_integer, undecided, found: &mut found }.visit(&expr, true);
        }
        Self(found)
    }

    /// Whether the other has each of these.
    pub fn are_among(&self, other: &Self) -> bool {
        self.0.keys().all(|test| other.0.contains_key(test))
    }

    /// Whether the other has each of these at least as often, so that none was swapped for another.
    pub fn are_kept_in(&self, other: &Self) -> bool {
        self.0.iter().all(|(test, count)| other.0.get(test) >= Some(count))
    }
}

struct Finder<'a, 's> {
    scope: Scope<'a, 's>,
    marks: &'a Marks,
    is_integer: bool,
    undecided: HashSet<usize>,
    found: &'a mut BTreeMap<String, usize>,
}

impl<'s> Finder<'_, 's> {
    /// `truth` is what the rule wants of the condition.
    fn visit(&mut self, condition: &Expr<'s>, truth: bool) {
        let mut is_exact = true;
        let test = match &condition.kind {
            Kind::Call(Call { name: "!", args, .. }) => {
                return args.iter().for_each(|operand| self.visit(operand, !truth));
            }
            Kind::Logic { terms, .. } | Kind::Call(Call { name: "?:", args: terms, .. }) => {
                return terms.iter().for_each(|term| self.visit(term, truth));
            }
            _ if !self.undecided.contains(&condition.id) => return,
            Kind::Macro(parts) if matches!(parts.fold, Fold::All | Fold::Exists) => {
                let range = self.spell(&parts.range, &mut is_exact);
                let list = self.scope.path(&parts.range).filter(|path| self.scope.is_list(path));
                // Keys, positions and computed items have no marks of their own.
                if !is_exact && (list.is_none() || parts.second.is_some()) {
                    self.spell(condition, &mut is_exact)
                } else {
                    let outer = self.scope.variables.len();
                    self.scope.bind(parts);
                    self.visit(&parts.body, truth);
                    self.scope.variables.truncate(outer);
                    format!("{} {range}", (parts.fold == Fold::All) == truth)
                }
            }
            Kind::Call(Call { name, args, .. })
                if let [a, b] = args.as_slice()
                    && let Some(operator) = Operator::named(name) =>
            {
                let [a, b] = [a, b].map(|operand| self.operand(operand, &mut is_exact));
                match operator {
                    Operator::Equal => format!("{} == {}", (&a).min(&b), (&a).max(&b)),
                    Operator::Less => format!("{a} < {b}"),
                    Operator::Greater => format!("{b} < {a}"),
                }
            }
            _ => self.spell(condition, &mut is_exact),
        };
        if !is_exact {
            *self.found.entry(test).or_default() += 1;
        }
    }

    /// One side of a comparison. A whole number keeps its order as a double or a quantity.
    fn operand(&mut self, operand: &Expr<'s>, is_exact: &mut bool) -> String {
        let amount = argument(operand, "quantity");
        let whole = amount.and_then(|text| literal(text)?.as_str()?.parse::<i64>().ok());
        let number = literal(operand).filter(|value| value.is_number());
        if let Some(number) = number.or(whole.map(Into::into)) {
            return number.to_string().trim_end_matches(".0").to_owned();
        }
        let converted = amount.and_then(|text| argument(text, "string"));
        let integer = converted.or(argument(operand, "double")).filter(|inner| {
            self.scope.path(inner).is_some_and(|path| {
                let ty = self.scope.schema_at(&path).and_then(|schema| schema.ty);
                ty == Some(Type::Integer) || (self.is_integer && path.is_root())
            })
        });
        self.spell(integer.unwrap_or(operand), is_exact)
    }

    /// The same for expressions that differ only in layout and in the names of variables.
    fn spell(&mut self, expr: &Expr<'s>, is_exact: &mut bool) -> String {
        let head = match &expr.kind {
            Kind::Literal(value) => cel::spelt(value),
            Kind::Name(name) => {
                let depth = self.scope.variables.iter().rposition(|(known, _)| known == name);
                depth.map_or_else(|| (*name).to_owned(), |depth| format!("${depth}"))
            }
            Kind::Select(_, field, Selection::Presence) => format!("has {field}"),
            Kind::Select(_, field, _) => format!(".{field}"),
            Kind::Call(call) => {
                // Its automaton may be too large to be explored.
                *is_exact &= call.name != "matches";
                call.name.to_owned()
            }
            Kind::Logic { decisive, .. } => decisive.to_string(),
            Kind::Macro(parts) => format!("{:?}", discriminant(&parts.fold)),
            Kind::List(_) => "list".to_owned(),
            Kind::Map(_) => "map".to_owned(),
        };
        *is_exact &= self.scope.path(expr).is_none_or(|path| self.marks.are_exact_along(&path));
        let (outer, mut parts) = (self.scope.variables.len(), Vec::new());
        for part in expr.kind.parts() {
            parts.push(self.spell(part, is_exact));
            // The variables are not bound in the range, which comes first.
            if let (Kind::Macro(bound), 1) = (&expr.kind, parts.len()) {
                self.scope.bind(bound);
            }
        }
        self.scope.variables.truncate(outer);
        format!("{head}({})", parts.join(","))
    }
}

/// A comparison, or its opposite.
enum Operator {
    Equal,
    Less,
    Greater,
}

impl Operator {
    fn named(name: &str) -> Option<Self> {
        match name {
            "==" | "!=" => Some(Self::Equal),
            "<" | ">=" | "isLessThan" => Some(Self::Less),
            ">" | "<=" | "isGreaterThan" => Some(Self::Greater),
            _ => None,
        }
    }
}

/// What an expression gives to `function`, if it is a call of it.
fn argument<'e, 's>(expr: &'e Expr<'s>, function: &str) -> Option<&'e Expr<'s>> {
    match &expr.kind {
        Kind::Call(Call { name, args, .. }) if *name == function => args.first(),
        _ => None,
    }
}
