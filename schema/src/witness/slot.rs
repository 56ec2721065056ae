//! One place in an object, with every schema that judges it and every pruning that it must survive.

use std::collections::BTreeSet;

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{Constraint, Kind, Predicate, Searcher, resource};
use crate::admit::defaults;
use crate::{Additional, ApiServer, Pruning, Schema, ValidationRule};

#[derive(Debug, Clone)]
pub(crate) struct Slot<'a> {
    /// Pruning by the version that the object is written in.
    pruning: Pruning<'a>,
    /// Pruning that comes later: by the storage version, or by a second CRD.
    later: Vec<Pruning<'a>>,
    schemas: Vec<&'a Schema>,
    drops_null: bool,
    /// Rules of this very place that are not asked.
    waived: Vec<&'a ValidationRule>,
}

impl<'a> Slot<'a> {
    pub fn new(pruning: Pruning<'a>, later: Vec<Pruning<'a>>, schemas: Vec<&'a Schema>) -> Self {
        Self { pruning, later, schemas, drops_null: false, waived: Vec::new() }
    }

    /// The place as it would be without some of its own rules.
    pub fn without(&self, waived: Vec<&'a ValidationRule>) -> Self {
        Self { waived, ..self.clone() }
    }

    /// The place for values that both places keep and accept.
    pub fn and(mut self, other: &Self) -> Self {
        self.later.extend(other.prunings());
        self.schemas.extend(&other.schemas);
        self
    }

    pub fn pruning(&self) -> Pruning<'a> {
        self.pruning
    }

    /// The place under a key; `None` if the key is dropped or forbidden.
    pub fn key(&self, name: &str) -> Option<Self> {
        self.field(|pruning| pruning.key(name), |schema| schema.properties.get(name))
    }

    /// The place under a key that no schema names; `None` if such keys are dropped or forbidden.
    pub fn other_key(&self) -> Option<Self> {
        self.field(Pruning::other_key, |_| None)
    }

    pub fn item(&self) -> Self {
        let schemas = self.conjuncts().into_iter().filter_map(|schema| schema.items.as_deref());
        let later = self.later.iter().map(|pruning| pruning.item()).collect();
        Self::new(self.pruning.item(), later, schemas.collect()).with_implicit_keys()
    }

    pub fn step(&self, segment: &Segment) -> Option<Self> {
        match segment {
            Segment::Key(name) => self.key(name),
            Segment::AnyValue => self.other_key(),
            Segment::Index(_) | Segment::AnyItem => Some(self.item()),
        }
    }

    pub fn follow(&self, path: &Path) -> Option<Self> {
        path.segments().iter().try_fold(self.clone(), |slot, segment| slot.step(segment))
    }

    /// Whether some value of this kind may be kept here. `false` is certain; `true` is not.
    pub fn allows(&self, kind: Kind) -> bool {
        !(kind == Kind::Null && self.drops_null)
            && self.schemas.iter().all(|schema| kind.may_pass(schema))
    }

    /// Whether a null here is dropped, or replaced by a default, before anything judges it.
    pub fn drops_null(&self) -> bool {
        self.drops_null
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(|kind| self.allows(*kind))
    }

    /// Whether no schema says anything about this place.
    pub fn is_undescribed(&self) -> bool {
        self.schemas.is_empty()
    }

    /// The keys that some schema names, whether or not they are kept.
    pub fn named_keys(&self) -> BTreeSet<&'a str> {
        let pruners = self.later.iter().filter_map(|pruning| pruning.schema());
        let schemas = self.conjuncts().into_iter().chain(pruners);
        schemas.flat_map(|schema| schema.properties.names()).collect()
    }

    pub fn constraints(&self) -> Vec<Constraint<'a>> {
        let all = self.schemas.iter().flat_map(|schema| Constraint::all(schema));
        all.filter(|own| !matches!(own, Constraint::Rule(_, rule) if self.waived.contains(rule)))
            .collect()
    }

    pub fn predicates(&self, server: &ApiServer) -> Vec<Predicate<'a>> {
        self.constraints().into_iter().map(|own| own.predicate(self, server)).collect()
    }

    /// Tells whether the place's own constraints let a scalar through.
    pub fn acceptor(&self, server: &ApiServer) -> impl Fn(&Value) -> bool {
        let predicates = self.predicates(server);
        move |value| {
            self.allows(Kind::of(value)) && !predicates.iter().any(|own| own.refuses(value))
        }
    }

    /// The steps that it takes to get its constraints ready.
    pub fn cost(&self) -> usize {
        self.schemas.iter().copied().map(Searcher::cost_of_node).sum()
    }

    /// The schemas that must all match, with those under `allOf`.
    pub fn conjuncts(&self) -> Vec<&'a Schema> {
        let mut schemas = self.schemas.clone();
        let mut next = 0;
        while let Some(&schema) = schemas.get(next) {
            schemas.extend(&schema.keywords().all_of);
            next += 1;
        }
        schemas
    }

    /// A value as validation sees it: pruned, without its nulls, and with its defaults.
    pub fn normalise(&self, value: &Value) -> Value {
        let mut value = value.clone();
        if let Some(schema) = self.pruning.schema().filter(|_| !self.pruning.is_off()) {
            self.pruning.prune(&mut value);
            defaults::drop_nulls(schema, &mut value);
            // This only guides the search; admitting the whole object reports the limit.
            defaults::apply(self.pruning, &mut value).ok();
        }
        value
    }

    pub fn prunings(&self) -> impl Iterator<Item = Pruning<'a>> {
        [self.pruning].into_iter().chain(self.later())
    }

    pub fn later(&self) -> impl Iterator<Item = Pruning<'a>> {
        self.later.iter().copied()
    }

    fn field(
        &self,
        prune: impl Fn(Pruning<'a>) -> Option<Pruning<'a>>,
        property: impl Fn(&'a Schema) -> Option<&'a Schema>,
    ) -> Option<Self> {
        let later = self.later.iter().map(|pruning| prune(*pruning)).collect::<Option<_>>()?;
        let mut slot = Self::new(prune(self.pruning)?, later, Vec::new());
        for schema in self.conjuncts() {
            let child = property(schema).or_else(|| schema.map_values());
            if child.is_none() && schema.additional_properties == Some(Additional::Forbidden) {
                return None;
            }
            slot.schemas.extend(child);
        }
        let drops_null = slot.prunings().any(drops_null);
        Some(Self { drops_null, ..slot }.with_implicit_keys())
    }

    fn with_implicit_keys(mut self) -> Self {
        if self.pruning.is_resource() {
            self.schemas.push(resource::embedded());
        } else if self.later().any(Pruning::is_resource) {
            self.schemas.push(resource::embedded_in_storage());
        }
        self
    }
}

/// Whether a null under a key is dropped, or replaced by a default.
pub(crate) fn drops_null(pruning: Pruning) -> bool {
    !pruning.is_off() && pruning.schema().is_some_and(|schema| !schema.nullable)
}
