//! Reads the text of a scene.

use std::collections::BTreeMap;

use anyhow::{Context as _, ensure};
use crdlint_manifest::Tree;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

/// One case, with its blanks filled.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Scene {
    pub why: String,
    with: BTreeMap<String, String>,
    without: Vec<String>,
    #[serde(skip)]
    pub files: BTreeMap<String, String>,

    command: Option<String>,
    args: Option<Vec<String>>,
    pub cwd: String,
    pub env: BTreeMap<String, String>,

    pub exit: Option<OneOrMore<i32>>,
    pub rule: Option<String>,
    pub gives: Option<Vec<Value>>,
    pub finds: Vec<Value>,
    pub none: Vec<Value>,
    pub most: Option<usize>,
    pub summary: Option<Value>,
    pub skipped: Option<Value>,
    pub unknown: Option<String>,
    pub text: Option<Text>,
    pub stderr: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Text {
    pub has: Vec<String>,
    pub lacks: Vec<String>,
    pub lines: Option<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

impl<T> OneOrMore<T> {
    pub fn all(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::More(more) => more,
        }
    }
}

pub fn parse(text: &str) -> anyhow::Result<Vec<Scene>> {
    let (header, body) = text.split_at(text.find("\n-- ").context("it has no file")? + 1);
    let mut header = Tree::parse(header)?.documents().next().context("it has no header")?.to_json();
    let cases = header.as_object_mut().and_then(|keys| keys.remove("cases"));
    let cases: Vec<Value> = serde_json::from_value(cases.unwrap_or(serde_json::json!([{}])))?;
    ensure!(!cases.is_empty(), "`cases` is empty");
    let case = |case| {
        let mut header = header.clone();
        json_patch::merge(&mut header, case);
        serde_json::from_value::<Scene>(header)?.with_files(body)
    };
    cases.iter().map(case).collect()
}

impl Scene {
    fn with_files(mut self, body: &str) -> anyhow::Result<Self> {
        ensure!(!self.why.is_empty(), "it needs a `why`");
        ensure!(self.exit.is_some() || self.gives.is_some(), "it needs `exit` or `gives`");
        let body = filled(body, &self.with)?;
        let title = Regex::new(r"(?m)^-- (\S+) --\n")?;
        let paths = title.captures_iter(&body).map(|title| title[1].to_owned());
        self.files = paths.zip(title.split(&body).skip(1).map(str::to_owned)).collect();
        for path in &self.without {
            self.files.remove(path).with_context(|| format!("there is no {path} to leave out"))?;
        }
        let known = Regex::new(r"^((release|base|head)/|setup\.sh$)")?;
        let stray = self.files.keys().find(|path| !known.is_match(path));
        ensure!(stray.is_none(), "{stray:?} is in no commit");
        Ok(self)
    }

    /// The files below `release`, `base` or `head`.
    pub fn layer(&self, layer: &str) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter_map(move |(path, content)| {
            Some((path.strip_prefix(layer)?.strip_prefix('/')?, content.as_str()))
        })
    }

    pub fn command_line(&self) -> Vec<&str> {
        let arguments = match &self.args {
            Some(arguments) => arguments.iter().map(String::as_str).collect(),
            None if self.layer("base").next().is_some() => vec!["--base", "target"],
            None => Vec::new(),
        };
        [vec![self.command.as_deref().unwrap_or("check")], arguments].concat()
    }
}

/// The later lines of a value are indented like the line of its blank.
fn filled(body: &str, values: &BTreeMap<String, String>) -> anyhow::Result<String> {
    let mut body = body.to_owned();
    for (name, value) in values {
        let blank = format!("@{name}@");
        ensure!(body.contains(&blank), "no file has {blank}");
        let fill = |line: &str| {
            let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
            line.replace(&blank, &value.trim_end().replace('\n', &format!("\n{indent}")))
        };
        body = body.split_inclusive('\n').map(fill).collect();
    }
    let left = Regex::new("@[a-z]+@")?.find(&body).map(|blank| blank.as_str().to_owned());
    ensure!(left.is_none(), "`with` does not fill {left:?}");
    Ok(body)
}
