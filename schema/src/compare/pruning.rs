//! The walk that finds where a version prunes what the base kept, and how grave each place is.

use std::collections::BTreeSet;

use crdlint_manifest::{Path, Segment};

use super::{LossKind, is_same};
use crate::prune::RESOURCE_KEYS;
use crate::witness::{Kind, Slot, drops_null};
use crate::{Additional, Pruning, Schema, Version};

pub(super) struct Dropped {
    pub path: Path,
    pub kind: LossKind,
    /// A key at or below `path` that is dropped.
    pub probe: Path,
}

/// The part that a version plays in a write.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// It prunes and validates.
    Request,
    /// It only prunes, so values of the wrong type count too.
    Storage,
}

/// What `new` drops of the values of `root`.
pub(super) fn dropped(root: &Slot, new: &Version, stage: Stage) -> Vec<Dropped> {
    let mut walk = Walk { new, stage, path: Path::root(), found: Vec::new() };
    walk.place(root, new.pruning(), Above { origin: Origin::Declared, has_marker: false });
    walk.found
}

struct Walk<'a> {
    new: &'a Version,
    stage: Stage,
    path: Path,
    found: Vec<Dropped>,
}

/// What the enclosing object says about a place.
#[derive(Clone, Copy)]
struct Above {
    origin: Origin,
    /// Whether it has a preserve marker in the head.
    has_marker: bool,
}

/// Why the base could hold data at a place.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// It is declared, or inside an object that was meant to be open.
    Declared,
    /// It is inside an open object whose closing is already reported.
    Reported,
    /// It is under a key that a list of properties left out, and that only `v1beta1` kept.
    Unlisted,
}

