//! What the targets in `fuzz/` need and the public interface does not reach.

/// A Go pattern in the syntax of the `regex` crate; `None` if Go would refuse it.
pub fn translate_pattern(pattern: &str) -> Option<String> {
    crate::pattern::translate(pattern).ok()
}
