//! What the server does with an object that is written, in its order.

mod decode;
pub(crate) mod defaults;
mod rejection;
mod scale;
mod update;

use std::collections::HashSet;

use crdlint_manifest::Path;
use serde_json::Value;

pub(crate) use decode::with_decoded_metadata;
pub use rejection::Rejection;

use self::decode::{Decoding, decode};
use self::defaults::Overgrown;
use self::rejection::Speaker;
use crate::cel::Programs;
use crate::field_error::FieldError;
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

/// How an object is sent to the server.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Write<'a> {
    /// As a new object.
    Create,
    /// In the place of this stored object, which the schema need not accept any more.
    Update(&'a Value),
    /// To the status subresource of this stored object.
    UpdateStatus(&'a Value),
}

/// The server's answer to a write.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// What becomes of the object.
    pub admission: Admission,
    /// Each of its violations as the server words it: `spec.size: Required value`.
    pub errors: Vec<String>,
    /// The whole of the refusal, if it is one.
    #[doc(hidden)]
    pub rejection: Option<Rejection>,
}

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
    /// Predicts a create of `object` with unknown fields pruned rather than refused.
    ///
    /// A conversion webhook is taken to lose nothing.
    pub fn admit(&self, crd: &Crd, object: &Value) -> Admission {
        self.admit_unfilled(crd, object, Unknowns::none(), &mut Programs::default())
    }

    /// Like [`admit`](Self::admit). A check that reads one of `unknowns` is no violation, and is
    /// unchecked if it may fail.
    #[doc(hidden)]
    pub fn admit_unfilled<'c>(
        &self,
        crd: &'c Crd,
        object: &Value,
        unknowns: &Unknowns,
        programs: &mut Programs<'c>,
    ) -> Admission {
        let (stored, pruned, verdict) = self.judge(crd, object, Write::Create, unknowns, programs);
        Admission { stored, pruned, violations: verdict.violations, unchecked: verdict.unchecked }
    }

    /// Like [`admit`](Self::admit), for any kind of write.
    pub fn write(&self, crd: &Crd, object: &Value, write: Write) -> Response {
        self.write_unfilled(crd, object, write, Unknowns::none())
    }

    #[doc(hidden)]
    pub fn write_unfilled(
        &self,
        crd: &Crd,
        object: &Value,
        write: Write,
        unknowns: &Unknowns,
    ) -> Response {
        let (stored, pruned, verdict) =
            self.judge(crd, object, write, unknowns, &mut Programs::default());
        let speaker =
            Speaker { kubernetes: self.version(), crd, version: crd.serving(object, write).ok() };
        let mut metadata = stored["metadata"].clone();
        crd.fill_in(&mut metadata);
        let rejection = speaker.rejection(&verdict, metadata["name"].as_str().unwrap_or_default());
        let errors = speaker.errors(&verdict);
        let Verdict { violations, unchecked, .. } = verdict;
        Response {
            admission: Admission { stored, pruned, violations, unchecked },
            errors,
            rejection,
        }
    }

    /// What is stored, what is pruned, and what is wrong.
    fn judge<'c>(
        &self,
        crd: &'c Crd,
        object: &Value,
        write: Write,
        unknowns: &Unknowns,
        programs: &mut Programs<'c>,
    ) -> (Value, Vec<Pruned>, Verdict) {
        let (mut stored, mut pruned, mut verdict) =
            (object.clone(), Vec::new(), Verdict::default());
        match crd.serving(object, write) {
            Err(violation) => (verdict.violations, verdict.is_unread) = (vec![violation], true),
            Ok(version) => {
                let decoding = decode(version, &mut stored);
                verdict = decoding.verdict;
                let by = |by| move |path| Pruned { path, by };
                pruned.extend(decoding.unknown.into_iter().map(by(PrunedBy::Request)));
                let job = Job { server: self, crd, version, write, unknowns };
                match job.run(&mut stored, &mut verdict, programs) {
                    Ok(lost) => {
                        let lost = lost.into_iter().filter(|path| value_at(object, path).is_some());
                        pruned.extend(lost.map(by(PrunedBy::Storage)));
                    }
                    Err(overgrown) => verdict.skip(&LazyPath::Root, overgrown.to_string()),
                }
            }
        }
        verdict.withhold(unknowns, unless_filled_in);
        (stored, pruned, verdict)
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
        verdict: &mut Verdict,
        programs: &mut Programs<'c>,
    ) -> Result<Vec<Path>, Overgrown> {
        let Self { crd, version, .. } = *self;
        let mut old = match self.write {
            Write::Create => None,
            Write::Update(old) | Write::UpdateStatus(old) => Some(self.read(old, verdict)?),
        };
        defaults::apply(version.pruning(), object)?;
        self.merge(object, old.as_ref());
        crd.clear_metadata(object);
        // A schema may ask for the metadata that the server fills in first.
        let written = object["metadata"].clone();
        old.iter_mut().for_each(|old| _ = crd.fill_in(&mut old["metadata"]));
        if crd.fill_in(&mut object["metadata"]) {
            metadata::check_root(&object["metadata"], verdict);
        }
        self.validate(object, old.as_ref(), verdict, programs);
        object["metadata"] = written;
        crd.store(version, object, verdict)
    }

    fn validate(
        &self,
        object: &Value,
        old: Option<&Value>,
        verdict: &mut Verdict,
        programs: &mut Programs<'c>,
    ) {
        let Self { server, unknowns, .. } = *self;
        self.check_scale(object, verdict);
        if let Some(schema) = &self.version.schema {
            verdict.extend(match old {
                Some(old) => self.validate_update(schema, object, old),
                None => validate(server, schema, object, unknowns),
            });
            verdict.withhold(unknowns, unless_filled_in);
            if !verdict.errors().iter().any(FieldError::blocks_rules) {
                let old = old.map(|value| cel::Old { value, ratchets: self.ratchets() });
                verdict
                    .extend(cel::evaluate(server, programs, schema, object, unknowns, old, true));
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

    fn serving(&self, object: &Value, write: Write) -> Result<&Version, Violation> {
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

#[cfg(test)]
mod tests;
