//! Helm charts: their templates as far as values decide them, or as the real Helm renders them.

mod actions;
mod chart;
mod expression;
mod gaps;
mod render;
mod template;
#[cfg(test)]
mod tests;
mod top;

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::chart::{Charts, Part};
use self::expression::Scope;
pub(crate) use self::render::render;
use self::template::{Expanded, expand};
pub(crate) use self::top::{InChart, TopChart};
use super::manifest::{self, Manifest};
use super::resource::Resource;
use crate::model::{Document, Place, Source};

pub(crate) const CHART_FILE: &str = "Chart.yaml";

/// Whether it may be a template although it is not called YAML.
pub(crate) fn is_template_name(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "tpl") && path.iter().any(|it| it == "templates")
}

/// The error is the place where the template stops being YAML.
pub(super) fn read_template(
    source: &Arc<Source>,
    values: Option<&Value>,
) -> Result<Manifest, Place> {
    let expanded =
        expand(&source.text, Some(Scope::new(values))).ok_or_else(|| source.place(0..0))?;
    let manifest = read(source, expanded, "only Helm can follow this action; --render does")?;
    // Such as one in a `define`, which is printed from elsewhere.
    let has_crd =
        manifest.resources.iter().any(|it| it.document.kind() == "CustomResourceDefinition");
    match source.text.find("\nkind: CustomResourceDefinition") {
        Some(at) if !has_crd => Err(source.place(at + 1..at + 1)),
        _ => Ok(manifest),
    }
}

/// A template outside any chart, of which nothing is known.
pub(super) fn read_other_template(source: &Arc<Source>) -> Option<Manifest> {
    let reason = "this is a template; to be sure, render it and pipe it to `crdlint check -`";
    let mut manifest = read(source, expand(&source.text, None)?, reason).ok()?;
    let mut fixed = manifest.fixed.iter().map(Document::id).peekable();
    for resource in &mut manifest.resources {
        resource.is_partial = fixed.next_if_eq(&resource.document.id()).is_none();
    }
    Some(manifest)
}

fn read(
    source: &Arc<Source>,
    Expanded { blanked, rendered, mut gaps }: Expanded,
    reason: &str,
) -> Result<Manifest, Place> {
    let separators: Vec<_> = blanked.match_indices("\n---").map(|(at, _)| at + 1).collect();
    let written =
        manifest::parse(source, blanked).map_err(|error| manifest::place_of(&error, source))?;
    // Helm splits documents at `---` even where trimming has joined it to the next line.
    let rendered = rendered.map(|text| {
        let rendered = manifest::parse(source, format!("\n{text}").replace("\n---", "\n---\n"));
        rendered.ok().filter(|documents| documents.len() == written.len())
    });
    if let Some(None) = rendered {
        gaps.iter_mut().for_each(|gap| gap.is_known = false);
    }
    let mut rendered = rendered.flatten().unwrap_or_default().into_iter();
    let mut manifest = Manifest::default();
    for written in written {
        let gaps = gaps::within(&gaps, &written, &separators);
        let doubts = gaps.iter().filter_map(|gap| gap.doubt(&written, reason)).collect();
        let document =
            rendered.next().map_or_else(|| written.clone(), |it| written.built_as(it.root(), &[]));
        manifest.resources.push(Resource { doubts, ..Resource::new(document) });
        if !gaps.iter().any(|gap| gap.reshapes(&written)) {
            manifest.fixed.push(written);
        }
    }
    Ok(manifest)
}
