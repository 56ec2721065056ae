//! Reads the `gcloud` and `kubectl` commands of shell scripts, in files or in objects. Runs nothing.

mod command;
mod gcloud;
mod ports;
mod script;
mod tidy;
mod words;

use std::sync::Arc;

use crdlint_manifest::Node;

use super::{Input, Unreadable};
use crate::facts::{Facts, Port, Service};
use crate::source::{Document, Source};

pub(super) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    if input.mentions_any(&["gcloud", "GCLOUD", "spec.ports"]) {
        read_script(&input.source()?, facts);
    }
    Ok(())
}

/// Reads the scripts in an object: a ConfigMap's entries, and what its containers give to a shell.
pub(super) fn read_scripts(document: &Document, facts: &mut Facts) {
    let written = || document.source.text.get(document.root().span()).unwrap_or_default();
    if !matches!(document.kind(), "" | "CustomResourceDefinition") && is_relevant(written()) {
        let mut scripts = Vec::new();
        find_scripts("", document.root(), &mut scripts);
        for (node, text) in scripts.into_iter().filter(|(_, text)| is_relevant(text)) {
            read_script(&embedded(&document.source, node, text), facts);
        }
    }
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
pub(super) fn has_shebang(text: &[u8]) -> bool {
    let first_line = || text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    text.starts_with(b"#!")
        && first_line().split(u8::is_ascii_whitespace).any(|word| word.ends_with(b"sh"))
}

fn is_script(name: &str, text: &str) -> bool {
    name.ends_with(".sh") || name.ends_with(".bash") || has_shebang(text.as_bytes())
}

fn is_relevant(text: &str) -> bool {
    let has = |word| text.contains(word);
    has("spec.ports")
        || (has("gcloud") || has("GCLOUD"))
            && (has("add-iam-policy-binding")
                || (has("clusters") || has("node-pools")) && (has("create") || has("provisioning")))
}

fn read_script(source: &Arc<Source>, facts: &mut Facts) {
    if is_relevant(&source.text) {
        let commands = script::commands(source, facts);
        gcloud::read(&commands, &source.path, facts);
        ports::read(&commands, facts);
    }
}

/// The string `node`, with each of its lines traced to the file as far as escapes allow.
fn embedded(source: &Arc<Source>, node: Node<'_>, text: &str) -> Arc<Source> {
    const SEARCHED: usize = 400;
    let mut from = node.span().start;
    let trace = |line: &str| {
        let body = line.trim_start();
        let start = body.split(['"', '\'', '\\']).next().unwrap_or_default();
        let end = source.text.floor_char_boundary(from + line.len() + SEARCHED);
        let near = source.text.get(from..end).unwrap_or_default();
        let at = from + near.find(body).or_else(|| near.find(start)).unwrap_or_default();
        from = source.text.floor_char_boundary(at + body.len());
        at.saturating_sub(line.len() - body.len())
    };
    source.inner(None, text, text.lines().map(trace).collect())
}

/// The ports that a script may pick from.
pub(super) fn service(document: &Document) -> Option<Service> {
    let root =
        Some(document.root()).filter(|_| (document.group(), document.kind()) == ("", "Service"))?;
    let port = |port: Node<'_>| Port {
        name: port.str_at(&["name"]).map(str::to_owned),
        place: document.place_of(port.get("name").unwrap_or(port)),
    };
    Some(Service {
        name: document.name()?.to_owned(),
        namespace: root.str_at(&["metadata", "namespace"]).map(str::to_owned),
        ports: root.at(&["spec", "ports"])?.items().map(port).collect(),
    })
}

#[cfg(test)]
mod tests;
