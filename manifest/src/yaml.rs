//! Feeds YAML events to the builder.

use std::collections::HashMap;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StructureStyle, Tag,
};

use crate::arena::{Arena, Data, Extent};
use crate::builder::{Builder, Built, Collection};
use crate::error::{Fault, Limit};
use crate::lenient::{without_inner_marks, workaround};
use crate::scalar::{self, Plain};

enum Stop {
    Syntax(ScanError),
    Fault(Fault),
}

/// kubectl accepts a few things that YAML forbids. Each is overwritten in a copy of the same length,
/// and the copy is read again; strings still come from the original.
pub(crate) fn read(source: &str) -> Result<Arena, Fault> {
    let mut text = without_inner_marks(source);
    let mut retries = (Limit::Size.most() / source.len().max(1)).min(1000);
    loop {
        let error = match Reader::new(source, &text).run() {
            Ok(arena) => return Ok(arena),
            Err(Stop::Fault(fault)) => return Err(fault),
            Err(Stop::Syntax(error)) => error,
        };
        let at = offset(error.marker());
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return Err(Fault::past(Limit::Depth, at));
        }
        match workaround(&text, error.kind(), at).filter(|_| retries > 0) {
            Some((span, filler)) => {
                text.to_mut().replace_range(span.clone(), &filler.repeat(span.len()))
            }
            None => return Err(Fault::new(at, error.info())),
        }
        retries -= 1;
    }
}

fn offset(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}

struct Reader<'s> {
    text: &'s str,
    builder: Builder<'s>,
    anchors: HashMap<usize, Built>,
    /// The anchor of each open collection, and whether it is in brackets.
    open: Vec<(usize, bool)>,
    /// Where the latest node ended, which is also where a block collection ends.
    end: usize,
}

impl<'s> Reader<'s> {
    fn new(source: &'s str, text: &'s str) -> Self {
        Self {
            text,
            builder: Builder::new(source),
            anchors: HashMap::new(),
            open: Vec::new(),
            end: 0,
        }
    }

    fn run(mut self) -> Result<Arena, Stop> {
        let options = granit_parser::options! {
            flow_nesting_limit: Limit::Depth.most() + 1,
            block_nesting_limit: Limit::Depth.most() + 1,
        };
        for parsed in Parser::new_from_str_with_options(self.text, options) {
            let (event, span) = parsed.map_err(Stop::Syntax)?;
            self.take(event, offset(&span.start)..offset(&span.end)).map_err(Stop::Fault)?;
        }
        Ok(self.builder.finish())
    }

    fn take(&mut self, event: Event<'_>, span: Range<usize>) -> Result<(), Fault> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.end = span.end;
                if matches!(style, ScalarStyle::Plain { .. })
                    && value == "<<"
                    && self.builder.expects_key()
                {
                    self.builder.merge_next_value();
                    return Ok(());
                }
                let data = self.typed(&value, style, tag.as_deref(), span.start)?;
                let built = self.builder.scalar(data, span)?;
                self.remember(anchor_id, built);
            }
            Event::Alias { anchor_id, .. } => {
                self.end = span.end;
                let built = self.anchors.get(&anchor_id).copied();
                let built = built
                    .ok_or_else(|| Fault::new(span.start, "this alias is inside its own anchor"))?;
                self.builder.repeat(built, span.start)?;
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                self.start(Collection::List, style, anchor_id, span)?
            }
            Event::MappingStart { style, anchor_id, .. } => {
                self.start(Collection::Map, style, anchor_id, span)?
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let (anchor, flow) = self.open.pop().unwrap_or_default();
                if flow {
                    self.end = span.end;
                }
                let built = self.builder.close(self.end)?;
                self.remember(anchor, built);
            }
            _ => {}
        }
        Ok(())
    }

    fn start(
        &mut self,
        kind: Collection,
        style: StructureStyle,
        anchor: usize,
        span: Range<usize>,
    ) -> Result<(), Fault> {
        let flow = style == StructureStyle::Flow;
        self.open.push((anchor, flow));
        self.builder.open(kind, flow, span.start)
    }

    fn remember(&mut self, anchor: usize, built: Built) {
        if anchor != 0 {
            self.anchors.insert(anchor, built);
        }
    }

    fn typed(
        &mut self,
        value: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        at: usize,
    ) -> Result<Data, Fault> {
        let plain = match tag.map(Tag::core_suffix) {
            None if matches!(style, ScalarStyle::Plain { .. }) => scalar::resolve(value),
            Some(Some("null" | "bool" | "int" | "float")) => scalar::resolve(value),
            Some(_) if tag.is_some_and(|tag| tag.suffix() == "binary") => {
                return self.binary(value, at);
            }
            _ => Plain::Text,
        };
        match plain {
            Plain::Typed(data) => Ok(data),
            Plain::NotFinite => Err(Fault::new(
                at,
                format!("`{value}` is a number that JSON cannot hold; quote it"),
            )),
            Plain::Text => Ok(self.string(value)),
        }
    }

    fn binary(&mut self, value: &str, at: usize) -> Result<Data, Fault> {
        let bytes = BASE64_STANDARD.decode(value.replace(['\r', '\n'], ""));
        let bytes = bytes.map_err(|_| Fault::new(at, "a `!!binary` value must be base64"))?;
        Ok(self.builder.decoded(&String::from_utf8_lossy(&bytes)))
    }

    /// Points into the source where the parser lent a slice of it.
    fn string(&mut self, value: &str) -> Data {
        match value.as_ptr().addr().checked_sub(self.text.as_ptr().addr()) {
            Some(start) if start + value.len() <= self.text.len() => {
                Data::SourceText(Extent::of(start..start + value.len()))
            }
            _ => self.builder.decoded(value),
        }
    }
}
