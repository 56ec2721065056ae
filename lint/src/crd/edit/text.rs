//! Lines and indentation in a manifest's text, and new text to match them.

use std::ops::Range;

use crdlint_manifest::{Node, to_yaml};
use serde_json::Value;

/// New text for a range of the old.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Splice {
    pub span: Range<usize>,
    pub text: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Text<'t>(pub &'t str);

impl<'t> Text<'t> {
    /// The text with all of `splices` made, unless two overlap. Equal ones count once.
    pub fn spliced(self, mut splices: Vec<Splice>) -> Option<String> {
        splices.sort_by_key(|splice| (splice.span.start, splice.span.end));
        splices.dedup();
        let (mut result, mut copied) = (String::with_capacity(self.0.len()), 0);
        for Splice { span, text } in &splices {
            result.extend([self.0.get(copied..span.start)?, text]);
            copied = span.end;
        }
        Some(result + self.0.get(copied..)?)
    }

    pub fn slice(self, span: Range<usize>) -> &'t str {
        self.0.get(span).unwrap_or_default()
    }

    pub fn line_start(self, offset: usize) -> usize {
        self.slice(0..offset).rfind(['\r', '\n']).map_or(0, |newline| newline + 1)
    }

    /// Before the line break.
    pub fn line_end(self, offset: usize) -> usize {
        let rest = self.slice(offset..self.0.len());
        offset + rest.find(['\r', '\n']).unwrap_or(rest.len())
    }

    /// The end of the line on which what ends at `offset` has its last visible character.
    pub fn last_line_end(self, offset: usize) -> usize {
        self.line_end(self.slice(0..offset).trim_end().len())
    }

    /// Where the line before the one at `offset` ends.
    pub fn previous_line_end(self, offset: usize) -> usize {
        let before = self.slice(0..self.line_start(offset));
        let before = before.strip_suffix('\n').unwrap_or(before);
        before.strip_suffix('\r').unwrap_or(before).len()
    }

    pub fn starts_line(self, offset: usize) -> bool {
        let is_margin = |c: char| c.is_whitespace() && !matches!(c, '\r' | '\n');
        let before = self.slice(0..offset).trim_end_matches(is_margin);
        before.is_empty() || before.ends_with(['\r', '\n'])
    }

    /// Blanks that reach the column of `offset`.
    pub fn margin(self, offset: usize) -> String {
        let before = self.slice(self.line_start(offset)..offset);
        before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect()
    }

    /// `lines` with this text's line breaks, and each line but the first at the column of `offset`.
    pub fn aligned(self, lines: &str, offset: usize) -> String {
        if !lines.contains('\n') {
            return lines.to_owned();
        }
        let first_break = self.slice(self.line_end(0)..self.0.len());
        let newline = ["\r\n", "\r"]
            .into_iter()
            .find(|newline| first_break.starts_with(newline))
            .unwrap_or("\n");
        let margin = self.margin(offset);
        let mut lines = lines.split('\n').peekable();
        let mut aligned = lines.next().unwrap_or_default().to_owned();
        while let Some(line) = lines.next() {
            // An empty last line is where the old text goes on.
            let is_blank = line.is_empty() && lines.peek().is_some();
            aligned.extend([newline, if is_blank { "" } else { &margin }, line]);
        }
        aligned
    }

    /// Where an entry of a block map ends. Indentation decides, since an alias has no span of its
    /// own.
    pub fn entry_end(self, key: Node<'_>, value: Node<'_>) -> usize {
        let column = self.margin(key.span().start).len();
        let mut end = self.last_line_end(key.span().end.max(value.span().end));
        let mut offset = end;
        for line in self.slice(end..self.0.len()).split_inclusive(['\r', '\n']) {
            let content = line.trim();
            if !content.is_empty() {
                if line.len() - line.trim_start().len() <= column {
                    break;
                }
                end = offset + line.trim_end().len();
            }
            offset += line.len();
        }
        end
    }

    /// Where an entry of a block map starts, with the comment lines right above it.
    pub fn entry_start(self, key: Node<'_>) -> usize {
        let mut start = key.span().start;
        let comment = format!("{}#", self.margin(start));
        while self.starts_line(start) && self.line_start(start) > 0 {
            let above = self.line_start(self.previous_line_end(start));
            if !self.slice(above..start).starts_with(&comment) {
                break;
            }
            start = above + comment.len() - 1;
        }
        start
    }

    /// The lines of `span`, moved to the left margin.
    pub fn unindented(self, span: Range<usize>) -> String {
        let column = self.margin(span.start).len();
        let strip = |line: &'t str| {
            let blanks = line.len() - line.trim_start_matches(' ').len();
            line.split_at(blanks.min(column)).1
        };
        self.slice(span)
            .lines()
            .flat_map(|line| line.split('\r'))
            .map(strip)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// Block YAML, without a final line break.
pub(super) fn block(value: &Value) -> String {
    let mut yaml = to_yaml(value);
    yaml.pop();
    yaml
}

/// One line in brackets. Unless it must be JSON, plain words go without quotes.
pub(super) fn flow(value: &Value, is_json: bool) -> String {
    let each = |value| flow(value, is_json);
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(each).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let entry = |(key, value): (&String, _)| {
                format!("{}: {}", flow(&key.as_str().into(), is_json), each(value))
            };
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        Value::String(word)
            if !is_json && word.chars().all(|c| c.is_ascii_alphanumeric() || "-./".contains(c)) =>
        {
            block(value)
        }
        scalar => scalar.to_string(),
    }
}
