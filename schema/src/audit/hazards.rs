//! Whether a rule may stop with an error, by its form alone. Most rules cannot, and cost no search.

use crate::cel::syntax::{Call, Expr, Fold, Kind, Macro, Selection};
use crate::{Schema, cel};

/// The functions that fail on some texts or numbers.
const PARTIAL: [&str; 13] = [
    "asInteger",
    "bool",
    "charAt",
    "cidr",
    "double",
    "duration",
    "int",
    "ip",
    "quantity",
    "semver",
    "substring",
    "timestamp",
    "url",
];
/// An item further on is never taken to be present.
const MOST_ITEMS: i64 = 32;

#[derive(Default, Clone, Copy)]
pub(super) struct Hazards {
    /// It may read a key or an item that is not there, or divide by zero.
    pub in_lookup: bool,
    /// It may take apart a text that has another form.
    pub in_parsing: bool,
    /// It asks for something only in some cases.
    pub is_conditional: bool,
}

pub(super) fn hazards(rule: &str, schema: &Schema) -> Hazards {
    let variables = vec![("self", Some(schema)), ("oldSelf", Some(schema))];
    let mut look = Look { variables, present: Vec::new(), found: Hazards::default() };
    cel::parse(rule).iter().for_each(|(expr, _)| look.visit(expr));
    look.found
}

struct Look<'a, 's> {
    /// Innermost last.
    variables: Vec<(&'s str, Option<&'a Schema>)>,
    /// The fields that are set wherever the present expression's value counts.
    present: Vec<String>,
    found: Hazards,
}

impl<'a, 's> Look<'a, 's> {
    fn visit(&mut self, expr: &Expr<'s>) {
        self.found.is_conditional |= match &expr.kind {
            Kind::Logic { decisive, .. } => *decisive,
            Kind::Call(Call { name: "!", args, .. }) => {
                args.iter().any(|arg| matches!(arg.kind, Kind::Logic { .. }))
            }
            kind => matches!(kind, Kind::Call(Call { name: "?:", .. })),
        };
        match &expr.kind {
            // One decisive term outweighs an error in any other, whatever their order.
            Kind::Logic { decisive, terms } => return self.given(expr, !decisive, terms),
            Kind::Call(Call { name: "?:", args, .. })
                if let [condition, then, otherwise] = args.as_slice() =>
            {
                self.visit(condition);
                self.given(condition, true, [then]);
                return self.given(condition, false, [otherwise]);
            }
            Kind::Macro(parts) => return self.comprehension(parts),
            Kind::Select(operand, key, Selection::Plain) => {
                let key = cel::unescape(key);
                let is_always_set = self.schema(operand).is_some_and(|parent| {
                    parent.properties.get(&key).is_some_and(|field| {
                        !field.nullable
                            && (parent.requires(&key) || field.keywords().default.is_some())
                    })
                });
                self.found.in_lookup |= !is_always_set && !self.is_present(expr);
            }
            Kind::Call(Call { name, args, .. }) => match (*name, args.as_slice()) {
                (_, args) if args.iter().all(|arg| arg.literal().is_some()) => {}
                ("[]", [Expr { kind: Kind::Call(_), .. }, _]) => self.found.in_parsing = true,
                ("[]" | "value" | "min" | "max", _) => {
                    self.found.in_lookup |= !self.is_present(expr);
                }
                ("/" | "%", [_, divisor]) => self.found.in_lookup |= divisor.literal().is_none(),
                _ => self.found.in_parsing |= PARTIAL.contains(name),
            },
            _ => {}
        }
        expr.kind.parts().into_iter().for_each(|part| self.visit(part));
    }

