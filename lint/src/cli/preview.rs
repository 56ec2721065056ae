//! `crdlint preview`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use crdlint_manifest::to_yaml;
use crdlint_schema::{Admission, ApiServer, Request, Write};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Outcome, inputs};
use crate::check::Settings;
use crate::crd::facts::{Facts, Object};
use crate::crd::{self, Context};
use crate::model::Range;
use crate::terminal::{self, inert_json};

/// Of both sides together. Finding the shortest diff takes quadratic time.
const MOST_LINES_ALIGNED: usize = 20_000;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file with one or more custom resources; `-` is standard input
    object: PathBuf,
    /// A file or folder with their CRDs; may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    crd: Vec<PathBuf>,
    /// Answer as an update of the stored objects in this file
    #[arg(long, value_name = "OBJECT")]
    old: Option<PathBuf>,
    /// Answer as a write to this subresource
    #[arg(long, value_enum, requires = "old")]
    subresource: Option<Subresource>,
    /// Answer as this version of Kubernetes, or as the newest of a range [default: 1.34]
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<Range>,
    /// How to print what would be stored
    #[arg(long, value_enum, default_value_t = Format::Yaml)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subresource {
    Status,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One document for each object
    Yaml,
    /// The object, or a List of several
    Json,
    /// What differs from the object as written
    Diff,
}

pub(super) fn run(arguments: &Arguments, cwd: &Path) -> anyhow::Result<Outcome> {
    let is_stdin = |path: &PathBuf| path == Path::new("-");
    ensure!(
        !(is_stdin(&arguments.object) && arguments.old.as_ref().is_some_and(is_stdin)),
        "standard input cannot be both the object and --old"
    );
    let objects_only = objects(cwd, &arguments.object)?;
    let olds = arguments.old.as_ref().map(|path| objects(cwd, path)).transpose()?;
    let range = inputs::range(cwd, arguments.kubernetes)?;
    let (crds, server) = (inputs::crds(cwd, &arguments.crd)?, Settings::for_range(range).server);
    let context = Context::new(&objects_only, None, &crds, &server, range);
    let secrets = crd::secrets(&Context::new(&objects_only, olds.as_ref(), &crds, &server, range));

    let olds = olds.as_ref().map(|olds| {
        let mut by_title = HashMap::<_, Vec<_>>::new();
        olds.objects.iter().for_each(|old| by_title.entry(title(old)).or_default().push(old));
        by_title
    });
    let admitted = crd::with_programs(&objects_only.objects, |programs, object| {
        let document = &object.document;
        let copy = context.copies_for(object).first().with_context(|| {
            format!(
                "{}: --crd has no CRD for {} in {}",
                document.place(&["kind"].into()),
                document.kind(),
                document.group()
            )
        })?;
        let old = olds.as_ref().map(|olds| stored_form(object, olds)).transpose()?;
        let write = match (&old, arguments.subresource) {
            (None, _) => Write::Create,
            (Some(old), None) => Write::Update(old),
            (Some(old), Some(Subresource::Status)) => Write::UpdateStatus(old),
        };
        let written = document.root().to_json();
        let ask = |server: &ApiServer| {
            let request = Request::new(&written, write).with_programs(programs);
            let admission = server.admit(&copy.crd, request);
            let errors = server.rejection(&copy.crd, &admission).map(|rejection| rejection.errors);
            let mut errors = errors.unwrap_or_default();
            errors.iter_mut().for_each(|error| secrets.hide_in_text(error, object.name()));
            (admission, errors)
        };
        let answers = Range::since(server.version()).answers(&server, ask);
        anyhow::Ok((object, written, answers))
    });
    let (mut stored, mut outcome) = (Vec::new(), Outcome::Clean);
    for admitted in admitted {
        let (object, mut written, mut answers) = admitted?;
        remark_on(object, &answers);
        let (_, (mut admission, _)) = answers.swap_remove(0);
        secrets.hide_in_object(&mut written);
        secrets.hide_in_object(&mut admission.stored);
        if admission.violations.is_empty() {
            stored.push((object, written, admission.stored))
        } else {
            outcome = Outcome::Findings
        }
    }
    terminal::print(&render(&stored, arguments.format))?;
    Ok(outcome)
}

