//! Parses a script, within a budget, after hiding the habits that would lose a whole command.

use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

/// The parser reports progress every hundred steps.
const MOST_PROGRESS_REPORTS: usize = 20_000;

/// Recovering from one syntax error after another takes quadratic time in few steps, which only a
/// clock shows. An ordinary script needs a tiny part of this.
const BASE_TIME: Duration = Duration::from_secs(2);
const TIME_PER_BYTE: Duration = Duration::from_micros(2);

/// `None` if the budget ran out.
pub(super) fn parse(text: &str) -> Option<Tree> {
    let text = tidied(text);
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let deadline = Instant::now() + BASE_TIME + TIME_PER_BYTE * u32::try_from(text.len()).ok()?;
    let mut reports = 0;
    let mut is_too_long = |_: &ParseState| {
        reports += 1;
        reports > MOST_PROGRESS_REPORTS || Instant::now() > deadline
    };
    let options = ParseOptions::new().progress_callback(&mut is_too_long);
    let mut read = |offset: usize, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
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
