//! `crdlint check`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use credhook_policy::Policy;

use super::Outcome;
use crate::files::{Files, Filter, Revision, read_bounded};
use crate::finding::Severity;
use crate::inventory::Inventory;
use crate::report::{Coverage, Format, Report, Style};
use crate::rules::{self, Context, Settings};
use crate::{read, terminal};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files and folders to check; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Compare with this git revision, file or folder
    #[arg(long, value_name = "REF|PATH")]
    base: Option<String>,
    /// Compare with the commit where HEAD forked from the base
    #[arg(long, requires = "base")]
    merge_base: bool,
    /// credhook's policy: a pull that it would rescue is only a note
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The least severity that makes the exit status 1
    #[arg(long, value_enum, default_value_t = FailOn::Warning)]
    fail_on: FailOn,
    /// Also list notes, witnesses and what could not be worked out
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Never,
}

impl FailOn {
    fn is_met_by(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity >= Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Never => false,
        }
    }
}

pub(super) fn run(arguments: &Arguments, cwd: &Path) -> anyhow::Result<Outcome> {
    let policy = arguments.policy.as_deref().map(|path| read_policy(path, cwd)).transpose()?;
    let filter = Filter { has_reader: read::has_reader, is_excluded: &|_| false };
    let files = Files::on_disk(cwd, &arguments.paths, &filter)?;
    let (head, base) = match &arguments.base {
        Some(name) => read_with_base(&files, name, arguments.merge_base, cwd, &filter)
            .map(|(head, base)| (head, Some(base)))?,
        None => (Inventory::of(&files), None),
    };
    let report = judge(&head, base.as_ref(), &Settings { policy, ..Settings::default() });
    terminal::print(&report.render(
        arguments.format,
        Style { verbose: arguments.verbose, colour: terminal::wants_colour() },
    ))?;
    head.require_complete()?;
    let fails = report.findings.iter().any(|finding| arguments.fail_on.is_met_by(finding.severity));
    Ok(if fails { Outcome::Findings } else { Outcome::Clean })
}

fn read_policy(path: &Path, cwd: &Path) -> anyhow::Result<Policy> {
    let read = || -> anyhow::Result<_> {
        Ok(Policy::parse(read_bounded(File::open(cwd.join(path))?, 0)?)?)
    };
    read().with_context(|| format!("cannot read the policy {}", path.display()))
}

fn read_with_base(
    files: &Files,
    name: &str,
    merge_base: bool,
    cwd: &Path,
    filter: &Filter<'_>,
) -> anyhow::Result<(Inventory, Inventory)> {
    let (head, base) = if cwd.join(name).exists() {
        if Revision::exists(name, files) {
            bail!(
                "the base `{name}` is both a path and a git revision; write `./{name}` or `{name}^{{commit}}`"
            );
        }
        ensure!(!merge_base, "--merge-base needs a git revision, and `{name}` is a path");
        Inventory::with_base(files, &Files::on_disk(cwd, &[name.into()], filter)?)
    } else {
        let (same_paths, elsewhere) = files.at(Revision::open(name, merge_base, files)?, filter);
        let (head, mut base) = Inventory::with_base(files, &same_paths);
        base.find_moved_crds(&head, &elsewhere);
        (head, base)
    };
    base.require_complete().with_context(|| format!("in the base `{name}`"))?;
    Ok((head, base))
}

fn judge(head: &Inventory, base: Option<&Inventory>, settings: &Settings) -> Report {
    let context = Context::new(&head.facts, base.map(|base| &base.facts), settings);
    let findings = rules::merge(rules::run(&context));
    let coverage = Coverage {
        files: head.files,
        crds: head.facts.crds.len(),
        objects: head.facts.objects.len(),
        objects_without_crd: head
            .facts
            .objects
            .iter()
            .filter(|object| context.copies_for(object).is_empty())
            .count(),
        steps: head.facts.steps.len(),
        pools: 0,
    };
    let mut unknowns = context.into_unknowns();
    unknowns.sort_by_cached_key(|unknown| {
        (
            unknown.place.source.path.clone(),
            unknown.place.in_file().span.start,
            unknown.message.clone(),
        )
    });
    unknowns.dedup_by(|a, b| a.place == b.place && a.message == b.message);
    Report { findings, skipped: head.skipped.clone(), unknowns, coverage, suppressed: 0 }
}
