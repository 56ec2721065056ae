//! The places in an object that lie inside one of Kubernetes' own Go types.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use crdlint_manifest::Path;
use semver::Version;

use super::package::Package;
use super::syntax;
use super::types::{Foreign, Resolved, Shape, Types};
use super::walk::GoNode;
use crate::crd::facts::CrdCopy;
use crate::model::Source;

/// Each type in Kubernetes 1.34, with the key and the Go type of each field.
fn table()
-> impl Iterator<Item = (&'static str, impl Iterator<Item = (&'static str, &'static str)>)> {
    let lines =
        include_str!("kubernetes-types.txt").lines().filter_map(|line| line.split_once(' '));
    lines.map(|(name, fields)| (name, fields.split(' ').filter_map(|field| field.split_once(':'))))
}

/// Each type's fields, with the type that each holds. Generators cut `metadata` short.
pub(super) static FIELDS: LazyLock<HashMap<&str, HashMap<&str, &str>>> = LazyLock::new(|| {
    let field = |(key, ty): (_, &'static str)| {
        (key, if key == "metadata" { "" } else { ty.trim_start_matches("[]") })
    };
    table().map(|(name, fields)| (name, fields.map(field).collect())).collect()
});

/// The same types as a Go package, since the project's copy of them is not read.
static PACKAGE: LazyLock<Types> = LazyLock::new(|| {
    let declare = |(name, fields)| {
        let field = |(key, ty)| format!("F {ty} `json:\"{key},omitempty\"`\n");
        format!("type {name} struct {{\n{}}}\n", String::from_iter(Iterator::map(fields, field)))
    };
    let text =
        String::from_iter(["package v1\n".to_owned()].into_iter().chain(table().map(declare)));
    let source = Source::new(Default::default(), text, Default::default(), None);
    let file = syntax::parse(&source.text).ok().map(|file| (source, Arc::new(file)));
    let mut types = Types::default();
    types.packages.insert(Default::default(), Package::new(Vec::from_iter(file)));
    types
});

/// What `ty` is made of, if it is one of those.
pub(super) fn resolve(ty: Foreign<'_>) -> Option<Resolved<'static>> {
    let is_known = ty.import.starts_with("k8s.io/")
        && ty.import.ends_with("/v1")
        && FIELDS.contains_key(ty.name);
    is_known.then(|| PACKAGE.named(PACKAGE.packages.values().next()?, ty.name))?
}

/// A place strictly inside such a type.
pub(crate) struct Inside<'a> {
    /// The type, or each of the inlined types that may declare the field.
    types: Vec<Foreign<'a>>,
    /// The way from there.
    rest: Path,
}

impl<'a> Inside<'a> {
    pub fn of(types: &'a Types, copy: &'a CrdCopy, version: &str, path: &Path) -> Option<Self> {
        let last = GoNode::trail(types, copy, version, path).pop()?;
        let rest: Path = path.segments()[last.path.segments().len()..].iter().cloned().collect();
        let unread = match last.ty.shape {
            Shape::Unknown => vec![last.ty],
            Shape::Struct(own) => own.fields().unread,
            _ => return None,
        };
        let own = unread.iter().map(|ty| ty.foreign.filter(|ty| ty.import.starts_with("k8s.io/")));
        let types: Vec<_> = own.collect::<Option<_>>()?;
        (!types.is_empty() && !rest.is_root()).then_some(Self { types, rest })
    }

    /// The module and its two versions, if this is the same place as `old` in a later release of
    /// Kubernetes. A patch release changes no type.
    pub fn moved_on_from(&self, old: &Self) -> Option<(&'a str, &'a Version, &'a Version)> {
        let series = |version: &'a Version| {
            (version.major, version.minor, Some(&version.pre).filter(|_| version.minor == 0))
        };
        let moved = self.types.iter().zip(&old.types).map(|(new, old)| {
            let (module, now) = new.importer.module.of_kubernetes(new.import)?;
            let (_, before) = old.importer.module.of_kubernetes(old.import)?;
            let is_same = (new.import, new.name) == (old.import, old.name);
            (is_same && series(now) > series(before)).then_some((module, before, now))
        });
        let mut moved: Vec<_> = moved.collect::<Option<_>>()?;
        moved.pop().filter(|_| self.rest == old.rest && self.types.len() == old.types.len())
    }

    pub fn is_in_metadata(&self) -> bool {
        self.rest.segments().contains(&"metadata".into())
            || self.types.iter().any(|ty| ty.name == "ObjectMeta")
    }

    /// The type that declares this field and the field's key, if Kubernetes is known to have it.
    pub fn field(&self) -> Option<(&'static str, &'static str)> {
        self.types.iter().find_map(|ty| {
            // The API has these only as part of another.
            let mut name = match ty.name {
                "VolumeSource" => "Volume",
                "ProbeHandler" => "Probe",
                name => name,
            };
            let mut found = None;
            for key in self.rest.keys() {
                let (owner, fields) = FIELDS.get_key_value(name)?;
                let (key, next) = fields.get_key_value(key)?;
                (found, name) = (Some((*owner, *key)), next);
            }
            found
        })
    }
}
