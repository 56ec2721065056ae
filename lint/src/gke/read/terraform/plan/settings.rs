//! Makes one value of what a plan says about a setting in four places.

use std::collections::BTreeSet;

use crdlint_manifest::Node;

use crate::gke::facts::Text;
use crate::gke::read::evaluation::{Data, Value};
use crate::gke::read::terraform::iam::member_of;
use crate::model::Place;

/// The same part of each. The masks are `true` where they apply.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub value: Option<Node<'a>>,
    /// What is known only after apply.
    pub unknown: Option<Node<'a>>,
    pub sensitive: [Option<Node<'a>>; 2],
    /// The expression, or a block's expressions. The plan leaves out those of a `dynamic` block.
    pub written: Option<Node<'a>>,
}

/// The name that a resource will have, given its address in the same module.
pub(super) type Resolve<'r> = &'r dyn Fn(&str) -> Option<Text>;

fn is_set(mask: Option<Node<'_>>) -> bool {
    mask.and_then(Node::as_bool) == Some(true)
}

impl<'a> Setting<'a> {
    fn below(self, step: impl Fn(Node<'a>) -> Option<Node<'a>>) -> Self {
        Self {
            value: self.value.and_then(&step),
            unknown: self.unknown.and_then(&step),
            sensitive: self.sensitive.map(|mask| mask.and_then(&step)),
            written: self.written.and_then(&step),
        }
    }

    fn is_sensitive(self) -> bool {
        self.sensitive.into_iter().any(is_set)
    }

    /// An entry that is known, and may be shown.
    pub fn text(self, key: &str) -> Option<&'a str> {
        let entry = self.below(|node| node.get(key));
        entry.value?.as_str().filter(|_| !self.is_sensitive() && !entry.is_sensitive())
    }

    /// A sensitive value is never read, so nothing can print it.
    pub fn read(self, key: &str, place: &Place, resolve: Resolve<'_>) -> Value {
        let data = match self.value {
            _ if self.is_sensitive() => hidden(key, "sensitive"),
            _ if is_set(self.unknown) => match self.referent().and_then(resolve) {
                Some(name) if key == "member" => Data::text(member_of(name)),
                Some(name) => Data::text(name),
                None => hidden(key, "known-after-apply"),
            },
            Some(list) if list.is_list() => {
                let items = |node: Option<Node<'a>>| node.into_iter().flat_map(Node::items);
                let [mut unknown, mut first, mut second, mut written] =
                    [self.unknown, self.sensitive[0], self.sensitive[1], self.written].map(items);
                Data::list(list.items().map(|item| {
                    let (unknown, written) = (unknown.next(), written.next());
                    let sensitive = [first.next(), second.next()];
                    Self { value: Some(item), unknown, sensitive, written }
                        .read(key, place, resolve)
                }))
            }
            Some(map) if map.is_map() => {
                let maps = [Some(map), self.unknown].into_iter().flatten();
                let keys: BTreeSet<_> = maps.flat_map(Node::entries).map(|(key, _)| key).collect();
                let entries = keys.into_iter().filter(|key| !self.is_left_to_the_provider(key));
                Data::map(
                    entries.map(|key| {
                        (key, self.below(|node| node.get(key)).read(key, place, resolve))
                    }),
                )
            }
            Some(scalar) => return Value::from_yaml(scalar, &|_| place.clone()),
            None => Data::Null,
        };
        data.at(place)
    }

    /// The provider fills in what a block omits, such as `labels` or `oauth_scopes`, and a plan
    /// calls that unknown. A cluster's list of its pools always is, unless it declares them.
    fn is_left_to_the_provider(self, key: &str) -> bool {
        let is_expression =
            |node: Node<'_>| node.get("references").or(node.get("constant_value")).is_some();
        let block = self
            .written
            .filter(|&node| node.is_map() && !is_expression(node) && node.pairs().len() > 0);
        is_set(self.unknown.and_then(|mask| mask.get(key)))
            && block.map_or(key == "node_pool", |block| block.get(key).is_none())
    }

    /// The one resource whose name its expression refers to.
    fn referent(self) -> Option<&'a str> {
        let mut references = self.written?.items_at(&["references"]).filter_map(Node::as_str);
        let (address, attribute) = references.next()?.rsplit_once('.')?;
        let is_name = matches!(attribute, "email" | "member" | "id" | "name" | "self_link");
        (is_name && references.all(|other| address.starts_with(other))).then_some(address)
    }
}

fn hidden(key: &str, why: &str) -> Data {
    // It may well be the default account, so it is not taken for one of the user's own.
    if key == "service_account" { Data::Undefined } else { Data::unknown(why) }
}
