//! Runs a tree-sitter grammar within a budget.
//!
//! The parser's own count of steps misses two kinds of work that take quadratic time: reading the
//! same text again and again, and recovering from one syntax error after another.

use std::rc::Rc;

use crdlint_manifest::Budget;
use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

const STEPS: usize = 2_000_000;
/// Only the parser's log shows a recovery, and logging makes it three times as slow. So it first
/// gets this many steps without, which is enough for nearly every file.
const UNLOGGED_STEPS: usize = 20_000;
/// How often the parser reports its progress.
const STEPS_PER_REPORT: usize = 100;
const STEPS_PER_RECOVERY: usize = 400;
const STEPS_PER_CHUNK: usize = 25;
const CHUNK_BYTES: usize = 1024;

/// `None` if the budget ran out.
pub(crate) fn parse(language: &Language, text: &[u8]) -> Option<Tree> {
    parse_within(Parser::new(), language, text, &Budget::new(UNLOGGED_STEPS))
        .or_else(|| parse_logged(language, text, STEPS))
}

fn parse_logged(language: &Language, text: &[u8], steps: usize) -> Option<Tree> {
    let (mut parser, budget) = (Parser::new(), Rc::new(Budget::new(steps)));
    let for_recoveries = Rc::clone(&budget);
    parser.set_logger(Some(Box::new(move |_, message| {
        if message.starts_with("recover_to_previous") {
            _ = for_recoveries.spend(STEPS_PER_RECOVERY);
        }
    })));
    parse_within(parser, language, text, &budget)
}

fn parse_within(
    mut parser: Parser,
    language: &Language,
    text: &[u8],
    budget: &Budget,
) -> Option<Tree> {
    parser.set_language(language).ok()?;
    let mut must_stop = |_: &ParseState| budget.spend(STEPS_PER_REPORT).is_err();
    let mut read = |offset: usize, _| {
        let rest = text.get(offset..).unwrap_or_default();
        _ = budget.spend(STEPS_PER_CHUNK);
        rest.get(..CHUNK_BYTES).unwrap_or(rest)
    };
    let options = ParseOptions::new().progress_callback(&mut must_stop);
    parser.parse_with_options(&mut read, None, Some(options))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_the_parser_does_not_count_is_paid_for() {
        let go = tree_sitter_go::LANGUAGE.into();
        let parses = |text: String| parse_logged(&go, text.as_bytes(), 50_000).is_some();
        assert!(parses("var a = 1\n".repeat(1500)));
        assert!(!parses("}={".repeat(1500)), "a recovery after every few bytes");
        let long_lines = |start: &str| format!("{start:9999}\n").repeat(40);
        assert!(parses(long_lines("}")));
        assert!(!parses(long_lines("/*")), "each comment is read to the end of the file");
    }

    #[test]
    fn a_file_past_the_unlogged_steps_is_parsed_whole() {
        let text = "var é = \"é\"\n".repeat(5000);
        let go = tree_sitter_go::LANGUAGE.into();
        assert!(
            parse_within(Parser::new(), &go, text.as_bytes(), &Budget::new(UNLOGGED_STEPS))
                .is_none()
        );
        let tree = parse(&go, text.as_bytes()).unwrap();
        assert_eq!(
            (tree.root_node().has_error(), tree.root_node().named_child_count()),
            (false, 5000)
        );
    }
}
