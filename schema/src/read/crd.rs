//! Reading everything around the schemas, where the two APIs differ.

use std::sync::Arc;

use crdlint_manifest::{Content, Node};
use serde_json::Value;

use super::{Reader, Record};
use crate::lazy_path::LazyPath;
use crate::model::{Layout, Service, WebhookClient};
use crate::{Api, Column, Conversion, Crd, Names, Scale, Schema, SelectableField, Version};

const COLUMNS: &str = "additionalPrinterColumns";

/// The keys of each record that the two APIs lay out differently.
struct Keys {
    spec: &'static [&'static str],
    version: &'static [&'static str],
    column: &'static [&'static str],
    conversion: &'static [&'static str],
}

const V1: Keys = Keys {
    spec: &["group", "names", "scope", "versions", "conversion", "preserveUnknownFields"],
    version: &[
        "name",
        "served",
        "storage",
        "deprecated",
        "deprecationWarning",
        "schema",
        "subresources",
        COLUMNS,
        "selectableFields",
    ],
    column: &["name", "type", "format", "description", "priority", "jsonPath"],
    conversion: &["strategy", "webhook"],
};

const V1BETA1: Keys = Keys {
    spec: &[
        "group",
        "names",
        "scope",
        "versions",
        "conversion",
        "preserveUnknownFields",
        "version",
        "validation",
        "subresources",
        COLUMNS,
    ],
    version: &[
        "name",
        "served",
        "storage",
        "deprecated",
        "deprecationWarning",
        "schema",
        "subresources",
        COLUMNS,
    ],
    column: &["name", "type", "format", "description", "priority", "JSONPath"],
    conversion: &["strategy", "webhookClientConfig", "conversionReviewVersions"],
};

