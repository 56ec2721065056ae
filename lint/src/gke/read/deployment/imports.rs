//! Opens the files that a deployment names, each once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::gke::read::evaluation::{Limits, Value, spelt};
use crate::input::files::normalize;
use crate::input::{Input, Unreadable};
use crate::model::{Place, Source};

pub(super) struct Imports<'a> {
    input: &'a Input<'a>,
    /// The path behind each name in an `imports` list.
    paths: HashMap<String, PathBuf>,
    opened: HashMap<PathBuf, Result<Arc<Source>, Unreadable>>,
}

impl<'a> Imports<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        Self { input, paths: HashMap::new(), opened: HashMap::new() }
    }

    /// Adds the `imports` of a configuration or a schema. The first use of a name counts.
    pub fn add(&mut self, holder: &Value) {
        let folder = holder.place.source.path.parent().unwrap_or(Path::new(""));
        for import in holder.get("imports").map_or(&[][..], Value::items) {
            let path = spelt(import.get("path")).to_string();
            let name = import
                .get("name")
                .map_or_else(|| path.clone(), |name| spelt(Some(name)).to_string());
            self.paths.entry(name).or_insert_with(|| folder.join(path));
        }
    }

    /// The file that is called `name` at the place `from`.
    pub fn open(
        &mut self,
        name: &str,
        from: &Place,
        limits: &mut Limits,
    ) -> Result<Arc<Source>, Unreadable> {
        let beside = || from.source.path.with_file_name(name);
        let path = self.paths.get(name).cloned().unwrap_or_else(beside);
        let source = self.open_path(&path)?;
        // Its text is at least searched.
        if limits.spend_on_reading(source.text.len(), from) {
            Ok(source)
        } else {
            Err(Unreadable("the budget ran out".to_owned()))
        }
    }

    pub fn open_path(&mut self, path: &Path) -> Result<Arc<Source>, Unreadable> {
        self.opened.entry(normalize(path)).or_insert_with(|| self.input.open(path)).clone()
    }
}
