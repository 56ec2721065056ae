//! The `target` of a patch, and the `select` of a replacement.

use crdlint_manifest::Node;
use regex::{Regex, regex};
use serde_json::Value;

use super::item::Item;

pub(super) struct Selector<'a> {
    group: Pattern<'a>,
    version: Pattern<'a>,
    kind: Pattern<'a>,
    name: Pattern<'a>,
    namespace: Pattern<'a>,
    labels: &'a str,
    annotations: &'a str,
}

pub(super) enum Pattern<'a> {
    Any,
    Exactly(&'a str),
    /// `None` if it does not compile, and so matches nothing.
    Regex(Option<Regex>),
}

impl<'a> Selector<'a> {
    pub fn new(target: Node<'a>) -> Self {
        let text = |key| target.str_at(&[key]).unwrap_or_default();
        let [group, version, kind, name, namespace] =
            ["group", "version", "kind", "name", "namespace"].map(|key| Pattern::new(text(key)));
        let (labels, annotations) = (text("labelSelector"), text("annotationSelector"));
        Self { group, version, kind, name, namespace, labels, annotations }
    }

    /// For the resource that a merge patch looks like.
    pub fn like(patch: Node<'a>, in_any_namespace: bool) -> Self {
        let text = |keys: &[&str]| patch.str_at(keys).unwrap_or_default();
        let api_version = text(&["apiVersion"]);
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let [group, version, kind, name] =
            [group, version, text(&["kind"]), text(&["metadata", "name"])].map(Pattern::Exactly);
        let namespace = patch.str_at(&["metadata", "namespace"]).unwrap_or("default");
        let namespace = if in_any_namespace { Pattern::Any } else { Pattern::Exactly(namespace) };
        Self { group, version, kind, name, namespace, labels: "", annotations: "" }
    }

    /// A resource answers to its first name as well as its present one.
    pub fn matches(&self, item: &Item) -> bool {
        let ids = || item.ids.first().into_iter().chain(item.ids.last());
        let has = |key: &str, selector: &str| {
            selector.is_empty() || selects(selector, &item.get("metadata").unwrap_or_default()[key])
        };
        ids().any(|(name, _)| self.name.matches(name))
            && ids().any(|(_, namespace)| self.namespace.matches(namespace))
            && self.kind.matches(item.text("kind"))
            && self.group.matches(item.group_version().0)
            && self.version.matches(item.group_version().1)
            && has("labels", self.labels)
            && has("annotations", self.annotations)
    }
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str) -> Self {
        match text {
            "" => Self::Any,
            // Nearly every pattern is a plain name, which needs no compiling.
            _ if !text.contains(['*', '+', '?', '|', '(', '[', '{', '^', '$', '\\']) => {
                Self::Exactly(text)
            }
            _ => Self::Regex(Regex::new(&format!("^(?:{text})$")).ok()),
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exactly(wanted) => *wanted == text,
            Self::Regex(regex) => regex.as_ref().is_some_and(|regex| regex.is_match(text)),
        }
    }
}

/// Whether a selector such as `a=b,c notin (d,e),!f` holds for these labels.
fn selects(selector: &str, labels: &Value) -> bool {
    let requirement =
        regex!(r"(!?)\s*([\w./-]+)\s*(?:(!=|==?)\s*([^,\s]*)|(in|notin)\s*\(([^)]*)\))?");
    requirement.captures_iter(selector).all(|parts| {
        let part = |one, other| parts.get(one).or(parts.get(other)).map(|part| part.as_str());
        let (value, operator) = (labels[&parts[2]].as_str(), part(3, 5));
        let is_listed = || {
            part(4, 6)
                .is_some_and(|list| list.split(',').any(|pattern| Some(pattern.trim()) == value))
        };
        match operator {
            None => value.is_some() == parts[1].is_empty(),
            Some("!=" | "notin") => !is_listed(),
            Some(_) => is_listed(),
        }
    })
}
