//! Finding a write that breaks one constraint, and where it can, no other.

use crdlint_manifest::Segment;
use serde_json::Value;

use super::Demand;
use super::waiver::{drop_rules, root_of, without};
use crate::json::{replaced, value_at};
use crate::witness::{
    Constraint, Kind, Marks, Search, Searcher, Side, Slot, cases, cases_where, rule, sample,
    sample_with,
};
use crate::{ApiServer, Crd, Schema, Version, cel};

/// How many values are grown into whole objects before giving up.
const MAX_SEEDS: usize = 6;
/// How many values are paired with each other, as before and after an update.
const MAX_UPDATED: usize = 48;

/// A write to try. Its objects hold their `status`, whichever way that must be sent.
#[derive(Debug, Clone)]
pub struct Trial {
    /// What is stored first, if it is an update.
    pub old: Option<Value>,
    /// What is written.
    pub new: Value,
}

/// The searches in one version of a CRD.
#[derive(Debug)]
pub struct Trials<'a> {
    server: &'a ApiServer,
    version: &'a Version,
    /// With only that version, and no subresource, so that a create judges `status` too.
    crd: Crd,
    /// The same without its rules, for a constraint that cannot be broken alone.
    lax: Crd,
}

impl<'a> Trials<'a> {
    /// Nothing is searched until it is asked for.
    pub fn new(server: &'a ApiServer, crd: &Crd, version: &'a Version) -> Self {
        let only = Version { status_subresource: false, storage: true, ..version.clone() };
        let crd = Crd { versions: vec![only], ..crd.clone() };
        let mut lax = crd.clone();
        root_of(&mut lax).into_iter().for_each(drop_rules);
        Self { server, version, crd, lax }
    }

    /// A small object that is accepted, with a `spec` if it can have one.
    pub fn valid(&self) -> Option<Value> {
        let side = Side::new(&self.crd, self.crd.versions.first()?);
        let (searcher, roots) = (&Searcher::new(self.server.clone()), [side.root()]);
        let spec = roots[0].key("spec").filter(|spec| !spec.is_undescribed());
        let full = spec
            .map(|spec| sample_with(&roots, &["spec".into()], sample(&spec, searcher), searcher));
        let search = Search { sides: &[&side], roots: &roots, shows: &|_| true, searcher };
        let found = full.into_iter().chain([sample(&roots[0], searcher)]).find_map(|seed| {
            searcher.restart();
            search.complete(seed)
        });
        found.map(|found| tidied(self.version, found.object))
    }

    /// What `confirm` makes of the first trial that it takes. A trial is only likely to break
    /// `demand`, so `confirm` must put it to the real CRD.
    pub fn breaking<T>(
        &mut self,
        demand: &Demand,
        confirm: impl Fn(Trial) -> Option<T>,
    ) -> Option<T> {
        let (server, version) = (self.server, self.version);
        let constraint = *Constraint::all(version.locate(&demand.node)?.0).get(demand.position)?;
        let confirm = |old: Option<Value>, new| {
            confirm(Trial { old: old.map(|old| tidied(version, old)), new: tidied(version, new) })
        };
        let attempt = |crd: &mut Crd, alone| {
            without(crd, demand, alone, |crd| {
                let side = Side::new(crd, crd.versions.first()?);
                let (slot, searcher) =
                    (side.root().follow(&demand.node)?, Searcher::new(server.clone()));
                Attempt { demand, constraint, side: &side, slot, alone, searcher }.run(&confirm)
            })
        };
        attempt(&mut self.crd, true).or_else(|| attempt(&mut self.lax, false))
    }
}

/// A search in a CRD that lacks the constraint.
struct Attempt<'a> {
    demand: &'a Demand,
    constraint: Constraint<'a>,
    side: &'a Side<'a>,
    slot: Slot<'a>,
    /// Whether all the other constraints are in force.
    alone: bool,
    searcher: Searcher,
}

