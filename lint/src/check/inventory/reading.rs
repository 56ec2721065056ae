//! Hands one file to its readers, so that whatever goes wrong costs only that file.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use crdlint_manifest::Encoding;

use crate::gke;
use crate::input::files::{Entry, Files, is_go};
use crate::input::helm::{self, Charts, Part};
use crate::input::resource::Resource;
use crate::input::{Input, Unreadable, kustomize, manifest, unparsed};
use crate::model::{Cause, Document, Hides, Source, Unchecked};
use crate::triage::{Ignore, ignores};

const TEMPLATED_POOL: &str =
    "a template decides what this pool has; render it and pipe it to `crdlint check -`";

#[derive(Clone)]
pub(super) struct Reading {
    pub entry: Entry,
    pub contents: Result<Contents, Unchecked>,
    /// The place and the cause, if it is a manifest that was skipped.
    pub unparsed: Option<Unchecked>,
    pub ignores: Vec<Ignore>,
    /// It is a Helm template that reads other files of its chart.
    pub includes_files: bool,
    /// Its text, if it is a Helm template with the rules of a role.
    pub role_template: Option<Arc<Source>>,
    /// No other file was looked at, so it holds wherever this one has the same bytes.
    pub is_self_contained: bool,
}

#[derive(Clone, Default)]
pub(super) struct Contents {
    pub resources: Vec<Resource>,
    pub kustomization: Option<Document>,
    pub gke: gke::facts::Facts,
    /// It may also make a CRD or a pool, in a way that is not followed.
    pub unfollowed: Option<Unchecked>,
}

pub(crate) fn has_reader(path: &Path) -> bool {
    is_yaml(path)
        || is_go(path)
        || manifest::is_source_name(path)
        || gke::read::reader_for(path).is_some()
}

fn is_yaml(path: &Path) -> bool {
    manifest::is_manifest(path) || kustomize::is_kustomization(path) || helm::is_template_name(path)
}

impl Reading {
    /// As if the file held nothing.
    pub fn empty(entry: &Entry) -> Self {
        Self {
            entry: entry.clone(),
            contents: Ok(Contents::default()),
            unparsed: None,
            ignores: Vec::new(),
            includes_files: false,
            role_template: None,
            is_self_contained: true,
        }
    }

    pub fn of(
        files: &Files,
        charts: &Charts,
        entry: &Entry,
        loaded: io::Result<Input<'_>>,
    ) -> Self {
        let skipped = |reason| Unchecked::file(entry.path.clone(), reason, entry.is_named);
        let fatal = |reason| Unchecked::file(entry.path.clone(), reason, true);
        let (part, mut unparsed) = (charts.part(&entry.path), None);
        let mut is_plan =
            loaded.as_ref().is_ok_and(|loaded| gke::read::is_plan(entry, &loaded.bytes));
        let mut contents = match &loaded {
            Ok(input) => {
                match catch_unwind(AssertUnwindSafe(|| read(input, part, is_plan, &mut unparsed))) {
                    Ok(read) => read.map_err(|unreadable| skipped(unreadable.to_string())),
                    Err(_) => {
                        Err(fatal("crdlint crashed on this file; please report it".to_owned()))
                    }
                }
            }
            // A base that lacks a file's content would let that file's changes pass.
            Err(error)
                if files.revision_name().is_some()
                    && error.kind() != io::ErrorKind::FileTooLarge =>
            {
                Err(fatal(error.to_string()))
            }
            Err(error) => Err(skipped(error.to_string())),
        };
        if let (Err(Unchecked { message, .. }), None, true) =
            (&contents, &unparsed, is_yaml(&entry.path))
        {
            // It is no text, too large, or a kustomization. Its start still tells what it was meant to be.
            let start = loaded
                .as_ref()
                .map_or_else(|_| files.start(&entry.path), |loaded| loaded.bytes.clone());
            let text = String::from_utf8_lossy(&start).replace('\0', "");
            let is_build =
                kustomize::is_kustomization(&entry.path) && !manifest::has_template_line(&text);
            let place = files.source(&entry.path, text, Encoding::default()).place(0..0);
            unparsed = Some(match is_build {
                true => unparsed::build(place, message.clone()),
                false => unparsed::manifest(place, Cause::Unreadable, message),
            });
            is_plan |= gke::read::is_plan(entry, &start);
        }
        if let (Err(file), None, Ok(input)) = (&contents, &unparsed, &loaded)
            && unparsed::defines_pool(&String::from_utf8_lossy(&input.bytes))
        {
            unparsed = Some(Unchecked { hides: Hides::Pool, ..file.clone() });
        }
        // A plan holds secrets, so no finding may quote it. One that cannot be read stops the check.
        if let (Err(file), true) = (&mut contents, is_plan) {
            if files.revision_name().is_none() {
                file.hides = Hides::Essential;
            }
            unparsed = None;
        }
        let ignores =
            loaded.as_ref().ok().filter(|_| !is_plan).map(ignores::read).unwrap_or_default();
        let template = loaded.as_ref().ok().filter(|_| matches!(part, Some(Part::Template(_))));
        let includes_files = template.is_some_and(|input| input.mentions_any(&[".Files."]));
        let role_template = template.filter(|input| input.mentions_any(&["apiGroups"]));
        let role_template = role_template.and_then(|input| input.source().ok());
        let is_self_contained =
            part.is_none() && loaded.is_ok_and(|input| input.is_self_contained());
        Self {
            entry: entry.clone(),
            contents,
            unparsed,
            ignores,
            includes_files,
            role_template,
            is_self_contained,
        }
    }
}

