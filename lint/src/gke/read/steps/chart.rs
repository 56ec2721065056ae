//! Finds the images in the values and helpers of charts, whose pods are not read.

use std::collections::HashSet;
use std::path::PathBuf;

use crdlint_manifest::{Node, Tree};
use credhook_policy::is_google_registry;

use crate::gke::facts::{Facts, StepImage};
use crate::input::files::Files;
use crate::input::gitops::{Pin, inline_values};
use crate::input::helm::{Charts, Values, is_template_name};
use crate::model::{Document, Place};

/// In what a HelmRelease or an Application holds itself.
pub(super) fn read(document: &Document, facts: &mut Facts) {
    for values in inline_values(document) {
        add(values.root(), &|node| values.place_of(node), facts);
    }
}

/// In the values that `pins` take from elsewhere, and in the charts that Helm has not `rendered`.
/// Keeps each image once, unless it is that of a step.
pub(crate) fn read_chart_images(
    facts: &mut Facts,
    files: &Files,
    charts: &Charts,
    pins: &[Pin],
    rendered: &[PathBuf],
) {
    if facts.pools.is_empty() {
        return;
    }
    let mut add_text = |text: &str, place: &dyn Fn(Node<'_>) -> Place| {
        for root in Tree::parse(text).iter().flat_map(Tree::documents) {
            add(root, place, facts);
        }
    };
    for pin in pins {
        for values in &pin.release.values {
            if let Values::Text(text) = values {
                add_text(text, &|_| pin.place.clone());
            }
        }
    }
    let is_open = |path: &PathBuf| !rendered.iter().any(|folder| path.starts_with(folder));
    let open = |path: PathBuf| files.open_for_build(&Some(path).filter(is_open)?).ok();
    for source in charts.folders().map(|folder| folder.join("values.yaml")).filter_map(open) {
        add_text(&source.text, &|node| source.place(node.span()));
    }
    let helpers = files.entries.iter().filter(|entry| is_template_name(&entry.path));
    for source in helpers.map(|entry| entry.path.clone()).filter_map(open) {
        for word in google_words(&source.text) {
            let start = word.as_ptr().addr() - source.text.as_ptr().addr();
            facts.chart_images.push(image(word, source.place(start..start + word.len())));
        }
    }
    let judged: HashSet<_> =
        facts.steps.iter().flat_map(|step| &step.images).map(StepImage::name).collect();
    let mut seen = HashSet::new();
    facts
        .chart_images
        .retain(|image| !judged.contains(image.name()) && seen.insert(image.name().to_owned()));
}

fn add(values: Node<'_>, place: &dyn Fn(Node<'_>) -> Place, facts: &mut Facts) {
    let path = values.str_at(&["repository"]).filter(|path| google_words(path).next().is_none());
    for (key, value) in values.entries().chain(values.items().map(|item| ("", item))) {
        // A text may be a whole file of values.
        for word in google_words(value.as_str().unwrap_or_default()) {
            let whole = path.filter(|_| key == "registry").map(|path| format!("{word}/{path}"));
            facts.chart_images.push(image(whole.as_deref().unwrap_or(word), place(value)));
        }
        add(value, place, facts);
    }
}

fn google_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split([' ', '\n', '\r', '"', '\'']);
    words.filter(|word| word.split('/').next().is_some_and(is_google_registry))
}

/// A host may be given apart from its path, and `printf` fills in the rest of a pattern.
fn image(word: &str, place: Place) -> StepImage {
    let reference =
        if word.contains('/') { word.replace("%s", "<value>") } else { format!("{word}/<value>") };
    StepImage { reference: reference.into(), place, origin: None, is_resolved_early: false }
}
