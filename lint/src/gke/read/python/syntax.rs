//! Parses Python, with IPython's `!` and `%` lines, after refusing what is nested too deeply.

use std::sync::Arc;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{Mod, Suite};
use ruff_python_parser::{Mode, lexer, parse_unchecked};

use super::recover::unless_it_panics;
use crate::model::{Place, Source};

/// The parser takes any depth, but dropping its tree recurses.
const DEEPEST: usize = 1000;

/// A file or a notebook cell.
pub(super) struct Block {
    pub source: Arc<Source>,
    /// What could be made of it.
    pub body: Suite,
    /// It is a `%%bash` cell, with no body.
    pub is_shell: bool,
    /// Its first syntax error.
    pub fault: Option<(Place, String)>,
}

impl Block {
    pub fn parse(source: Arc<Source>) -> Self {
        if source.text.trim_start().starts_with("%%") && !source.is_file() {
            return Self { source, body: Suite::new(), is_shell: true, fault: None };
        }
        if nests_too_deeply(&source.text) {
            let cause = format!("nested deeper than the limit of {DEEPEST} levels");
            return Self {
                fault: Some((source.place(0..0), cause)),
                source,
                body: Suite::new(),
                is_shell: false,
            };
        }
        // While it recovers from a syntax error, the parser can panic on an IPython escape. In plain
        // Python that is just one more error.
        let text: &str = &source.text;
        let parsed = unless_it_panics(|| parse_unchecked(text, Mode::Ipython.into()))
            .unwrap_or_else(|| parse_unchecked(text, Mode::Module.into()));
        let fault = parsed.errors().first();
        let fault =
            fault.map(|fault| (source.place(fault.location.into()), fault.error.to_string()));
        let body = match parsed.into_syntax() {
            Mod::Module(module) => module.body,
            Mod::Expression(_) => Suite::new(),
        };
        Self { source, body, is_shell: false, fault }
    }
}

/// Overestimates the depth of the tree: each operator since the last comma may add a level.
fn nests_too_deeply(text: &str) -> bool {
    let mut lexer = lexer::lex(text, Mode::Ipython);
    let (mut indent, mut depth) = (0_usize, 0);
    // The depth that a comma falls back to, within the innermost bracket and the outer ones.
    let (mut floor, mut floors) = (0, Vec::new());
    while indent + depth <= DEEPEST {
        match lexer.next_token() {
            TokenKind::EndOfFile => return false,
            TokenKind::Indent => indent += 1,
            TokenKind::Dedent => indent = indent.saturating_sub(1),
            TokenKind::Newline => (depth, floor, floors) = (0, 0, Vec::new()),
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => {
                depth += 1;
                floors.push((floor, depth));
                floor = depth;
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => {
                (floor, depth) = floors.pop().unwrap_or((floor, depth));
            }
            TokenKind::Comma => depth = floor,
            // These two reach past a comma.
            TokenKind::Lambda | TokenKind::Yield => (depth, floor) = (depth + 1, depth + 1),
            kind if kind.is_operator() || kind.is_keyword() => depth += 1,
            _ => {}
        }
    }
    true
}
