//! YAML and JSON: the encoding and the printed form both round-trip, every span is in the text, and
//! the fast reader agrees with the full parser.

#![no_main]

use crdlint_manifest::{Lines, Node, Tree, decode, to_yaml};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok((text, encoding)) = decode(input) else { return };
    assert_eq!(encoding.encode(&text), input);
    let Ok(tree) = Tree::parse(text) else { return };
    compare_readers(&tree);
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

fn compare_readers(tree: &Tree) {
    /// The fast reader gives up at a tab.
    const SLOW_START: &str = "#\t\n";
    let text = tree.text();
    // Only at the very start do these mean JSON, or nothing.
    if text.trim_start().starts_with(['{', '[', '\u{feff}']) {
        return;
    }
    let slow = Tree::parse(format!("{SLOW_START}{text}")).unwrap();
    assert!(tree.documents().map(Node::to_json).eq(slow.documents().map(Node::to_json)));
    for (fast, slow) in tree.documents().zip(slow.documents()) {
        compare_spans(fast, slow, SLOW_START.len());
    }
}

fn compare_spans(fast: Node<'_>, slow: Node<'_>, shift: usize) {
    assert_eq!(fast.span().start + shift..fast.span().end + shift, slow.span());
    children(fast).zip(children(slow)).for_each(|(fast, slow)| compare_spans(fast, slow, shift));
}

fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.pairs().flat_map(|(key, value)| [key, value]).chain(node.items())
}

fn check_spans(node: Node<'_>, lines: &Lines) {
    let (text, span) = (node.tree().text(), node.span());
    assert!(text.get(span.clone()).is_some(), "{span:?} is no part of the text");
    assert!(lines.span(text, lines.position(text, span.start).line).start <= span.start);
    children(node).for_each(|child| check_spans(child, lines));
}