/// A named file of no known type is taken for YAML, as standard input is, unless it opens with `#!`.
fn read(
    input: &Input<'_>,
    part: Option<Part<'_>>,
    is_plan: bool,
    unparsed: &mut Option<Unchecked>,
) -> Result<Contents, Unreadable> {
    let mut contents = Contents::default();
    let is_template = matches!(part, Some(Part::Template(_)));
    let is_source = !is_template && !input.is_named && manifest::is_source_name(input.path);
    let is_script = !is_yaml(input.path) && !is_source && gke::read::has_shebang(&input.bytes);
    let is_relevant = || match helm::is_template_name(input.path) {
        true => part.is_some() && input.mentions_any(&["\nkind: CustomResourceDefinition"]),
        false => input.mentions_any(&["apiVersion"]) || gke::read::is_relevant(input),
    };
    let unfollowed = |cause, hides, message: &str| {
        Ok::<_, Unreadable>(Some(Unchecked::new(
            input.source()?.place(0..0),
            cause,
            hides,
            message,
        )))
    };
    let unread_crd = || {
        let message =
            "it defines a CRD in another language; render it and pipe it to `crdlint check -`";
        let has_crd = unparsed::defines_crd(&input.bytes);
        if has_crd { unfollowed(Cause::OtherTemplate, Hides::Crd, message) } else { Ok(None) }
    };
    if is_plan {
        gke::read::read_plan(input, &mut contents.gke)?;
    } else if let Some(read) =
        gke::read::reader_for(input.path).or(is_script.then_some(gke::read::SHELL))
    {
        read(input, &mut contents.gke)?;
        contents.unfollowed = unread_crd()?;
    } else if is_source {
        // Such a file is seldom applied as it is, so only its CRDs count.
        if let Some(step) = unread_crd()? {
            let read = manifest::read(&step.place.source, None).unwrap_or_default().resources;
            contents.resources =
                read.into_iter().filter(|resource| resource.document.is_crd()).collect();
            contents.unfollowed = contents.resources.is_empty().then_some(step);
        } else if unparsed::defines_pool(&String::from_utf8_lossy(&input.bytes)) {
            contents.unfollowed = unfollowed(Cause::OtherTemplate, Hides::Pool, TEMPLATED_POOL)?;
        }
    } else if kustomize::is_kustomization(input.path) {
        contents.kustomization = kustomize::read(input)?;
    } else if unparsed::is_lfs_pointer(&input.bytes) {
        return Err(Unreadable("it is a pointer to Git LFS; run `git lfs pull`".into()));
    } else if input.is_named || is_relevant() {
        let manifest = manifest::read(&input.source()?, part);
        let manifest =
            manifest.map_err(|failure| Unreadable(unparsed.insert(failure).message.clone()))?;
        contents.resources = manifest.resources;
        contents.resources.iter_mut().for_each(|resource| resource.is_named = input.is_named);
        gke::read::documents(&contents.resources, &manifest.fixed, input, &mut contents.gke);
        if manifest.fixed.len() < contents.resources.len()
            && !contents.resources.iter().any(|resource| resource.document.is_crd())
            && unparsed::defines_pool(&String::from_utf8_lossy(&input.bytes))
        {
            contents.unfollowed = unfollowed(Cause::OtherTemplate, Hides::Pool, TEMPLATED_POOL)?;
        }
    }
    if is_template && contents.resources.is_empty() && input.mentions_any(&[".Files."]) {
        let message = "only Helm can follow what this prints from the chart's files; --render does";
        contents.unfollowed = unfollowed(Cause::HelmTemplate, Hides::Anything, message)?;
    }
    Ok(contents)
}