    /// Visits `parts`, which count only if `condition` has this `truth`.
    fn given<'e>(
        &mut self,
        condition: &Expr<'s>,
        truth: bool,
        parts: impl IntoIterator<Item = &'e Expr<'s>>,
    ) where
        's: 'e,
    {
        let outer = self.present.len();
        self.present.extend(present_if(condition, truth));
        parts.into_iter().for_each(|part| self.visit(part));
        self.present.truncate(outer);
    }

    fn comprehension(&mut self, parts: &Macro<'s>) {
        self.visit(&parts.range);
        let (outer, element) = (self.variables.len(), self.element(&parts.range));
        self.variables
            .extend([parts.first].into_iter().chain(parts.second).map(|name| (name, element)));
        match &parts.filter {
            Some(filter) => {
                self.visit(filter);
                self.given(filter, true, [&parts.body]);
            }
            None => self.visit(&parts.body),
        }
        self.variables.truncate(outer);
    }

    fn is_present(&self, expr: &Expr) -> bool {
        spelling(expr).is_some_and(|field| self.present.contains(&field))
    }

    fn schema(&self, expr: &Expr) -> Option<&'a Schema> {
        match &expr.kind {
            Kind::Name(name) => self.variables.iter().rfind(|(bound, _)| bound == name)?.1,
            Kind::Select(operand, key, _) => self.schema(operand)?.child(&cel::unescape(key)),
            Kind::Call(Call { name: "[]", args, .. }) => self.element(args.first()?),
            Kind::Macro(parts) if parts.fold == Fold::Filter => self.schema(&parts.range),
            _ => None,
        }
    }

    fn element(&self, collection: &Expr) -> Option<&'a Schema> {
        self.schema(collection).and_then(|schema| schema.items.as_deref().or(schema.map_values()))
    }
}

/// The fields without which a condition is sure not to have this truth.
fn present_if(condition: &Expr, truth: bool) -> Vec<String> {
    let field = match &condition.kind {
        Kind::Logic { decisive, terms } if *decisive != truth => {
            return terms.iter().flat_map(|term| present_if(term, truth)).collect();
        }
        Kind::Select(.., Selection::Presence) => spelling(condition),
        Kind::Call(call) => match (call.name, call.args.as_slice()) {
            ("!", [operand]) => return present_if(operand, !truth),
            ("hasValue", [optional]) => spelling(optional).map(|field| field + "()"),
            (operator, [size, bound]) => {
                return items_if(operator, size, bound, truth).unwrap_or_default();
            }
            _ => None,
        },
        _ => None,
    };
    field.filter(|_| truth).into_iter().collect()
}

/// The same for the items of a list whose size is compared with a number.
fn items_if(operator: &str, size: &Expr, bound: &Expr, truth: bool) -> Option<Vec<String>> {
    let (Kind::Call(Call { name: "size", args, .. }), &cel::Value::Int(bound)) =
        (&size.kind, bound.literal()?)
    else {
        return None;
    };
    let least = match (operator, truth) {
        (">", true) | ("<=", false) => bound.saturating_add(1),
        (">=" | "==", true) | ("<" | "!=", false) => bound,
        ("!=", true) | ("==", false) if bound == 0 => 1,
        _ => return None,
    };
    let list = spelling(args.first()?)?;
    Some((0..least.min(MOST_ITEMS)).map(|index| format!("{list}[{index}]")).collect())
}

/// The only update that is tried changes nothing, so `oldSelf` is `self`.
fn spelling(expr: &Expr) -> Option<String> {
    Some(match &expr.kind {
        Kind::Name("oldSelf") => "self".to_owned(),
        Kind::Name(name) => (*name).to_owned(),
        Kind::Select(operand, key, _) => format!("{}.{key}", spelling(operand)?),
        Kind::Literal(cel::Value::Int(index)) => index.to_string(),
        Kind::Call(Call { name: "[]", args, .. }) => {
            format!("{}[{}]", spelling(args.first()?)?, spelling(args.last()?)?)
        }
        Kind::Call(Call { name: "value", args, .. }) => spelling(args.first()?)? + "()",
        _ => return None,
    })
}
