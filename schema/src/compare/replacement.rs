//! A rule of the head beside the rules of the base that it may replace, on the same values.

use serde_json::Value;

use super::validation::Pair;
use crate::witness::rule::{self, InexactTests};
use crate::witness::{Constraint, Kind, Marks, Predicate, Searcher, Slot, cases, cases_where};
use crate::{Schema, ValidationRule};

/// How many values are tried as creates.
const MAX_CREATED: usize = 2_000;
/// How many values are paired with each other, as before and after an update.
const MAX_UPDATED: usize = 48;

/// What the values came to.
pub(super) enum Verdict {
    /// The base's rules accept these, and the head's refuses them.
    RefusesCreates(Vec<Value>),
    RefusesUpdate,
    /// No value is refused anew, and they stand for all.
    NoStricter,
    /// None is refused anew, they reach both sides of every test in the old rules and the new, and
    /// they stand for all values in the tests that differ.
    Agrees,
    Unknown,
}

/// One value, as each side settles it.
struct Settled {
    written: Value,
    in_base: Value,
    in_head: Value,
}

/// A create of the first, or an update to it from the second.
#[derive(Clone, Copy)]
struct Write<'v>(&'v Settled, Option<&'v Settled>);

impl<'v> Write<'v> {
    fn in_base(self) -> (&'v Value, Option<&'v Value>) {
        (&self.0.in_base, self.1.map(|old| &old.in_base))
    }

    fn in_head(self) -> (&'v Value, Option<&'v Value>) {
        (&self.0.in_head, self.1.map(|old| &old.in_head))
    }
}

/// `new` is `rule`, made ready. The `doubtful` values are tried too.
pub(super) fn judge(
    pair: &Pair,
    new: &Predicate,
    rule: &ValidationRule,
    doubtful: Vec<Value>,
    searcher: &Searcher,
) -> Verdict {
    let mut marks = new.constraint.marks(&pair.old);
    let replaced = replaced(pair, rule, &marks);
    let is_for_updates = rule::is_for_updates(rule);
    if replaced.is_empty() && !is_for_updates {
        return Verdict::Unknown;
    }
    searcher.restart();
    let mut olds = Vec::new();
    for &(schema, own) in &replaced {
        Constraint::Rule(schema, own).mark(Some(&pair.old), &mut marks);
        olds.push(Constraint::Rule(schema, own).predicate(&pair.old, &searcher.server));
    }
    // What the replaced rules refuse is wanted too: it is the other side of their tests.
    let slot = pair.old.without(replaced.iter().map(|(_, own)| *own).collect());
    let found =
        cases(&slot, &marks, if is_for_updates { MAX_UPDATED } else { MAX_CREATED }, searcher);
    let mut is_known = !searcher.ran_out();
    let settle = |written: Value| Settled {
        in_base: slot.normalise(&written),
        in_head: pair.new.normalise(&written),
        written,
    };
    let values: Vec<Settled> = found.values.into_iter().chain(doubtful).map(settle).collect();
    let mut writes: Vec<Write> = values.iter().map(|value| Write(value, None)).collect();
    if is_for_updates {
        writes.extend(values.iter().flat_map(|old| values.iter().map(|new| Write(new, Some(old)))));
    }

    searcher.restart();
    let was_allowed = |write: Write| {
        let (value, old) = write.in_base();
        olds.iter().all(|own| own.holds(value, old) != Some(false))
    };
    let mut refused = Vec::new();
    for &write in writes.iter().take_while(|_| searcher.spend(1)) {
        let (value, old) = write.in_head();
        match (new.holds(value, old), write.1) {
            (Some(true), _) => {}
            _ if !was_allowed(write) => {}
            (None, _) => is_known = false,
            (_, None) => refused.push(write.0.written.clone()),
            (_, Some(_)) if refused.is_empty() => return Verdict::RefusesUpdate,
            (_, Some(_)) => break,
        }
    }
    let reaches_all = |predicate: &Predicate, is_new: bool| {
        predicate.edges(&pair.old).into_iter().all(|edge| {
            writes.iter().any(|&write| {
                let (value, old) = if is_new { write.in_head() } else { write.in_base() };
                searcher.spend(1) && predicate.reaches(edge, value, old)
            })
        })
    };
    match () {
        () if !refused.is_empty() => Verdict::RefusesCreates(refused),
        () if !is_known || searcher.ran_out() => Verdict::Unknown,
        () if found.complete => Verdict::NoStricter,
        () if olds.is_empty() && is_for_updates => Verdict::RefusesUpdate,
        () if keeps_inexact_tests(pair, new, &replaced, &slot, &marks, searcher)
            && reaches_all(new, true)
            && olds.iter().all(|old| reaches_all(old, false)) =>
        {
            Verdict::Agrees
        }
        () => Verdict::Unknown,
    }
}

/// Whether the head's rule adds no test that examples cannot stand for, and the head drops none.
fn keeps_inexact_tests(
    pair: &Pair,
    new: &Predicate,
    replaced: &[(&Schema, &ValidationRule)],
    slot: &Slot,
    marks: &Marks,
    searcher: &Searcher,
) -> bool {
    let Constraint::Rule(schema, rule) = new.constraint else { return false };
    let may_refuse = |value: &Value| !value.is_i64() && pair.passes(new, value) != Some(true);
    let is_integer = slot.allows(Kind::Integer) && !rule::is_for_updates(rule) && {
        let others = cases_where(slot, &new.constraint.marks(slot), 1, may_refuse, searcher);
        others.complete && others.values.is_empty()
    };
    let tests = |rules: Vec<_>| InexactTests::of(rules, &pair.old, marks, is_integer);
    let old_rules = pair.old.pruning().schema().map_or(&[][..], |old| &old.keywords().validations);
    // A rule may be split, so what it had is looked for in every rule that is new.
    let is_new =
        |own: &&ValidationRule| *own == rule || old_rules.iter().all(|old| old.rule != own.rule);
    let heirs = schema.keywords().validations.iter().filter(is_new).map(|own| (schema, own));
    let old = tests(replaced.to_vec());
    tests(vec![(schema, rule)]).are_among(&old) && old.are_kept_in(&tests(heirs.collect()))
}

/// The base's rules on the same fields that the head has no longer, or that are `rule` itself.
fn replaced<'a>(
    pair: &Pair<'a>,
    rule: &ValidationRule,
    marks: &Marks,
) -> Vec<(&'a Schema, &'a ValidationRule)> {
    let kept = pair.new.pruning().schema().map_or(&[][..], |new| &new.keywords().validations);
    let (fields, is_for_updates) = (marks.fields(), rule::is_for_updates(rule));
    let is_replaced = |constraint: Constraint, own: &ValidationRule| {
        let is_gone = own.rule == rule.rule || kept.iter().all(|other| other.rule != own.rule);
        is_gone && (is_for_updates || !rule::is_for_updates(own)) && {
            let own = constraint.marks(&pair.old).fields();
            let overlaps = |a: &_| fields.iter().any(|b| b.covers(a) || a.covers(b));
            own.is_empty() || fields.is_empty() || own.iter().any(overlaps)
        }
    };
    let rules = pair.old.constraints().into_iter().filter_map(|constraint| match constraint {
        Constraint::Rule(schema, own) if is_replaced(constraint, own) => Some((schema, own)),
        _ => None,
    });
    rules.collect()
}
