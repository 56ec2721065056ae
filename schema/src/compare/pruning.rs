//! Where a version prunes what the base kept, and how grave each place is.

use std::collections::BTreeSet;

use crdlint_manifest::{Path, Segment};

use super::LossKind;
use super::walk::{self, Visitor, is_same, walk};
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
pub(super) fn dropped(root: Slot, new: &Version, stage: Stage) -> Vec<Dropped> {
    let mut drops = Drops { has_status: new.status_subresource, stage, found: Vec::new() };
    walk(&mut drops, root, new.pruning());
    drops.found
}

type Pair<'a> = walk::Pair<Slot<'a>, Pruning<'a>>;

struct Drops {
    /// Whether the head has the status subresource.
    has_status: bool,
    stage: Stage,
    found: Vec<Dropped>,
}

/// A place that the walk is inside.
struct Entered<'a> {
    new: Pruning<'a>,
    above: Above,
    /// The keys that the base names and keeps.
    named: BTreeSet<&'a str>,
    /// Why the base could hold data under any other key.
    origin: Origin,
    /// Where in `found` its own findings begin, and those under its keys.
    first: usize,
    first_under_keys: usize,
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

impl<'a> Visitor<'a> for Drops {
    type Old = Slot<'a>;
    type New = Pruning<'a>;
    type State = Entered<'a>;

    fn enter(&mut self, pair: &Pair<'a>, parent: Option<&Entered<'a>>) -> Option<Entered<'a>> {
        let above = match parent.zip(pair.path.segments().last()) {
            None => Above { origin: Origin::Declared, has_marker: false },
            Some((list, Segment::AnyItem)) => list.above,
            Some((object, _)) => self.field(pair, object)?,
        };
        let (new, first) = (pair.new, self.found.len());
        // What the base's storage version pruned alike was never kept.
        if new.is_off() || pair.old.later().any(|old| is_same(old, new)) {
            return None;
        }
        let (named, origin) = (BTreeSet::new(), above.origin);
        Some(Entered { new, above, named, origin, first, first_under_keys: first })
    }

    fn keys(&mut self, pair: &Pair<'a>, object: &mut Entered<'a>) -> Vec<Segment> {
        let Pair { path, old, new } = pair;
        if !self.meets(Kind::Object, pair) {
            return Vec::new();
        }
        object.named = old.named_keys().into_iter().filter(|key| old.key(key).is_some()).collect();
        let (is_open, is_closed) = (old.other_key().is_some(), new.other_key().is_none());
        let declared = || new.schema().into_iter().flat_map(|schema| schema.properties.names());
        if is_closed
            && !new.is_resource()
            && declared().next().is_none()
            && (is_open || object.named.len() > 1)
        {
            self.emptied(path, object);
            return Vec::new();
        }
        if is_open && is_closed && self.closed(pair, object.above) {
            object.origin = Origin::Reported;
        } else if object.origin == Origin::Declared && lists_its_keys(old) && !is_meant_open(old) {
            object.origin = Origin::Unlisted;
        }
        let is_newly_resource = new.is_resource() && !old.prunings().any(Pruning::is_resource);
        let had_any_metadata = || {
            old.key("metadata")
                .is_some_and(|old| old.allows(Kind::Object) && old.other_key().is_some())
        };
        if self.stage == Stage::Request && is_newly_resource && had_any_metadata() {
            self.report(&path.child("metadata"), LossKind::Metadata, Some(Segment::AnyValue));
        }
        object.first_under_keys = self.found.len();
        let status = (path.is_root() && self.has_status).then_some("status");
        let keys: BTreeSet<&str> =
            object.named.iter().copied().chain(declared()).chain(status).collect();
        keys.into_iter()
            .map(Segment::from)
            .chain((!is_closed).then_some(Segment::AnyValue))
            .collect()
    }

    fn dropped(&mut self, path: Path) {
        let is_status = self.has_status && path == Path::from(["status"]);
        self.report(&path, if is_status { LossKind::Status } else { LossKind::Property }, None);
    }

    /// Makes one finding of all that is lost under the undeclared keys of
    /// `additionalProperties: true`.
    fn leave_keys(&mut self, Pair { path, new, .. }: &Pair<'a>, object: &Entered<'a>) {
        let is_flat = |schema: &&Schema| {
            schema.additional_properties.is_some() && schema.map_values().is_none()
        };
        let Some(schema) = new.schema().filter(is_flat) else { return };
        let is_undeclared =
            |found: &mut Dropped| match found.path.segments().get(path.segments().len()) {
                Some(Segment::Key(key)) => !schema.properties.contains(key),
                _ => true,
            };
        let folded: Vec<_> =
            self.found.extract_if(object.first_under_keys.., is_undeclared).collect();
        let flattened = |first| Dropped { path: path.clone(), kind: LossKind::Flattened, ..first };
        self.found.extend(folded.into_iter().next().map(flattened));
    }

    fn has_items(&self, pair: &Pair<'a>, list: &Entered<'a>) -> bool {
        let is_described = pair.new.schema().is_some() || !pair.old.is_undescribed();
        let is_lost = self.found.get(list.first).is_some_and(|first| first.path == pair.path);
        is_described && !is_lost && self.meets(Kind::Array, pair)
    }
}

