//! From a document to the model. Reading never fails: what the server would not understand is noted
//! and skipped.

mod crd;
mod schema;

use crdlint_manifest::{Node, Path, Tree};
use serde_json::Value;

use crate::lazy_path::LazyPath;
use crate::model::Layout;
use crate::{Api, Conversion, Crd, Misread, MisreadKind, Names};

impl Crd {
    /// Reads a CRD, however incomplete. Any `apiVersion` but `v1beta1` is read as `v1`.
    pub fn read(document: Node<'_>) -> Self {
        let api = match document.str_at(&["apiVersion"]) {
            Some("apiextensions.k8s.io/v1beta1") => Api::V1beta1,
            _ => Api::V1,
        };
        Reader { api, misreads: Vec::new() }.crd(document)
    }

    /// Reads a CRD that is already JSON, such as one from a cluster.
    pub fn from_json(document: &Value) -> Self {
        let tree = Tree::from_json(document).ok();
        tree.iter().flat_map(Tree::documents).next().map(Self::read).unwrap_or_else(|| {
            let kind = MisreadKind::WrongType {
                expected: "a document within the limits on size and depth",
            };
            Self { misreads: vec![Misread { path: Path::root(), kind }], ..Self::empty(Api::V1) }
        })
    }

    fn empty(api: Api) -> Self {
        Self {
            api,
            name: String::new(),
            group: String::new(),
            names: Names::default(),
            scope: String::new(),
            preserve_unknown_fields: api == Api::V1beta1,
            versions: Vec::new(),
            conversion: Conversion { strategy: "None".to_owned(), ..Conversion::default() },
            stored_versions: Vec::new(),
            misreads: Vec::new(),
            metadata: Value::Null,
            layout: Layout::default(),
        }
    }
}

/// Decodes values as the server does: null is the same as absent, and no type is coerced.
struct Reader {
    api: Api,
    misreads: Vec<Misread>,
}

impl Reader {
    fn note(&mut self, at: &LazyPath, kind: MisreadKind) {
        self.misreads.push(Misread { path: at.path(), kind });
    }

    /// Passes `decoded` on, and notes a wrong type if there was a value and it did not decode.
    fn expect<T>(
        &mut self,
        node: Node,
        at: &LazyPath,
        expected: &'static str,
        decoded: Option<T>,
    ) -> Option<T> {
        if decoded.is_none() && !node.is_null() {
            self.note(at, MisreadKind::WrongType { expected });
        }
        decoded
    }

    fn text<'t>(&mut self, node: Node<'t>, at: &LazyPath) -> Option<&'t str> {
        self.expect(node, at, "a string", node.as_str())
    }

    fn string(&mut self, node: Node, at: &LazyPath) -> String {
        self.text(node, at).unwrap_or_default().to_owned()
    }

    fn boolean(&mut self, node: Node, at: &LazyPath) -> Option<bool> {
        self.expect(node, at, "true or false", node.as_bool())
    }

    fn flag(&mut self, node: Node, at: &LazyPath) -> bool {
        self.boolean(node, at).unwrap_or_default()
    }

    fn number(&mut self, node: Node, at: &LazyPath) -> Option<f64> {
        self.expect(node, at, "a number", node.as_f64())
    }

    fn integer(&mut self, node: Node, at: &LazyPath) -> Option<i64> {
        self.expect(node, at, "an integer", node.as_i64())
    }

    fn object<'t>(&mut self, node: Node<'t>, at: &LazyPath) -> Option<Node<'t>> {
        self.expect(node, at, "an object", node.is_map().then_some(node))
    }

    fn list<T>(
        &mut self,
        node: Node,
        at: &LazyPath,
        mut read: impl FnMut(&mut Self, Node, &LazyPath) -> T,
    ) -> Vec<T> {
        self.expect(node, at, "a list", node.is_list().then_some(()));
        node.items().enumerate().map(|(index, item)| read(self, item, &at.index(index))).collect()
    }

    fn strings(&mut self, node: Node, at: &LazyPath) -> Vec<String> {
        self.list(node, at, Self::string)
    }

    /// Checks that `node` is an object with only `known` keys, and returns it for [`Self::field`].
    fn record<'t, 'a>(
        &mut self,
        node: Node<'t>,
        at: &'a LazyPath<'a>,
        known: &'static [&'static str],
    ) -> Record<'t, 'a> {
        self.object(node, at);
        for (key, _) in node.entries() {
            if !known.contains(&key) {
                self.note(&at.key(key), MisreadKind::UnknownField { known });
            }
        }
        Record { node, at, known }
    }

    /// Reads one key of a record. `None` if it is absent, null, or unknown in this API.
    fn optional<T>(
        &mut self,
        of: Record,
        key: &str,
        read: impl FnOnce(&mut Self, Node, &LazyPath) -> T,
    ) -> Option<T> {
        of.get(key).map(|node| read(self, node, &of.at.key(key)))
    }

    fn field<T: Default>(
        &mut self,
        of: Record,
        key: &str,
        read: impl FnOnce(&mut Self, Node, &LazyPath) -> T,
    ) -> T {
        self.optional(of, key, read).unwrap_or_default()
    }
}

