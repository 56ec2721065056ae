//! Reads Go's syntax and writes the same language in the `regex` crate's, which gives other
//! meanings to `\d`, `\b`, `\<`, `{`, `[[` and `&&`. Flags are resolved here, and groups no longer
//! capture.

use super::PatternError;
use super::class::literal;
use super::cursor::{Cursor, Parsed};

/// Go's limit on a count, and on the product of nested counts.
const MOST_REPEATS: u32 = 1000;

/// The pattern in the `regex` crate's syntax. Linear in its length: nothing is compiled.
pub(crate) fn translate(pattern: &str) -> Result<String, PatternError> {
    let mut parser = Parser { input: Cursor::new(pattern), ..Parser::default() };
    parser.run().map_err(|reason| PatternError::Syntax(reason.into_owned()))?;
    Ok(parser.output)
}

#[derive(Default)]
struct Parser<'a> {
    input: Cursor<'a>,
    output: String,
    flags: Flags,
    open: Vec<Group>,
    /// What a repetition would apply to.
    last: Option<Atom>,
}

#[derive(Default, Clone, Copy)]
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_matches_newline: bool,
    lazy: bool,
}

struct Group {
    outer_flags: Flags,
    atom: Atom,
}

#[derive(Clone, Copy)]
struct Atom {
    /// Where it begins in the output.
    start: usize,
    /// The largest product of nested counts inside it.
    copies: u32,
    repeated: bool,
}

impl Parser<'_> {
    fn run(&mut self) -> Parsed<()> {
        let mut after_repeat = false;
        while !self.input.rest.is_empty() {
            let counts = self.counts();
            match counts {
                Some(_) if after_repeat => return Err("one repetition follows another".into()),
                Some((min, max)) => self.repeat(min, max)?,
                None => self.step()?,
            }
            after_repeat = counts.is_some();
        }
        if self.open.is_empty() { Ok(()) } else { Err("a `(` is never closed".into()) }
    }

    fn step(&mut self) -> Parsed<()> {
        if let Some(class) = self.input.class_escape()? {
            self.cased(&class);
            return Ok(());
        }
        match self.input.take() {
            Some('(') => self.open_group()?,
            Some(')') => self.close_group()?,
            Some('|') => {
                self.finish_atom();
                self.output.push('|');
            }
            Some('^') => self.atom(if self.flags.multi_line { "(?m:^)" } else { "^" }),
            Some('$') => self.atom(if self.flags.multi_line { "(?m:$)" } else { "$" }),
            Some('.') => self.atom(if self.flags.dot_matches_newline { "(?s:.)" } else { "." }),
            Some('[') => {
                let class = self.input.bracketed()?;
                self.cased(&class);
            }
            Some('\\') => self.escape()?,
            Some(other) => self.cased(&literal(other.into())),
            None => {}
        }
        Ok(())
    }

    fn escape(&mut self) -> Parsed<()> {
        let assertions = [("A", "^"), ("z", "$"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, assertion)) = assertions.iter().find(|(name, _)| self.input.eat(name)) {
            self.atom(assertion);
        } else if self.input.eat("Q") {
            let (quoted, rest) = self.input.rest.split_once(r"\E").unwrap_or((self.input.rest, ""));
            self.input.rest = rest;
            quoted.chars().for_each(|quoted| self.cased(&literal(quoted.into())));
        } else {
            let code = self.input.escaped_code()?;
            self.cased(&literal(code));
        }
        Ok(())
    }

    fn cased(&mut self, text: &str) {
        if self.flags.ignore_case { self.atom(&format!("(?i:{text})")) } else { self.atom(text) }
    }

    fn atom(&mut self, text: &str) {
        self.last = Some(self.next_atom());
        self.output.push_str(text);
    }

    fn next_atom(&mut self) -> Atom {
        self.finish_atom();
        Atom { start: self.output.len(), copies: 1, repeated: false }
    }

    fn finish_atom(&mut self) {
        if let (Some(atom), Some(group)) = (self.last.take(), self.open.last_mut()) {
            group.atom.copies = group.atom.copies.max(atom.copies);
        }
    }

    fn open_group(&mut self) -> Parsed<()> {
        let outer_flags = self.flags;
        if ["?=", "?!", "?<=", "?<!"].iter().any(|start| self.input.rest.starts_with(start)) {
            return Err("Go has no lookahead or lookbehind".into());
        } else if self.input.eat("?P<") || self.input.eat("?<") {
            let name = self.input.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
            if name.is_empty() || !self.input.eat(">") {
                return Err(
                    "a group's name must be letters, digits and `_`, followed by `>`".into()
                );
            }
        } else if self.input.eat("?") {
            self.set_flags()?;
            if self.input.take() == Some(')') {
                return Ok(());
            }
        }
        let atom = self.next_atom();
        self.open.push(Group { outer_flags, atom });
        self.output.push_str("(?:");
        Ok(())
    }

    /// Reads `i-s`, up to a `:` or `)`.
    fn set_flags(&mut self) -> Parsed<()> {
        let text = self.input.take_while(|c| "imsU-".contains(c));
        let (on, off) = text.split_once('-').unwrap_or((text, ""));
        if text.ends_with('-') || off.contains('-') || !self.input.rest.starts_with([':', ')']) {
            return Err(
                "`(?` must be followed by `:`, a name, or the flags `i`, `m`, `s` and `U`".into()
            );
        }
        let Flags { ignore_case, multi_line, dot_matches_newline, lazy } = &mut self.flags;
        for (letter, flag) in
            [('i', ignore_case), ('m', multi_line), ('s', dot_matches_newline), ('U', lazy)]
        {
            *flag = (*flag || on.contains(letter)) && !off.contains(letter);
        }
        Ok(())
    }

    fn close_group(&mut self) -> Parsed<()> {
        self.finish_atom();
        let group = self.open.pop().ok_or("a `)` was never opened")?;
        (self.flags, self.last) = (group.outer_flags, Some(group.atom));
        self.output.push(')');
        Ok(())
    }

    /// Reads a repetition's bounds. A `{` that does not begin one is left, to be taken as a letter.
    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        let mut ahead = self.input;
        let counts = match ahead.take()? {
            '*' => (0, None),
            '+' => (1, None),
            '?' => (0, Some(1)),
            '{' => {
                let min = ahead.count()?;
                let max = match ahead.eat(",") {
                    false => Some(min),
                    true if ahead.rest.starts_with('}') => None,
                    true => Some(ahead.count()?),
                };
                ahead.eat("}").then_some((min, max))?
            }
            _ => return None,
        };
        self.input = ahead;
        Some(counts)
    }

    fn repeat(&mut self, min: u32, max: Option<u32>) -> Parsed<()> {
        let atom = self.last.as_mut().ok_or("a repetition has nothing to repeat")?;
        if max.is_some_and(|max| max < min) {
            return Err("a repetition's counts are backwards".into());
        }
        atom.copies =
            if max == Some(0) { 1 } else { atom.copies.saturating_mul(max.unwrap_or(min).max(1)) };
        if atom.copies > MOST_REPEATS {
            return Err(format!("Go repeats nothing more than {MOST_REPEATS} times").into());
        }
        if std::mem::replace(&mut atom.repeated, true) {
            self.output.insert_str(atom.start, "(?:");
            self.output.push(')');
        }
        let max = max.map(|max| max.to_string()).unwrap_or_default();
        let lazy = if self.input.eat("?") == self.flags.lazy { "" } else { "?" };
        self.output.push_str(&format!("{{{min},{max}}}{lazy}"));
        Ok(())
    }
}
