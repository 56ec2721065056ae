//! The points at which a constraint's verdict on a value can flip.

use std::collections::{BTreeMap, BTreeSet};

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use crate::format::Format;

/// What some constraints look at in a value. Values that agree on all of it get the same verdicts,
/// unless something is `opaque`. No marks at all means that only the value's presence counts.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Marks {
    /// Whether the kind of the value counts.
    pub typed: bool,
    /// Whether the value is used in a way that the other marks do not capture.
    pub opaque: bool,
    /// Values that it is compared with.
    pub literals: Vec<Value>,
    /// Numbers that it is divided by.
    pub steps: Vec<f64>,
    /// Numbers that its length is compared with.
    pub sizes: BTreeSet<usize>,
    /// Go patterns that it is matched against.
    pub patterns: BTreeSet<String>,
    pub formats: Vec<Format>,
    /// The functions of a rule that an opaque value may be given to.
    pub functions: BTreeSet<String>,
    /// How many items of a list it may take to sway its rules: one for an `all` or an `exists`, and
    /// two for a count.
    pub quantifiers: usize,
    /// The positions in a list that are read.
    pub indexes: BTreeSet<usize>,
    /// The same for what it holds: under a key, in any item, or under any other key.
    pub below: BTreeMap<Segment, Marks>,
}

impl Marks {
    /// The marks of a place below, which start out empty.
    pub fn at(&mut self, path: impl IntoIterator<Item = Segment>) -> &mut Self {
        path.into_iter().fold(self, |marks, mut segment| {
            if let Segment::Index(index) = segment {
                marks.indexes.insert(index);
                segment = Segment::AnyItem;
            }
            marks.below.entry(segment).or_default()
        })
    }

    pub fn size(&mut self, size: i64) {
        self.sizes.insert(usize::try_from(size).unwrap_or(0));
    }

    pub fn keys(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.below.iter().filter_map(|(segment, marks)| match segment {
            Segment::Key(name) => Some((name.as_str(), marks)),
            _ => None,
        })
    }

    /// The deepest marked places.
    pub fn fields(&self) -> BTreeSet<Path> {
        let under = |(segment, marks): (&Segment, &Self)| {
            let top = Path::from([segment.clone()]);
            let deeper: Vec<Path> = marks.fields().iter().map(|field| top.join(field)).collect();
            if deeper.is_empty() { vec![top] } else { deeper }
        };
        self.below.iter().flat_map(under).collect()
    }

    /// Whether the marks capture everything, here and below.
    pub fn are_exact(&self) -> bool {
        !self.opaque && self.pairs_suffice() && self.below.values().all(Self::are_exact)
    }

    /// Whether they do so at `path` and on the way there.
    pub fn are_exact_along(&self, path: &Path) -> bool {
        let path = path.with_any_items();
        let mut steps = path.segments().iter();
        std::iter::successors(Some(self), |marks| marks.below.get(steps.next()?))
            .all(|marks| !marks.opaque && marks.pairs_suffice())
    }

    /// Whether lists of two items, and longer ones of a single item, show all that a list can do.
    pub fn pairs_suffice(&self) -> bool {
        let is_long = self.sizes.last().is_some_and(|size| *size > 1);
        self.quantifiers + self.indexes.len() + usize::from(is_long) <= 2
    }

    /// Whether that stays so, here and below, with the other's marks added.
    pub fn have_room_for(&self, other: &Self) -> bool {
        let both = Self {
            quantifiers: self.quantifiers + other.quantifiers,
            sizes: &self.sizes | &other.sizes,
            indexes: &self.indexes | &other.indexes,
            ..Self::default()
        };
        let fits =
            |(segment, other)| self.below.get(segment).is_none_or(|own| own.have_room_for(other));
        (both.pairs_suffice() || !self.pairs_suffice()) && other.below.iter().all(fits)
    }

    /// Adds the other's marks, but not its opacity: they only tell more values apart.
    pub fn refine(&mut self, other: Self) {
        self.typed |= other.typed;
        self.literals.extend(other.literals);
        self.steps.extend(other.steps);
        self.sizes.extend(other.sizes);
        self.indexes.extend(other.indexes);
        self.patterns.extend(other.patterns);
        self.formats.extend(other.formats);
        self.functions.extend(other.functions);
        self.quantifiers += other.quantifiers;
        for (segment, below) in other.below {
            self.at([segment]).refine(below);
        }
    }
}
