//! One error in the API server's own words.

use std::ops::Range;

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use crate::{Feature, Kubernetes, Schema, Violation, ViolationKind, go_text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct FieldError {
    pub pass: Pass,
    pub path: Path,
    pub kind: Kind,
    pub value: Option<Value>,
    pub detail: String,
    pub wording: Wording,
    pub origin: Option<Origin>,
}

/// The parts of the server that check an object, in the order that they report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pass {
    Metadata,
    Values,
    Scale,
    EmbeddedResources,
    Repeats,
    Rules,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Invalid,
    /// Worded as `Invalid` is.
    Mistyped,
    Required,
    Forbidden,
    Unsupported,
    Duplicate,
    TooLong,
    TooMany,
}

/// How much of an error is known to be as the server words it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wording {
    Exact,
    /// All but so many bytes at the start of the detail.
    ExactAfter(usize),
    Ours,
}

/// The constraint behind an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The place in the object whose schema has it.
    pub node: Path,
    pub keyword: &'static str,
    /// Which one, under a keyword that lists several.
    pub entry: Option<usize>,
}

impl FieldError {
    pub fn new(pass: Pass, path: &Path, kind: Kind) -> Self {
        let (path, detail, wording) = (path.clone(), String::new(), Wording::Exact);
        Self { pass, path, kind, value: None, detail, wording, origin: None }
    }

    pub fn invalid(pass: Pass, path: &Path, value: impl Into<Value>, detail: &str) -> Self {
        Self::new(pass, path, Kind::Invalid).showing(value).saying(detail)
    }

    /// How the server's OpenAPI library words a fault.
    pub fn in_body(path: &Path, value: impl Into<Value>, detail: &str) -> Self {
        Self::invalid(Pass::Values, path, value, &format!("{} in body {detail}", dotted(path)))
    }

    pub fn mistyped(path: &Path, wanted: &str, found: &str) -> Self {
        let detail = format!("must be of type {wanted}: {}", go_text::quoted(found));
        Self { kind: Kind::Mistyped, ..Self::in_body(path, found, &detail) }
    }

    /// Our words in the server's frame, where its own are not known.
    pub fn standing_for(Violation { path, kind, message, .. }: &Violation) -> Self {
        let error = |kind| Self { wording: Wording::Ours, ..Self::new(Pass::Values, path, kind) };
        match kind {
            ViolationKind::Required => error(Kind::Required),
            ViolationKind::Type | ViolationKind::Format => error(Kind::Mistyped).saying(message),
            ViolationKind::TooLarge => error(Kind::TooLong).saying(message),
            _ => error(Kind::Invalid).saying(message),
        }
    }

    pub fn showing(self, value: impl Into<Value>) -> Self {
        Self { value: Some(value.into()), ..self }
    }

    pub fn saying(self, detail: &str) -> Self {
        Self { detail: detail.to_owned(), ..self }
    }

    pub fn by(self, node: Path, keyword: &'static str, entry: Option<usize>) -> Self {
        Self { origin: Some(Origin { node, keyword, entry }), ..self }
    }

    /// After these faults the server runs no CEL rule, since a rule may rely on what they check.
    pub fn blocks_rules(&self) -> bool {
        use Kind::{Mistyped, Required, TooLong, TooMany, Unsupported};
        self.pass < Pass::Rules
            && matches!(self.kind, Mistyped | Required | TooLong | TooMany | Unsupported)
    }

    /// The line, and the part of it that is in our words.
    pub fn line(&self, schema: Option<&Schema>, version: Kubernetes) -> (String, Range<usize>) {
        let is_json = version >= Feature::JsonInErrors.since();
        let mut line = self.head(schema);
        match &self.value {
            None => {}
            Some(Value::Null) if !is_json => line += ": \"null\"",
            Some(value @ (Value::Null | Value::Array(_) | Value::Object(_))) if is_json => {
                line += &format!(": {}", go_text::json(value));
            }
            Some(value) => line += &format!(": {}", go_text::literal(value)),
        }
        let detail = match (self.pass, self.kind) {
            (Pass::EmbeddedResources, Kind::Required) if !is_json => "must not be empty",
            _ => &self.detail,
        };
        let start = line.len() + 2;
        if !detail.is_empty() {
            line += &format!(": {detail}");
        }
        let ours = match self.wording {
            Wording::Exact => 0..0,
            Wording::ExactAfter(length) => start..start + length,
            Wording::Ours => 0..line.len(),
        };
        (line, ours)
    }

    /// The telling part of the line, which every version words alike.
    pub fn gist(&self, schema: Option<&Schema>) -> String {
        let exact = match self.wording {
            Wording::ExactAfter(length) => self.detail.get(length..).unwrap_or_default(),
            _ => &self.detail,
        };
        let has_detail =
            self.pass == Pass::Rules || matches!(self.kind, Kind::Invalid | Kind::Mistyped);
        if has_detail && !exact.is_empty() { exact.trim().to_owned() } else { self.head(schema) }
    }

    fn head(&self, schema: Option<&Schema>) -> String {
        let place = match self.pass {
            _ if self.path.is_root() => "<nil>".to_owned(),
            Pass::Metadata | Pass::Values => dotted(&self.path),
            Pass::Scale => format!(".{}", dotted(&self.path)),
            _ => spelt(&self.path, schema),
        };
        let kind = match self.kind {
            Kind::Invalid | Kind::Mistyped => "Invalid value",
            Kind::Required => "Required value",
            Kind::Forbidden => "Forbidden",
            Kind::Unsupported => "Unsupported value",
            Kind::Duplicate => "Duplicate value",
            Kind::TooLong => "Too long",
            Kind::TooMany => "Too many",
        };
        format!("{place}: {kind}")
    }
}

pub(crate) fn dotted(path: &Path) -> String {
    spelt(path, None)
}

/// With a schema, the keys of its maps are in brackets.
fn spelt(path: &Path, mut schema: Option<&Schema>) -> String {
    let mut text = String::new();
    for segment in path.segments() {
        let is_map = schema.is_some_and(|schema| schema.map_values().is_some());
        match segment {
            Segment::Key(key) if is_map => text += &format!("[{key}]"),
            Segment::Key(key) if text.is_empty() => text += key,
            Segment::Key(key) => text += &format!(".{key}"),
            Segment::Index(index) => text += &format!("[{index}]"),
            Segment::AnyItem | Segment::AnyValue => text += "[*]",
        }
        schema = schema.and_then(|schema| match segment {
            Segment::Key(key) => schema.child(key),
            _ => schema.items.as_deref(),
        });
    }
    text
}