/// An object with a fixed set of keys.
#[derive(Clone, Copy)]
struct Record<'t, 'a> {
    node: Node<'t>,
    at: &'a LazyPath<'a>,
    known: &'static [&'static str],
}

impl<'t> Record<'t, '_> {
    fn get(self, key: &str) -> Option<Node<'t>> {
        self.node.get(key).filter(|node| !node.is_null() && self.known.contains(&key))
    }
}

#[cfg(test)]
mod tests {
    use crdlint_manifest::Segment;
    use serde_json::json;

    use super::*;
    use crate::testing::{crd, legacy_crd};

    #[test]
    fn v1beta1_gets_the_defaults_of_its_server() {
        let crd = legacy_crd(json!({"type": "object"}));
        let version = crd.storage_version().unwrap();
        assert!(crd.preserve_unknown_fields && version.served && !version.prunes);
        assert_eq!(version.schema_path.to_string(), "spec.validation.openAPIV3Schema");
        assert_eq!(
            (crd.names.singular.as_str(), crd.names.list_kind.as_str()),
            ("widget", "WidgetList")
        );
    }

    #[test]
    fn notes_unknown_and_wrongly_typed_keywords() {
        let crd = crd(json!({
            "items": {"x-preserve-unknown-fields": true}, "required": "a", "maxLength": null,
        }));
        let [unknown, mistyped] = &crd.misreads[..] else { panic!("{:?}", crd.misreads) };
        assert!(matches!(unknown.kind, MisreadKind::UnknownKeyword { .. }));
        assert_eq!(mistyped.kind, MisreadKind::WrongType { expected: "a list" });
        assert_eq!(mistyped.path.to_string(), "spec.versions[0].schema.openAPIV3Schema.required");
    }

    #[test]
    fn any_document_reads() {
        for document in
            [json!(null), json!([1]), json!({"spec": 1}), json!({"spec": {"versions": [null, 2]}})]
        {
            assert!(Crd::from_json(&document).storage_version().is_none());
        }
    }

    #[test]
    fn equality_ignores_property_order_and_wording() {
        let one = crd(json!({"properties": {"a": {"description": "x", "format": ""}, "b": {}}}));
        assert_eq!(one, crd(json!({"properties": {"b": {}, "a": {"description": "y"}}})));
    }

    #[test]
    fn locates_the_schema_of_a_place() {
        let crd = legacy_crd(json!({"properties": {"a": {"items": {"additionalProperties": {}}}}}));
        let path = Path::from(["a"]).child(Segment::AnyItem);
        let declared = "spec.validation.openAPIV3Schema.properties.a.items.additionalProperties";
        assert_eq!(crd.versions[0].locate(&path.child("k")).unwrap().1.to_string(), declared);
        assert!(crd.versions[0].locate(&path.child("k").child("deeper")).is_none());
        assert_eq!(
            crd.versions[0].locate_nearest(&path.child("k").child("deeper")).unwrap().1.to_string(),
            declared
        );
    }
}
