//! A CRD and its versions. Every [`Path`] here is a place in the CRD's own document.

use std::sync::Arc;

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::Schema;

/// A CustomResourceDefinition. A string that the document leaves out is empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Crd {
    /// The API that the document is written for.
    pub api: Api,
    /// `metadata.name`.
    pub name: String,
    /// `spec.group`.
    pub group: String,
    /// `spec.names`.
    pub names: Names,
    /// `Namespaced` or `Cluster`, in a valid CRD.
    pub scope: String,
    /// `spec.preserveUnknownFields`, which turns pruning off and is the default in `v1beta1`.
    pub preserve_unknown_fields: bool,
    /// The versions, each with the `v1beta1` top-level settings that cover it.
    pub versions: Vec<Version>,
    /// `spec.conversion`.
    pub conversion: Conversion,
    /// `status.storedVersions`, which only a CRD read from a cluster is likely to have.
    pub stored_versions: Vec<String>,
    /// The keys that reading passed over.
    pub misreads: Vec<Misread>,
    pub(crate) metadata: Value,
    pub(crate) layout: Layout,
}

/// A version of the `apiextensions.k8s.io` API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Removed in Kubernetes 1.22; modelled as 1.21 treats it.
    V1beta1,
    /// Modelled as the version of the `ApiServer` treats it.
    V1,
}

/// What a CRD's resources are called.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Names {
    /// `Profile`.
    pub kind: String,
    /// `ProfileList`.
    pub list_kind: String,
    /// `profiles`.
    pub plural: String,
    /// `profile`.
    pub singular: String,
    /// Abbreviations for kubectl.
    pub short_names: Vec<String>,
    /// Groups for kubectl, such as `all`.
    pub categories: Vec<String>,
}

/// One version of a custom resource.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Version {
    /// `v1alpha1`, say.
    pub name: String,
    /// `spec.versions[i]`, or `spec.version`.
    pub path: Path,
    /// Whether the API answers for this version.
    pub served: bool,
    /// Whether objects are stored in this version.
    pub storage: bool,
    /// Whether using it draws a warning.
    pub deprecated: bool,
    /// The text of that warning.
    pub deprecation_warning: Option<String>,
    /// Whether the server prunes at all: the opposite of [`Crd::preserve_unknown_fields`].
    pub prunes: bool,
    /// The root schema. Neighbouring versions share one that is equal.
    pub schema: Option<Arc<Schema>>,
    /// Where the `openAPIV3Schema` is, or would be.
    pub schema_path: Path,
    /// Where the `subresources` are, or would be.
    pub subresources_path: Path,
    /// Whether the status subresource is on.
    pub status_subresource: bool,
    /// The scale subresource.
    pub scale: Option<Scale>,
    /// `additionalPrinterColumns`.
    pub columns: Vec<Column>,
    /// `selectableFields`.
    pub selectable_fields: Vec<SelectableField>,
}

/// The scale subresource. Its paths are dotted, as in `.spec.replicas`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scale {
    /// `specReplicasPath`.
    pub spec_replicas_path: String,
    /// `statusReplicasPath`.
    pub status_replicas_path: String,
    /// `labelSelectorPath`.
    pub label_selector_path: String,
}

/// A column of `kubectl get`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Column {
    /// The column's entry in the document.
    pub path: Path,
    /// Its heading.
    pub name: String,
    /// Its `type`.
    pub ty: String,
    /// Its `format`.
    pub format: String,
    /// The value of the key that [`Api::json_path_key`] names.
    pub json_path: String,
}

/// A field that field selectors may name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SelectableField {
    /// The field's entry in the document.
    pub path: Path,
    /// Its `jsonPath`.
    pub json_path: String,
}

/// How objects move between versions.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Conversion {
    /// `None` or `Webhook`, in a valid CRD.
    pub strategy: String,
    pub(crate) client: Option<WebhookClient>,
    pub(crate) review_versions: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct WebhookClient {
    pub url: Option<String>,
    pub service: Option<Service>,
    pub ca_bundle: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Service {
    pub name: String,
    pub namespace: String,
    pub path: String,
    pub port: Option<i64>,
}

/// How a `v1beta1` document divides its settings between the top level and the versions.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    /// `spec.version`.
    pub version: String,
    /// Top-level keys whose setting some version has too.
    pub doubled: Vec<&'static str>,
    /// Top-level keys whose setting every version repeats word for word.
    pub repeated: Vec<&'static str>,
}

