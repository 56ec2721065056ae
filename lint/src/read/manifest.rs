//! Parses a YAML or JSON file and hands each document to the readers of its kind.

use std::sync::Arc;

use crdlint_manifest::{Node, Tree};

use super::{Input, Unreadable, resources, steps};
use crate::facts::Facts;
use crate::source::{Document, Source};

/// A discovered file is parsed only if it has one of these words.
const TELLTALES: &[&str] = &["apiVersion", "deploymentSpec"];

pub(super) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    if input.is_named || input.mentions_any(TELLTALES) {
        read_source(&input.source()?, input, facts)
    } else {
        Ok(())
    }
}

/// Reads `source`, which is `input` or a text inside it.
pub(super) fn read_source(
    source: &Arc<Source>,
    input: &Input<'_>,
    facts: &mut Facts,
) -> Result<(), Unreadable> {
    let tree = Tree::parse(Arc::clone(&source.text))?;
    let mut documents = Vec::new();
    tree.documents().for_each(|root| flatten(source, root, &mut documents));
    for document in &documents {
        resources::read(document, input.is_named, facts);
    }
    steps::read(&documents, facts);
    Ok(())
}

/// Collects `root`, or its items if it is a `List` or a bare array.
fn flatten(source: &Arc<Source>, root: Node<'_>, documents: &mut Vec<Document>) {
    let is_list_kind = root.str_at(&["kind"]).is_some_and(|kind| kind.ends_with("List"));
    match root.get("items").filter(|items| is_list_kind && items.is_list()) {
        Some(items) => flatten(source, items, documents),
        None if root.is_list() => root.items().for_each(|item| flatten(source, item, documents)),
        None if root.is_map() => documents.push(Document::new(source, root)),
        None => {}
    }
}
