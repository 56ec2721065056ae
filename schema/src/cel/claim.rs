//! What it takes for a rule to be true, in a form that most spellings of it share.
//!
//! An expression is true, false or an error, so "is false" is a claim of its own, and not the
//! negation of "is true".

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::BTreeSet;
use std::fmt;
use std::mem::discriminant;

use crdlint_manifest::{Budget, Path, Segment};

use super::compile::Program;
use super::library;
use super::syntax::{Call, Expr, Fold, Kind, Macro, Selection};
use super::types::Type;
use super::value::Value;
use crate::Pruning;

/// A condition is written out once for each truth, so nested ones double.
const STEPS: usize = 20_000;

pub(crate) enum Claim {
    All(Vec<Claim>),
    Any(Vec<Claim>),
    /// About every item of a range, or about some item.
    Quantified {
        every: bool,
        range: String,
        body: Box<Claim>,
    },
    Relation(Relation),
}

/// How a term compares with a constant. A test is a term that is compared with `true`, and two
/// terms are compared through their difference.
#[derive(Clone)]
pub(crate) struct Relation {
    pub term: String,
    constant: Value<'static>,
    /// `None` is for values that differ and have no order.
    allowed: Vec<Option<Ordering>>,
    /// The least value of a term that is a whole number.
    least: Option<i64>,
    /// Whether the term is a test that cannot fail.
    pub is_total: bool,
}

impl Relation {
    /// Whether the other relation of the same term then holds (`true`) or cannot (`false`).
    pub fn decides(&self, other: &Self) -> Option<bool> {
        let mut verdicts = (self.positions(other)?.into_iter())
            .filter(|(own, _)| self.allowed.contains(own))
            .map(|(_, theirs)| other.allowed.contains(&theirs));
        let first = verdicts.next()?;
        verdicts.all(|verdict| verdict == first).then_some(first)
    }

    pub fn opposite(&self) -> Self {
        let all = [Some(Less), Some(Equal), Some(Greater), None];
        let allowed = all.into_iter().filter(|order| !self.allowed.contains(order)).collect();
        Self { allowed, ..self.clone() }
    }

    /// Each way that a value can stand to both constants.
    fn positions(&self, other: &Self) -> Option<Vec<(Option<Ordering>, Option<Ordering>)>> {
        if self.term != other.term {
            return None;
        }
        if let (Value::Int(own), Value::Int(theirs), Some(least)) =
            (&self.constant, &other.constant, self.least.min(other.least))
        {
            let near = |at: &i64| [at.saturating_sub(1), *at, at.saturating_add(1)];
            let values = [own, theirs].into_iter().flat_map(near).filter(|value| *value >= least);
            return Some(values.map(|at| (Some(at.cmp(own)), Some(at.cmp(theirs)))).collect());
        }
        let gap = self.constant.compare(&other.constant)?;
        let between = gap.is_ne().then_some((gap.reverse(), gap));
        let ordered = [(Less, Less), (Equal, gap), (gap.reverse(), Equal), (Greater, Greater)];
        let ordered = ordered.into_iter().chain(between).map(|(a, b)| (Some(a), Some(b)));
        Some(ordered.chain([(None, None)]).collect())
    }
}

/// The same for claims that differ only in the order of their parts.
impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sorted = |parts: &[Self]| {
            Vec::from_iter(parts.iter().map(Self::to_string).collect::<BTreeSet<_>>()).join(",")
        };
        match self {
            Self::All(parts) => write!(f, "all({})", sorted(parts)),
            Self::Any(parts) => write!(f, "any({})", sorted(parts)),
            Self::Quantified { every, range, body } => write!(f, "{every}({range},{body})"),
            Self::Relation(Relation { term, constant, allowed, .. }) => {
                write!(f, "{term}{allowed:?}{}", spelt(constant))
            }
        }
    }
}

impl Claim {
    fn joined(is_any: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match (part, is_any) {
                (Self::Any(inner), true) | (Self::All(inner), false) => flat.extend(inner),
                (other, _) => flat.push(other),
            }
        }
        match <[Self; 1]>::try_from(flat) {
            Ok([only]) => only,
            Err(flat) if is_any => Self::Any(flat),
            Err(flat) => Self::All(flat),
        }
    }

    fn constant(holds: bool) -> Self {
        Self::joined(!holds, [])
    }
}

