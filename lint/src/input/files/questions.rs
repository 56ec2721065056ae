//! Notes what readers ask about the disk. If a base would answer alike, it needs no reading.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::prelude::*;

use super::Files;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Bytes,
    IsFile,
    List,
    Real,
    /// Such as whatever another program reads.
    Unrepeatable,
}

/// Empty until they are wanted.
pub(super) type Questions = OnceLock<Mutex<HashSet<(Question, PathBuf)>>>;

impl Files {
    pub fn start_noting_questions(&self) {
        self.questions.get_or_init(Mutex::default);
    }

    pub(super) fn note(&self, question: Question, path: &Path) {
        if let Some(questions) = self.questions.get() {
            let noted = (question, path.to_owned());
            questions.lock().unwrap_or_else(PoisonError::into_inner).insert(noted);
        }
    }

    /// Whether `base` has the same entries, and would have answered as these files did since the
    /// last call. The entries' own bytes are not among the questions.
    pub fn is_answered_alike_by(&self, base: &Self) -> bool {
        let (Some(questions), Some(revision)) = (self.questions.get(), &base.revision) else {
            return false;
        };
        let take =
            || std::mem::take(&mut *questions.lock().unwrap_or_else(PoisonError::into_inner));
        let is_alike = |(question, path): &(Question, PathBuf)| match question {
            Question::Bytes => match self.bytes(path) {
                Ok(bytes) => base.is_unchanged(path, &bytes),
                Err(error) => error.kind() == io::ErrorKind::NotFound && !base.is_file(path),
            },
            Question::IsFile => self.is_file(path) == base.is_file(path),
            Question::List => self.list(path) == base.list(path),
            // A revision has no links, and gives each path back whether it has it or not.
            Question::Real => match self.real(path) {
                Some(real) => real == *path,
                None => revision.below(path).next().is_none(),
            },
            Question::Unrepeatable => false,
        };
        let is_alike = self.entries == base.entries
            && base.left_out.is_empty()
            && revision.missing.is_empty()
            && take().par_iter().all(is_alike);
        // Those were only asked again.
        take();
        is_alike
    }
}
