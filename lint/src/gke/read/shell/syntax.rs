//! Parses a script, within a budget, after hiding the habits that would lose a whole command.

use tree_sitter::Tree;

use crate::input::grammar;

/// The grammar reads a pipe or a backtick in two ways. If the script then ends in an error, the
/// parser copies its stack for each, in one step that no budget can stop.
const MOST_COPIED: usize = 100_000_000;
/// What a copy costs in the shortest script, as a length.
const LEAST_COPY: usize = 50_000;
const COPIES_PER_BACKTICK: usize = 4;

/// `None` if the budget ran out, or would.
pub(super) fn parse(text: &str) -> Option<Tree> {
    let copies = text.matches('|').count() + COPIES_PER_BACKTICK * text.matches('`').count();
    if copies.saturating_mul(LEAST_COPY + text.len()) > MOST_COPIED {
        return None;
    }
    grammar::parse(&tree_sitter_bash::LANGUAGE.into(), &tidied(text))
}

/// `text` without `` `# comments` `` and empty continued lines, and with each `<fill me in>` as a
/// command's output, which is unknown. No byte moves.
fn tidied(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (start, _) in text.match_indices("`#") {
        let length = text[start + 1..].find(['`', '\n']).map(|at| at + 2);
        if let Some(end) = length.map(|length| start + length).filter(|&end| bytes[end - 1] == b'`')
        {
            bytes[start..end].fill(b' ');
        }
    }
    for line in bytes.split_inclusive_mut(|&byte| byte == b'\n') {
        if line.trim_ascii() == b"\\" {
            line.fill(b' ');
        }
    }
    for (start, _) in text.match_indices('<').filter(|&(at, _)| text[..at].ends_with(['=', ' '])) {
        let inside = &text[start + 1..];
        let rest = inside.trim_start_matches(|c: char| c.is_alphanumeric() || " _-./".contains(c));
        let words = &inside[..inside.len() - rest.len()];
        if rest.starts_with('>') && words.len() > 1 && words.trim() == words {
            let end = start + words.len() + 1;
            bytes[start..end].fill(b'x');
            (bytes[start], bytes[start + 1], bytes[end]) = (b'$', b'(', b')');
        }
    }
    bytes
}
