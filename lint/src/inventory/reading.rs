//! Reads one file, so that whatever goes wrong costs only that file.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Facts;
use crate::input::Input;
use crate::input::files::{Entry, Files, Skipped};

#[derive(Clone)]
pub(super) struct Reading {
    pub entry: Entry,
    pub facts: Result<Facts, Skipped>,
    /// No other file was looked at, so it holds wherever this one has the same bytes.
    pub is_self_contained: bool,
}

impl Reading {
    pub fn of(files: &Files, entry: &Entry) -> Self {
        Self::of_loaded(files, entry, Input::load(files, entry))
    }

    /// For a caller that has looked at the bytes already.
    pub fn of_loaded(files: &Files, entry: &Entry, loaded: io::Result<Input<'_>>) -> Self {
        let skipped =
            |reason: String| Skipped { path: entry.path.clone(), reason, is_fatal: entry.is_named };
        let fatal = |reason: String| Skipped { is_fatal: true, ..skipped(reason) };
        let facts = match &loaded {
            Ok(input) => match catch_unwind(AssertUnwindSafe(|| Facts::of(input))) {
                Ok(read) => read.map_err(|unreadable| skipped(unreadable.to_string())),
                Err(_) => Err(fatal("crdlint crashed on this file; please report it".to_owned())),
            },
            // A base that lacks a file's content would let that file's changes pass.
            Err(error) if files.revision_name().is_some() && !is_too_large(error) => {
                Err(fatal(error.to_string()))
            }
            Err(error) => Err(skipped(error.to_string())),
        };
        let is_self_contained = loaded.is_ok_and(|input| input.is_self_contained());
        Self { entry: entry.clone(), facts, is_self_contained }
    }
}

fn is_too_large(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::FileTooLarge
}
