//! The root of an object, and what the server asks of a resource without any schema saying so.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Searcher, Slot};
use crate::{Additional, Admission, Crd, Keywords, Programs, Request, Schema, Type, Version};

const DNS_SUBDOMAIN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const LONGEST_NAME: i64 = 253;

/// One version of one CRD: a side of a comparison.
#[derive(Debug)]
pub(crate) struct Side<'a> {
    pub crd: &'a Crd,
    pub version: &'a Version,
    implicit: Schema,
}

impl<'a> Side<'a> {
    pub fn new(crd: &'a Crd, version: &'a Version) -> Self {
        let only = |text: String| {
            string(Keywords { enumeration: vec![Value::String(text)], ..Keywords::default() })
        };
        let name = string(Keywords {
            pattern: Some(DNS_SUBDOMAIN.to_owned()),
            max_length: Some(LONGEST_NAME),
            ..Keywords::default()
        });
        let properties = [
            ("apiVersion", only(format!("{}/{}", crd.group, version.name))),
            ("kind", only(crd.names.kind.clone())),
            ("metadata", metadata(name, &["name"])),
        ];
        Self { crd, version, implicit: object(properties, &["apiVersion", "kind", "metadata"]) }
    }

    /// The version that prunes an object again before it is stored, unless a webhook converts it
    /// first.
    pub fn storage(&self) -> Option<&'a Version> {
        let storage = self.crd.storage_version()?;
        (storage.name != self.version.name && !self.crd.converts_by_webhook()).then_some(storage)
    }

    /// Creates the object, paying for the defaults, required keys and rules that the object meets.
    pub fn admit(
        &self,
        object: &Value,
        programs: &mut Programs<'a>,
        searcher: &Searcher,
    ) -> Admission {
        let admission =
            searcher.server.admit(self.crd, Request::from(object).with_programs(programs));
        if let Some(schema) = &self.version.schema {
            searcher.spend_on_overhead(Searcher::cost_of_admission(schema, &admission.stored));
        }
        admission
    }

    /// The root, for what is accepted and then stored.
    pub fn root(&self) -> Slot<'_> {
        self.root_with(self.storage())
    }

    /// The root, for what this version alone accepts and keeps.
    pub fn request_root(&self) -> Slot<'_> {
        self.root_with(None)
    }

    fn root_with(&self, storage: Option<&'a Version>) -> Slot<'_> {
        let schemas = [&self.implicit].into_iter().chain(self.version.schema.as_deref()).collect();
        Slot::new(self.version.pruning(), storage.iter().map(|v| v.pruning()).collect(), schemas)
    }
}

/// The implicit schema of an embedded resource. Its defaults only make samples read well.
pub(super) fn embedded() -> &'static Schema {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
        let like = |text: &str| {
            string(Keywords {
                min_length: Some(1),
                default: Some(text.into()),
                ..Keywords::default()
            })
        };
        let metadata = metadata(text(), &[]);
        let properties =
            [("apiVersion", like("v1")), ("kind", like("ConfigMap")), ("metadata", metadata)];
        object(properties, &["apiVersion", "kind"])
    });
    &SCHEMA
}

/// The storage version decodes an embedded resource's implicit keys, but validates nothing.
pub(super) fn embedded_in_storage() -> &'static Schema {
    static SCHEMA: LazyLock<Schema> =
        LazyLock::new(|| Schema { ty: None, required: Vec::new(), ..embedded().clone() });
    &SCHEMA
}

/// The part of ObjectMeta that people write. The server drops what is empty.
fn metadata(name: Schema, required: &[&str]) -> Schema {
    let map = || Schema {
        additional_properties: Some(Additional::Schema(Box::new(string(Keywords::default())))),
        keywords: Some(Box::new(Keywords { min_properties: Some(1), ..Keywords::default() })),
        ..object([], &[])
    };
    let properties = [
        ("name", name),
        ("generateName", text()),
        ("namespace", text()),
        ("labels", map()),
        ("annotations", map()),
    ];
    Schema { additional_properties: Some(Additional::Forbidden), ..object(properties, required) }
}

fn text() -> Schema {
    string(Keywords { min_length: Some(1), ..Keywords::default() })
}

fn string(keywords: Keywords) -> Schema {
    Schema { ty: Some(Type::String), keywords: Some(Box::new(keywords)), ..Schema::default() }
}

fn object<const N: usize>(properties: [(&str, Schema); N], required: &[&str]) -> Schema {
    Schema {
        ty: Some(Type::Object),
        properties: properties.into_iter().collect(),
        required: required.iter().map(|&name| name.to_owned()).collect(),
        ..Schema::default()
    }
}
