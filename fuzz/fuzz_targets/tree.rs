//! YAML and JSON: the encoding and the printed form both round-trip, and every span is in the
//! text.

#![no_main]

use crdlint_manifest::{Lines, Node, Tree, decode, to_yaml};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok((text, encoding)) = decode(input) else { return };
    assert_eq!(encoding.encode(&text), input);
    let Ok(tree) = Tree::parse(text) else { return };
    let lines = Lines::new(tree.text());
    for root in tree.documents() {
        check_spans(root, &lines);
        let value = root.to_json();
        for printed in [to_yaml(&value), value.to_string()] {
            let again = Tree::parse(&*printed).unwrap_or_else(|error| panic!("{error}: {printed}"));
            assert!(again.documents().map(Node::to_json).eq([value.clone()]), "{printed}");
        }
    }
});

fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.pairs().flat_map(|(key, value)| [key, value]).chain(node.items())
}

fn check_spans(node: Node<'_>, lines: &Lines) {
    let (text, span) = (node.tree().text(), node.span());
    assert!(text.get(span.clone()).is_some(), "{span:?} is no part of the text");
    assert!(lines.span(text, lines.position(text, span.start).line).start <= span.start);
    children(node).for_each(|child| check_spans(child, lines));
}