fn objects(cwd: &Path, path: &PathBuf) -> anyhow::Result<Facts> {
    let Facts { objects, secrets, .. } = inputs::facts(cwd, std::slice::from_ref(path))?;
    ensure!(!objects.is_empty(), "{} holds no custom resource", path.display());
    Ok(Facts { objects, secrets, ..Facts::default() })
}

fn title(object: &Object) -> String {
    format!("{}.{} {}", object.document.kind(), object.document.group(), object.name())
}

/// The one of `olds` that `object` updates. A namespace that either leaves out matches any.
fn stored_form(object: &Object, olds: &HashMap<String, Vec<&Object>>) -> anyhow::Result<Value> {
    let namespace = |object: &Object| {
        object.document.root().str_at(&["metadata", "namespace"]).map(str::to_owned)
    };
    let is_same =
        |old: &&&Object| namespace(old).zip(namespace(object)).is_none_or(|(a, b)| a == b);
    let old = olds.get(&title(object)).into_iter().flatten().find(is_same).with_context(|| {
        let place = object.document.place(&["metadata", "name"].into());
        format!(
            "{place}: --old has no {}, and an update keeps the kind, the namespace and the name",
            title(object)
        )
    })?;
    Ok(old.document.root().to_json())
}

/// On standard error, so that the output stays a manifest. Newer versions' answers come after the
/// one that counts.
fn remark_on(object: &Object, answers: &[(Range, (Admission, Vec<String>))]) {
    let Some((_, (admission, errors))) = answers.first() else { return };
    let say = |path: &crdlint_manifest::Path, what: String| {
        terminal::say(&format!("{}: {}", object.document.place(path), terminal::inert(&what)))
    };
    for (violation, error) in admission.violations.iter().zip(errors) {
        say(&violation.path, format!("refused: {error}"));
    }
    for pruned in &admission.pruned {
        say(&pruned.path, format!("dropped: {}", pruned.path));
    }
    for unchecked in &admission.unchecked {
        say(&unchecked.path, format!("not checked: {}", unchecked.cause));
    }
    for [(_, (older, _)), (Range { oldest, .. }, (newer, errors))] in answers.array_windows() {
        if newer.violations.is_empty() && !older.violations.is_empty() {
            say(&["kind"].into(), format!("accepted from Kubernetes {oldest} on"));
        }
        let refusals = newer.violations.iter().zip(errors);
        for (violation, error) in refusals.filter(|(new, _)| !older.violations.contains(new)) {
            say(&violation.path, format!("refused from Kubernetes {oldest} on: {error}"));
        }
    }
}

/// Each object comes with what it is as written, and as stored.
fn render(stored: &[(&Object, Value, Value)], format: Format) -> String {
    let values = stored.par_iter().map(|(.., value)| value);
    match (format, stored) {
        (_, []) => String::new(),
        (Format::Yaml, _) => values.map(to_yaml).collect::<Vec<_>>().join("---\n"),
        (Format::Json, [(.., only)]) => inert_json(only),
        (Format::Json, _) => inert_json(
            &json!({"apiVersion": "v1", "kind": "List", "items": values.collect::<Vec<_>>()}),
        ),
        (Format::Diff, _) => stored.par_iter().map(diff).collect(),
    }
}

fn diff((object, written, stored): &(&Object, Value, Value)) -> String {
    let (written, stored) = (to_yaml(written), to_yaml(stored));
    let title = terminal::inert(&format!("{} {}", object.document.kind(), object.name()));
    if written == stored {
        return format!("{title} is stored as written\n");
    }
    let mut config = similar::TextDiff::configure();
    if written.lines().count() + stored.lines().count() > MOST_LINES_ALIGNED {
        // With no time to search, all from the first difference to the last is one change.
        config.timeout(std::time::Duration::ZERO);
    }
    let diff = config.diff_lines(&written, &stored);
    diff.unified_diff()
        .header(&format!("{title} as written"), &format!("{title} as stored"))
        .to_string()
}
