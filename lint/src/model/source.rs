//! Texts that were read, and places in them.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crdlint_manifest::{Encoding, Lines, Node, Position};

/// A file's text, or a text inside one: a notebook cell, an archive member, a script in a
/// ConfigMap.
pub(crate) struct Source {
    /// Relative to the working directory.
    pub path: PathBuf,
    pub text: Arc<str>,
    pub encoding: Encoding,
    /// The git revision that it comes from, if not from the disk.
    pub revision: Option<Arc<str>>,
    container: Option<Container>,
    lines: OnceLock<Lines>,
}

struct Container {
    source: Arc<Source>,
    part: Option<String>,
    line_offsets: Vec<usize>,
}

impl Source {
    pub fn new(
        path: PathBuf,
        text: impl Into<Arc<str>>,
        encoding: Encoding,
        revision: Option<Arc<str>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            path,
            text: text.into(),
            encoding,
            revision,
            container: None,
            lines: OnceLock::new(),
        })
    }

    /// A text inside this one. `line_offsets` says where each of its lines starts here, as far as
    /// that is known. With a `part` ("cell 3") a report quotes the inner text, and without one the
    /// outer.
    pub fn inner(
        self: &Arc<Self>,
        part: Option<String>,
        text: impl Into<Arc<str>>,
        line_offsets: Vec<usize>,
    ) -> Arc<Self> {
        Arc::new(Self {
            path: self.path.clone(),
            text: text.into(),
            encoding: Encoding::default(),
            revision: self.revision.clone(),
            container: Some(Container { source: Arc::clone(self), part, line_offsets }),
            lines: OnceLock::new(),
        })
    }

    /// The string `node`, with each of its lines traced to the file as far as escapes allow.
    pub fn string(self: &Arc<Self>, node: Node<'_>, text: &str) -> Arc<Self> {
        const SEARCHED: usize = 400;
        let mut from = node.span().start;
        let trace = |line: &str| {
            let body = line.trim_start();
            let start = body.split(['"', '\'', '\\']).next().unwrap_or_default();
            let end = self.text.floor_char_boundary(from + line.len() + SEARCHED);
            let near = self.text.get(from..end).unwrap_or_default();
            let at = from + near.find(body).or_else(|| near.find(start)).unwrap_or_default();
            from = self.text.floor_char_boundary(at + body.len());
            at.saturating_sub(line.len() - body.len())
        };
        self.inner(None, text, text.lines().map(trace).collect())
    }

    /// What this file would be with another text.
    pub fn with_text(&self, text: &str) -> Arc<Self> {
        Self::new(self.path.clone(), text, self.encoding, self.revision.clone())
    }

    pub fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { source: Arc::clone(self), span }
    }

    /// The path with forward slashes, as reports show it.
    pub fn file(&self) -> String {
        crate::input::files::display(&self.path)
    }

    /// The part of the file that this is, such as "cell 3".
    pub fn part(&self) -> Option<&str> {
        let container = self.container.as_ref()?;
        container.part.as_deref().or_else(|| container.source.part())
    }

    /// Its path, as if a chart's package were a folder.
    pub fn member_path(&self) -> PathBuf {
        let member = self.part().filter(|_| crate::input::files::is_package(&self.path));
        member.map_or_else(|| self.path.clone(), |member| self.path.join(member))
    }

    /// Whether this is a whole file, and not a text inside one.
    pub fn is_file(&self) -> bool {
        self.container.is_none()
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.text))
    }

    pub fn line_text(&self, line: usize) -> &str {
        &self.text[self.lines().span(&self.text, line)]
    }
}

/// Some bytes of a [`Source`]. The line and column are worked out only if it is reported.
#[derive(Clone)]
pub(crate) struct Place {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Place {
    pub fn text(&self) -> &str {
        self.source.text.get(self.span.clone()).unwrap_or_default()
    }

    pub fn shares_file(&self, other: &Self) -> bool {
        self.source.path == other.source.path
    }

    /// The line and column within its own source.
    pub fn position(&self) -> Position {
        self.source.lines().position(&self.source.text, self.span.start)
    }

    /// The same place in the file that holds its source.
    pub fn in_file(&self) -> Place {
        self.in_container().map_or_else(|| self.clone(), |outer| outer.in_file())
    }

    /// The same place in the text that a report should quote.
    pub fn quotable(&self) -> Place {
        let is_named_part =
            self.source.container.as_ref().is_some_and(|container| container.part.is_some());
        self.in_container()
            .filter(|_| !is_named_part)
            .map_or_else(|| self.clone(), |outer| outer.quotable())
    }

    fn in_container(&self) -> Option<Place> {
        let Container { source, line_offsets, .. } = self.source.container.as_ref()?;
        let line = self.position().line;
        let into_line =
            self.span.start.saturating_sub(self.source.lines().span(&self.source.text, line).start);
        let start = match line_offsets.get(line - 1) {
            Some(line_start) => line_start + into_line,
            None => line_offsets.first().copied().unwrap_or_default(),
        };
        let clamp = |offset| source.text.floor_char_boundary(offset);
        Some(source.place(clamp(start)..clamp(start + self.span.len())))
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        let (mine, theirs) = (&self.source, &other.source);
        self.span == other.span
            && (&mine.path, &mine.revision, mine.part())
                == (&theirs.path, &theirs.revision, theirs.part())
    }
}

/// `file:line:column`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Position { line, column } = self.in_file().position();
        write!(f, "{}:{line}:{column}", self.source.file())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