impl Reader {
    fn keys(&self) -> &'static Keys {
        if self.api == Api::V1 { &V1 } else { &V1BETA1 }
    }

    pub(super) fn crd(mut self, document: Node) -> Crd {
        let root = self.record(
            document,
            &LazyPath::Root,
            &["apiVersion", "kind", "metadata", "spec", "status"],
        );
        let mut crd = Crd::empty(self.api);
        crd.metadata = root.get("metadata").map(Node::to_json).unwrap_or_default();
        document.str_at(&["metadata", "name"]).unwrap_or_default().clone_into(&mut crd.name);
        crd.stored_versions = self.field(root, "status", Self::stored_versions);
        self.field(root, "spec", |reader, node, at| reader.spec(&mut crd, node, at));
        if self.api == Api::V1beta1 && crd.scope.is_empty() {
            "Namespaced".clone_into(&mut crd.scope);
        }
        Crd { misreads: self.misreads, ..crd }
    }

    fn spec(&mut self, crd: &mut Crd, node: Node, at: &LazyPath) {
        let spec = self.record(node, at, self.keys().spec);
        crd.group = self.field(spec, "group", Self::string);
        crd.names = self.field(spec, "names", Self::names);
        crd.scope = self.field(spec, "scope", Self::string);
        if let Some(preserve) = self.field(spec, "preserveUnknownFields", Self::boolean) {
            crd.preserve_unknown_fields = preserve;
        }
        if let Some(conversion) = self.optional(spec, "conversion", Self::conversion) {
            crd.conversion = conversion;
        }
        crd.versions =
            self.field(spec, "versions", |reader, node, at| reader.list(node, at, Self::version));
        if self.api == Api::V1beta1 {
            self.top_level_settings(crd, spec);
        }
        let mut previous = None;
        for version in &mut crd.versions {
            version.prunes = !crd.preserve_unknown_fields;
            // Then each later comparison of the two is that of two addresses.
            if version.schema == previous {
                version.schema = previous;
            }
            previous = version.schema.clone();
        }
    }

    /// A create ignores `status`, but only after decoding it.
    fn stored_versions(&mut self, node: Node, at: &LazyPath) -> Vec<String> {
        let status = self.record(
            node,
            at,
            &["acceptedNames", "conditions", "observedGeneration", "storedVersions"],
        );
        self.field(status, "acceptedNames", Self::names);
        self.field(status, "conditions", |reader, node, at| {
            reader.list(node, at, |reader, node, at| reader.object(node, at).is_some())
        });
        self.field(status, "storedVersions", Self::strings)
    }

    fn names(&mut self, node: Node, at: &LazyPath) -> Names {
        let names = self.record(
            node,
            at,
            &["kind", "listKind", "plural", "singular", "shortNames", "categories"],
        );
        let kind = self.field(names, "kind", Self::string);
        let mut given =
            |key| Some(self.field(names, key, Self::string)).filter(|name| !name.is_empty());
        Names {
            list_kind: given("listKind").unwrap_or_else(|| format!("{kind}List")),
            singular: given("singular").unwrap_or_else(|| kind.to_lowercase()),
            plural: self.field(names, "plural", Self::string),
            short_names: self.field(names, "shortNames", Self::strings),
            categories: self.field(names, "categories", Self::strings),
            kind,
        }
    }

    fn version(&mut self, node: Node, at: &LazyPath) -> Version {
        let entry = self.record(node, at, self.keys().version);
        Version {
            name: self.field(entry, "name", Self::string),
            path: at.path(),
            served: self.field(entry, "served", Self::flag),
            storage: self.field(entry, "storage", Self::flag),
            deprecated: self.field(entry, "deprecated", Self::flag),
            deprecation_warning: self.optional(entry, "deprecationWarning", Self::string),
            selectable_fields: self.field(entry, "selectableFields", |reader, node, at| {
                reader.list(node, at, Self::selectable_field)
            }),
            ..self.settings(entry, "schema")
        }
    }

    /// The settings that `v1beta1` takes either at the top level or for each version.
    fn settings(&mut self, of: Record, schema_key: &str) -> Version {
        let (status_subresource, scale) = self.field(of, "subresources", Self::subresources);
        Version {
            schema: self.field(of, schema_key, Self::validation).map(Arc::new),
            schema_path: of.at.key(schema_key).key("openAPIV3Schema").path(),
            subresources_path: of.at.key("subresources").path(),
            status_subresource,
            scale,
            columns: self
                .field(of, COLUMNS, |reader, node, at| reader.list(node, at, Self::column)),
            ..Version::default()
        }
    }

    fn top_level_settings(&mut self, crd: &mut Crd, spec: Record) {
        let top = self.settings(spec, "validation");
        crd.layout.version = self.field(spec, "version", Self::string);
        if crd.versions.is_empty() && !crd.layout.version.is_empty() {
            let (name, path) = (crd.layout.version.clone(), spec.at.key("version").path());
            crd.versions.push(Version {
                name,
                path,
                served: true,
                storage: true,
                ..Version::default()
            });
        }
        let own_schemas = per_version(&mut crd.layout, spec, "validation", "schema");
        let own_subresources = per_version(&mut crd.layout, spec, "subresources", "subresources");
        let own_columns = per_version(&mut crd.layout, spec, COLUMNS, COLUMNS);
        for version in &mut crd.versions {
            if !own_schemas {
                version.schema.clone_from(&top.schema);
                version.schema_path.clone_from(&top.schema_path);
            }
            if !own_subresources {
                version.status_subresource = top.status_subresource;
                version.scale.clone_from(&top.scale);
                version.subresources_path.clone_from(&top.subresources_path);
            }
            if !own_columns {
                version.columns.clone_from(&top.columns);
            }
        }
    }

    fn validation(&mut self, node: Node, at: &LazyPath) -> Option<Schema> {
        let validation = self.record(node, at, &["openAPIV3Schema"]);
        self.optional(validation, "openAPIV3Schema", Self::schema)
    }

    fn subresources(&mut self, node: Node, at: &LazyPath) -> (bool, Option<Scale>) {
        let subresources = self.record(node, at, &["status", "scale"]);
        let status = self.optional(subresources, "status", |reader, node, at| {
            reader.record(node, at, &[]);
        });
        (status.is_some(), self.optional(subresources, "scale", Self::scale))
    }

    fn scale(&mut self, node: Node, at: &LazyPath) -> Scale {
        let scale =
            self.record(node, at, &["specReplicasPath", "statusReplicasPath", "labelSelectorPath"]);
        Scale {
            spec_replicas_path: self.field(scale, "specReplicasPath", Self::string),
            status_replicas_path: self.field(scale, "statusReplicasPath", Self::string),
            label_selector_path: self.field(scale, "labelSelectorPath", Self::string),
        }
    }

    fn column(&mut self, node: Node, at: &LazyPath) -> Column {
        let column = self.record(node, at, self.keys().column);
        self.field(column, "description", Self::string);
        self.field(column, "priority", Self::integer);
        Column {
            path: at.path(),
            name: self.field(column, "name", Self::string),
            ty: self.field(column, "type", Self::string),
            format: self.field(column, "format", Self::string),
            json_path: self.field(column, self.api.json_path_key(), Self::string),
        }
    }

    fn selectable_field(&mut self, node: Node, at: &LazyPath) -> SelectableField {
        let field = self.record(node, at, &["jsonPath"]);
        SelectableField { path: at.path(), json_path: self.field(field, "jsonPath", Self::string) }
    }

    fn conversion(&mut self, node: Node, at: &LazyPath) -> Conversion {
        let conversion = self.record(node, at, self.keys().conversion);
        let strategy = self.field(conversion, "strategy", Self::string);
        let mut webhook = match self.api {
            Api::V1beta1 => self.webhook(conversion, "webhookClientConfig"),
            Api::V1 => self.field(conversion, "webhook", |reader, node, at| {
                let webhook =
                    reader.record(node, at, &["clientConfig", "conversionReviewVersions"]);
                reader.webhook(webhook, "clientConfig")
            }),
        };
        if self.api == Api::V1beta1 && strategy == "Webhook" && webhook.review_versions.is_empty() {
            webhook.review_versions.push("v1beta1".to_owned());
        }
        Conversion { strategy, ..webhook }
    }

    fn webhook(&mut self, of: Record, client_key: &str) -> Conversion {
        Conversion {
            client: self.optional(of, client_key, Self::client),
            review_versions: self.field(of, "conversionReviewVersions", Self::strings),
            ..Conversion::default()
        }
    }

    fn client(&mut self, node: Node, at: &LazyPath) -> WebhookClient {
        let client = self.record(node, at, &["url", "service", "caBundle"]);
        WebhookClient {
            url: self.optional(client, "url", Self::string),
            service: self.optional(client, "service", Self::service),
            ca_bundle: self.field(client, "caBundle", Self::string),
        }
    }

    fn service(&mut self, node: Node, at: &LazyPath) -> Service {
        let service = self.record(node, at, &["name", "namespace", "path", "port"]);
        Service {
            name: self.field(service, "name", Self::string),
            namespace: self.field(service, "namespace", Self::string),
            path: self.field(service, "path", Self::string),
            port: self.field(service, "port", Self::integer),
        }
    }
}

