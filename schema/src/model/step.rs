//! The ways from a schema node to the nodes inside it.

use super::Schema;
use crate::lazy_path::LazyPath;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step<'a> {
    Property(&'a str),
    Values,
    Items,
    /// An item of `allOf`, `anyOf` or `oneOf`.
    Branch(&'static str, usize),
    Not,
}

impl Step<'_> {
    pub fn is_junctor(self) -> bool {
        matches!(self, Self::Branch(..) | Self::Not)
    }

    /// Calls `visit` with the place in the CRD's document that this step leads to from `at`.
    pub fn within<T>(self, at: &LazyPath, visit: impl FnOnce(&LazyPath) -> T) -> T {
        match self {
            Self::Property(name) => visit(&at.key("properties").key(name)),
            Self::Values => visit(&at.key("additionalProperties")),
            Self::Items => visit(&at.key("items")),
            Self::Branch(junctor, index) => visit(&at.key(junctor).index(index)),
            Self::Not => visit(&at.key("not")),
        }
    }
}

impl Schema {
    /// Every node directly inside this one.
    pub(crate) fn subschemas(&self) -> impl Iterator<Item = (Step<'_>, &Self)> {
        let branches = self.keywords.iter().flat_map(|keywords| {
            let lists = [
                ("allOf", &keywords.all_of),
                ("anyOf", &keywords.any_of),
                ("oneOf", &keywords.one_of),
            ];
            let listed = lists.into_iter().flat_map(|(junctor, list)| {
                list.iter()
                    .enumerate()
                    .map(move |(index, branch)| (Step::Branch(junctor, index), branch))
            });
            listed.chain(keywords.not.as_deref().map(|not| (Step::Not, not)))
        });
        let properties = self.properties.iter().map(|(name, child)| (Step::Property(name), child));
        properties
            .chain(self.map_values().map(|values| (Step::Values, values)))
            .chain(self.items.as_deref().map(|items| (Step::Items, items)))
            .chain(branches)
    }
}
