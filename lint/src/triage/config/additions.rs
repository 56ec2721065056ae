//! Writes what `crdlint init` adds, and leaves every other byte of the file as it is.

use std::path::PathBuf;

use toml::de::DeTable;

use super::Config;
use crate::input::files::display;

/// What is said of an object, or of the text of its file.
const SOFTENED: [&str; 7] = [
    "deprecated-version",
    "duplicate-key",
    "invalid-object",
    "invalid-profile-plugin",
    "invalid-update",
    "pruned-field",
    "unreadable-file",
];

pub(crate) struct Additions {
    /// `release = "auto"`.
    pub release: bool,
    pub exclude: Vec<Line>,
    /// The faults of their objects become notes.
    pub soften: Vec<Line>,
}

/// A pattern for one file or folder, and its comment.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Line {
    /// It takes back part of another line, and so comes after it.
    pub is_exception: bool,
    pub path: PathBuf,
    pub why: &'static str,
}

impl Additions {
    /// A line for each.
    pub fn summary(&self) -> Vec<String> {
        let tell =
            |verb: &str, line: &Line| format!("{verb} {}: {}", display(&line.path), line.why);
        let soften =
            |line: &Line| tell(if line.is_exception { "but not" } else { "only notes in" }, line);
        let release = self.release.then(|| "release = \"auto\": there are tags".to_owned());
        let exclude = self.exclude.iter().map(|line| tell("exclude", line));
        release.into_iter().chain(exclude).chain(self.soften.iter().map(soften)).collect()
    }
}

impl Config {
    /// The text with `additions`.
    pub fn with(&self, additions: &Additions) -> anyhow::Result<String> {
        let Additions { release, exclude, soften } = additions;
        let old = self.source.as_ref().map_or("", |source| &source.text);
        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let native = |text: &str| text.replace('\n', newline);
        let (mut text, mut keys) = (old.to_owned(), String::new());
        if *release {
            keys += "# A break blocks only in what a tag has released.\nrelease = \"auto\"\n\n";
        }
        match DeTable::parse(old)?.get_ref().get("exclude") {
            _ if exclude.is_empty() => {}
            // First, so that an exception that is there already still holds.
            Some(list) => text.insert_str(list.span().start + 1, &native(&items(exclude))),
            None => keys += &format!("exclude = [{}]\n\n", items(exclude)),
        }
        // A key must come before any table, and a `#:schema` directive must stay on top.
        let directives = old.split_inclusive('\n').take_while(|line| line.starts_with("#:"));
        let whole_lines = directives.filter(|line| line.ends_with('\n'));
        text.insert_str(whole_lines.map(str::len).sum(), &native(&keys));

        text.truncate(text.trim_end().len());
        if !soften.is_empty() {
            let gap = if text.is_empty() { "" } else { "\n\n" };
            let rules: String =
                SOFTENED.iter().map(|rule| format!("\nseverity.{rule} = \"note\"")).collect();
            text += &native(&format!(
                "{gap}# Guessed by `crdlint init`: no user applies these objects as they are.\n\
                 [[override]]\nfiles = [{}]{rules}",
                items(soften)
            ));
        }
        Ok(if text.is_empty() { "# Settings for crdlint.".to_owned() } else { text } + newline)
    }
}

fn items(lines: &[Line]) -> String {
    let item = |line: &Line| {
        let mut pattern = if line.is_exception { "!/" } else { "/" }.to_owned();
        for character in display(&line.path).chars() {
            pattern.extend(r"*?[]{}\".contains(character).then_some('\\'));
            pattern.push(character);
        }
        format!("\n  {}, # {}", toml::Value::String(pattern), line.why)
    };
    lines.iter().map(item).collect::<String>() + "\n"
}
