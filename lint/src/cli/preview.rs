//! `crdlint preview`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use crdlint_manifest::to_yaml;
use crdlint_schema::{Admission, ApiServer};
use serde_json::{Value, json};

use super::{Outcome, inputs};
use crate::crd::Context;
use crate::crd::facts::{Facts, Object};
use crate::terminal::{self, inert_json};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file with one or more custom resources; `-` is standard input
    object: PathBuf,
    /// A file or folder with their CRDs; may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    crd: Vec<PathBuf>,
    /// How to print what would be stored
    #[arg(long, value_enum, default_value_t = Format::Yaml)]
    format: Format,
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
    let facts = inputs::facts(cwd, std::slice::from_ref(&arguments.object))?;
    ensure!(!facts.objects.is_empty(), "{} holds no custom resource", arguments.object.display());
    let (crds, server) = (inputs::crds(cwd, &arguments.crd)?, ApiServer::default());
    let objects_only = Facts { crds: Vec::new(), ..facts };
    let context = Context::new(&objects_only, None, &crds, &server);

    let (mut stored, mut outcome) = (Vec::new(), Outcome::Clean);
    for object in &objects_only.objects {
        let document = &object.document;
        let copy = context.copies_for(object).first().with_context(|| {
            format!(
                "{}: --crd has no CRD for {} in {}",
                document.place(&["kind"].into()),
                document.kind(),
                document.group()
            )
        })?;
        let admission = server.admit(&copy.crd, &document.root().to_json());
        remark_on(object, &admission);
        if admission.violations.is_empty() {
            stored.push((object, admission.stored))
        } else {
            outcome = Outcome::Findings
        }
    }
    terminal::print(&render(&stored, arguments.format))?;
    Ok(outcome)
}

/// On standard error, so that the output stays a manifest.
fn remark_on(object: &Object, admission: &Admission) {
    let say = |path: &crdlint_manifest::Path, what: String| {
        terminal::say(&format!("{}: {}", object.document.place(path), terminal::inert(&what)))
    };
    for violation in &admission.violations {
        say(&violation.path, format!("refused: {violation}"));
    }
    for pruned in &admission.pruned {
        say(&pruned.path, format!("dropped: {}", pruned.path));
    }
    for unchecked in &admission.unchecked {
        say(&unchecked.path, format!("not checked: {}", unchecked.reason));
    }
}

fn render(stored: &[(&Object, Value)], format: Format) -> String {
    let values = stored.iter().map(|(_, value)| value);
    match (format, stored) {
        (_, []) => String::new(),
        (Format::Yaml, _) => values.map(to_yaml).collect::<Vec<_>>().join("---\n"),
        (Format::Json, [(_, only)]) => inert_json(only),
        (Format::Json, _) => inert_json(
            &json!({"apiVersion": "v1", "kind": "List", "items": values.collect::<Vec<_>>()}),
        ),
        (Format::Diff, _) => stored.iter().map(|(object, value)| diff(object, value)).collect(),
    }
}

fn diff(object: &Object, stored: &Value) -> String {
    let (written, stored) = (to_yaml(&object.document.root().to_json()), to_yaml(stored));
    let title = terminal::inert(&format!("{} {}", object.document.kind(), object.name()));
    if written == stored {
        return format!("{title} is stored as written\n");
    }
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(2))
        .diff_lines(&written, &stored);
    diff.unified_diff()
        .header(&format!("{title} as written"), &format!("{title} as stored"))
        .to_string()
}