/// Whether any version has its own setting under `key`, which then hides the one under `top_key`
/// from all.
fn per_version(layout: &mut Layout, spec: Record, top_key: &'static str, key: &str) -> bool {
    let is_set = |node: &Node| !node.is_null() && (key != COLUMNS || node.items().next().is_some());
    let versions = spec.node.items_at(&["versions"]);
    let own: Vec<_> = versions.map(|version| version.get(key).filter(is_set)).collect();
    if own.iter().all(Option::is_none) {
        return false;
    }
    if spec.get(top_key).filter(is_set).is_some() {
        layout.doubled.push(top_key);
    }
    let mut settings = own.iter().map(|node| node.map(without_zeros));
    let first = settings.next().flatten();
    if settings.all(|setting| setting == first) {
        layout.repeated.push(top_key);
    }
    true
}

/// A setting without the keys whose value means the same as leaving them out.
fn without_zeros(node: Node) -> Value {
    let is_zero = |key, value: Node| match value.value() {
        Content::Null | Content::Str("") => true,
        Content::Bool(false) => key != "additionalProperties",
        Content::List => value.items().len() == 0,
        Content::Map => key == "properties" && value.entries().len() == 0,
        _ => false,
    };
    match node.value() {
        Content::Map => node
            .entries()
            .filter(|&(key, value)| !is_zero(key, value))
            .map(|(key, value)| (key, without_zeros(value)))
            .collect(),
        Content::List => node.items().map(without_zeros).collect(),
        _ => node.to_json(),
    }
}
