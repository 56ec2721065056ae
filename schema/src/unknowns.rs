//! The parts of an object that something fills in before the server sees it.

use std::collections::{BTreeMap, BTreeSet};

use crdlint_manifest::{Node, Path, Segment};

use crate::ViolationKind;

/// What is not known about a value, in the shape of that value. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Unknowns {
    /// It may become anything, of any type.
    is_value: bool,
    /// A key which is not written may be there after all.
    is_open: bool,
    /// Keys that may become any other.
    keys: BTreeSet<String>,
    /// Only those with something unknown, or in an open map.
    fields: BTreeMap<String, Unknowns>,
    items: BTreeMap<usize, Unknowns>,
}

static NOTHING: Unknowns = Unknowns::leaf(false);
static EVERYTHING: Unknowns = Unknowns::leaf(true);

impl Unknowns {
    /// Each string and key of an object for which `is_placeholder` holds.
    pub fn of_object(root: Node<'_>, is_placeholder: fn(&str) -> bool) -> Self {
        if !root.has_text(&is_placeholder) {
            return Self::default();
        }
        let mut unknowns = Self::of(root, is_placeholder);
        // The server makes a name of the prefix.
        if let Some(metadata) = unknowns.fields.get_mut("metadata")
            && metadata.field("generateName").is_value
            && root.at(&["metadata", "name"]).is_none()
        {
            metadata.fields.insert("name".into(), Self::leaf(true));
        }
        unknowns
    }

    fn of(node: Node<'_>, is_placeholder: fn(&str) -> bool) -> Self {
        let keys = node.entries().map(|(key, _)| key).filter(|key| is_placeholder(key));
        let keys: BTreeSet<_> = keys.map(str::to_owned).collect();
        let fields = (node.entries().map(|(key, value)| (key, Self::of(value, is_placeholder))))
            .filter(|(_, below)| !below.is_empty() || !keys.is_empty())
            .map(|(key, below)| (key.to_owned(), below))
            .collect();
        let items = node.items().map(|item| Self::of(item, is_placeholder)).enumerate();
        let items = items.filter(|(_, below)| !below.is_empty()).collect();
        Self {
            is_value: node.as_str().is_some_and(is_placeholder),
            is_open: !keys.is_empty(),
            keys,
            fields,
            items,
        }
    }

    /// Makes the value at `path` of `root` unknown, or with `only_adds` the keys that it lacks.
    pub fn add(&mut self, root: Node<'_>, path: &Path, only_adds: bool) {
        let mut here = self;
        let mut segments = path.segments();
        // A step that decides about an item decides about the length of its list.
        if let ([list @ .., Segment::Index(_)], false) = (segments, only_adds) {
            segments = list;
        }
        for segment in segments {
            here = match segment {
                Segment::Key(key) if !here.field(key).is_value => {
                    here.fields.entry(key.clone()).or_default()
                }
                Segment::Index(index) if !here.is_value => here.items.entry(*index).or_default(),
                _ => return,
            };
        }
        let found = root.locate(path);
        if !(only_adds && found.exact && found.value.is_map()) {
            *here = Self::leaf(true);
        } else if !here.is_open() {
            here.is_open = true;
            for (key, value) in found.value.entries() {
                // The items of a list may stand in the column of its key.
                here.fields.entry(key.to_owned()).or_insert(Self::leaf(value.is_null()));
            }
        }
    }

    const fn leaf(is_value: bool) -> Self {
        Self {
            is_value,
            is_open: false,
            keys: BTreeSet::new(),
            fields: BTreeMap::new(),
            items: BTreeMap::new(),
        }
    }

