//! Works out the splices that turn a node's text into that of a wanted value.
//!
//! Whatever is unchanged keeps its bytes, and an entry that was renamed or moved keeps its text
//! and comments. YAML has corners that this does not foresee, so callers parse the result again.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crdlint_manifest::{Node, Path, Segment};
use serde_json::{Map, Value, json};

use super::text::{Splice, Text, block, flow};

/// How many removed entries are considered as the origin of a new one.
const MOST_MOVES: usize = 16;

/// The splices that make `node`, which was parsed from `text`, read as `wanted`.
pub(crate) fn patch(text: &str, node: Node<'_>, wanted: &Value) -> Vec<Splice> {
    let old = node.to_json();
    let mut patcher = Patcher { text: Text(text), removed: Vec::new(), splices: Vec::new() };
    patcher.find_removed(node, &old, wanted);
    patcher.value(None, node, &old, wanted);
    patcher.splices
}

/// `wanted` written afresh for the place of `node`, in its style.
pub(crate) fn reprint(text: &str, node: Node<'_>, wanted: &Value) -> String {
    let lines = if node.is_flow() { format!("{wanted:#}") } else { block(wanted) };
    Text(text).aligned(&lines, node.span().start)
}

struct Patcher<'a> {
    text: Text<'a>,
    /// Block entries with a list or a map, which may turn up elsewhere.
    removed: Vec<(Entry<'a>, &'a Value)>,
    splices: Vec<Splice>,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    key: Node<'a>,
    value: Node<'a>,
    in_flow: bool,
}

impl<'a> Entry<'a> {
    /// The entries written in `map` itself, without those that `<<` brings in.
    fn all(map: Node<'a>) -> impl Iterator<Item = Self> {
        let own = map.pairs().filter(move |(key, _)| map.span().contains(&key.span().start));
        own.map(move |(key, value)| Self { key, value, in_flow: map.is_flow() })
    }

    fn name(self) -> &'a str {
        self.key.as_str().unwrap_or_default()
    }

    fn start(self) -> usize {
        self.key.span().start
    }
}

impl<'a> Patcher<'a> {
    fn splice(&mut self, span: Range<usize>, text: String) {
        self.splices.push(Splice { span, text });
    }

    fn end(&self, entry: Entry<'_>) -> usize {
        if entry.in_flow {
            entry.value.span().end
        } else {
            self.text.entry_end(entry.key, entry.value)
        }
    }

    fn is_quoted(&self, node: Node<'_>) -> bool {
        self.text.slice(node.span()).starts_with('"')
    }

    fn find_removed(&mut self, map: Node<'a>, old: &'a Value, new: &Value) {
        for entry in Entry::all(map).filter(|entry| entry.value.is_map() || entry.value.is_list()) {
            match (&old[entry.name()], new.get(entry.name())) {
                (old, Some(new)) => self.find_removed(entry.value, old, new),
                (old, None) if !entry.in_flow && self.removed.len() < MOST_MOVES => {
                    self.removed.push((entry, old));
                }
                _ => {}
            }
        }
    }

