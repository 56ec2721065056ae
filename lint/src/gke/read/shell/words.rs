//! Expands words as a shell would. What is not known becomes a hole.

use std::collections::HashMap;
use std::sync::Arc;

use tree_sitter::Node;

use super::command::Word;
use crate::gke::facts::Text;
use crate::gke::read::evaluation::Limits;
use crate::model::{Place, Source};

/// A variable that is not an array has one item.
pub(super) type Variables = HashMap<String, Vec<Text>>;

/// What some command prints.
pub(super) fn output() -> Text {
    Text::value_of("command")
}

/// `$@`, or another of the shell's own variables.
pub(super) fn arguments() -> Text {
    Text::variable("@")
}

fn beyond_budget() -> Text {
    Text::value_of("limit")
}

/// The arguments that `nodes` become.
pub(super) fn split(
    nodes: &[Node<'_>],
    source: &Arc<Source>,
    variables: &Variables,
    limits: &mut Limits,
) -> Vec<Word> {
    let mut expansion = Expansion::new(source, variables, limits);
    let mut end = 0;
    for &node in nodes.iter().filter(|node| node.kind() != "comment") {
        // A line break after a backslash does not end a word, though the parser says so.
        let gap = source.text.get(end..node.start_byte()).unwrap_or(" ");
        if !matches!(gap, "" | "\\\n" | "\\\r\n") || end == 0 {
            expansion.end_word();
            expansion.place = source.place(node.byte_range());
        }
        end = node.end_byte();
        expansion.place.span.end = end;
        expansion.add(node, false);
    }
    expansion.end_word();
    expansion.words
}

/// The value of an assignment, which is never split.
pub(super) fn text(
    node: Node<'_>,
    source: &Arc<Source>,
    variables: &Variables,
    limits: &mut Limits,
) -> Text {
    let mut expansion = Expansion::new(source, variables, limits);
    expansion.add(node, true);
    expansion.end_word();
    Text::join(expansion.words.into_iter().map(|word| word.text), &" ".into())
}

struct Expansion<'a> {
    source: &'a Source,
    variables: &'a Variables,
    limits: &'a mut Limits,
    place: Place,
    words: Vec<Word>,
    /// The parts of the word being made.
    current: Vec<Text>,
}

impl<'a> Expansion<'a> {
    fn new(source: &'a Arc<Source>, variables: &'a Variables, limits: &'a mut Limits) -> Self {
        Self {
            source,
            variables,
            limits,
            place: source.place(0..0),
            words: Vec::new(),
            current: Vec::new(),
        }
    }

    fn end_word(&mut self) {
        if !self.current.is_empty() {
            self.words.push(Word {
                text: Text::concat(self.current.drain(..)),
                place: self.place.clone(),
            });
        }
    }

    fn push(&mut self, text: impl Into<Text>) {
        let text = text.into();
        let text = if self.limits.spend(text.len(), &self.place) { text } else { beyond_budget() };
        self.current.push(text);
    }

    fn push_value(&mut self, value: &Text, is_quoted: bool) {
        if is_quoted || self.limits.is_spent() {
            return self.push(value.clone());
        }
        for (at, field) in value.split(char::is_whitespace).enumerate() {
            if at > 0 {
                self.end_word();
            }
            if !field.is_empty() {
                self.push(value.part(field));
            } else if !self.limits.spend(0, &self.place) {
                return;
            }
        }
    }

    fn slice(&self, from: usize, to: usize) -> &'a str {
        self.source.text.get(from..to).unwrap_or_default()
    }

    fn add(&mut self, node: Node<'_>, is_quoted: bool) {
        if !self.limits.enter(&self.place) {
            return self.push(beyond_budget());
        }
        let (start, end) = (node.start_byte(), node.end_byte());
        match node.kind() {
            "raw_string" => self.push(self.slice(start + 1, end.saturating_sub(1))),
            "string" if end - start == 2 => self.push(""),
            "string" => self.parts(node, start + 1, end.saturating_sub(1), true),
            "concatenation" | "command_name" => self.parts(node, start, end, is_quoted),
            "simple_expansion" | "expansion" => self.variable(node, is_quoted),
            "word" | "number" => self.literal(self.slice(start, end), is_quoted),
            _ => self.push(output()),
        }
        self.limits.leave();
    }

    /// Adds the children of `node` that lie between two offsets, and the text around them.
    fn parts(&mut self, node: Node<'_>, mut from: usize, to: usize, is_quoted: bool) {
        for child in node.named_children(&mut node.walk()) {
            if child.start_byte() >= from && child.kind() != "string_content" {
                // In a string, the parser counts blanks before an expansion as part of it.
                let written = self.slice(child.start_byte(), child.end_byte());
                let start = child.end_byte() - written.trim_start_matches(is_filler).len();
                self.literal(self.slice(from, start), is_quoted);
                self.add(child, is_quoted);
                from = child.end_byte();
            }
        }
        self.literal(self.slice(from, to), is_quoted);
    }

    fn literal(&mut self, text: &str, is_quoted: bool) {
        let text = text.replace("\\\r\n", "").replace("\\\n", "");
        let text = if is_quoted { text.replace("\\\"", "\"") } else { text.replace('\\', "") };
        if !text.is_empty() {
            self.push_value(&text.into(), is_quoted);
        }
    }

    fn variable(&mut self, node: Node<'_>, is_quoted: bool) {
        let written = self.slice(node.start_byte(), node.end_byte()).trim_start_matches(is_filler);
        let inside = written.trim_start_matches(['$', '{']);
        let inside = inside.strip_suffix('}').unwrap_or(inside);
        let rest = inside.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let name = &inside[..inside.len() - rest.len()];
        let operator = rest.strip_prefix(':').unwrap_or(rest);
        let has_default = operator.starts_with(['-', '=']);
        let values = self.variables.get(name).filter(|values| !has_default || **values != [""]);
        match values {
            Some(values) if matches!(rest, "[@]" | "[*]") => {
                for (at, value) in values.iter().enumerate() {
                    if at > 0 && rest == "[@]" {
                        self.end_word();
                    } else if at > 0 {
                        self.push_value(&" ".into(), is_quoted);
                    }
                    self.push_value(value, is_quoted);
                }
            }
            Some(values) if rest.is_empty() || has_default || operator.starts_with('?') => {
                self.push_value(&values.first().cloned().unwrap_or_default(), is_quoted);
            }
            // As with a Terraform variable, the default is what the script does unless told
            // otherwise.
            None if has_default && operator.len() > 1 => {
                let close = node.end_byte() - 1;
                self.parts(node, close.saturating_sub(operator.len() - 1), close, is_quoted);
            }
            _ if name.is_empty() => self.push(arguments()),
            _ => self.push(Text::variable(name)),
        }
    }
}

fn is_filler(letter: char) -> bool {
    letter.is_whitespace() || letter == '\\'
}
