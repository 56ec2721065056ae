//! Random CRDs that are meant to be valid.

use cluster_tests::{crd_of, served, unique};
use crdlint_schema::Api;
use serde_json::{Map, Value, json};

use super::random::{Random, merge};
use super::{texts, values};

/// Few names, so that schemas, objects and rules often meet.
pub const KEYS: &str = "a b c d name metadata";
pub const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub fn crd(random: &mut Random, api: Api) -> Value {
    let mut schemas = Schemas { loose: api == Api::V1beta1 && random.percent(60), api, random };
    let roots: Vec<_> =
        (0..if schemas.random.percent(20) { 2 } else { 1 }).map(|_| schemas.root()).collect();
    let prunes = !schemas.loose && random.percent(70);
    let mut crd = crd_with(api, roots);
    if api == Api::V1beta1 {
        crd["spec"]["preserveUnknownFields"] = json!(!prunes);
    }
    if random.percent(15) {
        crd["spec"]["scope"] = json!("Cluster");
    }
    let scale = json!({
        "specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a",
        "labelSelectorPath": ".spec.b",
    });
    let subresources = random
        .item(&json!([null, null, null, null, {"status": {}}, {"status": {}}, {"scale": scale}]));
    let holder = if api == Api::V1 { &mut crd["spec"]["versions"][0] } else { &mut crd["spec"] };
    merge(holder, json!({"subresources": subresources}));
    crd
}

/// A CRD in a group of its own, with a version for each root schema. The first is stored.
pub fn crd_with(api: Api, roots: Vec<Value>) -> Value {
    let group = format!("{}.example.com", unique("random"));
    let version = |(index, root)| served(&format!("v{}", index + 1), index == 0, root);
    let versions: Vec<_> = roots.iter().enumerate().map(version).collect();
    let mut crd = crd_of("Widget", &group, "Namespaced", &versions);
    if api == Api::V1beta1 {
        crd["apiVersion"] = json!("apiextensions.k8s.io/v1beta1");
    }
    if api == Api::V1beta1 && roots.len() == 1 {
        crd["spec"]["validation"] = crd["spec"]["versions"][0]["schema"].take();
    }
    crd
}

pub struct Schemas<'a> {
    pub random: &'a mut Random,
    pub api: Api,
    /// Not structural: types may be missing or inside junctors, and there are no extensions.
    pub loose: bool,
}

