//! Puts each constraint of the head to the values of the base.

use std::cell::RefCell;
use std::collections::HashMap;

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::implied::{Premises, normalises_otherwise};
use super::objects::Affected;
use super::replacement::{self, Verdict};
use super::requirement::{keyword, requirement};
use super::walk::{self, Visitor, walk};
use super::{Evidence, Refusal};
use crate::json::{children, value_at};
use crate::witness::{
    Constraint, Kind, Marks, Predicate, Search, Searcher, Side, Slot, cases_where, sample_with,
};
use crate::{Programs, Schema};

/// How many refused values are grown into whole objects before giving up.
const MAX_SEEDS: usize = 6;

/// Finds what one version of the head newly refuses.
pub(super) struct Refusals<'a> {
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    affected: &'a [Affected],
    searcher: &'a Searcher,
    part: Part,
    pub found: Vec<Refusal>,
    /// By its text, where a rule refused nothing new, and on what evidence. A type that is used in
    /// many places would otherwise use up the budget.
    cleared: RefCell<HashMap<String, Vec<Cleared<'a>>>>,
}

type Cleared<'a> = (Setting<'a>, Option<Evidence>);
/// All the schemas that have a say at one place, on both sides.
type Setting<'a> = [Vec<Option<&'a Schema>>; 2];

/// The part of an object that a write is judged by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Whole,
    AllButStatus,
    Status,
}

pub(super) type Pair<'a> = walk::Pair<Slot<'a>, Slot<'a>>;

impl<'a> Visitor<'a> for Refusals<'a> {
    type Old = Slot<'a>;
    type New = Slot<'a>;
    type State = ();

    fn enter(&mut self, pair: &Pair<'a>, _: Option<&()>) -> Option<()> {
        pair.new.pruning().schema()?;
        let before = self.found.len();
        if !(pair.path.is_root() && self.part == Part::Status) {
            self.node(pair);
        }
        // Where the base had no schema, the top-most refusal stands for all.
        (!pair.old.is_undescribed() || self.found.len() == before).then_some(())
    }

    fn keys(&mut self, pair: &Pair<'a>, (): &mut ()) -> Vec<Segment> {
        if !pair.holds(Kind::Object) {
            return Vec::new();
        }
        let mut keys: Vec<_> = pair.keys().collect();
        if pair.path.is_root() && self.part != Part::Whole {
            keys.retain(|key| (*key == "status".into()) == (self.part == Part::Status));
        }
        keys
    }

    fn has_items(&self, pair: &Pair<'a>, (): &()) -> bool {
        pair.holds(Kind::Array)
    }
}

impl<'a> Refusals<'a> {
    pub fn find(
        old: &'a Side,
        new: &'a Side,
        part: Part,
        affected: &'a [Affected],
        searcher: &'a Searcher,
    ) -> Self {
        let mut refusals = Self {
            old,
            new,
            affected,
            searcher,
            part,
            found: Vec::new(),
            cleared: RefCell::default(),
        };
        walk(&mut refusals, old.root(), new.request_root());
        refusals
    }

    /// Checks one place against a schema that the head does not spell out.
    pub fn first_refusal_at(&mut self, path: Path, schema: &Schema) -> Option<&mut Refusal> {
        let (old, new) = (self.old.root().follow(&path)?, self.new.request_root().follow(&path)?);
        let (premises, pair) = (Premises::of(&old), Pair { path, old, new });
        let mut constraints = Constraint::all(schema).into_iter();
        let refusal =
            constraints.find_map(|constraint| self.examine(constraint, &pair, &premises))?;
        Some(self.found.push_mut(refusal))
    }

    fn node(&mut self, pair: &Pair<'a>) {
        let premises = Premises::of(&pair.old);
        for constraint in pair.new.pruning().schema().into_iter().flat_map(Constraint::all) {
            let Some(refusal) = self.examine(constraint, pair, &premises) else { continue };
            self.found.push(refusal);
            if pair.old.is_undescribed() || !Kind::ALL.into_iter().any(|kind| pair.holds(kind)) {
                break;
            }
        }
    }

