//! Parses a YAML or JSON file, or a template of one, into documents.

use std::path::Path;
use std::sync::Arc;

use crdlint_manifest::{Error, Node, Tree};
use regex::regex;

use super::Unreadable;
use super::helm::{self, Part};
use super::resource::Resource;
use super::unparsed;
use crate::model::{Cause, Document, Place, Source, Unchecked};

/// What one file holds.
#[derive(Default)]
pub(crate) struct Manifest {
    pub resources: Vec<Resource>,
    /// As written, without those to which a template may add entries or from which it may take some.
    pub fixed: Vec<Document>,
}

pub(crate) fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}

pub(crate) fn is_yaml_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

/// Whether it is named as what some other program makes manifests from.
pub(crate) fn is_source_name(path: &Path) -> bool {
    const KNOWN: &str =
        "cue envsubst erb gotmpl in j2 jinja2 jsonnet libsonnet template tftpl tmpl tpl";
    path.extension().is_some_and(|extension| KNOWN.split(' ').any(|known| extension == known))
}

/// The documents of a file as they are written, for editing it.
pub(crate) fn documents(source: &Arc<Source>) -> Result<Vec<Document>, Unreadable> {
    let manifest = read(source, None).map_err(|failure| Unreadable(failure.message))?;
    Ok(manifest.resources.into_iter().map(|resource| resource.document).collect())
}

/// `part` is what the file is in a chart. Any other file is a template only if it is no YAML.
pub(crate) fn read(source: &Arc<Source>, part: Option<Part<'_>>) -> Result<Manifest, Unchecked> {
    if let Some(Part::Template(values)) = part
        && source.text.contains("{{")
    {
        return helm::read_template(source, values).map_err(|place| {
            let message = "only Helm can follow this template; check it with --render";
            unparsed::manifest(place, Cause::HelmTemplate, message)
        });
    }
    let is_literal = matches!(part, Some(Part::Crds));
    let error = match parse(source, Arc::clone(&source.text)) {
        Ok(fixed) => {
            let resource =
                |document: &Document| Resource { is_literal, ..Resource::new(document.clone()) };
            return Ok(Manifest { resources: fixed.iter().map(resource).collect(), fixed });
        }
        Err(error) => error,
    };
    let may_be_template = error.limit.is_none() && part.is_none();
    if may_be_template && let Some(manifest) = helm::read_other_template(source) {
        return Ok(manifest);
    }
    let (cause, advice) =
        match (error.limit.is_none() && has_template_line(&source.text), is_literal) {
            (true, true) => (
                Cause::Unreadable,
                "; Helm sends a file under crds/ as it is, and renders nothing in it",
            ),
            (true, false) => (
                Cause::OtherTemplate,
                "; if it is a template, render it and pipe it to `crdlint check -`",
            ),
            (false, _) => (Cause::Unreadable, ""),
        };
    let place = place_of(&error, source);
    let stray =
        helm::unclosed(&source.text).filter(|&at| at <= place.span.start && !advice.is_empty());
    let stray =
        stray.map(|at| format!("; nothing closes the `{{{{` on line {}", source.lines().line(at)));
    let message = format!("{error}{}{advice}", stray.unwrap_or_default());
    Err(unparsed::manifest(place, cause, message))
}

/// `text` is that of `source`, or one that has the same spans.
pub(super) fn parse(
    source: &Arc<Source>,
    text: impl Into<Arc<str>>,
) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    Tree::parse(text)?.documents().for_each(|root| flatten(source, root, &mut documents));
    Ok(documents)
}

/// The line of `error`, from its column on.
pub(crate) fn place_of(error: &Error, source: &Arc<Source>) -> Place {
    let line = source.lines().span(&source.text, error.position.line);
    let mut starts = source.text[line.clone()].char_indices().map(|(at, _)| line.start + at);
    source.place(starts.nth(error.position.column.saturating_sub(1)).unwrap_or(line.end)..line.end)
}

/// Whether a line or a value opens as in Go, Jinja, ERB or a shell. Braces within a description
/// do not count.
pub(crate) fn has_template_line(text: &str) -> bool {
    let opening = regex!(r"(?m)^[ \t-]*([\w./-]+: *)?(\{\{|\{%|<%|%[({\w]|\$[({A-Z]|@\w+@)");
    opening.is_match(text)
}

/// Collects `root`, or its items if it is a `List` or a bare array.
fn flatten(source: &Arc<Source>, root: Node<'_>, documents: &mut Vec<Document>) {
    let is_list_kind = root.str_at(&["kind"]).is_some_and(|kind| kind.ends_with("List"));
    match root.get("items").filter(|items| is_list_kind && items.is_list()) {
        Some(items) => flatten(source, items, documents),
        None if root.is_list() => root.items().for_each(|item| flatten(source, item, documents)),
        None if root.is_map() => documents.push(Document::new(source, root)),
        None => {}
    }
}
