//! Whether a rule follows from others by logic alone: respelt, split, joined or weakened.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crdlint_manifest::Budget;

use super::{is_for_updates, parse};
use crate::cel::syntax::{Expr, Kind};
use crate::cel::{Claim, Test};
use crate::{Pruning, Schema, ValidationRule};

/// For one proof. A step is one claim assumed or looked at.
const STEPS: usize = 50_000;
/// How many choices a proof may have open at once.
const MAX_DEPTH: usize = 64;

/// The rules that are known to hold at one place.
pub(crate) struct Premises<'a> {
    place: Pruning<'a>,
    rules: Vec<(&'a Schema, &'a ValidationRule)>,
    /// Each rule's text, and whether its `oldSelf` is optional.
    texts: HashSet<(&'a str, bool)>,
    /// Worked out only once a text differs.
    claims: OnceCell<Claims>,
}

#[derive(Default)]
struct Claims {
    all: Vec<(Claim, Runs)>,
    /// Which of them speak of each term.
    by_term: HashMap<String, Vec<usize>>,
}

/// When the server runs a rule.
#[derive(Clone, Copy, PartialEq)]
enum Runs {
    Always,
    OnUpdate,
    WithOptionalOld,
}

impl<'a> Premises<'a> {
    pub fn new(place: Pruning<'a>, rules: Vec<(&'a Schema, &'a ValidationRule)>) -> Self {
        let texts =
            rules.iter().map(|(_, rule)| (rule.rule.as_str(), rule.has_optional_old_self()));
        Self { place, texts: texts.collect(), rules, claims: OnceCell::new() }
    }

    /// Whether they imply `rule`, which is written in `schema`.
    pub fn imply(&self, schema: &Schema, rule: &ValidationRule) -> bool {
        if self.texts.contains(&(rule.rule.as_str(), rule.has_optional_old_self())) {
            return true;
        }
        let Some(goal) = self.claim(schema, rule) else { return false };
        let (known, runs) = (self.claims.get_or_init(|| self.index()), Runs::of(rule));
        let budget = Budget::new(STEPS);
        let frozen: Vec<Claim> = (old_fields(rule).iter().filter(|_| runs == Runs::OnUpdate))
            .filter_map(|field| self.claim(schema, &unchanged_with_parent(field)))
            .collect();
        conjuncts(goal).iter().all(|goal| {
            let mut shared = BTreeMap::<usize, usize>::new();
            let sought = frozen.iter().chain([goal]).flat_map(terms);
            for index in sought.filter_map(|term| known.by_term.get(term)).flatten() {
                *shared.entry(*index).or_default() += 1;
            }
            // The premise that has most in common with the goal is split first.
            let mut related = Vec::from_iter(shared);
            related.sort_by_key(|(_, count)| Reverse(*count));
            let premises = (related.into_iter().filter_map(|(index, _)| known.all.get(index)))
                .filter(|(_, own)| *own == Runs::Always || *own == runs);
            follows(goal, premises.map(|(claim, _)| claim).chain(&frozen).collect(), &budget)
        })
    }

    fn claim(&self, schema: &Schema, rule: &ValidationRule) -> Option<Claim> {
        Test::new(rule, schema, self.place.is_resource()).claim(self.place)
    }

    fn index(&self) -> Claims {
        let mut claims = Claims::default();
        for (schema, rule) in &self.rules {
            for claim in self.claim(schema, rule).into_iter().flat_map(conjuncts) {
                for term in terms(&claim) {
                    claims.by_term.entry(term.to_owned()).or_default().push(claims.all.len());
                }
                claims.all.push((claim, Runs::of(rule)));
            }
        }
        claims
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

/// The fields of `oldSelf` that a rule reads, as it spells them.
fn old_fields(rule: &ValidationRule) -> BTreeSet<&str> {
    fn within<'s>(expr: &Expr<'s>) -> BTreeSet<&'s str> {
        match &expr.kind {
            Kind::Select(owner, field, _) if matches!(owner.kind, Kind::Name("oldSelf")) => {
                [*field].into()
            }
            other => other.parts().into_iter().flat_map(within).collect(),
        }
    }
    parse(rule).iter().flat_map(within).collect()
}

