//! Go's regular expressions, as `pattern` and CEL use them.

mod class;
mod cursor;
mod parse;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::fast::RandomState;
use regex_automata::meta::Regex;

pub(crate) use parse::translate;

/// The most memory that one compiled pattern may take.
const SIZE_LIMIT: usize = 32 << 20;
/// A pattern that takes more than this is large, as a long run of a Unicode class is.
const ORDINARY_SIZE: usize = 1 << 20;
/// How many large patterns one server may try, since each is slow to compile and then kept.
const MOST_LARGE: usize = 32;

/// Why a pattern cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum PatternError {
    /// Go refuses it too.
    #[error("{0}")]
    Syntax(String),
    /// Go may accept it, so nothing follows about a value.
    #[error("it is too large to compile")]
    TooLarge,
}

type Compiled = Result<Arc<Regex>, PatternError>;

/// The patterns that were compiled so far: CRDs repeat a few of them hundreds of times.
#[derive(Default)]
pub(crate) struct Patterns {
    compiled: RwLock<HashMap<String, Compiled, RandomState>>,
    large_tried: AtomicUsize,
}

impl Patterns {
    pub fn compile(&self, pattern: &str) -> Compiled {
        let known = self.compiled.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = known.get(pattern) {
            return known.clone();
        }
        drop(known);
        let compiled = translate(pattern).and_then(|translated| self.build(&translated));
        let mut known = self.compiled.write().unwrap_or_else(PoisonError::into_inner);
        known.entry(pattern.to_owned()).or_insert(compiled).clone()
    }

    fn build(&self, translated: &str) -> Compiled {
        let within = |limit| {
            // A whole DFA takes longer to build than all that it would ever match here.
            let config = Regex::config().nfa_size_limit(Some(limit)).dfa(false);
            Regex::builder().configure(config).build(translated).ok()
        };
        let may_be_large = || self.large_tried.fetch_add(1, Ordering::Relaxed) < MOST_LARGE;
        let large = || may_be_large().then(|| within(SIZE_LIMIT))?;
        within(ORDINARY_SIZE).or_else(large).map(Arc::new).ok_or(PatternError::TooLarge)
    }
}

/// A Go pattern that is a constant of ours, compiled on first use. `None` if it is wrong.
macro_rules! constant {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<Option<std::sync::Arc<regex_automata::meta::Regex>>> =
            std::sync::LazyLock::new(|| {
                $crate::pattern::Patterns::default().compile($pattern).ok()
            });
        REGEX.as_deref()
    }};
}

/// Whether a [`constant`] matches a text.
macro_rules! is_match {
    ($pattern:expr, $text:expr) => {
        $crate::pattern::constant!($pattern).is_some_and(|regex| regex.is_match($text))
    };
}

pub(crate) use {constant, is_match};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_go_does() {
        for (pattern, matching, other) in [
            (r"^[\w-.]+$", "a-b.c", "é"),
            (r"^\Qa.b\E+$", "a.bb", "axb"),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^\d\s$", "1 ", "1\u{b}"),
            (r"^[[a]&&b]$", "[&&b]", "a"),
            (r"^[[:digit:]][[:a][[:b]$", "1:b", "1cb"),
            (r"^[]~~-]$", "-", "a"),
            (r"a(?i)b|c", "C", "AB"),
            (r"^\101\x42\x{43}\<$", "ABC<", "ABC"),
            (r"\bé", "aé", " é"),
            (r"^\p{^Greek}\pL[[:^digit:]]$", "aβc", "αβc"),
            (r"^[\x{D800}-\x{E000}]$", "\u{E000}", "a"),
            (r"a$", "a", "a\n"),
        ] {
            let regex = Patterns::default().compile(pattern).unwrap();
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
        }
    }

    #[test]
    fn only_so_many_large_patterns_are_compiled() {
        let nearly_spent = Patterns { large_tried: (MOST_LARGE - 1).into(), ..Patterns::default() };
        assert!(nearly_spent.compile(r"\pL{40}").is_ok());
        assert_eq!(nearly_spent.compile(r"\pL{41}").err(), Some(PatternError::TooLarge));
        assert!(nearly_spent.compile("a{1000}").is_ok());
        assert!(Patterns::default().compile(r"\pL{41}").is_ok());
    }

    #[test]
    fn refuses_as_go_does() {
        for (pattern, reason) in [
            (r"(a)\1", "backreferences"),
            (r"(?!a)", "lookahead"),
            (r"(?x)a", "flags"),
            (r"a++", "follows another"),
            (r"*", "nothing to repeat"),
            (r"(a{100}){11}", "1000"),
            (r"[b-a]", "backwards"),
            (r"[a", "never closed"),
            (r"[[:a][b:]", "not a class"),
            (r"a)", "never opened"),
            (r"\u0041", r"`\u`"),
            (r"\p{Alphabetic}", "Unicode class"),
        ] {
            let error = translate(pattern).unwrap_err().to_string();
            assert!(error.contains(reason), "{pattern}: {error}");
        }
    }

    #[test]
    fn whatever_translates_is_valid_for_the_regex_crate() {
        let pieces: Vec<_> = r"a é . ^ $ | ( ) (?: (?i) (?U) [ [^ ] - * + ? {2} {1, } \ \b \B \d \W \Q \E \pL \0 [:word:] & ~ #"
            .split(' ')
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let pattern: String =
                (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Ok(translated) = translate(&pattern) {
                assert!(regex_syntax::parse(&translated).is_ok(), "{pattern} became {translated}");
            }
        }
    }
}
