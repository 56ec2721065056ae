//! Writes to the user without letting a file's content act as anything but text.

use std::io::{self, Write as _};

use anyhow::Context as _;

/// Spells out control and direction-changing characters, so that `text` stays on one inert line.
pub(crate) fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// Like [`inert`], for a text that is meant to span lines.
pub(crate) fn inert_lines(text: &str) -> String {
    text.split('\n').map(inert).collect::<Vec<_>>().join("\n")
}

pub(crate) fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether standard output takes colour, by the terminal, `NO_COLOR` and `CLICOLOR_FORCE`.
pub(crate) fn wants_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Writes to standard output. A reader that has gone away, as `head` does, is not an error.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    let mut out = anstream::AutoStream::always(io::stdout().lock());
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes `crdlint: message` to standard error.
pub(crate) fn say(message: &str) {
    let lines = inert_lines(message).replace('\n', "\n  ");
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "crdlint: {}", no_workflow_commands(&lines));
}

/// CI runners obey `::name` at the start of a log line, and `##[name]` or `##vso[name]` anywhere.
pub(crate) fn no_workflow_commands(text: &str) -> String {
    let defuse = |line: &str| match line.trim_start().strip_prefix("::") {
        Some(rest) if !rest.starts_with(": ") => line.replacen("::", "\\::", 1),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n')
        .map(defuse)
        .collect::<String>()
        .replace("##[", "##\\[")
        .replace("##vso[", "##vso\\[")
}

/// `word` as one argument of a shell command that the user may paste.
pub(crate) fn shell_word(word: &str) -> String {
    let is_safe =
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "+,-./:=@_".contains(c));
    if is_safe { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// `text` as part of a URL, with only letters, digits, `-._~` and the bytes of `kept` as they are.
pub(crate) fn percent_encoded(text: &str, kept: &str) -> String {
    let is_kept = |byte: u8| {
        byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || kept.as_bytes().contains(&byte)
    };
    text.bytes()
        .map(
            |byte| {
                if is_kept(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }
            },
        )
        .collect()
}

/// One line on standard error that is rewritten in place and cleared at the end. Only on a terminal.
pub(crate) struct Progress {
    is_shown: bool,
}

impl Progress {
    pub fn new() -> Self {
        Self { is_shown: io::IsTerminal::is_terminal(&io::stderr()) }
    }

    pub fn show(&self, line: &str) {
        if self.is_shown {
            let _ = write!(io::stderr(), "\r\x1b[K{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}

pub(crate) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