/// What holds of every update: a field does not change unless its object does.
fn unchanged_with_parent(field: &str) -> ValidationRule {
    let (new, old) = (format!("self.{field}"), format!("oldSelf.{field}"));
    let rule = format!("self != oldSelf || (has({new}) ? {new} == {old} : !has({old}))");
    ValidationRule { rule, ..ValidationRule::default() }
}

fn conjuncts(claim: Claim) -> Vec<Claim> {
    if let Claim::All(parts) = claim { parts } else { vec![claim] }
}

/// The relations and quantifiers that a claim is made of.
fn leaves(claim: &Claim) -> Vec<&Claim> {
    match claim {
        Claim::All(parts) | Claim::Any(parts) => parts.iter().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

fn terms(claim: &Claim) -> BTreeSet<&str> {
    let terms = leaves(claim).into_iter().filter_map(|leaf| match leaf {
        Claim::Relation(relation) => Some(relation.term.as_str()),
        Claim::Quantified { range, .. } => Some(range.as_str()),
        _ => None,
    });
    terms.collect()
}

/// `false` is no proof of the opposite.
fn follows(goal: &Claim, premises: Vec<&Claim>, budget: &Budget) -> bool {
    // A test that cannot fail is true or false.
    let either = leaves(goal).into_iter().filter_map(|leaf| match leaf {
        Claim::Relation(test) if test.is_total => {
            let sides = [test.clone(), test.opposite()].map(Claim::Relation);
            Some((&test.term, Claim::Any(sides.into())))
        }
        _ => None,
    });
    let either: BTreeMap<_, _> = either.collect();
    Case::default().proves(premises.into_iter().chain(either.values()).collect(), goal, budget)
}

/// One way in which the premises can hold.
#[derive(Clone, Default)]
struct Case<'c> {
    facts: Vec<&'c Claim>,
    /// The alternatives that are still open, the next to be split last.
    choices: Vec<&'c [Claim]>,
    depth: usize,
}

impl<'c> Case<'c> {
    fn proves(mut self, mut assumed: Vec<&'c Claim>, goal: &Claim, budget: &Budget) -> bool {
        while let Some(claim) = assumed.pop() {
            match claim {
                _ if budget.spend(1).is_err() => return false,
                Claim::All(parts) => assumed.extend(parts),
                Claim::Any(parts) if parts.is_empty() => return true,
                Claim::Any(parts) => self.choices.push(parts),
                fact if self.decides(fact, false) => return true,
                fact => self.facts.push(fact),
            }
        }
        if self.shows(goal, budget) {
            return true;
        }
        self.depth += 1;
        // A choice that the facts have made already adds nothing.
        while let Some(choice) = self.choices.pop().filter(|_| self.depth < MAX_DEPTH) {
            if !choice.iter().any(|part| self.shows(part, budget)) {
                return choice.iter().all(|part| self.clone().proves(vec![part], goal, budget));
            }
        }
        false
    }

    /// Whether the facts alone show it.
    fn shows(&self, goal: &Claim, budget: &Budget) -> bool {
        match goal {
            _ if budget.spend(1 + self.facts.len() / 8).is_err() => false,
            Claim::All(parts) => parts.iter().all(|part| self.shows(part, budget)),
            Claim::Any(parts) => parts.iter().any(|part| self.shows(part, budget)),
            Claim::Relation(_) => self.decides(goal, true),
            Claim::Quantified { every: true, range, body } => {
                let known = self.bodies(range, true);
                !known.is_empty() && follows(body, known, budget)
            }
            Claim::Quantified { every: false, range, body } => {
                (self.bodies(range, false).into_iter())
                    .any(|known| follows(body, vec![known], budget))
            }
        }
    }

    fn decides(&self, claim: &Claim, truth: bool) -> bool {
        self.facts.iter().any(|fact| match (fact, claim) {
            (Claim::Relation(known), Claim::Relation(other)) => known.decides(other) == Some(truth),
            _ => false,
        })
    }

    /// What is known of every item of a range, or of some.
    fn bodies(&self, of: &str, of_every: bool) -> Vec<&'c Claim> {
        let bodies = self.facts.iter().filter_map(|fact| match fact {
            Claim::Quantified { every, range, body } if *every == of_every && range == of => {
                Some(&**body)
            }
            _ => None,
        });
        bodies.collect()
    }
}
