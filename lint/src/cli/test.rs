//! `crdlint test`.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use crdlint_schema::ApiServer;
use rayon::prelude::*;

use super::{Outcome, inputs};
use crate::check::Settings;
use crate::crd::facts::CrdCopy;
use crate::crd::suites::{self, Draft, Scope, Subject, Suite};
use crate::input::files::{Entry, Files, Filter, display, normalize, work_tree};
use crate::input::{Input, manifest};
use crate::model::Range;
use crate::report::test_run::{Format, render};
use crate::terminal::{self, plural};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A suite, or a folder with suites; `-` is standard input
    #[arg(value_name = "SUITE", required_unless_present = "generate")]
    suites: Vec<PathBuf>,
    /// A file or folder with the CRDs; may be repeated [default: the nearest with the suite's crdName]
    #[arg(long, value_name = "PATH")]
    crd: Vec<PathBuf>,
    /// Answer as this version of Kubernetes, or as the newest of a range [default: 1.34]
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<Range>,
    /// Also list the rules and constraints that no case violates
    #[arg(long)]
    coverage: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print a first suite for each CRD, with a valid object and a violation of each constraint
    #[arg(long, requires = "crd", conflicts_with_all = ["suites", "coverage", "format"])]
    generate: bool,
    /// The version of the CRD to generate for [default: the one that is stored]
    #[arg(long, value_name = "NAME", conflicts_with = "suites")]
    crd_version: Option<String>,
    /// Also generate cases inside Kubernetes' own types, such as a pod template
    #[arg(long, conflicts_with = "suites")]
    embedded_types: bool,
}

pub(super) fn run(arguments: &Arguments, cwd: &Path) -> anyhow::Result<Outcome> {
    let range = inputs::range(cwd, arguments.kubernetes)?;
    let (given, server) = (inputs::crds(cwd, &arguments.crd)?, Settings::for_range(range).server);
    if arguments.generate {
        let version = arguments.crd_version.as_deref();
        let scope = Scope { version, has_embedded_types: arguments.embedded_types };
        return generate(&server, &given, &scope);
    }
    let (mut suites, mut folders) = (Vec::new(), HashMap::new());
    for path in &arguments.suites {
        for suite in read(cwd, path)? {
            suite.remarks.iter().for_each(|remark| terminal::say(&terminal::inert(remark)));
            let copy = if given.is_empty() {
                nearest(cwd, &suite, &mut folders)
            } else {
                among(&given, &suite)
            };
            suites.push((copy.with_context(|| suite.place.to_string())?, suite));
        }
    }
    let (copies, suites): (Vec<_>, Vec<_>) = suites.into_iter().unzip();
    let subjects = suites.into_par_iter().zip(&copies).map(|(suite, copy)| {
        let subject = Subject::new(&server, copy, suite.version.as_deref());
        subject.with_context(|| suite.place.to_string()).map(|subject| (suite, subject))
    });
    let suites = subjects.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
    let run = suites::run(&suites, arguments.coverage);
    terminal::print(&render(&run, arguments.format))?;
    Ok(if run.failures().next().is_some() { Outcome::Findings } else { Outcome::Clean })
}

fn generate(server: &ApiServer, copies: &[CrdCopy], scope: &Scope<'_>) -> anyhow::Result<Outcome> {
    let names: indexmap::IndexSet<_> = copies.iter().map(|copy| copy.crd.name.as_str()).collect();
    let mut documents = Vec::new();
    for name in names {
        let Some(copy) = suites::choose(copies, Some(name))? else { continue };
        let Draft { yaml, missed, left_out } = suites::generate(server, copy, scope)?;
        if left_out > 0 {
            terminal::say(&terminal::inert(&format!(
                "{name}: left out {} inside Kubernetes' own types; --embedded-types includes them",
                plural(left_out, "constraint")
            )));
        }
        for demand in missed {
            terminal::say(&terminal::inert(&format!(
                "{}: no case was found for: {}",
                demand.place, demand.message
            )));
        }
        documents.push(yaml);
    }
    terminal::print(&documents.join("---\n"))?;
    Ok(Outcome::Clean)
}

/// The suites in a file, or below a folder.
fn read(cwd: &Path, path: &PathBuf) -> anyhow::Result<Vec<Suite>> {
    let filter = Filter { has_reader: manifest::is_manifest, is_excluded: &|_| false };
    let files = Files::on_disk(cwd, std::slice::from_ref(path), &filter)?;
    let in_file = |entry: &Entry| {
        let unreadable = || format!("cannot read {}", display(&entry.path));
        let input = Input::load(&files, entry).with_context(unreadable)?;
        if !entry.is_named && !input.mentions_any(&["onCreate", "onUpdate"]) {
            return Ok(Vec::new());
        }
        suites::read(&input.source().with_context(unreadable)?, entry.is_named)
    };
    let mut suites = Vec::new();
    for found in files.entries.par_iter().map(in_file).collect::<Vec<_>>() {
        suites.extend(found?);
    }
    ensure!(!suites.is_empty(), "{} holds no suite", display(path));
    Ok(suites)
}

fn among(copies: &[CrdCopy], suite: &Suite) -> anyhow::Result<CrdCopy> {
    let name = suite.crd_name.as_deref();
    let copy = suites::choose(copies, name)?.cloned();
    copy.with_context(|| format!("--crd has no CRD named {}", name.unwrap_or_default()))
}

/// Looks below the suite's folder, then below each one above it. `folders` keeps what each holds.
fn nearest(
    cwd: &Path,
    suite: &Suite,
    folders: &mut HashMap<PathBuf, Vec<CrdCopy>>,
) -> anyhow::Result<CrdCopy> {
    let name =
        suite.crd_name.as_deref().context("the suite has no `crdName`; add one, or give --crd")?;
    let own = normalize(&cwd.join(&suite.place.source.path).with_file_name(""));
    let top = work_tree(&own).unwrap_or(if own.starts_with(cwd) { cwd } else { &own });
    for folder in own.ancestors().take_while(|folder| folder.starts_with(top)) {
        let copies = match folders.entry(folder.to_owned()) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => slot.insert(inputs::facts(cwd, &[folder.to_owned()])?.crds),
        };
        if let Some(copy) = suites::choose(copies, Some(name))? {
            return Ok(copy.clone());
        }
    }
    bail!("there is no CRD named {name} below {}; name its file with --crd", top.display())
}