    /// `entry` is the one that holds `node`, if it is in a map.
    fn value(&mut self, entry: Option<Entry<'a>>, node: Node<'a>, old: &Value, new: &Value) {
        match (old, new) {
            _ if old == new => {}
            (Value::Object(old), Value::Object(new)) if self.map(node, old, new) => {}
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                for (item, (old, new)) in node.items().zip(old.iter().zip(new)) {
                    self.value(None, item, old, new);
                }
            }
            _ => self.replace(entry, node, new),
        }
    }

    fn replace(&mut self, entry: Option<Entry<'a>>, node: Node<'a>, new: &Value) {
        let stays_scalar = node.as_str().is_some() && new.is_string();
        match entry {
            Some(entry) if !entry.in_flow && !stays_scalar => {
                let lines = self.text.aligned(&block(&json!({entry.name(): new})), entry.start());
                self.splice(entry.start()..self.end(entry), lines);
            }
            _ => {
                let is_json =
                    self.is_quoted(node) || entry.is_none_or(|entry| self.is_quoted(entry.key));
                self.splice(node.span(), flow(new, is_json));
            }
        }
    }

    /// Edits a map around the entries that stay. Does nothing, and says so, if none does.
    fn map(&mut self, node: Node<'a>, old: &Map<String, Value>, new: &Map<String, Value>) -> bool {
        let entries: Vec<_> = Entry::all(node).collect();
        let mut added: Vec<_> = new.keys().filter(|key| !old.contains_key(*key)).collect();
        // Each entry that stays, with the name that it will have.
        let mut kept = Vec::new();
        for &entry in &entries {
            if new.contains_key(entry.name()) {
                kept.push((entry.name(), entry));
            } else if let Some(index) =
                added.iter().position(|key| new.get(*key) == old.get(entry.name()))
            {
                let name = added.remove(index);
                self.splice(
                    entry.key.span(),
                    flow(&name.as_str().into(), self.is_quoted(entry.key)),
                );
                kept.push((name, entry));
            }
        }
        let Some(&(_, first)) = kept.first() else { return false };
        let kept_starts: HashSet<_> = kept.iter().map(|(_, entry)| entry.start()).collect();
        self.remove(&entries, first, |entry| !kept_starts.contains(&entry.start()));

        let kept: HashMap<&str, _> = kept.into_iter().rev().collect();
        let mut previous = None;
        for (name, value) in new {
            let entry = kept.get(name.as_str()).copied();
            match (old.get(name), entry.map(|entry| entry.value).or_else(|| node.get(name))) {
                (Some(old), Some(node)) => self.value(entry, node, old, value),
                (_, None) => self.insert(previous, first, name, value),
                (None, Some(_)) => {}
            }
            previous = entry.or(previous);
        }
        true
    }

    fn remove(
        &mut self,
        entries: &[Entry<'a>],
        first_kept: Entry<'a>,
        goes: impl Fn(Entry<'a>) -> bool,
    ) {
        for (index, &entry) in entries.iter().enumerate().filter(|(_, entry)| goes(**entry)) {
            let before = index.checked_sub(1).and_then(|index| entries.get(index));
            // The first entry may share its line with a dash or a bracket, and so gives way to the
            // next.
            let span = match (before, entries.get(index + 1)) {
                (_, Some(next)) if entry.start() < first_kept.start() => {
                    self.lead(entry)..self.lead(*next)
                }
                (Some(&before), _) if entry.in_flow => self.end(before)..self.end(entry),
                _ => self.text.previous_line_end(self.lead(entry))..self.end(entry),
            };
            self.splice(span, String::new());
        }
    }

    /// Where an entry starts, with its comments.
    fn lead(&self, entry: Entry<'_>) -> usize {
        if entry.in_flow { entry.start() } else { self.text.entry_start(entry.key) }
    }

    /// Adds an entry after `previous`, or else before `first`.
    fn insert(&mut self, previous: Option<Entry<'a>>, first: Entry<'a>, name: &str, value: &Value) {
        let beside = previous.unwrap_or(first);
        let is_json = self.is_quoted(beside.key);
        let key = flow(&name.into(), is_json);
        let (separator, lines) = match (beside.in_flow, self.text.starts_line(beside.start())) {
            (false, _) => {
                ("\n", self.moved(&key, value).unwrap_or_else(|| block(&json!({name: value}))))
            }
            (true, true) if is_json => (",\n", format!("{key}: {value:#}")),
            (true, true) => (",\n", format!("{key}: {}", flow(value, is_json))),
            (true, false) => (", ", format!("{key}: {}", flow(value, is_json))),
        };
        let (at, lines) = match previous {
            Some(previous) => (self.end(previous), format!("{separator}{lines}")),
            None => (self.lead(first), format!("{lines}{separator}")),
        };
        self.splice(at..at, self.text.aligned(&lines, beside.start()));
    }

    /// The text of a removed entry that had this value, under a new key.
    fn moved(&self, key: &str, value: &Value) -> Option<String> {
        let &(entry, _) = self.removed.iter().find(|(_, old)| *old == value)?;
        let lines = self.text.unindented(self.lead(entry)..self.end(entry));
        let comments = lines.split_inclusive('\n').take_while(|line| line.starts_with('#'));
        let start: usize = comments.map(str::len).sum();
        Text(&lines)
            .spliced(vec![Splice { span: start..start + entry.key.span().len(), text: key.into() }])
    }
}

/// The value at `path`, to change it.
pub(crate) fn value_at<'v>(value: &'v mut Value, path: &Path) -> Option<&'v mut Value> {
    path.segments().iter().try_fold(value, |value, segment| match segment {
        Segment::Key(key) => value.get_mut(key),
        Segment::Index(index) => value.get_mut(index),
        Segment::AnyItem | Segment::AnyValue => None,
    })
}
