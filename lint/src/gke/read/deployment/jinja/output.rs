//! Rendered text that remembers where each piece came from.

use std::ops::Range;
use std::sync::Arc;

use crdlint_manifest::Tree;

use super::fault;
use crate::gke::facts::Text;
use crate::gke::read::evaluation::{Data, Value};
use crate::model::{Place, Source, Unchecked};

#[derive(Default)]
pub(super) struct Output {
    pub length: usize,
    pieces: Vec<Piece>,
}

struct Piece {
    start: usize,
    text: Text,
    origin: Place,
    /// It is the template's own text, byte for byte.
    is_literal: bool,
}

impl Output {
    pub fn push(&mut self, text: Text, origin: Place) {
        if !text.is_empty() {
            let is_literal = text == origin.text();
            let start = self.length;
            self.length += text.len();
            self.pieces.push(Piece { start, text, origin, is_literal });
        }
    }

    pub fn text(&self) -> Text {
        Text::concat(self.pieces.iter().map(|piece| piece.text.clone()))
    }

    /// The bytes of the template behind the byte at `offset`.
    fn trace(&self, offset: usize) -> Option<Place> {
        let index = self.pieces.partition_point(|piece| piece.start <= offset).checked_sub(1)?;
        let Piece { start, origin, is_literal, .. } = self.pieces.get(index)?;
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
        let text = self.text();
        let tree = Tree::parse(&*text).map_err(|error| {
            let line = crdlint_manifest::Lines::new(&text).span(&text, error.position.line);
            let at = place(line.end.saturating_sub(1)..line.end);
            fault(&at.source, at.span.start, &format!("its output is not YAML: {}", error.cause))
        })?;
        let root = tree.documents().next();
        Ok(root.map_or_else(
            || Data::Null.at(&place(0..0)),
            |root| Value::from_yaml_in(&text, root, &place),
        ))
    }
}

/// What `{{ value }}` prints.
pub(super) fn printed(value: &Value) -> Text {
    match &value.data {
        Data::Undefined => Text::default(),
        Data::Text(text) | Data::Unknown(text) => text.clone(),
        _ => quoted(value),
    }
}

/// In YAML's flow style, which reads as Python's own notation does.
pub(super) fn quoted(value: &Value) -> Text {
    let string = |text: &Text| text.rewritten(&serde_json::Value::from(&**text).to_string());
    let list = |open: &str, items: Vec<Text>, close: &str| {
        Text::concat([open.into(), Text::join(items, &", ".into()), close.into()])
    };
    match &value.data {
        Data::Null | Data::Undefined => "null".into(),
        Data::Bool(_) | Data::Number(_) => value.spelt().unwrap_or_default(),
        Data::Text(text) | Data::Unknown(text) => string(text),
        Data::List(items) => list("[", items.iter().map(quoted).collect(), "]"),
        Data::Map(map) => {
            let entry = |(key, value)| Text::concat([string(key), ": ".into(), quoted(value)]);
            list("{", map.iter().map(entry).collect(), "}")
        }
    }
}
