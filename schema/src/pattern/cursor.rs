//! The reading position in a Go pattern.

use std::borrow::Cow;

/// The error is what is wrong with the pattern, in words.
pub(super) type Parsed<T> = Result<T, Cow<'static, str>>;

#[derive(Default, Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// What is still to be read.
    pub rest: &'a str,
    /// Whether `rest` is known to hold no `:]`, so that each later `[:` need not search it again.
    lacks_posix_end: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(pattern: &'a str) -> Self {
        Self { rest: pattern, lacks_posix_end: false }
    }

    pub fn take(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    /// A decimal number with no leading zero.
    pub fn count(&mut self) -> Option<u32> {
        let digits = self.take_while(|c| c.is_ascii_digit());
        (digits == "0" || digits.starts_with(|c| c != '0'))
            .then(|| digits.parse().unwrap_or(u32::MAX))
    }

    /// The name in a `[:name:]` that is next. As in Go, the `:]` may be any distance away.
    pub fn posix_name(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix("[:").filter(|_| !self.lacks_posix_end)?;
        let Some((name, rest)) = inside.split_once(":]") else {
            self.lacks_posix_end = true;
            return None;
        };
        self.rest = rest;
        Some(name)
    }
}
