//! Parses a YAML or JSON file and hands each document to the readers of its kind.

use std::sync::Arc;

use crdlint_manifest::{Node, Tree};

use super::template::{self, Blanked, Gaps};
use super::{Input, Unreadable, cluster, deployment, resources, shell, steps};
use crate::facts::Facts;
use crate::files::display;
use crate::source::{Document, Source};

/// A discovered file is parsed only if it has one of these words.
const TELLTALES: &[&str] = &["apiVersion", "deploymentSpec"];

pub(super) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    let is_relevant = || {
        input.mentions_any(TELLTALES)
            || input.mentions_any(cluster::TELLTALES)
            || deployment::may_be_config(input)
    };
    if !input.is_named && !is_relevant() {
        return Ok(());
    }
    let source = input.source()?;
    let (tree, gaps) = parse(&source)?;
    let mut documents = documents_in(&source, &tree);
    for document in &documents {
        resources::read(document, input.is_named, &gaps, facts);
        shell::read_scripts(document, facts);
    }
    // A template that adds entries may add the very one whose absence is the fault.
    documents.retain(|document| !gaps.reshape(document.root()));
    steps::read(&documents, facts);
    for document in &documents {
        cluster::read(document, facts);
        deployment::read_config(document, input, facts);
        facts.services.extend(shell::service(document));
    }
    Ok(())
}

/// The documents of a manifest, as the readers see them.
pub(crate) fn documents(source: &Arc<Source>) -> Result<Vec<Document>, Unreadable> {
    parse(source).map(|(tree, _)| documents_in(source, &tree))
}

fn documents_in(source: &Arc<Source>, tree: &Tree) -> Vec<Document> {
    let mut documents = Vec::new();
    tree.documents().for_each(|root| flatten(source, root, &mut documents));
    documents
}

/// Parses YAML, or failing that a template of it.
fn parse(source: &Source) -> Result<(Tree, Gaps), Unreadable> {
    let error = match Tree::parse(Arc::clone(&source.text)) {
        Ok(tree) => return Ok((tree, Gaps::default())),
        Err(error) => error,
    };
    let Some(Blanked { text, gaps }) =
        error.limit.is_none().then(|| template::blank(&source.text)).flatten()
    else {
        return Err(error.into());
    };
    let chart = source
        .path
        .ancestors()
        .find(|folder| folder.ends_with("templates"))
        .and_then(|folder| folder.parent());
    match (Tree::parse(text), chart) {
        (Ok(tree), _) => Ok((tree, gaps)),
        (Err(_), Some(chart)) => {
            let chart = format!("./{}", display(chart));
            let chart = shlex::try_quote(&chart).unwrap_or_default();
            Err(Unreadable(format!(
                "a Helm template that must be rendered; run `helm template {chart} | crdlint check -`"
            )))
        }
        (Err(_), None) => Err(Unreadable(format!(
            "{error}; if it is a template, render it and pipe it to `crdlint check -`"
        ))),
    }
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
