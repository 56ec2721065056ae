//! What the server does with an object that is written, in its order.

mod decode;
pub(crate) mod defaults;
mod rejection;
mod request;
mod scale;
mod update;

use std::collections::HashSet;

use crdlint_manifest::Path;
use serde_json::Value;

pub(crate) use decode::with_decoded_metadata;
pub use rejection::Rejection;
pub use request::{Request, Write};

use self::decode::{Decoding, decode, decode_pruned};
use crate::cel::Programs;
use crate::checks::Checks;
use crate::lazy_path::LazyPath;
use crate::validate::validate;
use crate::wording::brief;
use crate::{
    ApiServer, Cause, Crd, Unchecked, Unknowns, Version, Violation, ViolationKind, cel, metadata,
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

/// The outcome of writing an object.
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
    /// Predicts a write, with unknown fields pruned rather than refused.
    ///
    /// A conversion webhook is taken to lose nothing.
    pub fn admit<'a, 'c: 'a>(
        &self,
        crd: &'c Crd,
        request: impl Into<Request<'a, 'c>>,
    ) -> Admission {
        let Request { object, write, unknowns, programs } = request.into();
        let (mut stored, mut pruned, mut checks) =
            (object.to_json(), Vec::new(), Checks::default());
        match crd.serving(&stored, write) {
            Err(violation) => checks.violations.push(violation),
            Ok(version) => {
                let decoding = decode(version, &mut stored);
                checks = decoding.checks;
                let by = |by| move |path| Pruned { path, by };
                pruned.extend(decoding.unknown.into_iter().map(by(PrunedBy::Request)));
                let job = Job { server: self, crd, version, write, unknowns };
                match job.run(
                    &mut stored,
                    &mut checks,
                    programs.unwrap_or(&mut Programs::default()),
                ) {
                    Ok(lost) => {
                        let lost = lost.into_iter().filter(|path| object.has(path));
                        pruned.extend(lost.map(by(PrunedBy::Storage)));
                    }
                    Err(cause) => checks.skip(&LazyPath::Root, cause),
                }
            }
        }
        checks.withhold(unknowns);
        Admission { stored, pruned, violations: checks.violations, unchecked: checks.unchecked }
    }
}

/// One write, to a version that is served.
struct Job<'c, 'a> {
    server: &'a ApiServer,
    crd: &'c Crd,
    version: &'c Version,
    write: Write<'a>,
    unknowns: &'a Unknowns,
}

impl<'c> Job<'c, '_> {
    /// Defaults, validates and stores a decoded object. Returns the keys that storage loses.
    fn run(
        &self,
        object: &mut Value,
        checks: &mut Checks,
        programs: &mut Programs<'c>,
    ) -> Result<Vec<Path>, Cause> {
        let Self { crd, version, .. } = *self;
        let mut old = match self.write {
            Write::Create => None,
            Write::Update(old) | Write::UpdateStatus(old) => Some(self.read(old, checks)?),
        };
        defaults::apply(version.pruning(), object)?;
        self.merge(object, old.as_ref());
        crd.clear_metadata(object);
        // A schema may ask for the metadata that the server fills in first.
        let written = object["metadata"].clone();
        old.iter_mut().for_each(|old| _ = crd.fill_in(&mut old["metadata"]));
        if crd.fill_in(&mut object["metadata"]) {
            metadata::check_root(&object["metadata"], checks);
        }
        self.validate(object, old.as_ref(), checks, programs);
        object["metadata"] = written;
        // Merging may have taken away a `status` that has a default.
        let mut defaulted = version.schema.iter().flat_map(|root| root.properties.defaulted());
        let is_defaulted = defaulted.all(|key| object.get(key).is_some());
        crd.store(version, object, is_defaulted, checks)
    }

    fn validate(
        &self,
        object: &Value,
        old: Option<&Value>,
        checks: &mut Checks,
        programs: &mut Programs<'c>,
    ) {
        let Self { server, unknowns, .. } = *self;
        self.check_scale(object, checks);
        if let Some(schema) = &self.version.schema {
            checks.extend(match old {
                Some(old) => self.validate_update(schema, object, old),
                None => validate(server, schema, object, unknowns),
            });
            checks.withhold(unknowns);
            if !checks.violations.iter().any(Violation::blocks_rules) {
                let old = old.map(|value| cel::Old { value, ratchets: self.ratchets() });
                checks.extend(cel::evaluate(server, programs, schema, object, unknowns, old, true));
            }
        }
        checks.merge_repeats();
    }
}

impl Crd {
    fn serving(&self, object: &Value, write: Write) -> Result<&Version, Violation> {
        let wrong = |key: &str, message: String| {
            let mut violation =
                Violation::new(Path::from([key]), ViolationKind::NotServed, message);
            violation.is_unread = true;
            violation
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
        let version =
            served.find(|version| Some(version.name.as_str()) == wanted).ok_or_else(|| {
                let names =
                    Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
                let names = names.as_deref().unwrap_or("no version");
                wrong(
                    "apiVersion",
                    format!("is {}, but the CRD serves {names}", brief(&object["apiVersion"])),
                )
            })?;
        if let Some(default) = self.fatal_default() {
            let why = format!("{default} in its CRD makes a root that is no object");
            return Err(wrong("apiVersion", format!("cannot be served, since {why}")));
        }
        if matches!(write, Write::UpdateStatus(_)) && !version.status_subresource {
            return Err(wrong("apiVersion", "has no status subresource".to_owned()));
        }
        Ok(version)
    }

    /// Discards what a request may not set, and repeated owners.
    fn clear_metadata(&self, object: &mut Value) {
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

    /// False if it is no object.
    fn fill_in(&self, metadata: &mut Value) -> bool {
        const LONGEST_PREFIX: usize = 58;
        if !metadata.is_object() && !metadata.is_null() {
            return false;
        }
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
        true
    }

    /// Writes the object in the storage version and reads it back. Returns the keys lost on the
    /// way. One that `is_defaulted` by `version` is also pruned by it.
    fn store(
        &self,
        version: &Version,
        object: &mut Value,
        is_defaulted: bool,
        checks: &mut Checks,
    ) -> Result<Vec<Path>, Cause> {
        let storage =
            self.storage_version().filter(|_| !self.converts_by_webhook()).unwrap_or(version);
        let is_settled = is_defaulted && std::ptr::eq(storage, version);
        let lost = if is_settled { Vec::new() } else { storage.prune(object) };
        let Decoding { unknown: lost, checks: undecodable } = decode_pruned(storage, lost, object);
        if checks.violations.is_empty() {
            checks.extend(undecodable);
        }
        if !is_settled {
            defaults::apply(storage.pruning(), object)?;
            decode(version, object);
        }
        Ok(lost)
    }
}

#[cfg(test)]
mod tests;
