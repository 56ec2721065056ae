//! A fast reader for the plain block YAML that generators write, which is nearly every byte of a
//! CRD.
//!
//! It gives up, with `None`, on all else: anchors, tags, nested brackets, folded blocks, tabs,
//! CRLF and every error but too many nodes. The full parser then reads the file. Where it does not
//! give up it builds the same tree, with the same spans.

mod scalars;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::arena::{Arena, Data};
use crate::builder::{Builder, Collection};
use crate::error::Fault;
use crate::scalar::is_printable;

/// YAML allows 1,024 characters.
const LONGEST_KEY: usize = 1000;

pub(crate) fn read(text: &str) -> Option<Result<Arena, Fault>> {
    if has_unusual_character(text) {
        return None;
    }
    let mut reader = Reader {
        text,
        at: 0,
        column: None,
        end: 0,
        builder: Builder::new(text),
        scratch: String::new(),
    };
    match reader.documents() {
        Some(()) => Some(Ok(reader.builder.finish())),
        // The full parser would take much longer to reach the same limit.
        None => reader.builder.check_total(reader.at).err().map(Err),
    }
}

fn has_unusual_character(text: &str) -> bool {
    const CHUNK: usize = 64;
    // No early exit within a chunk, so that it runs many bytes at a time.
    let is_plain = |chunk: &[u8]| {
        chunk.iter().fold(true, |all, &byte| all & (matches!(byte, b' '..=b'~' | b'\n')))
    };
    let is_unusual = |c: char| c != '\n' && !is_printable(c);
    let characters_of = |index: usize| {
        let start = index * CHUNK;
        &text[text.floor_char_boundary(start)..text.ceil_char_boundary(start + CHUNK)]
    };
    let mut chunks = text.as_bytes().chunks(CHUNK).enumerate();
    chunks.any(|(index, chunk)| !is_plain(chunk) && characters_of(index).contains(is_unusual))
}

struct Reader<'s> {
    text: &'s str,
    at: usize,
    /// The indentation of the line that `at` is on; `None` at `---` and at the end.
    column: Option<usize>,
    /// Where the latest node ended.
    end: usize,
    builder: Builder<'s>,
    scratch: String,
}

impl<'s> Reader<'s> {
    fn documents(&mut self) -> Option<()> {
        self.go_to_content(0);
        while self.at < self.text.len() {
            match self.column {
                Some(column) => {
                    self.collection(column, self.at).filter(|()| self.column.is_none())?
                }
                None => self.finish_line(self.at + "---".len())?,
            }
        }
        Some(())
    }

    fn bytes_from(&self, at: usize) -> &'s [u8] {
        self.text.as_bytes().get(at..).unwrap_or_default()
    }

    fn spaces_at(&self, at: usize) -> usize {
        let bytes = self.bytes_from(at);
        let words = bytes.as_chunks::<8>().0.iter().take_while(|word| *word == b"        ").count();
        words * 8 + bytes[words * 8..].iter().take_while(|&&byte| byte == b' ').count()
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', self.bytes_from(at)).map_or(self.text.len(), |length| at + length)
    }

    /// Moves to the first line at or after `line` that is neither blank nor a comment.
    fn go_to_content(&mut self, mut line: usize) {
        loop {
            let column = self.spaces_at(line);
            self.at = (line + column).min(self.text.len());
            self.column = match self.bytes_from(self.at) {
                [b'\n' | b'#', ..] => {
                    line = self.line_end(self.at) + 1;
                    continue;
                }
                [] => None,
                [b'-', b'-', b'-'] | [b'-', b'-', b'-', b' ' | b'\n', ..] if column == 0 => None,
                _ => Some(column),
            };
            return;
        }
    }

    /// Moves on from `at`, after which its line may hold only a comment.
    fn finish_line(&mut self, at: usize) -> Option<()> {
        let spaces = self.spaces_at(at);
        match self.bytes_from(at + spaces) {
            [] | [b'\n', ..] => self.go_to_content(at + spaces + 1),
            [b'#', ..] if spaces > 0 => self.go_to_content(self.line_end(at) + 1),
            _ => return None,
        }
        Some(())
    }

    fn is_item(&self) -> bool {
        self.bytes_from(self.at).starts_with(b"- ")
    }

    // The builder's depth limit bounds the recursion.
    fn collection(&mut self, column: usize, start: usize) -> Option<()> {
        let is_list = self.is_item();
        self.builder
            .open(if is_list { Collection::List } else { Collection::Map }, false, start)
            .ok()?;
        loop {
            if is_list {
                self.item(column)?
            } else {
                self.entry(column)?
            }
            if self.column > Some(column) {
                return None;
            }
            if self.column < Some(column) || is_list && !self.is_item() {
                return self.builder.close(self.end).ok().map(drop);
            }
        }
    }

    fn item(&mut self, column: usize) -> Option<()> {
        let width = 1 + self.spaces_at(self.at + 1);
        self.at += width;
        self.node(column + width, column)
    }

    fn entry(&mut self, column: usize) -> Option<()> {
        let key = self.key()?;
        let after_colon = key.end + 1;
        self.one_line_scalar(key)?;
        self.at = after_colon + self.spaces_at(after_colon);
        if !matches!(self.bytes_from(self.at), [] | [b'\n' | b'#', ..]) {
            return self.scalar(column);
        }
        self.finish_line(after_colon)?;
        match self.column? {
            below if below > column => self.node(below, column),
            // The full parser starts a list that is not indented at its first item, past the dash.
            below if below == column && self.is_item() => {
                self.collection(column, self.at + 1 + self.spaces_at(self.at + 1))
            }
            _ => None,
        }
    }

    /// A node that starts at `column`, inside a collection that is indented by `parent`.
    fn node(&mut self, column: usize, parent: usize) -> Option<()> {
        if self.is_item() || self.key().is_some() {
            self.collection(column, self.at)
        } else {
            self.scalar(parent)
        }
    }

    /// The key that starts here, if it has no spaces and no escapes.
    fn key(&self) -> Option<Range<usize>> {
        let bytes = self.bytes_from(self.at);
        let word = bytes.iter().take(LONGEST_KEY).position(|&byte| byte <= b' ')?;
        let is_simple = match bytes[..word].strip_suffix(b":")? {
            [quote @ (b'"' | b'\''), inside @ .., last] => {
                last == quote && !inside.contains(quote) && !inside.contains(&b'\\')
            }
            key @ [first, ..] => !scalars::is_indicator(*first) && key != b"<<",
            [] => false,
        };
        is_simple.then_some(self.at..self.at + word - 1)
    }

    fn add(&mut self, data: Data, span: Range<usize>) -> Option<()> {
        self.end = span.end;
        self.builder.scalar(data, span).ok().map(drop)
    }
}
