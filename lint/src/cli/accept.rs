//! `crdlint accept`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context as _, ensure};

use super::{Outcome, check};
use crate::check::registry;
use crate::crd::edit;
use crate::input::files::display;
use crate::terminal::{self, inert, plural};
use crate::triage::config::Config;
use crate::triage::entries::entries_for;
use crate::triage::stale_acceptance;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true).multiple(true))]
#[command(mut_arg("fix", |flag| flag.hide(true)), mut_arg("format", |flag| flag.hide(true)))]
#[group(skip)]
pub(super) struct Arguments {
    /// Accept the present errors and warnings, for this reason
    #[arg(long, value_name = "TEXT", group = "action")]
    reason: Option<String>,
    /// Remove the entries that match no finding
    #[arg(long, group = "action", conflicts_with = "fix")]
    prune: bool,
    /// Only the findings or entries of this rule; may be repeated
    #[arg(long, value_name = "RULE", value_parser = |name: &str| registry::find(name).map(|rule| rule.name))]
    rule: Vec<&'static str>,
    #[command(flatten, next_help_heading = "As for `check`")]
    check: check::Arguments,
}

pub(super) fn run(arguments: &Arguments, cwd: &Path) -> anyhow::Result<Outcome> {
    let Arguments { reason, prune, rule, check } = arguments;
    ensure!(
        reason.as_ref().is_none_or(|text| !text.trim().is_empty()),
        "an acceptance needs a reason"
    );
    ensure!(!check.fix, "`accept` changes only the configuration; run `check --fix` first");
    let _turn = wait_for_turn(&cwd.join(check.subject.config(cwd)?.file()));
    let config = check.subject.config(cwd)?;
    let checked = check::check(check, &config, cwd)?;
    checked.sides.head.require_complete()?;

    let is_meant = |name: &'static str| rule.is_empty() || rule.contains(&name);
    let findings = checked
        .verdict
        .findings
        .iter()
        .filter(|judged| judged.blocks() && judged.rule != stale_acceptance::RULE.name);
    let findings: Vec<_> =
        findings.filter(|judged| reason.is_some() && is_meant(judged.rule)).collect();
    let mut stale = checked.verdict.stale.clone();
    stale.retain(|&entry| *prune && is_meant(config.acceptances.entries[entry].rule));

    let entries = entries_for(findings.iter().copied(), reason.as_deref().unwrap_or_default());
    let file = inert(&display(config.file()));
    if !entries.is_empty() || !stale.is_empty() {
        write(&config, &config.rewritten(&stale, &entries)?, cwd)
            .with_context(|| format!("{file} is as it was"))?;
    }
    let mut lines = String::new();
    if *prune {
        lines += &format!("Removed {} from {file}.\n", plural(stale.len(), "stale acceptance"));
    }
    if reason.is_some() {
        lines += &format!("Accepted {} in {file}.\n", plural(findings.len(), "finding"));
    }
    terminal::print(&lines)?;
    Ok(Outcome::Clean)
}

/// Locks the folder, since the file is replaced and may not exist. Where nothing can be locked, the
/// write is still refused if the file has changed.
pub(super) fn wait_for_turn(file: &Path) -> Option<File> {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    File::open(file.parent()?).ok().filter(|folder| folder.lock().is_ok())
}

pub(super) fn write(config: &Config, text: &str, cwd: &Path) -> anyhow::Result<()> {
    config.check_text(text, cwd).context("with the change it would not be valid")?;
    match &config.source {
        Some(source) => edit::save(source, text, cwd),
        None => edit::create(&cwd.join(config.file()), text),
    }
}
