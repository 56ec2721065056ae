//! Runs a tree-sitter grammar within a budget.

use std::time::{Duration, Instant};

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

/// The parser reports progress every hundred steps.
const MOST_PROGRESS_REPORTS: usize = 20_000;

/// Recovering from one syntax error after another takes quadratic time in few steps, which only a
/// clock shows. An ordinary file needs a tiny part of this.
const BASE_TIME: Duration = Duration::from_secs(2);
const TIME_PER_BYTE: Duration = Duration::from_micros(2);

/// `None` if the budget ran out.
pub(crate) fn parse(language: &Language, text: &[u8]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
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
