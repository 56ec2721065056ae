//! Holds the fast reader to the full parser.

use super::read;
use crate::arena::{Arena, Data, Id};
use crate::{Limit, yaml};

const SAMPLE: &str = r#"# A comment.
---
plain: one two  # why
"quoted": 'it''s
  folded

  twice '
escapes: "a\tb\u00e9 \
  \ c
  d"
numbers:
- 1.5
- -3
-   - on
    - {}
- key: []
  verbs: ["", 'a, b', get,1]
  é/x: http://a#b
block: |
  first

    deeper
  # text

  # more
below:
    a long

      plain - scalar
stripped:
  - |-
    text
  # comment
  - last
--- # next
a: |-
  b
"#;

/// Each node's value and span.
fn outline(arena: &Arena, text: &str) -> Vec<String> {
    fn visit(arena: &Arena, text: &str, id: Id, out: &mut Vec<String>) {
        let slot = arena.slot(id);
        let (shown, children) = match slot.data {
            Data::Null => ("null".to_owned(), 0..0),
            Data::Bool(value) => (value.to_string(), 0..0),
            Data::Int(value) => (value.to_string(), 0..0),
            Data::Float(value) => (value.to_string(), 0..0),
            Data::SourceText(_) | Data::DecodedText(_) => {
                (format!("{:?}", arena.string(text, id)), 0..0)
            }
            Data::List { children, flow } => {
                (format!("list {flow} {}", children.range().len()), children.range())
            }
            Data::Map { children, flow } => {
                (format!("map {flow} {}", children.range().len()), children.range())
            }
        };
        out.push(format!("{shown} at {:?}", slot.span.range()));
        arena.children[children].iter().for_each(|&child| visit(arena, text, child, out));
    }
    let mut out = Vec::new();
    let documents =
        arena.roots.iter().filter(|&&root| !matches!(arena.slot(root).data, Data::Null));
    documents.for_each(|&root| visit(arena, text, root, &mut out));
    out
}

/// Whether the fast reader took `text`. Panics if the full parser then disagrees.
fn agrees(text: &str) -> bool {
    let Some(fast) = read(text).map(Result::unwrap) else { return false };
    let full = yaml::read(text).unwrap_or_else(|fault| panic!("{fault:?} in {text:?}"));
    let (fast, full) = (outline(&fast, text), outline(&full, text));
    let difference = fast.iter().zip(&full).find(|(fast, full)| fast != full);
    assert!(
        difference.is_none() && fast.len() == full.len(),
        "{difference:?} in {:?}",
        &text[..text.floor_char_boundary(900)]
    );
    true
}

/// `MUTATIONS` sets the count for a longer run.
#[test]
fn it_builds_the_full_parsers_tree_or_gives_up() {
    const PIECES: [&str; 32] = [
        " ", "  ", "\n", "\n\n", "\n  ", "- ", "-", ":", ": ", "#", " #", "'", "\"", "\\", "|",
        "|-\n", "---", "---\n", "...", "... ", "{}", "[", "]", ",", "? ", "&a ", "%", "<<", "é",
        "\t", "~", "k: v\n",
    ];
    assert!(agrees(SAMPLE));
    let count = std::env::var("MUTATIONS").map_or(20_000, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let mut mutant = || {
        let mut text = SAMPLE.to_owned();
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let most = [1, 1, 4, 40, 400][random.usize(..5)];
            let end = text.floor_char_boundary(start + random.usize(..most));
            text.replace_range(start..end, PIECES.get(random.usize(..40)).unwrap_or(&""));
        }
        text
    };
    let taken = (0..count).filter(|_| agrees(&mutant())).count();
    assert!(taken > count / 5, "only {taken} of {count} were read fast, which tests too little");
}

#[test]
fn it_refuses_too_many_nodes_itself() {
    let text = format!("a: [{}x]", "x,".repeat(Limit::Nodes.most()));
    let fault = read(&text).and_then(Result::err).unwrap();
    assert_eq!(fault.limit, Some(Limit::Nodes));
}
