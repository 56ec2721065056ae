//! A set of places in an object that answers "is this at or below any of them?" in one walk.

use std::collections::HashMap;

use crdlint_manifest::{Path, Segment};

#[derive(Default)]
pub(crate) struct PathSet<'a> {
    is_member: bool,
    below: HashMap<&'a Segment, Self>,
}

impl<'a> PathSet<'a> {
    pub fn of(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut set = Self::default();
        for path in paths {
            let end = path
                .segments()
                .iter()
                .fold(&mut set, |set, step| set.below.entry(step).or_default());
            end.is_member = true;
        }
        set
    }

    /// Whether any member [covers](Path::covers) `path`.
    pub fn covers(&self, path: &Path) -> bool {
        self.covers_steps(path.segments())
    }

    fn covers_steps(&self, steps: &[Segment]) -> bool {
        let [step, rest @ ..] = steps else { return self.is_member };
        let wildcard = match step {
            Segment::Key(_) => Some(&Segment::AnyValue),
            Segment::Index(_) => Some(&Segment::AnyItem),
            Segment::AnyItem | Segment::AnyValue => None,
        };
        let mut ways = [step].into_iter().chain(wildcard).filter_map(|step| self.below.get(step));
        self.is_member || ways.any(|below| below.covers_steps(rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_asking_each_member() {
        let spec = Path::from(["spec"]);
        let steps = [Segment::from("a"), Segment::Index(0), Segment::AnyItem, Segment::AnyValue];
        let children = steps.map(|step| spec.child(step));
        let grandchildren = children.iter().map(|child| child.child("b"));
        let paths: Vec<_> =
            grandchildren.chain(children.clone()).chain([spec, Path::root()]).collect();
        for member in &paths {
            for path in &paths {
                assert_eq!(
                    PathSet::of([member]).covers(path),
                    member.covers(path),
                    "{member} {path}"
                );
            }
        }
    }
}