/// `None` if it is too large. `place` has the schema that the values are known to meet.
pub(super) fn of(program: &Program, place: Pruning) -> Option<Claim> {
    let budget = Budget::new(STEPS);
    Writer { program, place, variables: Vec::new(), budget }.claim(&program.expr, true)
}

struct Writer<'p, 's> {
    program: &'p Program<'s>,
    place: Pruning<'p>,
    /// Each with the place that it ranges over, if any.
    variables: Vec<(&'s str, Option<Path>)>,
    budget: Budget,
}

impl<'s> Writer<'_, 's> {
    /// That `expr` has the value `truth`, and so that the fields that it cannot do without are set.
    fn claim(&mut self, expr: &Expr<'s>, truth: bool) -> Option<Claim> {
        let (mut parts, mut pending) = (vec![self.bare_claim(expr, truth)?], vec![expr]);
        while let Some(read) = pending.pop() {
            match &read.kind {
                Kind::Select(operand, field, how) => {
                    if *how == Selection::Plain
                        && matches!(self.program.type_of(operand), Type::Object(_))
                    {
                        parts.push(self.presence(operand, field, true)?);
                    }
                    pending.push(operand);
                }
                Kind::Call(Call { name: "!" | "?:", .. }) => {}
                Kind::Call(Call { name: "or" | "orValue" | "[]" | "[?]", args, .. }) => {
                    pending.extend(args.first())
                }
                Kind::Call(call) => {
                    if let (Some(check), [text]) = (check_of(call), call.args.as_slice())
                        && text.literal().is_none()
                    {
                        parts.push(test(format!("{check}({})", self.term(text)?), true, false));
                    }
                    pending.extend(&call.args);
                }
                Kind::Macro(bound) => pending.push(&bound.range),
                _ => {}
            }
        }
        Some(Claim::joined(false, parts))
    }

    fn bare_claim(&mut self, expr: &Expr<'s>, truth: bool) -> Option<Claim> {
        self.budget.spend(1).ok()?;
        match &expr.kind {
            Kind::Literal(Value::Bool(value)) => Some(Claim::constant(*value == truth)),
            Kind::Logic { decisive, terms } => {
                let parts = terms.iter().map(|term| self.claim(term, truth));
                Some(Claim::joined(*decisive == truth, parts.collect::<Option<Vec<_>>>()?))
            }
            Kind::Macro(parts) if matches!(parts.fold, Fold::All | Fold::Exists) => {
                self.quantified(parts, (parts.fold == Fold::All) == truth, truth)
            }
            Kind::Macro(parts) if parts.fold == Fold::ExistsOne => {
                self.size(expr, 1, orders("==", truth))
            }
            Kind::Select(operand, field, Selection::Presence) => {
                self.presence(operand, field, truth)
            }
            Kind::Call(Call { name, args, .. }) => match (*name, args.as_slice()) {
                ("!", [operand]) => self.claim(operand, !truth),
                ("?:", [condition, then, otherwise]) => {
                    self.choice(condition, (then, truth), (otherwise, truth))
                }
                ("==" | "!=", [a, b]) if [a, b].iter().all(|side| self.is(side, &Type::BOOL)) => {
                    let agree = (*name == "==") == truth;
                    self.choice(a, (b, agree), (b, !agree))
                }
                (
                    "==" | "!=" | "<" | "<=" | ">" | ">=" | "isLessThan" | "isGreaterThan",
                    [a, b],
                ) => self.comparison(a, b, orders(name, truth)),
                ("in", [member, Expr { kind: Kind::List(items), .. }])
                    if !items.is_empty()
                        && items.iter().all(|item| item.value.literal().is_some()) =>
                {
                    let parts = (items.iter())
                        .map(|item| self.comparison(member, &item.value, orders("==", truth)));
                    Some(Claim::joined(truth, parts.collect::<Option<Vec<_>>>()?))
                }
                // The same as an `exists`.
                ("in", [member, range])
                    if !self.is(range, &Type::Dyn)
                        && let Some(text @ Value::String(_)) = member.literal() =>
                {
                    let depth = self.variables.len();
                    let body =
                        relation(format!("${depth}()"), text.clone(), orders("==", truth), None);
                    let range = format!("{}/{}", self.term(range)?, depth + 1);
                    Some(Claim::Quantified { every: !truth, range, body: body.into() })
                }
                _ => Some(test(self.plain_term(expr)?, truth, false)),
            },
            _ => Some(test(self.plain_term(expr)?, truth, false)),
        }
    }

