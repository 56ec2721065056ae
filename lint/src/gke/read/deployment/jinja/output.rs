//! Rendered text that remembers where each piece came from.

use std::ops::Range;
use std::sync::Arc;

use crdlint_manifest::Tree;

use super::fault;
use crate::gke::read::evaluation::{Data, Value};
use crate::model::{Place, Source, Unchecked};

#[derive(Default)]
pub(super) struct Output {
    pub text: String,
    pieces: Vec<Piece>,
}

struct Piece {
    start: usize,
    origin: Place,
    /// It is the template's own text, byte for byte.
    is_literal: bool,
}

impl Output {
    pub fn push(&mut self, text: &str, origin: Place) {
        if !text.is_empty() {
            let is_literal = origin.text() == text;
            self.pieces.push(Piece { start: self.text.len(), origin, is_literal });
            self.text.push_str(text);
        }
    }

    /// The bytes of the template behind the byte at `offset`.
    fn trace(&self, offset: usize) -> Option<Place> {
        let index = self.pieces.partition_point(|piece| piece.start <= offset).checked_sub(1)?;
        let Piece { start, origin, is_literal } = self.pieces.get(index)?;
        let at = origin.span.start + offset - start;
        Some(if *is_literal { origin.source.place(at..at + 1) } else { origin.clone() })
    }

    fn place(&self, span: Range<usize>) -> Option<Place> {
        let (first, last) = (self.trace(span.start)?, self.trace(span.end.saturating_sub(1))?);
        let is_in_order =
            Arc::ptr_eq(&first.source, &last.source) && first.span.start < last.span.end;
        let end = if is_in_order { last.span.end } else { first.span.end };
        let boundary = |offset| first.source.text.floor_char_boundary(offset);
        Some(first.source.place(boundary(first.span.start)..boundary(end)))
    }

    pub fn to_yaml(&self, template: &Arc<Source>) -> Result<Value, Unchecked> {
        let place = |span| self.place(span).unwrap_or_else(|| template.place(0..0));
        let tree = Tree::parse(self.text.as_str()).map_err(|error| {
            let line =
                crdlint_manifest::Lines::new(&self.text).span(&self.text, error.position.line);
            let at = place(line.end.saturating_sub(1)..line.end);
            fault(&at.source, at.span.start, &format!("its output is not YAML: {}", error.cause))
        })?;
        let root = tree.documents().next();
        Ok(root.map_or_else(|| Data::Null.at(&place(0..0)), |root| Value::from_yaml(root, &place)))
    }
}

/// What `{{ value }}` prints.
pub(super) fn printed(value: &Value) -> String {
    match &value.data {
        Data::Undefined => String::new(),
        Data::Text(text) | Data::Unknown(text) => text.to_string(),
        _ => quoted(value),
    }
}

/// In YAML's flow style, which reads as Python's own notation does.
pub(super) fn quoted(value: &Value) -> String {
    let string = |text: &str| serde_json::Value::from(text).to_string();
    match &value.data {
        Data::Null | Data::Undefined => "null".to_owned(),
        Data::Bool(value) => value.to_string(),
        Data::Number(value) => value.to_string(),
        Data::Text(text) | Data::Unknown(text) => string(text),
        Data::List(items) => {
            format!("[{}]", items.iter().map(quoted).collect::<Vec<_>>().join(", "))
        }
        Data::Map(map) => {
            let entries =
                map.iter().map(|(key, value)| format!("{}: {}", string(key), quoted(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}
