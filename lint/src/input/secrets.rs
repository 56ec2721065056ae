//! Finds what Secrets hold, wherever they are written.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use crdlint_manifest::Node;
use rayon::prelude::*;

use crate::model::secrets::spelling;
use crate::model::{Document, Secrets};

/// From Secrets, from objects that embed one, and from a kustomization's generators.
pub(crate) fn read<'a>(documents: impl Iterator<Item = &'a Document>) -> Secrets {
    let mut secrets = Secrets::default();
    let may_have = |document: &&Document| {
        let root = document.root();
        !document.is_crd() && (root.get("secretGenerator").is_some() || !data(root).is_empty())
    };
    for document in Vec::from_iter(documents).into_par_iter().filter(may_have).collect::<Vec<_>>() {
        let values = data(document.root());
        // What is written may be spelt in another way, or be patched away.
        let written = if values.is_empty() { Vec::new() } else { data(document.written()) };
        for node in written {
            secrets.add_to_file(&document.source.path, document.place_of(node).text());
        }
        let generators = document.root().items_at(&["secretGenerator"]);
        let literals = generators.flat_map(|generator| generator.items_at(&["literals"]));
        let literals =
            literals.filter_map(Node::as_str).filter_map(|pair| pair.splitn(2, '=').last());
        let literals = literals.map(|value| value.trim_matches(['"', '\'']).to_owned());
        for value in values.into_iter().map(|node| spelling(&node.to_json())).chain(literals) {
            secrets.add_to_file(&document.source.path, &value);
            let decoded = BASE64_STANDARD.decode(&value).ok().map(String::from_utf8);
            secrets.data.extend(decoded.into_iter().flatten());
            secrets.data.extend([BASE64_STANDARD.encode(&value), value]);
        }
    }
    secrets
}

/// The values of each Secret at or below `node`.
pub(crate) fn data(node: Node<'_>) -> Vec<Node<'_>> {
    if node.has_text(&|text| text == "Secret") { find_data(node) } else { Vec::new() }
}

fn find_data(node: Node<'_>) -> Vec<Node<'_>> {
    if node.str_at(&["kind"]) != Some("Secret") {
        return node
            .entries()
            .map(|(_, value)| value)
            .chain(node.items())
            .flat_map(find_data)
            .collect();
    }
    let maps = ["data", "stringData"].into_iter().filter_map(|key| node.get(key));
    let applied = ["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"];
    let values = maps.flat_map(|map| map.entries().map(|(_, value)| value));
    values.chain(node.at(&applied)).filter(|value| !value.is_null()).collect()
}
