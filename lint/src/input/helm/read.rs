//! Reads the documents of a template, once for each way that its conditions may go.

use std::collections::HashSet;
use std::sync::Arc;

use crdlint_manifest::Node;
use serde_json::Value;

use super::expression::Scope;
use super::gaps;
use super::template::{Choice, Expanded, expand};
use crate::input::install::Install;
use crate::input::manifest::{self, Manifest};
use crate::input::resource::Resource;
use crate::model::{Cause, Document, Hides, Place, Source, Unchecked};

/// In how many ways one template is expanded.
const MOST_WAYS: usize = 16;

/// The error is the place where the template stops being YAML.
pub(crate) fn read_template(
    source: &Arc<Source>,
    values: Option<&Value>,
) -> Result<Manifest, Place> {
    let reason = "only Helm can follow this action; --render does";
    let manifest = read_each_way(source, || Some(Scope::new(values)), reason)?;
    // Such as one in a `define`, which is printed from elsewhere.
    let has_crd = manifest
        .resources
        .iter()
        .any(|resource| resource.document.kind() == "CustomResourceDefinition");
    match source.text.find("\nkind: CustomResourceDefinition") {
        Some(at) if !has_crd => Err(source.place(at + 1..at + 1)),
        _ => Ok(manifest),
    }
}

/// A template outside any chart, of which nothing is known.
pub(crate) fn read_other_template(source: &Arc<Source>) -> Option<Manifest> {
    let reason = "this is a template; to be sure, render it and pipe it to `crdlint check -`";
    let mut manifest = read_each_way(source, || None, reason).ok()?;
    let mut fixed = manifest.fixed.iter().map(Document::id).peekable();
    for resource in &mut manifest.resources {
        resource.is_partial = fixed.next_if_eq(&resource.document.id()).is_none();
    }
    Some(manifest)
}

/// The documents as the values have them, and then each CRD that another branch would give.
fn read_each_way<'t>(
    source: &'t Arc<Source>,
    scope: impl Fn() -> Option<Scope<'t>>,
    reason: &str,
) -> Result<Manifest, Place> {
    let (mut ways, mut tried) = (vec![Vec::new()], HashSet::new());
    let mut read_way = |ways: &mut Vec<Vec<Choice<'t>>>, index: usize| {
        let choices = ways[index].clone();
        let expanded = expand(&source.text, scope(), &choices).ok_or_else(|| source.place(0..0))?;
        let untried = expanded.other_choices.iter().filter(|(code, _)| tried.insert(*code));
        ways.extend(untried.map(|&choice| [&choices[..], &[choice]].concat()));
        read(source, expanded, reason)
    };
    let mut manifest = read_way(&mut ways, 0)?;
    let form = |Resource { document, .. }: &Resource| {
        (document.written().span().start, document.root().get("spec").map(Node::to_json))
    };
    let (mut is_whole, mut index) = (true, 1);
    while index < ways.len().min(MOST_WAYS) {
        let other = read_way(&mut ways, index).inspect_err(|_| is_whole = false);
        let mut crds = other.unwrap_or_default().resources;
        let known: Vec<_> = manifest.resources.iter().map(form).collect();
        crds.retain(|resource| resource.document.is_crd() && !known.contains(&form(resource)));
        crds.iter_mut().for_each(|crd| crd.install.branch = Some(format!("{:?}", ways[index])));
        manifest.resources.extend(crds);
        index += 1;
    }
    if !is_whole || index < ways.len() {
        let message = format!("not every branch was read: {reason}");
        let doubt =
            Unchecked::new(source.place(0..0), Cause::HelmTemplate, Hides::Anything, message);
        let crds = manifest.resources.iter_mut().filter(|resource| resource.document.is_crd());
        crds.for_each(|crd| crd.doubts.push(doubt.clone()));
    }
    Ok(manifest)
}

fn read(
    source: &Arc<Source>,
    Expanded { blanked, rendered, mut gaps, switches, .. }: Expanded<'_>,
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
        let document = rendered
            .next()
            .map_or_else(|| written.clone(), |filled| written.built_as(filled.root(), &[]));
        let (mut install, kind) = (Install::default(), written.key_place(&["kind"].into()));
        for switch in switches.iter().filter(|switch| switch.body.contains(&kind.span.start)) {
            install.is_off |= switch.undecided.is_none();
            install.switches.extend(switch.undecided.clone().map(|span| {
                Unchecked::new(source.place(span), Cause::Unfollowed, Hides::Crd, reason)
            }));
        }
        manifest.resources.push(Resource { doubts, install, ..Resource::new(document) });
        if !gaps.iter().any(|gap| gap.reshapes(&written)) {
            manifest.fixed.push(written);
        }
    }
    Ok(manifest)
}
