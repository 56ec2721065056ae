//! Declared fields that no value passes, and values of an `enum` that never do.

use crdlint_manifest::Path;
use serde_json::{Value, json};

use super::{Audit, in_witness};
use crate::pattern::{is_match, translate};
use crate::validate::{NewerFormat, numbers};
use crate::witness::{
    Constraint, Kind, Marks, Predicate, Side, Slot, cases_where, sample, sample_with,
};
use crate::{Keywords, Schema, Type};

/// A field, or one of its listed values, that the server always refuses.
pub struct Unusable {
    /// The field.
    pub path: Path,
    /// Its schema or the listed value, in the CRD's document.
    pub source: Path,
    /// The value of its `enum`; `None` if no value at all is accepted.
    pub value: Option<Value>,
    /// The bound for which every integer is refused, if that is the fault.
    pub bound: Option<Bound>,
    /// Why the server refuses the witness.
    pub reason: String,
    /// Something singles it out, as is done to retire a value or to narrow a shared type.
    pub is_deliberate: bool,
    /// An object that tries to use it.
    pub witness: Value,
}

/// What is wrong with a bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bound {
    /// A `maximum` is rounded up to 2^63 or beyond, and wraps round.
    Overflows,
    /// It does not fit this format.
    Misfits(&'static str),
}

impl Audit<'_> {
    /// Only what is proved: a search that finds no value shows nothing.
    pub fn unusable_fields(&self) -> Vec<Unusable> {
        let fatal_default = self.crd.fatal_default();
        let faults = |(path, schema): (Path, &Schema)| {
            let side = self.side()?;
            let slot = self.begin(&side, &path)?;
            let node = Node { audit: self, side: &side, path, schema, slot };
            if let Some(source) = fatal_default.clone() {
                let found = node.refusal(&node.path, sample(&node.slot, &self.searcher))?;
                return Some(vec![Unusable { source, ..found }]);
            }
            let mut faults = match schema.ty {
                _ if overflows(schema.keywords()) => {
                    Vec::from_iter(node.broken_bound("maximum", Bound::Overflows))
                }
                _ if !schema.keywords().enumeration.is_empty() => node.refused_members(),
                Some(Type::Object) if !schema.keywords().one_of.is_empty() => node.shut_out_keys(),
                _ => node.contradiction().into_iter().collect(),
            };
            if faults.iter().all(|fault| fault.value.is_some()) {
                faults.extend(node.misfit());
            }
            Some(faults)
        };
        let suspects = match fatal_default {
            Some(_) => self.version.schema.iter().map(|root| (Path::root(), &**root)).collect(),
            None => self.nodes(is_suspect),
        };
        suspects.into_iter().filter_map(faults).flatten().collect()
    }
}

struct Node<'a> {
    audit: &'a Audit<'a>,
    side: &'a Side<'a>,
    path: Path,
    schema: &'a Schema,
    slot: Slot<'a>,
}

