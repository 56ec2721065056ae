//! Reads the files of one commit from git's object store, as a checkout would write them.

use std::io::{self, BufRead, BufReader, Read as _, Write as _};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::git::{Git, output_of};
use super::read_bounded;
use crate::input::manifest::is_manifest;

pub(super) struct Store {
    git: Git,
    commit: String,
    blobs: Batch,
    attributes: Batch,
}

/// A git command that answers one question after another. The first one starts it.
#[derive(Default)]
struct Batch(Mutex<Option<Child>>);

impl Store {
    pub fn new(git: Git, commit: &str) -> Self {
        let (blobs, attributes) = Default::default();
        Self { git, commit: commit.to_owned(), blobs, attributes }
    }

    pub fn file(&self, name: &str, id: &str) -> io::Result<Vec<u8>> {
        let stored = self.blob(id)?;
        if !self.has_filter(name)? {
            return Ok(stored);
        }
        let mut smudge =
            self.with_attributes(&["cat-file", "--filters", &format!("--path={name}"), id]);
        let bytes = output_of(&mut smudge).map_err(io::Error::other)?;
        // Git passes over a filter that fails or is not set up.
        let is_readable = memchr::memmem::find(&bytes, b"apiVersion").is_some();
        if bytes == stored && !is_readable && is_manifest(Path::new(name)) {
            return Err(io::Error::other("its git filter is not set up in this clone, or failed"));
        }
        read_bounded(&bytes[..], bytes.len() as u64)
    }

    /// Before git 2.41, the attributes are those of the work tree.
    fn with_attributes(&self, arguments: &[&str]) -> Command {
        let mut command = self.git.command(arguments);
        command.env("GIT_ATTR_SOURCE", &self.commit);
        command
    }

    fn has_filter(&self, name: &str) -> io::Result<bool> {
        let start = || self.with_attributes(&["check-attr", "--stdin", "-z", "filter"]);
        self.attributes.ask(start, &format!("{name}\0"), |answer| {
            // It follows the name and the attribute.
            let value = answer.split(0).nth(2);
            let value =
                value.ok_or_else(|| io::Error::other("git cannot tell its attributes"))??;
            Ok(!matches!(&value[..], b"unspecified" | b"unset"))
        })
    }

    pub fn blob(&self, id: &str) -> io::Result<Vec<u8>> {
        let start = || self.git.command(&["cat-file", "--batch"]);
        self.blobs.ask(start, &format!("{id}\n"), |answer| {
            let mut header = String::new();
            answer.read_line(&mut header)?;
            let size = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
            let size = size.ok_or_else(|| {
                io::Error::other(format!(
                    "this clone lacks its content; fetch it with `git fetch origin {id}`"
                ))
            })?;
            let bytes = read_bounded(answer.take(size), size)?;
            answer.read_exact(&mut [0])?;
            Ok(bytes)
        })
    }
}

impl Batch {
    fn ask<T>(
        &self,
        start: impl FnOnce() -> Command,
        question: &str,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut child = match slot.take() {
            Some(child) => child,
            None => (start().env("GIT_FLUSH", "1"))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?,
        };
        let answer = match (&mut child.stdin, &mut child.stdout) {
            (Some(input), Some(output)) => input
                .write_all(question.as_bytes())
                .and_then(|()| read(&mut BufReader::new(output))),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        };
        // After a failure the rest of the answer may still be in the pipe.
        match answer {
            Ok(_) => *slot = Some(child),
            Err(_) => stop(child),
        }
        answer
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).take().into_iter().for_each(stop);
    }
}

fn stop(mut child: Child) {
    // Both fail only if it has already ended.
    let _ = child.kill();
    let _ = child.wait();
}