    /// That the body has the value `truth` for every item, or for some.
    fn quantified(&mut self, parts: &Macro<'s>, every: bool, truth: bool) -> Option<Claim> {
        let (range, outer) = (self.term(&parts.range)?, self.variables.len());
        self.bind(parts);
        let range = format!("{range}/{}", self.variables.len());
        let body = self.claim(&parts.body, truth)?.into();
        self.variables.truncate(outer);
        Some(Claim::Quantified { every, range, body })
    }

    fn choice(
        &mut self,
        condition: &Expr<'s>,
        then: (&Expr<'s>, bool),
        otherwise: (&Expr<'s>, bool),
    ) -> Option<Claim> {
        let mut branch = |taken, (expr, truth)| {
            Some(Claim::joined(false, [self.claim(condition, taken)?, self.claim(expr, truth)?]))
        };
        Some(Claim::joined(true, [branch(true, then)?, branch(false, otherwise)?]))
    }

    fn presence(&mut self, operand: &Expr<'s>, field: &str, truth: bool) -> Option<Claim> {
        let owner = self.term(operand)?;
        if matches!(self.program.type_of(operand), Type::Object(_))
            && let Some(path) = self.path(operand)
            && let Some(is_set) = self.is_set(&path, &super::unescape(field))
        {
            return Some(Claim::constant(is_set == truth));
        }
        Some(test(format!("has {field}({owner})"), truth, matches!(operand.kind, Kind::Name(_))))
    }

    /// Whether the object at `path` always has the field, or never.
    fn is_set(&self, path: &Path, field: &str) -> Option<bool> {
        let owner = self.place.follow(path)?;
        let declared = owner.schema().filter(|own| path.is_root() || !own.nullable)?;
        let Some(kept) = owner.key(field) else { return Some(false) };
        (declared.requires(field) && !kept.schema()?.nullable).then_some(true)
    }

    /// Whether a field's `enum` leaves out the text.
    fn is_never(&self, field: &Expr, text: &str) -> bool {
        let schema = self.path(field).and_then(|path| self.place.follow(&path)?.schema());
        let members = schema.map_or(&[][..], |schema| &schema.keywords().enumeration);
        !members.is_empty() && members.iter().all(|member| member != text)
    }

    fn comparison(
        &mut self,
        a: &Expr<'s>,
        b: &Expr<'s>,
        allowed: Vec<Option<Ordering>>,
    ) -> Option<Claim> {
        let reversed = || {
            let mut reversed: Vec<_> = allowed.iter().map(|at| at.map(Ordering::reverse)).collect();
            reversed.sort();
            reversed
        };
        let is_equality = allowed.contains(&Some(Less)) == allowed.contains(&Some(Greater));
        match (constant(a), constant(b), &a.kind) {
            (Some(_), None, _) => self.comparison(b, a, reversed()),
            (_, Some(Value::Int(0)), Kind::Call(Call { name: "compareTo", args, .. })) => {
                self.comparison(args.first()?, args.get(1)?, allowed)
            }
            (_, Some(Value::String(text)), _) if is_equality && self.is_never(a, &text) => {
                Some(Claim::constant(allowed.contains(&None)))
            }
            (_, Some(Value::String(text)), _)
                if text.is_empty() && is_equality && self.is(a, &Type::STRING) =>
            {
                self.size(a, 0, allowed)
            }
            (_, Some(Value::Int(bound)), Kind::Call(Call { name: "size", args, .. })) => {
                self.size(args.first()?, bound, allowed)
            }
            (_, Some(constant), _) => {
                let least = self.is(a, &Type::INT).then_some(i64::MIN);
                Some(relation(self.term(a)?, constant, allowed, least))
            }
            (_, None, _) => {
                let is_scalar = |side| matches!(self.program.type_of(side), Type::Named(_));
                let are_scalars = is_scalar(a) && is_scalar(b);
                let (a, b) = (self.term(a)?, self.term(b)?);
                // A list on the left of `==` decides whether order counts.
                let may_swap = are_scalars
                    || a.replace("oldSelf()", "self()") == b.replace("oldSelf()", "self()");
                let (a, b, allowed) =
                    if may_swap && b < a { (b, a, reversed()) } else { (a, b, allowed) };
                Some(relation(format!("difference({a},{b})"), Value::Int(0), allowed, None))
            }
        }
    }

    /// A bound on the size of a function's result may follow from that bound on its argument, or
    /// imply it.
    fn size(
        &mut self,
        sized: &Expr<'s>,
        bound: i64,
        allowed: Vec<Option<Ordering>>,
    ) -> Option<Claim> {
        let term = format!("size({})", self.plain_term(sized)?);
        let own = relation(term, Value::Int(bound), allowed.clone(), Some(0));
        let [less, equal, greater] = [Less, Equal, Greater].map(|at| allowed.contains(&Some(at)));
        if let Kind::Macro(parts) = &sized.kind
            && matches!(parts.fold, Fold::Filter | Fold::ExistsOne)
        {
            // The count is 0 if the body is false of every item, and only otherwise true of some.
            let may_be_zero = allowed.contains(&Some(0.cmp(&bound)));
            let items = self.quantified(parts, may_be_zero, !may_be_zero)?;
            let is_zero = may_be_zero && !greater && (bound == 0 || (bound == 1 && !equal));
            return Some(if is_zero { items } else { Claim::joined(may_be_zero, [own, items]) });
        }
        let Kind::Call(Call { name, args, .. }) = &sized.kind else { return Some(own) };
        let Some(inner) = args.first().filter(|inner| !self.is(inner, &Type::Dyn)) else {
            return Some(own);
        };
        let (is_upper, is_lower) = match bound {
            0 => (!greater, greater),
            _ => (less && !greater, greater && !less),
        };
        let follows_from_inner = match *name {
            "lowerAscii" | "upperAscii" | "reverse" => return self.size(inner, bound, allowed),
            // Each of these is empty only if its argument is.
            "bytes" | "distinct"
                if bound == 0 || (bound == 1 && equal == greater && less != equal) =>
            {
                return self.size(inner, bound, allowed);
            }
            "trim" | "distinct" if is_upper || is_lower => is_upper,
            "bytes" if is_upper || is_lower => is_lower,
            _ => return Some(own),
        };
        Some(Claim::joined(follows_from_inner, [own, self.size(inner, bound, allowed)?]))
    }

    /// The same for expressions that differ only in layout, quotes, the names of variables or the
    /// spelling of the conditions in them.
    fn term(&mut self, expr: &Expr<'s>) -> Option<String> {
        if !self.is(expr, &Type::BOOL) {
            return self.plain_term(expr);
        }
        Some(format!("{}|{}", self.claim(expr, true)?, self.claim(expr, false)?))
    }

    fn plain_term(&mut self, expr: &Expr<'s>) -> Option<String> {
        self.budget.spend(1).ok()?;
        let head = match &expr.kind {
            Kind::Literal(value) => spelt(value),
            Kind::Name(name) => match self.variables.iter().rposition(|(known, _)| known == name) {
                Some(depth) => format!("${depth}"),
                None => (*name).to_owned(),
            },
            Kind::Select(_, field, how) => format!(".{field}{:?}", discriminant(how)),
            Kind::Call(call) => call.name.to_owned(),
            Kind::Logic { decisive, .. } => decisive.to_string(),
            Kind::List(items) => {
                format!("{:?}", Vec::from_iter(items.iter().map(|item| item.optional)))
            }
            Kind::Map(entries) => {
                format!("map{:?}", Vec::from_iter(entries.iter().map(|(_, entry)| entry.optional)))
            }
            // `exists_one` counts what `filter` keeps.
            Kind::Macro(parts) => {
                let fold = if parts.fold == Fold::ExistsOne { Fold::Filter } else { parts.fold };
                format!("{:?}/{}", discriminant(&fold), parts.second.is_some())
            }
        };
        let (outer, mut parts) = (self.variables.len(), Vec::new());
        for part in expr.kind.parts() {
            parts.push(self.term(part)?);
            // The variables are not bound in the range, which comes first.
            if let (Kind::Macro(bound), 1) = (&expr.kind, parts.len()) {
                self.bind(bound);
            }
        }
        self.variables.truncate(outer);
        Some(format!("{head}({})", parts.join(",")))
    }

    fn bind(&mut self, parts: &Macro<'s>) {
        let is_list = matches!(self.program.type_of(&parts.range), Type::List(_));
        let list = self.path(&parts.range).filter(|_| is_list && parts.second.is_none());
        self.variables.push((parts.first, list.map(|list| list.child(Segment::AnyItem))));
        self.variables.extend(parts.second.map(|name| (name, None)));
    }

    /// The place below the rule's node that an expression reads through objects and lists alone.
    fn path(&self, expr: &Expr) -> Option<Path> {
        match &expr.kind {
            Kind::Name(name) => match self.variables.iter().rfind(|(known, _)| known == name) {
                Some((_, path)) => path.clone(),
                None => Some(Path::root()),
            },
            Kind::Select(owner, field, Selection::Plain)
                if matches!(self.program.type_of(owner), Type::Object(_)) =>
            {
                Some(self.path(owner)?.child(&*super::unescape(field)))
            }
            _ => None,
        }
    }

    fn is(&self, expr: &Expr, ty: &Type<'s>) -> bool {
        self.program.type_of(expr) == ty
    }
}

/// The function that is true of every text that this one can parse.
fn check_of(parse: &Call) -> Option<&'static str> {
    match parse.name {
        "url" => Some("isURL"),
        "ip" if !parse.method => Some("isIP"),
        "cidr" => Some("isCIDR"),
        "quantity" => Some("isQuantity"),
        "semver" => Some("isSemver"),
        _ => None,
    }
}

fn test(term: String, truth: bool, is_total: bool) -> Claim {
    let (constant, allowed) = (Value::Bool(true), orders("==", truth));
    Claim::Relation(Relation { term, constant, allowed, least: None, is_total })
}

fn relation(
    term: String,
    constant: Value<'static>,
    allowed: Vec<Option<Ordering>>,
    least: Option<i64>,
) -> Claim {
    Claim::Relation(Relation { term, constant, allowed, least, is_total: false })
}

/// How its operands stand when a comparison has the value `truth`, in order.
fn orders(operator: &str, truth: bool) -> Vec<Option<Ordering>> {
    let holds = |order: &Option<Ordering>| match operator {
        "==" => (*order == Some(Equal)) == truth,
        "!=" => (*order != Some(Equal)) == truth,
        "<=" => order.is_some_and(|order| order.is_le() == truth),
        ">=" => order.is_some_and(|order| order.is_ge() == truth),
        "<" | "isLessThan" => order.is_some_and(|order| order.is_lt() == truth),
        _ => order.is_some_and(|order| order.is_gt() == truth),
    };
    [None, Some(Less), Some(Equal), Some(Greater)].into_iter().filter(holds).collect()
}

/// A literal or a parsed one, if it has an order.
fn constant(expr: &Expr) -> Option<Value<'static>> {
    let value = match &expr.kind {
        Kind::Call(Call { name: name @ ("duration" | "quantity"), args, .. }) => {
            library::apply(name, args.first()?.literal()?).ok()?
        }
        _ => expr.literal()?.clone(),
    };
    value.compare(&value).map(|_| value)
}

pub(crate) fn spelt(constant: &Value) -> String {
    let text = match constant {
        Value::Bool(value) => value.to_string(),
        Value::Int(number) | Value::Duration(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Double(number) => number.to_string(),
        Value::String(text) => format!("{:?}", &**text),
        Value::Bytes(bytes) => format!("{bytes:?}"),
        Value::Type(name) => (*name).to_owned(),
        Value::Quantity(quantity) => quantity.nanos.to_string(),
        _ => String::new(),
    };
    format!("{}:{text}", constant.type_name())
}