impl Node<'_> {
    fn predicates(&self) -> Vec<Predicate<'_>> {
        let mut predicates = self.slot.predicates(self.audit.server);
        predicates.retain(|predicate| !predicate.constraint.is_for_updates());
        predicates
    }

    fn misfit(&self) -> Option<Unusable> {
        let format = NewerFormat::of(self.schema)?;
        let key = format.misfits(self.schema.keywords()).next()?;
        let is_enforced = self.audit.server.has(format.feature());
        is_enforced.then(|| self.broken_bound(key, Bound::Misfits(format.name())))?
    }

    fn broken_bound(&self, key: &str, bound: Bound) -> Option<Unusable> {
        let own = self.schema.keywords();
        let plain = Some(sample(&self.slot, &self.audit.searcher)).filter(Value::is_i64);
        let value =
            plain.unwrap_or_else(|| json!(own.minimum.map_or(1.0, f64::ceil).max(1.0) as i64));
        let found = self.refusal(&self.path, value).filter(|_| self.slot.allows(Kind::Integer))?;
        Some(Unusable { source: found.source.child(key), bound: Some(bound), ..found })
    }

    fn refused_members(&self) -> Vec<Unusable> {
        let predicates = self.predicates();
        // Generators list null for an optional field, and nobody writes it.
        let members = self.schema.keywords().enumeration.iter().enumerate();
        let members = members.filter(|(_, member)| !member.is_null());
        let refusal = |(index, member)| {
            let value = self.slot.normalise(member);
            Some((
                index,
                member,
                predicates.iter().find(|predicate| predicate.refuses(&value))?.constraint,
            ))
        };
        let refused: Vec<_> = members.clone().filter_map(refusal).collect();
        if let Some(&(_, first, _)) = refused.first().filter(|_| refused.len() == members.count()) {
            let is_for_items = self.schema.ty == Some(Type::Array) && !first.is_array();
            let value = if is_for_items { json!([first]) } else { first.clone() };
            let whole = |found: Unusable| Unusable { source: found.source.child("enum"), ..found };
            return self.refusal(&self.path, value).map(whole).into_iter().collect();
        }
        let unusable = |(index, member, by): (usize, &Value, Constraint)| {
            let found = self.refusal(&self.path, member.clone())?;
            let (marks, source) = (by.marks(&self.slot), found.source.child("enum").child(index));
            let is_deliberate = matches!(by, Constraint::Not(_))
                || matches!(by, Constraint::Rule(..) | Constraint::Branch(_))
                    && marks.patterns.is_empty()
                    && marks.sizes.is_empty();
            Some(Unusable { source, value: Some(member.clone()), is_deliberate, ..found })
        };
        refused.into_iter().filter_map(unusable).collect()
    }

    fn contradiction(&self) -> Option<Unusable> {
        let (own, predicates) = (self.schema.keywords(), self.predicates());
        let plain = sample(&self.slot, &self.audit.searcher);
        if !plain.is_null() && !predicates.iter().any(|predicate| predicate.refuses(&plain)) {
            return None;
        }
        if !self.is_never(|value| !value.is_null()) {
            return None;
        }
        let value = match self.schema.ty {
            _ if !plain.is_null() => plain,
            Some(Type::Integer | Type::Number) => {
                json!(own.minimum.map_or(1, |least| least as i64))
            }
            Some(Type::Boolean) => json!(true),
            _ => json!("example"),
        };
        let is_deliberate = own.validations.iter().any(|rule| rule.rule.trim() == "false")
            || own.not.as_deref() == Some(&Schema::default());
        Some(Unusable { is_deliberate, ..self.refusal(&self.path, value)? })
    }

    /// The alternatives of a `oneOf` that lose to a key which is always set.
    fn shut_out_keys(&self) -> Vec<Unusable> {
        let searcher = &self.audit.searcher;
        let branches = self.schema.keywords().one_of.iter();
        let mut keys: Vec<_> = branches.flat_map(|branch| &branch.required).collect();
        keys.sort();
        keys.dedup();
        keys.retain(|key| !self.schema.required.contains(key));
        let unusable = |key: &String| {
            let value = sample(&self.slot.key(key)?, searcher);
            let is_never = self.is_never(|object| object.get(key).is_some());
            is_never.then(|| self.refusal(&self.path.child(key.as_str()), value))?
        };
        keys.into_iter().filter_map(unusable).collect()
    }

    /// Whether it is proved that the node takes no value which is `wanted`.
    fn is_never(&self, wanted: impl Fn(&Value) -> bool) -> bool {
        let (constraints, mut marks) = (self.slot.constraints(), Marks::default());
        constraints.iter().for_each(|constraint| marks.refine(constraint.marks(&self.slot)));
        marks.typed = true;
        let found = cases_where(&self.slot, &marks, 1, wanted, &self.audit.searcher);
        found.complete
            && found.values.is_empty()
            && !constraints.iter().any(|own| own.is_for_updates())
    }

    /// An object with `value` at `path`, if the server refuses it for this node.
    fn refusal(&self, path: &Path, value: Value) -> Option<Unusable> {
        let Audit { server, searcher, .. } = self.audit;
        let witness = sample_with(&[self.side.root()], path.segments(), value, searcher);
        let (node, violations) =
            (in_witness(&self.path), server.admit(self.side.crd, &witness).violations);
        let reason = violations.iter().find(|violation| node.covers(&violation.path))?.to_string();
        let (path, source) = (path.clone(), self.audit.source(path));
        Some(Unusable {
            path,
            source,
            value: None,
            bound: None,
            reason,
            is_deliberate: false,
            witness,
        })
    }
}

fn overflows(own: &Keywords) -> bool {
    own.maximum.is_some_and(numbers::overflows)
}

/// Whether two of a node's keywords may be at odds.
fn is_suspect(schema: &Schema) -> bool {
    let Some(own) = schema.keywords.as_deref() else { return false };
    let format = NewerFormat::of(schema);
    if overflows(own) || format.is_some_and(|format| format.misfits(own).next().is_some()) {
        return true;
    }
    let is_inverted = |(least, most): (Option<i64>, Option<i64>)| most.is_some() && least > most;
    let is_scalar = !matches!(schema.ty, None | Some(Type::Object | Type::Array));
    let has_logic = !own.all_of.is_empty()
        || own.not.is_some()
        || own.validations.iter().any(|rule| !rule.rule.contains("oldSelf"));
    let sizes = [
        (own.min_length, own.max_length),
        (own.min_items, own.max_items),
        (own.min_properties, own.max_properties),
        (Some(schema.required.len() as i64), own.max_properties),
    ];
    if !own.enumeration.is_empty() {
        let is_plain = |constraint| match constraint {
            Constraint::NewerFormat(format) => {
                own.enumeration.iter().all(|member| format.fault(member).is_none())
            }
            other => matches!(other, Constraint::Type(_) | Constraint::Enum(_)),
        };
        return !own.enumeration.iter().all(|member| Kind::of(member).has_type(schema))
            || !Constraint::all(schema).into_iter().all(is_plain);
    }
    let has_fixed_key = !schema.required.is_empty() || schema.properties.defaulted().count() > 0;
    is_scalar && has_logic
        || !own.one_of.is_empty() && has_fixed_key
        || sizes.into_iter().any(is_inverted)
        || own.minimum.zip(own.maximum).is_some_and(|(least, most)| most - least <= 1.0)
        || own.pattern.as_deref().is_some_and(|pattern| may_match_nothing(pattern, own))
}

fn may_match_nothing(pattern: &str, own: &Keywords) -> bool {
    // As when it is wrapped in slashes or in quotes.
    if is_match!(r"[^\[(|\\:)]\^|[^\\]\$[^)|\]]", pattern) {
        return true;
    }
    let least = own.min_length.unwrap_or(0) as usize;
    let most = own.max_length.map_or(usize::MAX, |most| most as usize);
    let may_be_long = own.max_length.is_some() && (pattern.len() > most || pattern.contains('{'));
    let parsed =
        (least > 1 || may_be_long).then(|| regex_syntax::parse(&translate(pattern).ok()?).ok());
    parsed.flatten().is_some_and(|hir| {
        let lengths = hir.properties();
        lengths.minimum_len() > Some(most)
            || lengths.maximum_len().is_some_and(|longest| longest < least)
    })
}
