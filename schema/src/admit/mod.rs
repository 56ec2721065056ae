//! What the server does with a new object, in its order.

mod decode;
pub(crate) mod defaults;
mod scale;

use std::collections::HashSet;

use crdlint_manifest::Path;
use serde_json::Value;

pub(crate) use decode::with_decoded_metadata;

use self::decode::{Decoding, decode};
use self::defaults::Overgrown;
use crate::json::value_at;
use crate::lazy_path::LazyPath;
use crate::validate::validate;
use crate::verdict::Verdict;
use crate::wording::brief;
use crate::{
    ApiServer, Crd, Unchecked, Unknowns, Version, Violation, ViolationKind, cel, metadata,
};

/// Keys of `metadata` that the server sets or clears on create, whatever the request says.
const SERVER_KEYS: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
    "managedFields",
];

/// The outcome of creating an object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Admission {
    /// The object as it would be read back, in its own version, less the metadata that the server
    /// makes up.
    pub stored: Value,
    /// The top-most keys that are dropped as unknown.
    pub pruned: Vec<Pruned>,
    /// Why the server would refuse it. Empty if it would not.
    pub violations: Vec<Violation>,
    /// What the server would check and this could not.
    pub unchecked: Vec<Unchecked>,
}

/// A key that the server drops.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pruned {
    /// Its place in the object.
    pub path: Path,
    /// Whose schema drops it.
    pub by: PrunedBy,
}

/// The version whose schema drops a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PrunedBy {
    /// The object's own version. kubectl refuses such an object unless it has `--validate=false`.
    Request,
    /// The storage version, without any warning.
    Storage,
}

impl ApiServer {
    /// Predicts a create of `object` with unknown fields pruned rather than refused.
    ///
    /// A conversion webhook is taken to lose nothing.
    pub fn admit(&self, crd: &Crd, object: &Value) -> Admission {
        self.admit_unfilled(crd, object, Unknowns::none())
    }

    /// Like [`admit`](Self::admit). A check that reads one of `unknowns` is no violation, and is
    /// unchecked if it may fail.
    #[doc(hidden)]
    pub fn admit_unfilled(&self, crd: &Crd, object: &Value, unknowns: &Unknowns) -> Admission {
        let (mut stored, mut verdict) = (object.clone(), Verdict::default());
        let mut pruned = Vec::new();
        match crd.serving(object) {
            Err(violation) => verdict.violations.push(violation),
            Ok(version) => {
                let decoding = decode(version, &mut stored);
                verdict = decoding.verdict;
                let by = |by| move |path| Pruned { path, by };
                pruned.extend(decoding.unknown.into_iter().map(by(PrunedBy::Request)));
                match self.create(crd, version, &mut stored, unknowns, &mut verdict) {
                    Ok(lost) => {
                        let lost = lost.into_iter().filter(|path| value_at(object, path).is_some());
                        pruned.extend(lost.map(by(PrunedBy::Storage)));
                    }
                    Err(overgrown) => verdict.skip(&LazyPath::Root, overgrown.to_string()),
                }
            }
        }
        verdict.withhold(unknowns, unless_filled_in);
        Admission { stored, pruned, violations: verdict.violations, unchecked: verdict.unchecked }
    }

    /// Defaults, validates and stores a decoded object. Returns the keys that storage loses.
    fn create(
        &self,
        crd: &Crd,
        version: &Version,
        object: &mut Value,
        unknowns: &Unknowns,
        verdict: &mut Verdict,
    ) -> Result<Vec<Path>, Overgrown> {
        defaults::apply(version.pruning(), object)?;
        crd.prepare(version, object);
        // A schema may ask for the metadata that the server fills in first.
        let written = object["metadata"].clone();
        if written.is_object() || written.is_null() {
            crd.fill_in(&mut object["metadata"]);
            metadata::check_root(&object["metadata"], verdict);
        }
        self.validate(version, object, unknowns, verdict);
        object["metadata"] = written;
        crd.store(version, object, verdict)
    }

