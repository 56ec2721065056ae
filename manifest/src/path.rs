//! Places in a document.

use std::fmt;

/// A place in a document, shown as `spec.plugins[0].spec` or `metadata.labels["a.b/c"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// A key of a map.
    Key(String),
    /// An item of a list.
    Index(usize),
    /// Any item of a list: `[*]`.
    AnyItem,
    /// Any value of a map: `.*`.
    AnyValue,
}

impl Path {
    /// The document itself.
    pub const fn root() -> Self {
        Self(Vec::new())
    }

    /// Whether this is the document itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The steps, from the root down.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The last step, if it is a key.
    pub fn last_key(&self) -> Option<&str> {
        if let Some(Segment::Key(key)) = self.0.last() { Some(key) } else { None }
    }

    /// Its keys, without what leads into a list.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.segments().iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            _ => None,
        })
    }

    /// Goes one step down.
    pub fn push(&mut self, segment: impl Into<Segment>) {
        self.0.push(segment.into());
    }

    /// Goes one step up.
    pub fn pop(&mut self) -> Option<Segment> {
        self.0.pop()
    }

    /// The path one step down.
    #[must_use]
    pub fn child(&self, segment: impl Into<Segment>) -> Self {
        self.0.iter().cloned().chain([segment.into()]).collect()
    }

    /// The path one step up; the root is its own parent.
    #[must_use]
    pub fn parent(&self) -> Self {
        self.prefix(self.0.len().saturating_sub(1))
    }

    /// Its first `depth` steps.
    #[must_use]
    pub fn prefix(&self, depth: usize) -> Self {
        self.0.iter().take(depth).cloned().collect()
    }

    /// The steps that remain once it is as deep as `above`.
    #[must_use]
    pub fn below(&self, above: &Self) -> Self {
        self.0.iter().skip(above.0.len()).cloned().collect()
    }

    /// This path, then `rest`.
    #[must_use]
    pub fn join(&self, rest: &Self) -> Self {
        self.0.iter().chain(&rest.0).cloned().collect()
    }

    /// This path with `[*]` for each index.
    #[must_use]
    pub fn with_any_items(&self) -> Self {
        let widen = |segment: &Segment| {
            if let Segment::Index(_) = segment { Segment::AnyItem } else { segment.clone() }
        };
        self.0.iter().map(widen).collect()
    }

    /// Whether `other` is this place or lies below it, with this path's wildcards matching
    /// anything.
    pub fn covers(&self, other: &Self) -> bool {
        let matches = |(mine, theirs): (&Segment, &Segment)| {
            mine == theirs
                || matches!(
                    (mine, theirs),
                    (Segment::AnyItem, Segment::Index(_)) | (Segment::AnyValue, Segment::Key(_))
                )
        };
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(matches)
    }
}

impl<S: Into<Segment>> FromIterator<S> for Path {
    fn from_iter<I: IntoIterator<Item = S>>(segments: I) -> Self {
        Self(segments.into_iter().map(Into::into).collect())
    }
}

impl<S: Into<Segment>, const N: usize> From<[S; N]> for Path {
    fn from(segments: [S; N]) -> Self {
        segments.into_iter().collect()
    }
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<String> for Segment {
    fn from(key: String) -> Self {
        Self::Key(key)
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, segment) in self.0.iter().enumerate() {
            let dot = if depth == 0 { "" } else { "." };
            match segment {
                Segment::Key(key) if is_plain_word(key) => write!(f, "{dot}{key}")?,
                Segment::Key(key) => write!(f, "[{}]", serde_json::Value::from(key.as_str()))?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::AnyItem => f.write_str("[*]")?,
                Segment::AnyValue => write!(f, "{dot}*")?,
            }
        }
        Ok(())
    }
}

fn is_plain_word(key: &str) -> bool {
    !key.is_empty()
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}