    /// `None` if every value of the base passes.
    fn examine(
        &self,
        constraint: Constraint,
        pair: &Pair<'a>,
        premises: &Premises,
    ) -> Option<Refusal> {
        if !pair.old.kinds().any(|kind| pair.reaches_validation(kind) && constraint.binds(kind)) {
            return None;
        }
        let mut marks = constraint.marks(&pair.old);
        if premises.imply(constraint) && !pair.normalises_otherwise(constraint, &marks) {
            return None;
        }
        if matches!(constraint, Constraint::NewerFormat(new) if !self.searcher.server.has(new.feature()))
        {
            return None;
        }
        // Which defaults apply, and so how many keys there are, depends on which keys are set.
        if counts_keys(constraint) {
            pair.keys_normalised_otherwise().for_each(|key| _ = marks.at([key]));
        }
        self.searcher.restart();
        let predicate = constraint.predicate(&pair.new, &self.searcher.server);
        let evidence = self.search(&predicate, pair, &marks)?;
        Some(self.refusal(&predicate, pair, evidence))
    }

    fn search(&self, predicate: &Predicate, pair: &Pair<'a>, marks: &Marks) -> Option<Evidence> {
        let searcher = self.searcher;
        let rule = match predicate.constraint {
            Constraint::Rule(_, rule) => Some(rule),
            _ => None,
        };
        let text = rule.map(|rule| format!("{} {}", rule.has_optional_old_self(), rule.rule));
        if let Some(known) = text.as_ref().and_then(|text| {
            let (cleared, setting) = (self.cleared.borrow(), pair.setting());
            Some(cleared.get(text)?.iter().find(|(other, _)| *other == setting)?.1.clone())
        }) {
            return known;
        }
        let clear = |evidence: Option<Evidence>| {
            if let Some(text) = text {
                let mut cleared = self.cleared.borrow_mut();
                cleared.entry(text).or_default().push((pair.setting(), evidence.clone()));
            }
            evidence
        };
        let is_doubtful = |value: &Value| pair.passes(predicate, value) != Some(true);
        let doubtful = cases_where(&pair.old, marks, MAX_SEEDS, is_doubtful, searcher);
        let is_safe = doubtful.complete && doubtful.values.is_empty();
        if let Some(witness) = self.witness(predicate, pair, &doubtful.values) {
            return Some(witness);
        }
        let mut failure = Evidence::of(None, searcher);
        if !predicate.constraint.is_for_updates() {
            if is_safe {
                return clear(None);
            } else if self.is_ruled_out_above(&pair.path, marks, is_doubtful) {
                return None;
            }
        }
        match rule.map(|rule| replacement::judge(pair, predicate, rule, doubtful.values, searcher))
        {
            Some(Verdict::RefusesCreates(values)) => {
                searcher.restart();
                failure = self.witness(predicate, pair, &values).unwrap_or(failure);
            }
            Some(Verdict::RefusesUpdate) => failure = Evidence::OnUpdate,
            Some(Verdict::Agrees) => return clear(Some(Evidence::Agrees)),
            Some(Verdict::NoStricter) => return clear(None),
            Some(Verdict::Unknown) | None => {}
        }
        Some(failure)
    }

    /// Grows one of these refused values into an object that the base accepts.
    fn witness(&self, predicate: &Predicate, pair: &Pair, values: &[Value]) -> Option<Evidence> {
        let (searcher, roots) = (self.searcher, [self.old.root()]);
        let shows = |object: &Value| {
            value_at(object, &pair.path)
                .is_some_and(|value| pair.passes(predicate, value) == Some(false))
        };
        let search = Search { sides: &[self.old], roots: &roots, shows: &shows, searcher };
        let found = values.iter().take(MAX_SEEDS).cloned().find_map(|value| {
            let found =
                search.complete(sample_with(&roots, pair.path.segments(), value, searcher))?;
            (!self
                .new
                .admit(&found.object, &mut Programs::default(), searcher)
                .violations
                .is_empty())
            .then_some(found)
        });
        found.map(|found| Evidence::of(Some(found), searcher))
    }