impl Drops {
    /// Whether values of this kind get as far as being stored on both sides.
    fn meets(&self, kind: Kind, Pair { old, new, .. }: &Pair) -> bool {
        old.allows(kind)
            && (self.stage == Stage::Storage || new.schema().is_none_or(|new| kind.may_pass(new)))
    }

    /// Looks at a key that both sides keep. `None` if the head refuses it instead.
    fn field(&mut self, Pair { path, old, new }: &Pair, object: &Entered) -> Option<Above> {
        let is_refused = self.stage == Stage::Request
            && new.schema().is_none()
            && !new.is_off()
            && additional(object.new) == Some(&Additional::Forbidden);
        if is_refused {
            return None;
        }
        if loses_null(old, *new) {
            self.report(path, LossKind::Null, None);
        }
        let is_own = !old.is_undescribed()
            || path.last_key().is_some_and(|key| object.named.contains(key))
            || (object.origin == Origin::Unlisted && *path == Path::from(["spec"]));
        let origin = if is_own { Origin::Declared } else { object.origin };
        Some(Above { origin, has_marker: object.new.preserves() })
    }

    fn emptied(&mut self, path: &Path, Entered { named, above, .. }: &Entered) {
        let kind = if above.origin == Origin::Unlisted {
            LossKind::DeclaredEmpty
        } else {
            LossKind::Emptied
        };
        let is_metadata = path.last_key() == Some("metadata");
        let key = match named.first() {
            _ if is_metadata && (named.is_empty() || named.contains("labels")) => "labels".into(),
            Some(&key) => key.into(),
            None => Segment::AnyValue,
        };
        self.report(path, kind, Some(key));
    }

    /// Reports an object that no longer keeps undeclared keys; says whether that covers all below
    /// it.
    fn closed(&mut self, Pair { path, old, new }: &Pair, above: Above) -> bool {
        let is_stub = path.is_root()
            && old.named_keys().into_iter().all(is_boilerplate)
            && new.schema().is_none_or(|new| new.properties.names().all(is_boilerplate));
        if is_stub {
            self.report(&path.child("spec"), LossKind::Emptied, None);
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
            Origin::Declared if !path.is_root() && !lists_its_keys(old) => LossKind::Closed,
            _ => LossKind::Unlisted(1),
        };
        self.report(path, kind, Some(Segment::AnyValue));
        kind != LossKind::Unlisted(1)
    }

    /// Reports a place where `key` is dropped, or else the place itself.
    fn report(&mut self, path: &Path, kind: LossKind, key: Option<Segment>) {
        let probe = path.segments().iter().cloned().chain(key).collect();
        self.found.push(Dropped { path: path.clone(), kind, probe });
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
