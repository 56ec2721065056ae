//! Quick proofs that a constraint of the head asks nothing new. What they miss is decided by cases.

use crdlint_manifest::{Path, Segment};

use crate::witness::{Constraint, Kind, Marks, Place, drops_null, rule};
use crate::{ListType, Pruning, Schema};

/// Whether the constraints of `old` imply `new`, for a value that both sides settle alike.
pub(super) fn is_implied(new: Constraint, old: &Place) -> bool {
    let conjuncts = old.conjuncts();
    let known: Vec<Constraint> =
        conjuncts.iter().flat_map(|schema| Constraint::all(schema)).collect();
    match new {
        Constraint::Embedded => old.prunings().any(Pruning::is_resource),
        Constraint::AtLeast(_, ..=0) => true,
        Constraint::Rule(_, new) => rule::follows_from(
            new,
            conjuncts.iter().flat_map(|schema| &schema.keywords().validations),
        ),
        _ => known.into_iter().any(|old| follows(new, old)),
    }
}

fn follows(new: Constraint, old: Constraint) -> bool {
    use Constraint::*;
    match (new, old) {
        (Enum(new), Enum(old)) => old.iter().all(|member| new.contains(member)),
        (Minimum(new, open), Minimum(old, was_open)) => new == old && open <= was_open,
        (Maximum(new, open), Maximum(old, was_open)) => new == old && open <= was_open,
        (MultipleOf(new), MultipleOf(old)) => new == old,
        (AtLeast(kind, new), AtLeast(sized, old)) => kind == sized && new <= old,
        (AtMost(kind, new), AtMost(sized, old)) => kind == sized && new >= old,
        (Pattern(new), Pattern(old)) | (Required(new), Required(old)) => new == old,
        (Format(name, new), Format(old_name, old)) => new == old || is_wider_format(name, old_name),
        (Format(_, format), _) => Some(format) == crate::format::Format::named("password"),
        (NoOtherKeys(new), NoOtherKeys(old)) => {
            old.properties.names().all(|key| new.properties.contains(key))
        }
        (Unique(_), AtMost(Kind::Array, ..=1)) => true,
        (Unique(new), Unique(old)) => is_looser_list(new, old),
        (Branch(new), Branch(old)) | (Not(new), Not(old)) => new == old,
        (AnyOf(new), AnyOf(old) | OneOf(old)) => old.iter().all(|branch| new.contains(branch)),
        (OneOf(new), OneOf(old)) => {
            new.len() == old.len()
                && old.iter().all(|it| new.contains(it))
                && new.iter().all(|it| old.contains(it))
        }
        _ => false,
    }
}

fn is_wider_format(new: &str, old: &str) -> bool {
    matches!((new, old), ("uuid", "uuid3" | "uuid4" | "uuid5") | ("isbn", "isbn10" | "isbn13"))
}

/// Whether items that differ as `old` asks also differ as `new` does.
fn is_looser_list(new: &Schema, old: &Schema) -> bool {
    let keys = &new.keywords().list_map_keys;
    let is_key = |name: &str| keys.iter().any(|key| key == name);
    let holds_only_keys = |item: &Schema| {
        let item = Pruning::at(Some(item));
        item.other_key().is_none()
            && item.schema().is_some_and(|it| it.properties.names().all(is_key))
    };
    match (new.keywords().list_type, old.keywords().list_type) {
        (Some(ListType::Set), _) => true,
        (_, Some(ListType::Map)) => old.keywords().list_map_keys.iter().all(|key| is_key(key)),
        _ => old.items.as_deref().is_some_and(holds_only_keys),
    }
}

/// Whether the head may settle a value otherwise than the base did, somewhere that `marks` look:
/// by another default, or by dropping a key or a null.
pub(super) fn settles_otherwise(old: &Place, new: Pruning, marks: &Marks) -> bool {
    marks.below.iter().any(|(segment, marks)| {
        let (before, after) = (old.step(segment), new.follow(&Path::from([segment.clone()])));
        let default = |place: Option<Pruning>| place?.schema()?.keywords().default.clone();
        default(before.as_ref().map(Place::pruning)) != default(after)
            || before.is_some_and(|before| match after {
                Some(after) => {
                    (*segment != Segment::AnyItem && before.allows(Kind::Null) && drops_null(after))
                        || settles_otherwise(&before, after, marks)
                }
                None => true,
            })
    })
}
