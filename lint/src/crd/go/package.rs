//! The files of one Go package, by the names that they declare.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::module::Module;
use super::syntax::{Constant, Declaration, File};
use crate::model::Source;

pub(super) type SourceFile = (Arc<Source>, Arc<File>);

#[derive(Clone, Default)]
pub(super) struct Package {
    pub files: Vec<SourceFile>,
    /// The folder of each import path that was followed.
    pub imports: HashMap<String, PathBuf>,
    pub module: Module,
    /// The group and the version that controller-gen takes it for.
    pub api: Option<(String, String)>,
    /// The types that have a method by which they encode or decode themselves.
    pub encoders: HashSet<String>,
    pub decoders: HashSet<String>,
    /// The position of each type among the files, and in its file. `None` if build tags choose
    /// between several.
    types: HashMap<String, Option<(usize, usize)>>,
    /// The constants that have a literal value.
    pub literals: HashMap<String, Value>,
}

impl Package {
    pub fn new(files: Vec<SourceFile>) -> Self {
        let mut package = Self::default();
        for (position, (_, file)) in files.iter().enumerate() {
            for (index, declaration) in file.types.iter().enumerate() {
                let entry = package.types.entry(declaration.name.clone());
                entry.and_modify(|first| *first = None).or_insert(Some((position, index)));
            }
            let literal =
                |constant: &Constant| Some((constant.name.clone(), constant.value.clone().ok()?));
            package.literals.extend(file.constants.iter().filter_map(literal));
            package.encoders.extend(file.encoders.iter().cloned());
            package.decoders.extend(file.decoders.iter().cloned());
        }
        let find =
            |part: fn(&File) -> Option<String>| files.iter().find_map(|(_, file)| part(file));
        let version = find(|file| file.version.clone()).or(find(|file| Some(file.package.clone())));
        Self { api: find(|file| file.group.clone()).zip(version), files, ..package }
    }

    pub fn declaration(&self, name: &str) -> Option<(&Arc<Source>, &Declaration)> {
        let (position, index) = (*self.types.get(name)?)?;
        let (source, file) = &self.files[position];
        Some((source, &file.types[index]))
    }
}