impl Schemas<'_> {
    pub fn root(&mut self) -> Value {
        let mut root = json!({"type": "object", "properties": {"spec": self.node(3)}});
        if self.random.percent(30) {
            root["properties"]["status"] = self.node(1);
        }
        if self.random.percent(10) {
            let name = json!({"type": "string", "maxLength": 3});
            root["properties"]["metadata"] =
                json!({"type": "object", "properties": {"name": name}});
        }
        self.sometimes(15, &mut root, &json!([{"required": ["spec"]}, {"required": ["status"]}]));
        self.extension(10, &mut root, &json!([{PRESERVE: true}]));
        root
    }

    pub fn node(&mut self, depth: usize) -> Value {
        let scalars = "string string integer number boolean either any";
        let containers = "object object object object map list list set keyed embedded";
        let kinds = if depth > 0 && self.random.percent(40 + 18 * depth as u8) {
            containers
        } else {
            scalars
        };
        let mut node = match self.random.word(kinds) {
            "object" => self.object(depth),
            "map" => self.map(depth),
            "list" => self.list(depth),
            "string" => self.string(),
            ty @ ("integer" | "number") => self.number(ty),
            "boolean" => json!({"type": "boolean"}),
            _ if self.loose => json!({}),
            "either" => self.int_or_string(),
            "any" => json!({PRESERVE: true}),
            "set" => {
                json!({
                    "type": "array", "x-kubernetes-list-type": "set",
                    "items": {"type": self.random.word("string number")},
                })
            }
            "keyed" => self.keyed_list(depth),
            _ => self.embedded(depth),
        };
        self.decorate(&mut node);
        node
    }

    fn decorate(&mut self, node: &mut Value) {
        self.sometimes(12, node, &json!([{"nullable": true}]));
        if self.random.percent(7) {
            node["enum"] = (0..3).map(|_| values::near(self.random, node)).collect();
        }
        if self.random.percent(12) {
            let junctor = self.random.word("allOf anyOf oneOf not");
            node[junctor] = if junctor == "not" {
                self.branch()
            } else {
                json!([self.branch(), self.branch()])
            };
        }
        if self.api == Api::V1 && self.random.percent(12) {
            node["default"] = values::near(self.random, node);
        }
        if self.api == Api::V1 && self.random.percent(10) {
            node["x-kubernetes-validations"] = json!([{"rule": self.rule(node)}]);
        }
        if self.loose {
            self.sometimes(20, node, &json!([{"type": null}]));
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        let names: Vec<_> = self.random.several(4, |random| random.word(KEYS));
        let properties: Map<_, _> =
            names.iter().map(|&name| (name.to_owned(), self.node(depth - 1))).collect();
        let mut node = json!({"type": "object", "properties": properties});
        if self.random.percent(30) {
            node["required"] = json!([names.first().unwrap_or(&"a")]);
        }
        self.sometimes(
            12,
            &mut node,
            &json!([{"minProperties": 1}, {"maxProperties": 2}, {"additionalProperties": true}]),
        );
        self.extension(20, &mut node, &json!([{PRESERVE: true}]));
        node
    }

    fn map(&mut self, depth: usize) -> Value {
        let values = if self.random.percent(80) {
            self.node(depth - 1)
        } else {
            json!(self.random.percent(70))
        };
        let mut node = json!({"type": "object", "additionalProperties": values});
        self.sometimes(
            20,
            &mut node,
            &json!([{"minProperties": 1}, {"maxProperties": 2}, {"required": ["a"]}]),
        );
        self.extension(15, &mut node, &json!([{PRESERVE: true}]));
        node
    }

    fn list(&mut self, depth: usize) -> Value {
        let mut node = json!({"type": "array", "items": self.node(depth - 1)});
        self.sometimes(30, &mut node, &json!([{"minItems": 1}, {"maxItems": 2}, {"maxItems": 10}]));
        self.extension(15, &mut node, &json!([{PRESERVE: true}]));
        node
    }

    fn keyed_list(&mut self, depth: usize) -> Value {
        let mut item = self.object(depth);
        let keys = self.random.item(&json!([["name"], ["name", "a"]]));
        merge(
            &mut item["properties"],
            json!({"name": {"type": "string"}, "a": {"type": "integer"}}),
        );
        item["required"] = keys.clone();
        if self.api == Api::V1 && self.random.percent(30) {
            item["properties"]["a"]["default"] = json!(1);
            item["required"] = json!(["name"]);
        }
        json!({
            "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys,
            "items": item,
        })
    }

    fn embedded(&mut self, depth: usize) -> Value {
        let mut node = json!({
            "type": "object", "x-kubernetes-embedded-resource": true,
            "properties": {"a": self.node(depth - 1)},
        });
        self.sometimes(50, &mut node, &json!([{PRESERVE: true}]));
        let labels = json!({"type": "object", "additionalProperties": {"type": "string"}});
        let mut declared = json!([
            {"kind": {"type": "string"}},
            {"metadata": {"type": "object", "properties": {"labels": labels}}},
        ]);
        if self.api == Api::V1 && self.random.percent(40) {
            declared[0]["kind"]["default"] = json!("Pod");
            declared[1]["metadata"]["default"] = values::metadata(self.random);
        }
        self.sometimes(50, &mut node["properties"], &declared);
        node
    }

    fn string(&mut self) -> Value {
        let mut node = json!({"type": "string"});
        self.sometimes(
            25,
            &mut node,
            &json!([{"minLength": 1}, {"minLength": 2}, {"maxLength": 2}, {"maxLength": 40}]),
        );
        if self.random.percent(20) {
            node["pattern"] =
                json!(self.random.word(r"^a b$ ^[a-z]*$ ^\w+$ (?i)^A \d ^.{0,2}$ ^(a|ab|é)$"));
        } else if self.random.percent(20) {
            node["format"] = json!(self.random.pick(texts::FORMATS).0);
        }
        node
    }

    fn number(&mut self, ty: &str) -> Value {
        let mut node = json!({"type": ty});
        for (bound, exclusive, limits) in [
            ("minimum", "exclusiveMinimum", json!([-1.5, 0, 0.5, 1, 2])),
            ("maximum", "exclusiveMaximum", json!([2, 2.5, 10, 100, 2_147_483_647])),
        ] {
            if self.random.percent(25) {
                merge(
                    &mut node,
                    json!({bound: self.random.item(&limits), exclusive: self.random.percent(30)}),
                );
            }
        }
        let more = json!([
            {"multipleOf": 2}, {"multipleOf": 0.1}, {"multipleOf": 2.5}, {"format": "int32"},
            {"format": "double"},
        ]);
        self.sometimes(20, &mut node, &more);
        node
    }

    fn int_or_string(&mut self) -> Value {
        let mut node = json!({"x-kubernetes-int-or-string": true});
        let spelt = json!({"anyOf": [{"type": "integer"}, {"type": "string"}]});
        self.sometimes(
            50,
            &mut node,
            &json!([spelt, {"allOf": [spelt]}, {"pattern": "^a"}, {"minimum": 2}]),
        );
        node
    }

    fn branch(&mut self) -> Value {
        let mut branch = self.random.item(&json!([
            {"required": ["a"]}, {"required": ["b"]}, {"minimum": 2}, {"maximum": 1},
            {"pattern": "a"}, {"maxLength": 1}, {"enum": ["a", 1, true]}, {"format": "ipv4"},
            {"minItems": 2}, {"items": {"enum": ["a", 2]}}, {},
            {"properties": {"a": {"minLength": 2, "minimum": 2}}}, {"not": {"required": ["c"]}},
            {"maxProperties": 1},
        ]));
        if self.loose && self.random.percent(40) {
            branch["type"] = json!(self.random.word("string integer object array"));
        }
        branch
    }

    fn rule(&mut self, node: &Value) -> String {
        let key = node["properties"].as_object().and_then(|properties| properties.keys().next());
        let rules: &[&str] = match node["type"].as_str() {
            Some("string") if node["format"].is_null() => &[
                "self.size() < 2",
                "self.startsWith('a')",
                "self.matches('^[a-z]+$')",
                "self.lowerAscii() == self",
            ],
            Some("integer") => &[
                "self >= 1",
                "self % 2 == 0",
                "10 / self > 1",
                "self in [1, 2, 3]",
                "self == oldSelf",
            ],
            Some("number") => &["self < 2.5", "self * 2.0 != 1.0", "int(self) == 1"],
            Some("boolean") => &["self", "self || oldSelf"],
            Some("array") => &["self.size() != 1", "self[0] == self[0]", "self.all(x, x == x)"],
            Some("object") if key.is_some() => {
                &["has(self.KEY)", "!has(self.KEY)", "self.KEY == self.KEY", "self.?KEY.hasValue()"]
            }
            Some("object") => &["self.size() < 2", "'a' in self", "self.all(k, k != 'b')"],
            _ => &["type(self) == string", "self == self", "self != 1"],
        };
        self.random.pick(rules).replace("KEY", key.map_or("", String::as_str))
    }

    fn sometimes(&mut self, chance: u8, node: &mut Value, choices: &Value) {
        if self.random.percent(chance) {
            merge(node, self.random.item(choices));
        }
    }

    fn extension(&mut self, chance: u8, node: &mut Value, choices: &Value) {
        self.sometimes(if self.loose { 0 } else { chance }, node, choices);
    }
}