    /// All is known.
    pub fn none() -> &'static Self {
        &NOTHING
    }

    /// Whether all is known, here and below.
    pub fn is_empty(&self) -> bool {
        !self.is_open() && self.fields.is_empty() && self.items.is_empty()
    }

    /// Whether the value itself is unknown, and not only a part of it.
    pub fn is_value(&self) -> bool {
        self.is_value
    }

    /// Whether the last key of `path` is unknown.
    pub fn is_key(&self, path: &Path) -> bool {
        path.last_key().is_some_and(|key| self.at(&path.parent()).has_key(key))
    }

    /// What is unknown about the value at `path`.
    pub fn at(&self, path: &Path) -> &Self {
        path.segments().iter().fold(self, |above, segment| match segment {
            Segment::Key(key) => above.field(key),
            Segment::Index(index) => above.item(*index),
            Segment::AnyItem | Segment::AnyValue => &NOTHING,
        })
    }

    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.keys.contains(key)
    }

    /// Whether it is not known which keys there are.
    pub(crate) fn is_open(&self) -> bool {
        self.is_value || self.is_open
    }

    #[inline]
    pub(crate) fn field(&self, key: &str) -> &Self {
        let known = if self.fields.is_empty() { None } else { self.fields.get(key) };
        known.unwrap_or(if self.is_open() { &EVERYTHING } else { &NOTHING })
    }

    pub(crate) fn item(&self, index: usize) -> &Self {
        self.items.get(&index).unwrap_or(if self.is_value { &EVERYTHING } else { &NOTHING })
    }

    /// Whether the check behind a violation at `path` read a placeholder as if it were the value.
    pub(crate) fn may_cause(&self, kind: ViolationKind, path: &Path) -> bool {
        let here = self.at(path);
        match kind {
            // A rule stops by itself at what is unknown.
            ViolationKind::Rule => false,
            ViolationKind::Forbidden => self.is_key(path),
            ViolationKind::Enum => !here.is_empty(),
            ViolationKind::TooSmall | ViolationKind::TooLarge => here.is_open(),
            _ => here.is_value,
        }
    }
}

#[cfg(test)]
mod tests {
    use crdlint_manifest::Tree;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::crd;
    use crate::{Admission, ApiServer, Request, Violation};

    fn admit(schema: &Value, metadata: &str, spec: &str) -> Admission {
        let head = "apiVersion: example.com/v1\nkind: Widget";
        let tree = Tree::parse(format!("{head}\nmetadata: {metadata}\nspec: {spec}")).unwrap();
        let root = tree.documents().next().unwrap();
        let crd = crd(json!({"type": "object", "properties": {"spec": schema}}));
        let unknowns = Unknowns::of_object(root, |text| text.starts_with('$'));
        ApiServer::default().admit(&crd, Request::from(&root.to_json()).with_unknowns(&unknowns))
    }

