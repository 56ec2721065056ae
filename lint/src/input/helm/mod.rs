//! Helm charts: their templates as far as values decide them, or as the real Helm renders them.

mod actions;
mod chart;
mod dependency;
mod expression;
mod fetch;
mod gaps;
mod kube_version;
mod print;
mod read;
mod references;
mod release;
mod render;
mod template;
#[cfg(test)]
mod tests;
mod top;

use std::path::Path;

use regex::regex;

pub(crate) use self::actions::unclosed;
use self::actions::{Kind, scan};
pub(crate) use self::chart::{Charts, Part};
pub(crate) use self::fetch::Fetcher;
pub(crate) use self::print::Printed;
pub(super) use self::read::{read_other_template, read_template};
pub(crate) use self::references::References;
pub(crate) use self::release::{Address, Release, Values};
pub(crate) use self::render::render;
pub(crate) use self::top::{InChart, TopChart};
use crate::model::Document;

pub(crate) const CHART_FILE: &str = "Chart.yaml";

/// Whether it may be a template although it is not called YAML.
pub(crate) fn is_template_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tpl")
        && path.iter().any(|part| part == "templates")
}

/// The events for which it is a hook.
pub(crate) fn hook_events(document: &Document) -> impl Iterator<Item = &str> {
    let events = document.root().str_at(&["metadata", "annotations", "helm.sh/hook"]);
    events.into_iter().flat_map(|events| events.split(',')).map(str::trim)
}

/// The words of a template outside its comments, printed or not. `widgets/status` is one word.
pub(crate) fn words(template: &str) -> impl Iterator<Item = &str> {
    let token = regex!(r"\{\{-? */\*(?s:.*?)\*/|(?:^|\s)#.*|[A-Za-z0-9_./-]+");
    token.find_iter(template).map(|token| token.as_str())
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
