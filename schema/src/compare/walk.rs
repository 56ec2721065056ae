//! The walk over a pair of schemas, which goes only where they differ.

use crdlint_manifest::{Path, Segment};

use crate::Pruning;
use crate::witness::Slot;

/// One place in an object, in the base and in the head.
pub(super) struct Pair<Old, New> {
    pub path: Path,
    pub old: Old,
    pub new: New,
}

/// One side's view of a place: a [`Pruning`], or a [`Slot`] where the values that it takes matter.
pub(super) trait Cursor<'a>: Sized {
    fn pruning(&self) -> Pruning<'a>;
    /// `None` if nothing is kept there.
    fn below(&self, segment: &Segment) -> Option<Self>;
}

/// One question about a change. At each place the walk calls `enter`, goes to each of `keys`, calls
/// `leave_keys`, and goes to the items if `has_items`.
pub(super) trait Visitor<'a> {
    type Old: Cursor<'a>;
    type New: Cursor<'a>;
    /// What is known of a place while the walk is inside it.
    type State;

    /// `parent` is `None` at the root. With `None` it keeps the walk out of the place.
    fn enter(
        &mut self,
        pair: &PairOf<'a, Self>,
        parent: Option<&Self::State>,
    ) -> Option<Self::State>;

    fn keys(&mut self, pair: &PairOf<'a, Self>, state: &mut Self::State) -> Vec<Segment>;

    /// Called instead of `enter` at a key that only the base keeps.
    fn dropped(&mut self, _path: Path) {}

    fn leave_keys(&mut self, _pair: &PairOf<'a, Self>, _state: &Self::State) {}

    fn has_items(&self, pair: &PairOf<'a, Self>, state: &Self::State) -> bool;
}

type PairOf<'a, V> = Pair<<V as Visitor<'a>>::Old, <V as Visitor<'a>>::New>;

/// Walks from the root of an object.
pub(super) fn walk<'a, V: Visitor<'a>>(visitor: &mut V, old: V::Old, new: V::New) {
    visit(visitor, &Pair { path: Path::root(), old, new }, None);
}

fn visit<'a, V: Visitor<'a>>(visitor: &mut V, pair: &PairOf<'a, V>, parent: Option<&V::State>) {
    let Some(mut state) = visitor.enter(pair, parent) else { return };
    for key in visitor.keys(pair, &mut state) {
        step(visitor, pair, key, &state);
    }
    visitor.leave_keys(pair, &state);
    if visitor.has_items(pair, &state) {
        step(visitor, pair, Segment::AnyItem, &state);
    }
}

fn step<'a, V: Visitor<'a>>(
    visitor: &mut V,
    pair: &PairOf<'a, V>,
    segment: Segment,
    state: &V::State,
) {
    let prunings = pair.old.pruning().step(&segment).zip(pair.new.pruning().step(&segment));
    if prunings.is_some_and(|(old, new)| is_same(old, new)) {
        return;
    }
    let Some(old) = pair.old.below(&segment) else { return };
    let (new, path) = (pair.new.below(&segment), pair.path.child(segment));
    match new {
        Some(new) => visit(visitor, &Pair { path, old, new }, Some(state)),
        None => visitor.dropped(path),
    }
}

/// Whether two places prune and validate alike, here and below.
pub(super) fn is_same(a: Pruning, b: Pruning) -> bool {
    let mode = |place: Pruning| (place.is_off(), place.preserves(), place.is_resource());
    mode(a) == mode(b) && a.schema() == b.schema()
}

impl<'a> Cursor<'a> for Pruning<'a> {
    fn pruning(&self) -> Self {
        *self
    }

    fn below(&self, segment: &Segment) -> Option<Self> {
        self.step(segment)
    }
}

impl<'a> Cursor<'a> for Slot<'a> {
    fn pruning(&self) -> Pruning<'a> {
        Slot::pruning(self)
    }

    fn below(&self, segment: &Segment) -> Option<Self> {
        self.step(segment)
    }
}
