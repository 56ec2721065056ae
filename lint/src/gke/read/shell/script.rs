//! Walks a script in order, keeping track of its variables, and collects its commands.

use std::sync::Arc;

use tree_sitter::Node;

use super::command::{Command, Word};
use super::ports::PORTS;
use super::syntax;
use super::words::{self, Variables};
use crate::gke::facts::{Facts, Text};
use crate::gke::read::evaluation::Limits;
use crate::model::Source;

/// What a part of a command that may become a fact costs: an item of a list, or a query for a port.
const STEPS_PER_ITEM: usize = 16;

/// The `gcloud` and `kubectl` commands. The parser trips on some valid scripts, so its errors are
/// no findings.
pub(super) fn commands(source: &Arc<Source>, facts: &mut Facts) -> Vec<Command> {
    let Some(tree) = syntax::parse(&source.text) else {
        let (place, message) = (source.place(0..0), "parsing this script ran out of its budget");
        match source.text.contains("clusters") || source.text.contains("node-pools") {
            true => facts.gap(place, message.into()),
            false => facts.out_of_budget(place, message),
        }
        return Vec::new();
    };
    let (variables, changes, functions, commands) = Default::default();
    let mut walk = Walk { source, limits: Limits::new(), variables, changes, functions, commands };
    walk.visit(tree.root_node(), None);
    // A function runs after the variables that stand below it are set.
    while !walk.functions.is_empty() {
        for function in std::mem::take(&mut walk.functions) {
            walk.branch(function);
        }
    }
    if tree.root_node().has_error() && walk.commands.is_empty() {
        facts.unknown(source.place(0..0), "no command was found, but the script did not all parse");
    }
    walk.limits.report(facts);
    walk.commands
}

struct Walk<'a> {
    source: &'a Arc<Source>,
    limits: Limits,
    variables: Variables,
    /// Each variable that was given another value.
    changes: Vec<String>,
    functions: Vec<Node<'a>>,
    commands: Vec<Command>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, node: Node<'a>, pipeline: Option<Node<'a>>) {
        if !self.limits.enter(&self.source.place(node.byte_range())) {
            return;
        }
        match node.kind() {
            "function_definition" => self.functions.push(node),
            "if_statement" | "elif_clause" | "else_clause" | "case_item" | "while_statement"
            | "list" => self.branch(node),
            "for_statement" => self.each(node),
            "variable_assignment" => {
                self.children(node, None);
                self.assign(node);
            }
            "command" => {
                self.children(node, None);
                self.command(node, pipeline.unwrap_or(node));
            }
            "pipeline" => self.children(node, Some(node)),
            "redirected_statement" => self.children(node, pipeline),
            _ => self.children(node, None),
        }
        self.limits.leave();
    }

    fn children(&mut self, node: Node<'a>, pipeline: Option<Node<'a>>) {
        for child in node.named_children(&mut node.walk()) {
            self.visit(child, pipeline);
        }
    }

    /// After code that may not run, a variable that it changes is unknown.
    fn branch(&mut self, node: Node<'a>) {
        let before = self.changes.len();
        self.children(node, None);
        for name in self.changes.split_off(before) {
            self.variables.insert(name.clone(), vec![Text::variable(&name)]);
        }
    }

    fn each(&mut self, node: Node<'a>) {
        let (Some(name), Some(body)) =
            (node.child_by_field_name("variable"), node.child_by_field_name("body"))
        else {
            return self.branch(node);
        };
        let name = self.text(name);
        let listed: Vec<_> = node.children_by_field_name("value", &mut node.walk()).collect();
        let mut values: Vec<_> = self.words(&listed).into_iter().map(|word| word.text).collect();
        if values.is_empty() {
            values.push(Text::variable(name));
        }
        for value in values {
            self.variables.insert(name.to_owned(), vec![value]);
            self.visit(body, None);
        }
    }

    fn assign(&mut self, node: Node<'a>) {
        let Some(target) = node.child_by_field_name("name") else { return };
        let name = self.text(target).split('[').next().unwrap_or_default();
        let value = node.child_by_field_name("value");
        let is_array = value.is_some_and(|value| value.kind() == "array");
        let mut values = match value {
            _ if target.kind() == "subscript" => vec![Text::variable(name)],
            Some(array) if is_array => {
                let items: Vec<_> = array.named_children(&mut array.walk()).collect();
                self.words(&items).into_iter().map(|word| word.text).collect()
            }
            Some(value) => vec![words::text(value, self.source, &self.variables, &mut self.limits)],
            None => vec![Text::default()],
        };
        // Output that is not known is best named after the variable that holds it.
        if values == [words::output()] || values == [words::arguments()] {
            values = vec![Text::variable(name)];
        }
        let old = self.variables.get(name);
        if node.child(1).is_some_and(|operator| operator.kind() == "+=") {
            let old = old.cloned().unwrap_or_else(|| vec![Text::variable(name)]);
            values = if is_array {
                [old, values].concat()
            } else {
                vec![Text::concat(old.into_iter().chain(values))]
            };
        }
        if old.is_some_and(|old| *old != values) {
            self.changes.push(name.to_owned());
        }
        let size = values.iter().map(|value| value.len()).sum::<usize>() + values.len();
        let is_affordable = self.limits.spend(size, &self.source.place(node.byte_range()));
        self.variables.insert(
            name.to_owned(),
            if is_affordable { values } else { vec![Text::variable(name)] },
        );
    }

    fn command(&mut self, node: Node<'a>, pipeline: Node<'a>) {
        let is_word = |child: &Node<'_>| {
            child.kind() != "variable_assignment" && !child.kind().ends_with("_redirect")
        };
        let nodes: Vec<_> = node.named_children(&mut node.walk()).filter(is_word).collect();
        let words = self.words(&nodes);
        let whole = self.source.place(node.start_byte()..pipeline.end_byte());
        let items: usize = words.iter().map(|word| word.text.matches(',').count()).sum();
        let Some(command) = Command::new(words, whole, node.has_error()) else { return };
        let queries = command.whole.text().matches(PORTS).count();
        // Its whole pipeline is searched for those, here and when it is read.
        let is_paid = self.limits.spend(command.whole.span.len(), &command.whole)
            && self.limits.spend_steps((items + queries) * STEPS_PER_ITEM, &command.whole);
        if is_paid {
            self.commands.push(command);
        }
    }

    fn words(&mut self, nodes: &[Node<'a>]) -> Vec<Word> {
        words::split(nodes, self.source, &self.variables, &mut self.limits)
    }

    fn text(&self, node: Node<'_>) -> &'a str {
        self.source.text.get(node.byte_range()).unwrap_or_default()
    }
}
