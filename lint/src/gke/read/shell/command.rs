//! Sorts the words of a `gcloud` or `kubectl` command into flags and the rest.

use crate::gke::facts::Text;
use crate::gke::read::evaluation::{Data, Value};
use crate::model::Place;

/// Flags that take no value, besides those that start with `--enable-` or `--no-`.
const SWITCHES: &[&str] = &[
    "--all-namespaces",
    "--async",
    "--issue-client-certificate",
    "--log-http",
    "--preemptible",
    "--quiet",
    "--shielded-integrity-monitoring",
    "--shielded-secure-boot",
    "--spot",
    "--user-output-enabled",
    "-A",
    "-q",
];

pub(super) struct Word {
    pub text: Text,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Program {
    Gcloud,
    Kubectl,
}

pub(super) struct Command {
    pub program: Program,
    /// The words that are neither flags nor their values.
    pub arguments: Vec<Word>,
    pub flags: Vec<Flag>,
    /// From its first word to the end of its pipeline.
    pub whole: Place,
    /// The parser may have cut it short.
    pub is_damaged: bool,
}

pub(super) struct Flag {
    pub name: Text,
    pub place: Place,
    pub value: Option<Word>,
}

impl Command {
    /// `None` for any other program. A wrapper such as `sudo` or `retry 3` may come first.
    pub fn new(words: Vec<Word>, whole: Place, is_damaged: bool) -> Option<Self> {
        words.first().filter(|first| !matches!(&*first.text, "echo" | "printf"))?;
        let (at, program) =
            words.iter().enumerate().find_map(|(at, word)| Some((at, program(word)?)))?;
        let mut command =
            Self { program, arguments: Vec::new(), flags: Vec::new(), whole, is_damaged };
        let mut words = words.into_iter().skip(at + 1).peekable();
        while let Some(word) = words.next() {
            if !word.text.starts_with('-') {
                command.arguments.push(word);
                continue;
            }
            let (name, value) = match word.text.split_once('=') {
                Some((name, value)) => (name, Some(word.part(value))),
                None if is_switch(&word.text) => (&*word.text, None),
                None => (&*word.text, words.next_if(|next| !next.text.starts_with('-'))),
            };
            command.flags.push(Flag {
                name: word.text.part(name),
                place: word.place.clone(),
                value,
            });
        }
        Some(command)
    }

    pub fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Word> {
        self.flag(name)?.value.as_ref()
    }

    /// The arguments after `words`, if those stand together.
    pub fn after(&self, words: &[&str]) -> Option<&[Word]> {
        let is_match =
            |window: &[Word]| window.iter().map(|word| &*word.text).eq(words.iter().copied());
        let at = self.arguments.windows(words.len()).position(is_match)?;
        self.arguments.get(at + words.len()..)
    }
}

impl Word {
    pub fn value(&self) -> Value {
        Data::text(self.text.clone()).at(&self.place)
    }

    /// A piece of its text, placed as closely as the way that it is written allows.
    pub fn part(&self, text: &str) -> Self {
        const SEARCHED: usize = 4096;
        let written = self.place.text();
        let written = if written.len() > SEARCHED { "" } else { written };
        let found = written.rfind(text).filter(|_| !text.is_empty()).map(|at| at..at + text.len());
        let after_flag = written.split_once('=').filter(|(flag, _)| flag.starts_with("--"));
        let within = found.or(after_flag.map(|(flag, _)| flag.len() + 1..written.len()));
        let start = self.place.span.start;
        let span = within.map_or(self.place.span.clone(), |at| start + at.start..start + at.end);
        Self { text: self.text.part(text), place: self.place.source.place(span) }
    }

    /// The items of a comma-separated list.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        self.text.split(',').filter(|item| !item.is_empty()).map(|item| self.part(item))
    }
}

fn program(word: &Word) -> Option<Program> {
    let name = word.text.rsplit('/').next().unwrap_or_default();
    // A variable such as `$GCLOUD` or `$KUBECTL_BIN`.
    let is = |program: &str| {
        name == program || !word.text.part(name).is_known() && name.to_lowercase().contains(program)
    };
    (is("gcloud").then_some(Program::Gcloud))
        .or((is("kubectl") || name == "oc").then_some(Program::Kubectl))
}

fn is_switch(flag: &str) -> bool {
    flag.starts_with("--enable-") || flag.starts_with("--no-") || SWITCHES.contains(&flag)
}
