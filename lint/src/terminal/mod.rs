//! Writes to the user without letting a file's content act as anything but text.

use std::io::{self, Write as _};

use anyhow::Context as _;

pub(crate) use crdlint_manifest::text::{
    inert, inert_json, inert_lines, is_active, no_workflow_commands, plural,
};

/// The first `most` of `items`, and then how many more there are.
pub(crate) fn first_few(most: usize, items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items = items.into_iter();
    let mut few: Vec<_> = items.by_ref().take(most).collect();
    few.extend(Some(items.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
    few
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

/// One line on standard error that is rewritten in place and cleared at the end. Only on a
/// terminal.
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
