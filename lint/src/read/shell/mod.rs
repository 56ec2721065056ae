//! Reads the `gcloud` and `kubectl` commands of shell scripts, in files or in ConfigMaps. Runs nothing.

mod command;
mod gcloud;
mod ports;
mod script;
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

/// Reads a ConfigMap's scripts, or the ports of a Service that a script may pick from.
pub(super) fn read_object(document: &Document, facts: &mut Facts) {
    match (document.group(), document.kind()) {
        ("", "ConfigMap") => {
            for (key, value) in document.root().get("data").into_iter().flat_map(Node::entries) {
                let is_script = |text: &&str| is_script(key, text) && is_relevant(text);
                if let Some(text) = value.as_str().filter(is_script) {
                    read_script(&embedded(&document.source, value, text), facts);
                }
            }
        }
        ("", "Service") => facts.services.extend(service(document)),
        _ => {}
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

fn service(document: &Document) -> Option<Service> {
    let root = document.root();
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
