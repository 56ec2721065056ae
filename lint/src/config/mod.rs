//! `.crdlint.toml`. Its paths and patterns are relative to the folder that it is in.

mod file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use ignore::gitignore::Gitignore;

use crate::files::{display, read_bounded, relative};
use crate::finding::{Finding, Severity};
use crate::source::{Place, Source};

pub(crate) const FILE_NAME: &str = ".crdlint.toml";

#[derive(Default)]
pub(crate) struct Config {
    /// The folder that the file is in, relative to the working directory like every path here.
    pub folder: PathBuf,
    pub exclude: Patterns,
    pub crds: Vec<PathBuf>,
    pub policy: Option<PathBuf>,
    pub public_registries: Vec<String>,
    pub acceptances: Vec<Acceptance>,
    /// Later entries win.
    overrides: Vec<Override>,
}

struct Override {
    /// `None` is every file.
    files: Option<Patterns>,
    /// `None` turns the rule off.
    severities: BTreeMap<&'static str, Option<Severity>>,
}

/// An `[[accept]]` entry. What is `None` matches anything.
pub(crate) struct Acceptance {
    pub place: Place,
    pub rule: &'static str,
    pub resource: Option<String>,
    version: Option<String>,
    path: Option<String>,
    files: Option<Patterns>,
}

/// Patterns in the syntax of `.gitignore`.
#[derive(Default)]
pub(crate) struct Patterns {
    matcher: Option<Gitignore>,
    cwd: PathBuf,
}

impl Config {
    /// Reads `named`, or else the nearest `.crdlint.toml` at or above `cwd`, if there is one.
    pub fn load(cwd: &Path, named: Option<&Path>) -> anyhow::Result<Self> {
        let nearest =
            || cwd.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file());
        let Some(full) =
            named.map(|path| crate::files::normalize(&cwd.join(path))).or_else(nearest)
        else {
            return Ok(Self::default());
        };
        let path = relative(cwd, &full);
        let read =
            || anyhow::Ok(crdlint_manifest::decode(read_bounded(std::fs::File::open(&full)?, 0)?)?);
        let (text, encoding) = read().with_context(|| format!("cannot read {}", display(&path)))?;
        file::parse(&Source::new(path, text, encoding, None), cwd)
    }

    /// The severity that `finding` is reported with; `None` if its rule is off.
    pub fn severity(&self, finding: &Finding) -> Option<Severity> {
        let applies = |entry: &&Override| {
            entry.files.as_ref().is_none_or(|files| files.matches(&finding.place.source.path))
        };
        let configured = self
            .overrides
            .iter()
            .rev()
            .filter(applies)
            .find_map(|entry| entry.severities.get(finding.rule));
        configured.copied().unwrap_or(Some(finding.severity))
    }
}

impl Acceptance {
    pub fn accepts(&self, finding: &Finding) -> bool {
        let same =
            |wanted: &Option<String>, found: &Option<String>| wanted.is_none() || wanted == found;
        self.rule == finding.rule
            && same(&self.resource, &finding.resource)
            && same(&self.version, &finding.version)
            && self.files.as_ref().is_none_or(|files| files.matches(&finding.place.source.path))
            && self
                .path
                .as_deref()
                .is_none_or(|wanted| finding.path.as_ref().is_some_and(|path| covers(wanted, path)))
    }
}

/// Whether `path` is at or below `wanted`, where `[*]` stands for any index.
fn covers(wanted: &str, path: &crdlint_manifest::Path) -> bool {
    let is_below = |shown: String| {
        shown
            .strip_prefix(wanted)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    is_below(path.to_string()) || is_below(path.with_any_items().to_string())
}

impl Patterns {
    /// Whether `path`, or a folder above it, matches.
    pub fn matches(&self, path: &Path) -> bool {
        self.matcher.as_ref().is_some_and(|matcher| {
            let full = crate::files::normalize(&self.cwd.join(path));
            full.strip_prefix(matcher.path())
                .is_ok_and(|below| matcher.matched_path_or_any_parents(below, false).is_ignore())
        })
    }
}

/// The lines of `.crdlint.toml` that would accept `finding`.
pub(crate) fn acceptance_for(finding: &Finding) -> String {
    let line = |key: &str, value: String| format!("{key} = {}\n", serde_json::Value::from(value));
    let mut lines = format!("[[accept]]\n{}", line("rule", finding.rule.to_owned()));
    lines.extend(finding.resource.clone().map(|resource| line("resource", resource)));
    lines.extend(
        finding
            .path
            .as_ref()
            .filter(|path| !path.is_root())
            .map(|path| line("path", path.to_string())),
    );
    if finding.resource.is_none() {
        let name = finding.place.source.path.file_name().unwrap_or_default().to_string_lossy();
        lines += &format!("files = [{}]\n", serde_json::Value::from(name));
    }
    lines + "reason = \"why this is intended\""
}

#[cfg(test)]
mod tests;