    /// Whether the base's constraints on the enclosing object or list refuse every doubtful value.
    fn is_ruled_out_above(
        &self,
        path: &Path,
        marks: &Marks,
        is_doubtful: impl Fn(&Value) -> bool,
    ) -> bool {
        let parent = self.old.root().follow(&path.parent());
        let (Some(parent), Some(step)) = (parent, path.segments().last()) else {
            return false;
        };
        let above = Marks { below: [(step.clone(), marks.clone())].into(), ..Marks::default() };
        let holds_one =
            |value: &Value| children(value, step).iter().any(|(_, child)| is_doubtful(child));
        self.searcher.restart();
        let doubtful = cases_where(&parent, &above, 1, holds_one, self.searcher);
        doubtful.complete && doubtful.values.is_empty()
    }

    fn refusal(&self, predicate: &Predicate, pair: &Pair, evidence: Evidence) -> Refusal {
        let constraint = predicate.constraint;
        let blamed = |at: &Path| match constraint {
            Constraint::Required(key) => at.child(key),
            _ => at.clone(),
        };
        let mut refusal =
            Refusal::new(self.new, pair.path.clone(), requirement(constraint, &pair.old));
        refusal.path = blamed(&pair.path);
        refusal.keyword = keyword(constraint);
        refusal.source = refusal.source.child(refusal.keyword).join(&entry(constraint, pair));
        refusal.value =
            evidence.object().and_then(|object| value_at(object, &refusal.path)).cloned();
        refusal.was_undeclared = pair.old.is_undescribed();
        refusal.evidence = evidence;
        for real in self.affected {
            for (at, value) in real.values_at(&pair.path) {
                if pair.passes(predicate, value) == Some(false) {
                    let at = blamed(&at);
                    let value = value_at(&real.object, &at);
                    refusal.add_hit(real.hit(at), value);
                }
            }
        }
        refusal
    }
}

impl<'a> Pair<'a> {
    fn setting(&self) -> Setting<'a> {
        [&self.old, &self.new].map(|slot| {
            let pruners = slot.prunings().map(|pruning| pruning.schema());
            pruners.chain(slot.conjuncts().into_iter().map(Some)).collect()
        })
    }

    /// Whether both sides take some value of this kind.
    fn holds(&self, kind: Kind) -> bool {
        self.old.allows(kind) && self.new.pruning().schema().is_none_or(|new| kind.has_type(new))
    }

    fn reaches_validation(&self, kind: Kind) -> bool {
        kind != Kind::Null || !self.new.drops_null()
    }

    /// What a constraint of the head says to a value as it was written.
    pub fn passes(&self, predicate: &Predicate, value: &Value) -> Option<bool> {
        if !self.reaches_validation(Kind::of(value)) {
            return Some(true);
        }
        predicate.holds(&self.new.normalise(value), None)
    }

    fn normalises_otherwise(&self, constraint: Constraint, marks: &Marks) -> bool {
        normalises_otherwise(&self.old, self.new.pruning(), marks)
            || (counts_keys(constraint) && self.keys_normalised_otherwise().next().is_some())
    }

    /// The keys that either side names, and then any other.
    fn keys(&self) -> impl Iterator<Item = Segment> {
        let named = &self.old.named_keys() | &self.new.named_keys();
        named.into_iter().map(Segment::from).chain([Segment::AnyValue])
    }

    fn keys_normalised_otherwise(&self) -> impl Iterator<Item = Segment> {
        self.keys().filter(|key| {
            let mut marks = Marks::default();
            marks.at([key.clone()]);
            normalises_otherwise(&self.old, self.new.pruning(), &marks)
        })
    }
}

fn counts_keys(constraint: Constraint) -> bool {
    matches!(constraint, Constraint::AtLeast(Kind::Object, _) | Constraint::AtMost(Kind::Object, _))
}

/// The way from a keyword that holds a list to the entry that is this constraint.
fn entry(constraint: Constraint, pair: &Pair) -> Path {
    let Some(schema) = pair.new.pruning().schema() else { return Path::root() };
    let own = schema.keywords();
    match constraint {
        Constraint::Required(key) => {
            schema.required.iter().position(|name| name == key).into_iter().collect()
        }
        Constraint::Branch(branch) => {
            own.all_of.iter().position(|other| other == branch).into_iter().collect()
        }
        Constraint::Rule(_, rule) => {
            let index = own.validations.iter().position(|other| other == rule);
            index.into_iter().collect::<Path>().child("rule")
        }
        _ => Path::root(),
    }
}