/// A key that is not in the model, because the server would not understand it either.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Misread {
    /// The key's place.
    pub path: Path,
    /// What is wrong with it.
    pub kind: MisreadKind,
}

/// Why a key was passed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MisreadKind {
    /// A schema has a keyword that is not among `known`. The server drops it.
    UnknownKeyword {
        /// The keywords of a schema.
        known: &'static [&'static str],
    },
    /// Outside the schemas, a key is not among `known`. The server drops it.
    UnknownField {
        /// The keys that belong in this place.
        known: &'static [&'static str],
    },
    /// The value has the wrong type, so the server cannot decode the CRD.
    WrongType {
        /// What belongs here, with its article: "a string".
        expected: &'static str,
    },
}

/// The deepest declared node on the way to a place in an object.
struct Nearest<'a> {
    schema: &'a Schema,
    at: Path,
    is_exact: bool,
}

impl Api {
    /// The key of a printer column's path, which the two APIs spell differently.
    pub fn json_path_key(self) -> &'static str {
        match self {
            Self::V1beta1 => "JSONPath",
            Self::V1 => "jsonPath",
        }
    }
}

impl Crd {
    /// The version with this name, served or not.
    pub fn version(&self, name: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.name == name)
    }

    /// The version that objects are stored in.
    pub fn storage_version(&self) -> Option<&Version> {
        self.versions.iter().find(|version| version.storage)
    }

    /// Whether objects live in namespaces.
    pub fn is_namespaced(&self) -> bool {
        self.scope != "Cluster"
    }

    /// Whether a webhook converts between versions, with results that cannot be predicted offline.
    pub fn converts_by_webhook(&self) -> bool {
        self.conversion.strategy == "Webhook"
    }
}

impl Version {
    /// The schema of a place in an object, and where that schema is in the CRD's document.
    pub fn locate(&self, path: &Path) -> Option<(&Schema, Path)> {
        self.descend(path).filter(|found| found.is_exact).map(|found| (found.schema, found.at))
    }

    /// Like [`locate`](Self::locate), but an undeclared place gives its nearest declared ancestor.
    pub fn locate_nearest(&self, path: &Path) -> Option<(&Schema, Path)> {
        self.descend(path).map(|found| (found.schema, found.at))
    }

    /// The place in an object that a place in the CRD's document describes; `None` outside this
    /// version's schema.
    pub fn object_path(&self, in_document: &Path) -> Option<Path> {
        let mut rest = in_document.segments().strip_prefix(self.schema_path.segments())?;
        let mut path = Path::root();
        while let [Segment::Key(keyword), below @ ..] = rest {
            rest = below;
            match (keyword.as_str(), below) {
                ("properties", [name, below @ ..]) => {
                    path.push(name.clone());
                    rest = below;
                }
                ("items", [_, ..]) => path.push(Segment::AnyItem),
                ("additionalProperties", [_, ..]) => path.push(Segment::AnyValue),
                ("allOf" | "anyOf" | "oneOf", [_, below @ ..]) => rest = below,
                ("not", _) => {}
                _ => break,
            }
        }
        Some(path)
    }

    fn descend(&self, path: &Path) -> Option<Nearest<'_>> {
        let mut schema = self.schema.as_deref()?;
        let mut at = self.schema_path.clone();
        for segment in path.segments() {
            let child = match segment {
                Segment::Key(key) if schema.properties.contains(key) => schema
                    .properties
                    .get(key)
                    .map(|child| (child, at.child("properties").child(key.as_str()))),
                Segment::Key(_) | Segment::AnyValue => {
                    schema.map_values().map(|child| (child, at.child("additionalProperties")))
                }
                Segment::Index(_) | Segment::AnyItem => {
                    schema.items.as_deref().map(|child| (child, at.child("items")))
                }
            };
            let Some(child) = child else { return Some(Nearest { schema, at, is_exact: false }) };
            (schema, at) = child;
        }
        Some(Nearest { schema, at, is_exact: true })
    }
}
