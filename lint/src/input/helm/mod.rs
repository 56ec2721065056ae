//! Helm charts: their templates as far as values decide them, or as the real Helm renders them.

mod actions;
mod chart;
mod dependency;
mod expression;
mod fetch;
mod gaps;
mod kube_version;
mod print;
mod references;
mod release;
mod render;
mod template;
#[cfg(test)]
mod tests;
mod top;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use crdlint_manifest::Node;
use regex::Regex;
use serde_json::Value;

pub(crate) use self::actions::unclosed;
use self::actions::{Kind, scan};
pub(crate) use self::chart::{Charts, Part};
use self::expression::Scope;
pub(crate) use self::fetch::Fetcher;
pub(crate) use self::print::Printed;
pub(crate) use self::references::References;
pub(crate) use self::release::{Address, Release, Values};
pub(crate) use self::render::render;
use self::template::{Choice, Expanded, expand};
pub(crate) use self::top::{InChart, TopChart};
use super::install::Install;
use super::manifest::{self, Manifest};
use super::resource::Resource;
use crate::model::{Cause, Document, Hides, Place, Source, Unchecked};

pub(crate) const CHART_FILE: &str = "Chart.yaml";
/// In how many ways one template is expanded.
const MOST_WAYS: usize = 16;

/// Whether it may be a template although it is not called YAML.
pub(crate) fn is_template_name(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "tpl") && path.iter().any(|it| it == "templates")
}

/// The events for which it is a hook.
pub(crate) fn hook_events(document: &Document) -> impl Iterator<Item = &str> {
    let events = document.root().str_at(&["metadata", "annotations", "helm.sh/hook"]);
    events.into_iter().flat_map(|events| events.split(',')).map(str::trim)
}

/// The words of a template outside its comments, printed or not. `widgets/status` is one word.
pub(crate) fn words(template: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\{\{-? */\*(?s:.*?)\*/|(?:^|\s)#.*|[A-Za-z0-9_./-]+").ok());
    TOKEN.iter().flat_map(|token| token.find_iter(template)).map(|token| token.as_str())
}

/// The conditions around `document`, and the assignments before it, which those may read.
pub(crate) fn conditions(document: &Document) -> impl Iterator<Item = &str> {
    let at = document.key_place(&["kind"].into()).span.start;
    let deciding =
        scan(&document.source.text).0.into_iter().filter(move |action| match action.kind {
            Kind::Open | Kind::Else => action.body.contains(&at),
            Kind::Silent => action.code.starts_with('$') && action.span.start < at,
            _ => false,
        });
    deciding.map(|action| action.code)
}

/// The error is the place where the template stops being YAML.
pub(super) fn read_template(
    source: &Arc<Source>,
    values: Option<&Value>,
) -> Result<Manifest, Place> {
    let reason = "only Helm can follow this action; --render does";
    let manifest = read_each_way(source, || Some(Scope::new(values)), reason)?;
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
        let document =
            rendered.next().map_or_else(|| written.clone(), |it| written.built_as(it.root(), &[]));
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
