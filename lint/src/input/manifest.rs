//! Parses a YAML or JSON file into documents.

use std::path::Path;
use std::sync::Arc;

use crdlint_manifest::{Node, Tree};

use super::Unreadable;
use super::files::display;
use super::template::{self, Blanked, Gaps};
use crate::source::{Document, Source};

pub(crate) fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// The documents of a manifest, as the readers see them.
pub(crate) fn documents(source: &Arc<Source>) -> Result<Vec<Document>, Unreadable> {
    read(source).map(|(documents, _)| documents)
}

/// The same, with what a template leaves open in them.
pub(crate) fn read(source: &Arc<Source>) -> Result<(Vec<Document>, Gaps), Unreadable> {
    let (tree, gaps) = parse(source)?;
    let mut documents = Vec::new();
    tree.documents().for_each(|root| flatten(source, root, &mut documents));
    Ok((documents, gaps))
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