    fn outcome(schema: &Value, spec: &str) -> &'static str {
        match admit(schema, "{name: w}", spec) {
            Admission { violations, .. } if !violations.is_empty() => "refused",
            Admission { unchecked, .. } if !unchecked.is_empty() => "withheld",
            _ => "accepted",
        }
    }

    fn spec_with(more: Value) -> Value {
        let (number, text) = (json!({"type": "integer"}), json!({"type": "string"}));
        let item = json!({"type": "object", "properties": {"name": text, "value": text}});
        let mut schema = json!({"type": "object", "properties": {
            "min": number, "max": number, "text": text, "inner": item,
            "size": {"type": "integer", "default": 1},
            "list": {"type": "array", "items": text},
            "set": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
            "env": {
                "type": "array", "items": item,
                "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
            },
            "map": {"type": "object", "additionalProperties": {"type": "string", "maxLength": 3}},
        }});
        schema.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        schema
    }

    #[test]
    fn a_rule_is_withheld_only_if_it_reads_what_is_unknown() {
        for (rule, spec, expected) in [
            ("self.min <= self.max", "{min: 2, max: 1, text: $X}", "refused"),
            ("self.min <= self.max", "{min: 2, max: 1, size: $X}", "refused"),
            ("self.min <= self.max", "{min: 1, max: 2, text: $X}", "accepted"),
            ("self.min <= self.max", "{min: $X, max: 1}", "withheld"),
            ("self.text == 'a' && self.min < 1", "{text: $X, min: 1}", "refused"),
            ("self.text == 'a' || self.min < 1", "{text: $X, min: 1}", "withheld"),
            ("self.text != 'a'", "{text: $X}", "withheld"),
            ("!has(self.text)", "{text: $X}", "refused"),
            ("has(self.inner.name)", "{inner: $X}", "withheld"),
            ("self.?inner.name.hasValue()", "{inner: $X}", "withheld"),
            ("self.?text.orValue('') == 'a'", "{text: $X}", "withheld"),
            ("self.list.size() < 2", "{list: [$X, a]}", "refused"),
            ("self.list.all(it, it == 'b')", "{list: [$X, a]}", "refused"),
            ("self.list.exists(it, it == 'b')", "{list: [$X, a]}", "withheld"),
            ("self.list[1] == 'b'", "{list: [$X, a]}", "refused"),
            ("'b' in self.list", "{list: [$X, a]}", "withheld"),
            ("self.list.join() == 'b'", "{list: [$X, a]}", "withheld"),
            ("self.list.isSorted()", "{list: [$X, a]}", "withheld"),
            ("self.env.all(it, it.name == 'b')", "{env: [{name: a, value: $X}]}", "refused"),
            ("(self.env + self.env).size() == 2", "{env: [{name: $X}]}", "withheld"),
            ("self.inner == self.env[0]", "{inner: {name: $X}, env: [{name: a}]}", "withheld"),
            ("self.map.all(key, key == 'b')", "{map: {$X: v, a: v}}", "refused"),
            ("self.map.all(key, key == 'b')", "{map: {$X: v}}", "withheld"),
            ("'b' in self.map", "{map: {$X: v}}", "withheld"),
            ("has(self.min)", "{$X: 1}", "withheld"),
            ("self.size > 1", "{$X: 2}", "withheld"),
            ("self.min > 1", "{$X: 2, min: 1}", "refused"),
        ] {
            let schema = spec_with(json!({"x-kubernetes-validations": [{"rule": rule}]}));
            assert_eq!(outcome(&schema, spec), expected, "{rule} on {spec}");
        }
    }

    #[test]
    fn a_keyword_is_withheld_only_if_it_reads_what_is_unknown() {
        let either = json!({"oneOf": [{"required": ["min"]}, {"required": ["max"]}]});
        let not_a = json!({"not": {"properties": {"text": {"pattern": "."}}}});
        for (keywords, spec, expected) in [
            (json!({}), "{text: $X}", "accepted"),
            (json!({}), "{min: $X}", "withheld"),
            (json!({}), "{map: {$X: long}}", "refused"),
            (json!({}), "{set: [$X, $X]}", "accepted"),
            (json!({}), "{env: [{name: a, value: $X}, {name: a, value: $Y}]}", "refused"),
            (json!({"maxProperties": 2}), "{text: $X, min: 1}", "refused"),
            (json!({"required": ["min"]}), "{text: $X}", "refused"),
            (json!({"required": ["min"]}), "{$X: 1}", "withheld"),
            (json!({"enum": [{"text": "a", "size": 1}]}), "{text: $X}", "withheld"),
            (either.clone(), "{min: 1, max: 1, text: $X}", "refused"),
            (either, "{$X: 1}", "withheld"),
            (not_a.clone(), "{text: $X}", "withheld"),
            (not_a, "{text: a, list: [$X]}", "refused"),
        ] {
            assert_eq!(
                outcome(&spec_with(keywords.clone()), spec),
                expected,
                "{keywords} on {spec}"
            );
        }
    }

    #[test]
    fn unknown_metadata_hides_no_other_fault() {
        let schema = spec_with(json!({"x-kubernetes-validations": [{"rule": "self.min > 1"}]}));
        for metadata in [
            "{name: $X}",
            "{generateName: $X}",
            "{name: w, labels: {$X: $Y}}",
            "{name: w, labels: $X}",
        ] {
            let found = admit(&schema, metadata, "{min: 1}").violations;
            let found: Vec<_> = found.iter().map(Violation::to_string).collect();
            assert_eq!(found, ["spec breaks the rule `self.min > 1`"], "{metadata}");
        }
    }
}
