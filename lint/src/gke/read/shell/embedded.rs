//! Finds the scripts in an object: a ConfigMap's entries, and what its containers give to a shell.

use std::sync::Arc;

use crdlint_manifest::Node;

use crate::model::{Document, Source};

/// The scripts in `document` whose text `is_wanted`.
pub(super) fn scripts(document: &Document, is_wanted: fn(&str) -> bool) -> Vec<Arc<Source>> {
    let written = || document.source.text.get(document.root().span()).unwrap_or_default();
    let mut scripts = Vec::new();
    if !matches!(document.kind(), "" | "CustomResourceDefinition") && is_wanted(written()) {
        find_scripts("", document.root(), &mut scripts);
    }
    let wanted = scripts.into_iter().filter(|(_, text)| is_wanted(text));
    wanted.map(|(node, text)| document.source.string(node, text)).collect()
}

fn find_scripts<'a>(key: &str, node: Node<'a>, scripts: &mut Vec<(Node<'a>, &'a str)>) {
    let with_text = |node: Node<'a>| Some((node, node.as_str()?));
    let mut words =
        node.items_at(&["command"]).chain(node.items_at(&["args"])).filter_map(with_text);
    let is_shell = words.next().is_some_and(|(_, program)| program.ends_with("sh"));
    match words.find(|(_, word)| !word.starts_with('-')).filter(|_| is_shell) {
        Some(script) => scripts.push(script),
        None => {
            scripts.extend(with_text(node).filter(|(_, text)| is_script(key, text)));
            node.entries().for_each(|(key, value)| find_scripts(key, value, scripts));
            node.items().for_each(|item| find_scripts("", item, scripts));
        }
    }
}

/// Whether `text` opens with the `#!` line of a shell.
pub(crate) fn has_shebang(text: &[u8]) -> bool {
    let first_line = || text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    text.starts_with(b"#!")
        && first_line().split(u8::is_ascii_whitespace).any(|word| word.ends_with(b"sh"))
}

fn is_script(name: &str, text: &str) -> bool {
    name.ends_with(".sh") || name.ends_with(".bash") || has_shebang(text.as_bytes())
}
