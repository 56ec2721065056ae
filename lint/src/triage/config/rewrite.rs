//! Adds and removes `[[accept]]` entries, and leaves every other byte of the file as it is.

use std::collections::HashSet;
use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::Config;

impl Config {
    /// The text without the acceptances at the positions `stale`, and with `entries` at its end.
    pub fn rewritten(&self, stale: &[usize], entries: &[String]) -> anyhow::Result<String> {
        let old = self.source.as_ref().map_or("", |source| &source.text);
        let (mut text, mut kept) = (String::new(), 0);
        for span in self.spans_of(stale, old)? {
            text += &old[kept..span.start.max(kept)];
            kept = end_of_cut(&mut text, old, span.end);
        }
        text += &old[kept..];

        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        text.truncate(text.trim_end().len());
        let entries = entries.iter().map(|entry| entry.replace('\n', newline));
        let parts = [text].into_iter().chain(entries).filter(|part| !part.is_empty());
        Ok(parts.map(|part| part + newline).collect::<Vec<_>>().join(newline))
    }

    /// Whole entries, and single paths of those that have others left. In the order of the file.
    fn spans_of(&self, stale: &[usize], text: &str) -> anyhow::Result<Vec<Range<usize>>> {
        let document = DeTable::parse(text)?.into_inner();
        let written = document.get("accept").and_then(|it| it.get_ref().as_array());
        let extent = |entry: usize| {
            let entry = written?.get(entry)?;
            let DeValue::Table(keys) = entry.get_ref() else { return None };
            let end = keys.values().map(|it| it.span().end).fold(entry.span().end, usize::max);
            Some(entry.span().start..end)
        };
        let all = &self.acceptances.entries;
        let unused: HashSet<_> = stale.iter().collect();
        let used = all.iter().enumerate().filter(|(position, _)| !unused.contains(position));
        let staying: HashSet<_> = used.map(|(_, it)| it.entry).collect();
        let span = |&position: &usize| match &all[position] {
            it if staying.contains(&it.entry) => Some(it.place.span.clone()),
            it => extent(it.entry),
        };
        let mut spans: Vec<_> = stale.iter().filter_map(span).collect();
        spans.dedup();
        Ok(spans)
    }
}

/// Where a cut that ends at `end` of `old` leaves off: past its comma, and past its line if that
/// is left blank. `before` is the text so far, and loses the indentation of such a line.
fn end_of_cut(before: &mut String, old: &str, end: usize) -> usize {
    let is_space = |it: char| it == ' ' || it == '\t';
    let rest = old[end..].trim_start_matches(is_space);
    let mut rest = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches(is_space);
    if let Some(next) = after_blank_line(rest) {
        before.truncate(before.trim_end_matches(is_space).len());
        if before.is_empty() || before.ends_with('\n') {
            let follows_gap =
                before.is_empty() || ["\n\n", "\n\r\n"].iter().any(|it| before.ends_with(it));
            rest = after_blank_line(next).filter(|_| follows_gap).unwrap_or(next);
        }
    }
    old.len() - rest.len()
}

fn after_blank_line(text: &str) -> Option<&str> {
    text.strip_prefix('\n').or_else(|| text.strip_prefix("\r\n"))
}
