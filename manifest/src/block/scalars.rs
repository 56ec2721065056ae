//! The scalars of the fast reader. Each takes `parent`, the indentation that its later lines must
//! exceed.

use std::ops::Range;

use super::Reader;
use crate::arena::{Data, Extent};
use crate::builder::Collection;
use crate::scalar::{self, Plain};

/// Whether a plain scalar cannot start with this, or can only sometimes.
pub(super) fn is_indicator(byte: u8) -> bool {
    matches!(byte, b'-' | b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&')
        || matches!(byte, b'*' | b'!' | b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`' | b'\n')
}

impl Reader<'_> {
    pub(super) fn scalar(&mut self, parent: usize) -> Option<()> {
        self.scratch.clear();
        match self.bytes_from(self.at) {
            [b'{', b'}', ..] => self.brackets(Collection::Map, b'}'),
            [b'[', ..] => self.brackets(Collection::List, b']'),
            [b'|', b'\n', ..] => self.literal(self.at + 2, parent, "\n"),
            [b'|', b'-', b'\n', ..] => self.literal(self.at + 3, parent, ""),
            [quote @ (b'"' | b'\''), ..] => self.quoted(*quote, parent),
            [b'-', next, ..] if *next > b' ' => self.plain(parent),
            [first, ..] if !is_indicator(*first) => self.plain(parent),
            _ => None,
        }
    }

    /// A scalar whose text is its source, apart from any quotes.
    pub(super) fn one_line_scalar(&mut self, span: Range<usize>) -> Option<()> {
        let text = self.text.get(span.clone())?;
        let data = match scalar::resolve(text) {
            _ if text.starts_with(['"', '\'']) => {
                Data::SourceText(Extent::of(span.start + 1..span.end - 1))
            }
            Plain::Text => Data::SourceText(Extent::of(span.clone())),
            Plain::Typed(data) => data,
            Plain::NotFinite => return None,
        };
        self.add(data, span)
    }

    fn add_scratch(&mut self, span: Range<usize>) -> Option<()> {
        let data = self.builder.decoded(&self.scratch);
        self.add(data, span)
    }

    /// An empty map, or a list of words on one line.
    fn brackets(&mut self, collection: Collection, closer: u8) -> Option<()> {
        self.builder.open(collection, true, self.at).ok()?;
        let mut at = self.at + 1;
        while *self.bytes_from(at).first()? != closer {
            let end = at + word_length(self.bytes_from(at))?;
            self.one_line_scalar(at..end)?;
            at = match self.bytes_from(end) {
                [b',', ..] => end + 1 + self.spaces_at(end + 1),
                [b']', ..] => end,
                _ => return None,
            };
        }
        self.end = at + 1;
        self.builder.close(self.end).ok()?;
        self.finish_line(self.end)
    }

    fn plain(&mut self, parent: usize) -> Option<()> {
        let start = self.at;
        let (mut line, mut end) = (start, self.plain_line(start)?);
        while let Some((next, breaks)) = self.continuation(end + self.spaces_at(end), parent) {
            if self.bytes_from(next).starts_with(b"#") {
                break;
            }
            self.scratch.push_str(&self.text[line..end]);
            self.fold(breaks);
            (line, end) = (next, self.plain_line(next)?);
        }
        if line == start {
            self.one_line_scalar(start..end)?;
        } else {
            self.scratch.push_str(&self.text[line..end]);
            self.add_scratch(start..end)?;
        }
        self.finish_line(end)
    }

    /// Where the plain text that starts at `start` ends on its line; `None` if the line holds a
    /// key.
    fn plain_line(&self, start: usize) -> Option<usize> {
        let bytes = self.bytes_from(start);
        let ends_here = |&at: &usize| match bytes[at] {
            b':' => bytes.get(at + 1).is_none_or(|&next| next <= b' '),
            b'#' => bytes[..at].ends_with(b" "),
            _ => true,
        };
        let length =
            memchr::memchr3_iter(b'\n', b':', b'#', bytes).find(ends_here).unwrap_or(bytes.len());
        (bytes.get(length) != Some(&b':')).then(|| start + bytes[..length].trim_ascii_end().len())
    }

    /// Where a scalar goes on after the line break at `at`, and how many breaks come first.
    fn continuation(&self, mut at: usize, parent: usize) -> Option<(usize, usize)> {
        let (mut breaks, mut column) = (0, 0);
        while *self.bytes_from(at).first()? == b'\n' {
            column = self.spaces_at(at + 1);
            (at, breaks) = (at + 1 + column, breaks + 1);
        }
        (column > parent).then_some((at, breaks))
    }

    /// One line break reads as a space, and each further one as itself.
    fn fold(&mut self, breaks: usize) {
        if breaks == 1 {
            self.scratch.push(' ')
        } else {
            self.scratch.extend(std::iter::repeat_n('\n', breaks - 1))
        }
    }

    fn quoted(&mut self, quote: u8, parent: usize) -> Option<()> {
        let (start, escape) = (self.at, if quote == b'"' { b'\\' } else { quote });
        let mut from = start + 1;
        let close = loop {
            let at = from + memchr::memchr3(quote, escape, b'\n', self.bytes_from(from))?;
            let piece = &self.text[from..at];
            from = match self.bytes_from(at) {
                [b'\n', ..] => {
                    let (next, breaks) = self.continuation(at, parent)?;
                    self.scratch.push_str(piece.trim_end_matches(' '));
                    self.fold(breaks);
                    next
                }
                [b'\\', b'\n', ..] => {
                    self.scratch.push_str(piece);
                    self.continuation(at + 1, parent).filter(|&(_, breaks)| breaks == 1)?.0
                }
                [b'\\', ..] | [b'\'', b'\'', ..] => {
                    let (character, length) = unescape(&self.text[at..])?;
                    self.scratch.push_str(piece);
                    self.scratch.push(character);
                    at + length
                }
                _ => break at,
            };
        };
        if from == start + 1 {
            self.one_line_scalar(start..close + 1)?;
        } else {
            self.scratch.push_str(&self.text[from..close]);
            self.add_scratch(start..close + 1)?;
        }
        self.finish_line(close + 1)
    }

    /// A `|` block whose first line starts at `line`. `ending` replaces its last line breaks.
    fn literal(&mut self, mut line: usize, parent: usize, ending: &str) -> Option<()> {
        let (start, indent) = self
            .continuation(line - 1, parent)
            .filter(|&(_, breaks)| breaks == 1)
            .map(|(at, _)| (at, at - line))?;
        let end = loop {
            let at = line + self.spaces_at(line).min(indent);
            match self.bytes_from(at) {
                [] => break at,
                [b'\n', ..] => line = at + 1,
                _ if at - line < indent => break at,
                _ => line = self.line_end(at) + 1,
            }
            self.scratch.push_str(self.text.get(at..line)?);
        };
        self.scratch.truncate(self.scratch.trim_end_matches('\n').len());
        self.scratch.push_str(ending);
        self.add_scratch(start..end)?;
        self.go_to_content(line);
        Some(())
    }
}

/// The length of a name or a number, or of a quoted text with no escapes, at the start of `bytes`.
fn word_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [quote @ (b'"' | b'\''), rest @ ..] => memchr::memchr3(*quote, b'\\', b'\n', rest)
            .filter(|&at| rest[at] == *quote)
            .map(|at| at + 2),
        [first, ..] if first.is_ascii_alphanumeric() => {
            bytes.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"-./_".contains(byte))
        }
        _ => None,
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &str) -> Option<(char, usize)> {
    match text.as_bytes() {
        [b'\'', ..] => Some(('\'', 2)),
        [_, b'n', ..] => Some(('\n', 2)),
        [_, b't', ..] => Some(('\t', 2)),
        [_, own @ (b'"' | b'\\' | b' '), ..] => Some((char::from(*own), 2)),
        [_, b'u', ..] => {
            let digits = text
                .get(2..6)
                .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, 6))
        }
        _ => None,
    }
}
