//! Go's regular expressions, as `pattern` and CEL use them.

mod class;
mod cursor;
mod parse;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use regex::{Regex, RegexBuilder};

pub(crate) use parse::translate;

/// The most memory that one compiled pattern may take.
const SIZE_LIMIT: usize = 32 << 20;
/// A pattern that takes more than this is large, as a long run of a Unicode class is.
const ORDINARY_SIZE: usize = 1 << 20;
/// How many large patterns one process may try, since each is slow to compile and then kept.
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

/// Compiles a Go pattern, once a process: CRDs repeat a few patterns hundreds of times.
pub(crate) fn compile(pattern: &str) -> Compiled {
    static COMPILED: LazyLock<RwLock<HashMap<String, Compiled>>> = LazyLock::new(RwLock::default);
    static LARGE: AtomicUsize = AtomicUsize::new(0);
    if let Some(known) = COMPILED.read().unwrap_or_else(PoisonError::into_inner).get(pattern) {
        return known.clone();
    }
    let compiled = translate(pattern).and_then(|translated| build(&translated, &LARGE));
    COMPILED
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .insert(pattern.to_owned(), compiled.clone());
    compiled
}

fn build(translated: &str, large_tried: &AtomicUsize) -> Compiled {
    let within = |limit| RegexBuilder::new(translated).size_limit(limit).build().ok();
    let large = || {
        (large_tried.fetch_add(1, Ordering::Relaxed) < MOST_LARGE).then(|| within(SIZE_LIMIT))?
    };
    within(ORDINARY_SIZE).or_else(large).map(Arc::new).ok_or(PatternError::TooLarge)
}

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
            let regex = compile(pattern).unwrap();
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern} became {regex}");
        }
    }

    #[test]
    fn only_so_many_large_patterns_are_compiled() {
        let tried = AtomicUsize::new(MOST_LARGE - 1);
        assert!(build(r"\pL{40}", &tried).is_ok());
        assert_eq!(build(r"\pL{41}", &tried).err(), Some(PatternError::TooLarge));
        assert!(build("a{1000}", &tried).is_ok());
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