impl Walk<'_> {
    fn place(&mut self, old: &Slot, new: Pruning, above: Above) {
        if new.is_off() || old.prunings().any(|old| is_same(old, new)) {
            return;
        }
        let before = self.found.len();
        if self.meets(Kind::Object, old, new) {
            self.object(old, new, above);
        }
        let has_items = new.schema().is_some() || !old.is_undescribed();
        let is_lost = self.found.get(before).is_some_and(|first| first.path == self.path);
        if has_items && !is_lost && self.meets(Kind::Array, old, new) {
            self.below(Segment::AnyItem, |walk| walk.place(&old.item(), new.item(), above));
        }
    }

    /// Whether values of this kind get as far as being stored on both sides.
    fn meets(&self, kind: Kind, old: &Slot, new: Pruning) -> bool {
        old.allows(kind)
            && (self.stage == Stage::Storage || new.schema().is_none_or(|new| kind.may_pass(new)))
    }

    fn object(&mut self, old: &Slot, new: Pruning, above: Above) {
        let named: BTreeSet<&str> =
            old.named_keys().into_iter().filter(|key| old.key(key).is_some()).collect();
        let is_open = old.other_key().is_some();
        let declared = || new.schema().into_iter().flat_map(|schema| schema.properties.names());
        if new.other_key().is_none()
            && !new.is_resource()
            && declared().next().is_none()
            && (is_open || named.len() > 1)
        {
            return self.emptied(&named, above);
        }
        let mut origin = above.origin;
        if is_open && new.other_key().is_none() && self.closed(old, new, above) {
            origin = Origin::Reported;
        } else if origin == Origin::Declared && lists_its_keys(old) && !is_meant_open(old) {
            origin = Origin::Unlisted;
        }
        let before = self.found.len();
        let status =
            self.path.is_root().then_some("status").filter(|_| self.new.status_subresource);
        let keys: BTreeSet<&str> = named.iter().copied().chain(declared()).chain(status).collect();
        for key in keys {
            let is_own = named.contains(key)
                || (self.path.is_root() && key == "spec" && origin == Origin::Unlisted);
            let origin = if is_own { Origin::Declared } else { origin };
            self.field(key.into(), old.key(key), new, origin);
        }
        if new.other_key().is_some() {
            self.field(Segment::AnyValue, old.other_key(), new, origin);
        }
        self.fold_flattened(new, before);
    }

    fn field(&mut self, segment: Segment, old: Option<Slot>, parent: Pruning, origin: Origin) {
        let Some(old) = old else { return };
        let new = parent.step(&segment);
        let is_refused = self.stage == Stage::Request
            && new.is_some_and(|new| new.schema().is_none() && !new.is_off())
            && additional(parent) == Some(&Additional::Forbidden);
        let is_status =
            self.path.is_root() && self.new.status_subresource && segment == "status".into();
        let origin = if old.is_undescribed() { origin } else { Origin::Declared };
        self.below(segment, |walk| match new {
            None if is_status => walk.report(LossKind::Status, None),
            None => walk.report(LossKind::Property, None),
            Some(_) if is_refused => {}
            Some(new) => {
                if loses_null(&old, new) {
                    walk.report(LossKind::Null, None);
                }
                walk.place(&old, new, Above { origin, has_marker: parent.preserves() });
            }
        });
    }

    fn emptied(&mut self, named: &BTreeSet<&str>, above: Above) {
        let kind = if above.origin == Origin::Unlisted {
            LossKind::DeclaredEmpty
        } else {
            LossKind::Emptied
        };
        let is_metadata = self.path.last_key() == Some("metadata");
        let key = match named.first() {
            _ if is_metadata && (named.is_empty() || named.contains("labels")) => "labels".into(),
            Some(&key) => key.into(),
            None => Segment::AnyValue,
        };
        self.report(kind, Some(key));
    }

    /// Reports an object that no longer keeps undeclared keys; says whether that covers all below
    /// it.
    fn closed(&mut self, old: &Slot, new: Pruning, above: Above) -> bool {
        let is_root = self.path.is_root();
        let is_stub = is_root
            && old.named_keys().into_iter().all(is_boilerplate)
            && new.schema().is_none_or(|new| new.properties.names().all(is_boilerplate));
        if is_stub {
            self.below("spec".into(), |walk| walk.report(LossKind::Emptied, None));
            return true;
        }
        let is_map = |schema: &Schema| {
            schema.additional_properties.is_some() && schema.properties.is_empty()
        };
        let kind = match above.origin {
            _ if old.pruning().schema().is_some_and(is_map) => LossKind::Map,
            Origin::Reported => return true,
            _ if is_meant_open(old) && !old.is_undescribed() => LossKind::Closed,
            _ if above.has_marker => LossKind::BelowMarker,
            Origin::Declared if !is_root && !lists_its_keys(old) => LossKind::Closed,
            _ => LossKind::Unlisted(1),
        };
        self.report(kind, Some(Segment::AnyValue));
        kind != LossKind::Unlisted(1)
    }

    /// Makes one finding of all that is lost under the undeclared keys of
    /// `additionalProperties: true`.
    fn fold_flattened(&mut self, new: Pruning, since: usize) {
        let Some(schema) = new
            .schema()
            .filter(|it| it.additional_properties.is_some() && it.map_values().is_none())
        else {
            return;
        };
        let depth = self.path.segments().len();
        let is_undeclared = |found: &mut Dropped| match found.path.segments().get(depth) {
            Some(Segment::Key(key)) => !schema.properties.contains(key),
            _ => true,
        };
        let folded: Vec<Dropped> = self.found.extract_if(since.., is_undeclared).collect();
        let flattened = |first: Dropped| Dropped {
            path: self.path.clone(),
            kind: LossKind::Flattened,
            ..first
        };
        let flattened = folded.into_iter().next().map(flattened);
        self.found.extend(flattened);
    }

    fn below(&mut self, segment: Segment, walk: impl FnOnce(&mut Self)) {
        self.path.push(segment);
        walk(self);
        self.path.pop();
    }

    /// Reports this place, where `key` is dropped, or else the place itself.
    fn report(&mut self, kind: LossKind, key: Option<Segment>) {
        let probe = self.path.segments().iter().cloned().chain(key).collect();
        self.found.push(Dropped { path: self.path.clone(), kind, probe });
    }
}

fn additional<'a>(place: Pruning<'a>) -> Option<&'a Additional> {
    place.schema()?.additional_properties.as_ref()
}

/// Whether a root key says nothing about what objects are for.
fn is_boilerplate(key: &str) -> bool {
    RESOURCE_KEYS.contains(&key) || key == "status"
}

fn lists_its_keys(old: &Slot) -> bool {
    let is_implicit = |key: &str| old.pruning().is_resource() && RESOURCE_KEYS.contains(&key);
    !old.named_keys().into_iter().all(is_implicit)
}

/// Whether the base asks for undeclared keys to be kept, as opposed to not pruning at all.
fn is_meant_open(old: &Slot) -> bool {
    let asks =
        |schema: &Schema| schema.preserve_unknown_fields || schema.additional_properties.is_some();
    old.pruning().preserves() || old.pruning().schema().is_some_and(asks)
}

/// A field that merely gains a type loses its null too, but what it now refuses matters more.
fn loses_null(old: &Slot, new: Pruning) -> bool {
    let was_nullable = old.pruning().schema().is_some_and(|old| old.nullable);
    let is_typeless = new.schema().is_some_and(|new| new.ty.is_none());
    drops_null(new) && old.allows(Kind::Null) && (was_nullable || is_typeless)
}
