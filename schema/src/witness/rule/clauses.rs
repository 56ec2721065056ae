//! Whether a rule follows from others by its form alone: respelt, reordered, split, joined or
//! weakened.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::discriminant;

use super::{is_for_updates, literal, parse};
use crate::ValidationRule;
use crate::cel::syntax::{Expr, Kind};

// A chain is known by the value that decides it.
const OR: bool = true;
const AND: bool = false;

/// Alternatives, each in its canonical spelling, of which one must hold.
type Clause = BTreeSet<String>;

/// The rules that are known to hold.
pub(crate) struct Premises<'a> {
    rules: Vec<&'a ValidationRule>,
    /// Each rule's text, and whether its `oldSelf` is optional.
    texts: HashSet<(&'a str, bool)>,
    /// Their clauses, each under its first alternative. Parsed only once a text differs.
    clauses: OnceCell<HashMap<String, Vec<(Clause, Runs)>>>,
}

/// When the server runs a rule.
#[derive(Clone, Copy, PartialEq)]
enum Runs {
    Always,
    OnUpdate,
    WithOptionalOld,
}

impl<'a> Premises<'a> {
    pub fn new(rules: Vec<&'a ValidationRule>) -> Self {
        let texts = rules.iter().map(|rule| (rule.rule.as_str(), rule.has_optional_old_self()));
        Self { texts: texts.collect(), rules, clauses: OnceCell::new() }
    }

    pub fn imply(&self, new: &ValidationRule) -> bool {
        if self.texts.contains(&(new.rule.as_str(), new.has_optional_old_self())) {
            return true;
        }
        let (known, new_runs) = (self.clauses.get_or_init(|| self.index()), Runs::of(new));
        let follows = |wanted: &Clause| {
            let mut candidates = wanted.iter().filter_map(|first| known.get(first)).flatten();
            candidates.any(|(old, runs)| {
                (*runs == Runs::Always || *runs == new_runs) && old.is_subset(wanted)
            })
        };
        clauses(new).is_some_and(|wanted| wanted.iter().all(follows))
    }

    fn index(&self) -> HashMap<String, Vec<(Clause, Runs)>> {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for rule in &self.rules {
            let runs = Runs::of(rule);
            for clause in clauses(rule).into_iter().flatten() {
                let first = clause.first().cloned().unwrap_or_default();
                index.entry(first).or_default().push((clause, runs));
            }
        }
        index
    }
}

impl Runs {
    fn of(rule: &ValidationRule) -> Self {
        if !is_for_updates(rule) {
            Self::Always
        } else if rule.has_optional_old_self() {
            Self::WithOptionalOld
        } else {
            Self::OnUpdate
        }
    }
}

fn clauses(rule: &ValidationRule) -> Option<Vec<Clause>> {
    let expr = parse(rule)?;
    let clause =
        |all| terms(all, OR).into_iter().map(|any| spelling(any, &mut Vec::new())).collect();
    Some(terms(&expr, AND).into_iter().map(clause).collect())
}

/// The operands of a chain of `||` or of `&&`, however it is bracketed.
fn terms<'e, 's>(expr: &'e Expr<'s>, decided_by: bool) -> Vec<&'e Expr<'s>> {
    match &expr.kind {
        Kind::Logic { decisive, terms: chain } if *decisive == decided_by => {
            chain.iter().flat_map(|term| terms(term, decided_by)).collect()
        }
        _ => vec![expr],
    }
}

/// The same for expressions that differ only in layout, quotes, the order of terms or the names of
/// variables.
fn spelling<'s>(expr: &Expr<'s>, variables: &mut Vec<&'s str>) -> String {
    let outer = variables.len();
    let head = match &expr.kind {
        Kind::Literal(crate::cel::Value::Bytes(bytes)) => format!("{bytes:?}"),
        Kind::Literal(value) => {
            format!("{}:{}", value.type_name(), literal(expr).unwrap_or_default())
        }
        Kind::Name(name) => match variables.iter().rposition(|variable| variable == name) {
            Some(depth) => format!("${depth}"),
            None => (*name).to_owned(),
        },
        Kind::Select(_, field, how) => format!(".{field}{:?}", discriminant(how)),
        Kind::Call(call) => call.name.to_owned(),
        Kind::Logic { decisive, .. } => {
            let terms = terms(expr, *decisive).into_iter().map(|term| spelling(term, variables));
            let sorted: Vec<String> = terms.collect::<BTreeSet<_>>().into_iter().collect();
            return format!("{decisive}({})", sorted.join(","));
        }
        Kind::List(items) => {
            format!("{:?}", items.iter().map(|item| item.optional).collect::<Vec<_>>())
        }
        Kind::Map(entries) => {
            format!("map{:?}", entries.iter().map(|(_, entry)| entry.optional).collect::<Vec<_>>())
        }
        Kind::Macro(parts) => {
            variables.extend([parts.first].into_iter().chain(parts.second));
            format!("{:?}/{}", discriminant(&parts.fold), variables.len())
        }
    };
    let parts: Vec<String> =
        expr.kind.parts().into_iter().map(|part| spelling(part, variables)).collect();
    variables.truncate(outer);
    format!("{head}({})", parts.join(","))
}