impl Attempt<'_> {
    fn run<T>(&self, confirm: &impl Fn(Option<Value>, Value) -> Option<T>) -> Option<T> {
        let Self { constraint, slot, searcher, .. } = self;
        let predicate = constraint.predicate(slot, &searcher.server);
        let (test, is_for_updates) = match *constraint {
            Constraint::Rule(schema, own) => (
                Some(cel::Test::new(own, schema, slot.pruning().is_resource())),
                rule::is_for_updates(own),
            ),
            _ => (None, false),
        };
        // A rule that is false makes a better test than one that stops with an error.
        let breaks = |new: &Value, old: Option<&Value>| {
            let (new, old) = (slot.normalise(new), old.map(|old| slot.normalise(old)));
            let stops =
                |test: &cel::Test| test.error(&searcher.server, &new, old.as_ref()).is_some();
            predicate.holds(&new, old.as_ref()) == Some(false)
                && !(self.alone && test.as_ref().is_some_and(stops))
        };
        let plain = constraint.marks(slot);
        let mut varied = plain.clone();
        vary(slot, &mut varied, 3);
        let varied = Some(varied).filter(|varied| test.is_some() && *varied != plain);
        [plain].into_iter().chain(varied).find_map(|marks| {
            searcher.restart();
            let is_refused = |value: &Value| breaks(value, None);
            let seeds = cases_where(slot, &marks, MAX_SEEDS, is_refused, searcher).values;
            let created =
                seeds.into_iter().find_map(|seed| confirm(None, self.grow(seed, &is_refused)?));
            if created.is_some() || !is_for_updates {
                return created;
            }
            searcher.restart();
            let values = cases(slot, &marks, MAX_UPDATED, searcher).values;
            let olds = values.iter().filter(|old| !predicate.refuses(&slot.normalise(old)));
            let pairs = olds
                .filter_map(|old| Some((old, values.iter().find(|new| breaks(new, Some(old)))?)));
            pairs.take(MAX_SEEDS).find_map(|(old, new)| {
                let stored = self.grow(old.clone(), &|old| breaks(new, Some(old)))?;
                let old = value_at(&stored, &self.demand.node)?;
                let seed = self.with(&stored, new.clone());
                let updated = self.complete(seed, &|new| breaks(new, Some(old)))?;
                confirm(Some(stored), updated)
            })
        })
    }

    /// A whole object around `value`, or around another that `is_wanted`.
    fn grow(&self, value: Value, is_wanted: &dyn Fn(&Value) -> bool) -> Option<Value> {
        self.searcher.restart();
        let path = self.demand.node.segments();
        self.complete(sample_with(&[self.side.root()], path, value, &self.searcher), is_wanted)
    }

    fn complete(&self, seed: Value, is_wanted: &dyn Fn(&Value) -> bool) -> Option<Value> {
        let shows = |object: &Value| value_at(object, &self.demand.node).is_some_and(is_wanted);
        let (sides, roots) = (&[self.side], &[self.side.root()]);
        Some(
            Search { sides, roots, shows: &shows, searcher: &self.searcher }.complete(seed)?.object,
        )
    }

    /// `object` with another value in the place, which in a list is the first item.
    fn with(&self, object: &Value, value: Value) -> Value {
        let segments = self.demand.node.segments().iter();
        let first = |segment: &Segment| match segment {
            Segment::AnyItem => 0.into(),
            other => other.clone(),
        };
        replaced(object, &segments.map(first).collect::<Vec<_>>(), value)
    }
}

/// Marks some parts of each object or list that is read whole, so that its cases differ within.
fn vary(slot: &Slot, marks: &mut Marks, depth: usize) {
    let is_whole = marks.opaque && marks.below.is_empty() && depth > 0;
    if is_whole && slot.allows(Kind::Array) {
        marks.at([Segment::AnyItem]).opaque = true;
    } else if is_whole {
        slot.named_keys().into_iter().take(2).for_each(|key| marks.at([key.into()]).opaque = true);
    }
    for (segment, below) in &mut marks.below {
        slot.step(segment)
            .iter()
            .for_each(|child| vary(child, below, depth - usize::from(is_whole)));
    }
}

/// Without its name, unless the schema may care for it: a suite's runner makes one up.
fn tidied(version: &Version, mut object: Value) -> Value {
    let reads_name = |root: &Schema| {
        root.keywords().validations.iter().any(|rule| rule.rule.contains("metadata"))
            || root
                .properties
                .get("metadata")
                .is_some_and(|metadata| !metadata.properties.is_empty())
    };
    if let Some(fields) = object.as_object_mut() {
        fields.sort_keys();
        if !version.schema.as_deref().is_some_and(reads_name) {
            fields.shift_remove("metadata");
        }
    }
    object
}