    fn validate(
        &self,
        version: &Version,
        object: &Value,
        unknowns: &Unknowns,
        verdict: &mut Verdict,
    ) {
        if let Some(scale) = &version.scale {
            scale::check(scale, object, verdict);
        }
        if let Some(schema) = &version.schema {
            verdict.extend(validate(self, schema, object, unknowns));
            verdict.withhold(unknowns, unless_filled_in);
            if !verdict.violations.iter().any(|violation| blocks_rules(violation.kind)) {
                verdict.extend(cel::evaluate(self, schema, object, unknowns, None, true));
            }
        }
        // A schema may repeat a check that the server makes anyway.
        let mut seen = HashSet::new();
        verdict
            .violations
            .retain(|violation| seen.insert((violation.path.clone(), violation.message.clone())));
    }
}

impl Crd {
    /// [`ApiServer::admit`] on a new server.
    pub fn admit(&self, object: &Value) -> Admission {
        ApiServer::default().admit(self, object)
    }

    fn serving(&self, object: &Value) -> Result<&Version, Violation> {
        let wrong = |key: &str, message| Violation {
            path: Path::from([key]),
            kind: ViolationKind::NotServed,
            message,
        };
        if object["kind"] != self.names.kind {
            return Err(wrong(
                "kind",
                format!("must be {}, not {}", self.names.kind, brief(&object["kind"])),
            ));
        }
        let mut served = self.versions.iter().filter(|version| version.served);
        let names = served.clone().map(|version| format!("{}/{}", self.group, version.name));
        let wanted = object["apiVersion"]
            .as_str()
            .and_then(|name| name.strip_prefix(&self.group)?.strip_prefix('/'));
        served.find(|version| Some(version.name.as_str()) == wanted).ok_or_else(|| {
            let names =
                Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
            let names = names.as_deref().unwrap_or("no version");
            wrong(
                "apiVersion",
                format!("is {}, but the CRD serves {names}", brief(&object["apiVersion"])),
            )
        })
    }

    /// Discards what a create may not set, and repeated owners.
    fn prepare(&self, version: &Version, object: &mut Value) {
        if let Some(fields) = object.as_object_mut().filter(|_| version.status_subresource) {
            fields.shift_remove("status");
        }
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|key, _| {
                !SERVER_KEYS.contains(&key.as_str()) && (key != "namespace" || self.is_namespaced())
            });
            if let Some(owners) = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut)
            {
                let mut seen = HashSet::new();
                owners.retain(|owner| seen.insert(owner.clone()));
            }
        }
    }

    fn fill_in(&self, metadata: &mut Value) {
        const LONGEST_PREFIX: usize = 58;
        if let (None, Some(prefix)) = (metadata.get("name"), metadata["generateName"].as_str()) {
            metadata["name"] = prefix
                .chars()
                .take(LONGEST_PREFIX)
                .chain("x7k2p".chars())
                .collect::<String>()
                .into();
        }
        if self.is_namespaced() && metadata.get("namespace").is_none() {
            metadata["namespace"] = "default".into();
        }
        metadata["uid"] = "123e4567-e89b-42d3-a456-426614174000".into();
        metadata["creationTimestamp"] = "2024-01-31T12:00:00Z".into();
        metadata["generation"] = 1.into();
    }

    /// Writes the object in the storage version and reads it back. Returns the keys lost on the
    /// way.
    fn store(
        &self,
        version: &Version,
        object: &mut Value,
        verdict: &mut Verdict,
    ) -> Result<Vec<Path>, Overgrown> {
        let storage =
            self.storage_version().filter(|_| !self.converts_by_webhook()).unwrap_or(version);
        let Decoding { unknown: lost, verdict: undecodable } = decode(storage, object);
        if verdict.violations.is_empty() {
            verdict.extend(undecodable);
        }
        defaults::apply(storage.pruning(), object)?;
        decode(version, object);
        Ok(lost)
    }
}

fn unless_filled_in(violation: &Violation) -> String {
    format!("unless it is filled in later, {violation}")
}

/// After these faults the server runs no CEL rule, since a rule may rely on what they check.
fn blocks_rules(kind: ViolationKind) -> bool {
    use ViolationKind::{Enum, Format, Required, TooLarge, Type};
    matches!(kind, Type | Format | Enum | Required | TooLarge)
}

#[cfg(test)]
mod tests;
