//! From a byte offset to a line and a column.

use std::ops::Range;
use std::sync::OnceLock;

/// The most bytes that are scanned to find a column, since minified JSON is one line.
const BLOCK: usize = 1024;

/// A place in a text. Both numbers start at 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// Where each line of a text starts. Its methods take that same text.
#[derive(Clone, Debug)]
pub struct Lines {
    starts: Vec<usize>,
    /// The number of characters before each block, worked out once a long line is met.
    characters: OnceLock<Vec<usize>>,
}

impl Lines {
    /// Indexes `text`. LF, CRLF and a lone CR each end a line.
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let starts = std::iter::once(0).chain(ends.map(|at| at + 1)).collect();
        Self { starts, characters: OnceLock::new() }
    }

    /// The line that holds the byte at `offset`.
    pub fn line(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The line and column of the byte at `offset`.
    pub fn position(&self, text: &str, offset: usize) -> Position {
        let offset = text.floor_char_boundary(offset);
        let line = self.line(offset);
        let (bytes, start) = (text.as_bytes(), self.span(text, line).start);
        let before = match bytes.get(start..offset).unwrap_or_default() {
            short if short.len() <= BLOCK => count_characters(short),
            _ => self.characters_before(bytes, offset) - self.characters_before(bytes, start),
        };
        Position { line, column: before + 1 }
    }

    fn characters_before(&self, bytes: &[u8], offset: usize) -> usize {
        let totals = self.characters.get_or_init(|| {
            let ends = bytes.chunks(BLOCK).scan(0, |total, block| {
                *total += count_characters(block);
                Some(*total)
            });
            std::iter::once(0).chain(ends).collect()
        });
        let block = offset / BLOCK;
        totals.get(block).unwrap_or(&0) + count_characters(&bytes[block * BLOCK..offset])
    }

    /// The bytes of `line`, without its line break. Empty past the end of the text.
    pub fn span(&self, text: &str, line: usize) -> Range<usize> {
        let start_of = |index: usize| self.starts.get(index).copied().unwrap_or(text.len());
        let start = start_of(line.saturating_sub(1));
        let whole = text.get(start..start_of(line)).unwrap_or_default();
        start..start + whole.trim_end_matches(['\n', '\r']).len()
    }
}

/// Counts first bytes, since a block may start inside a character.
fn count_characters(utf8: &[u8]) -> usize {
    utf8.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}
