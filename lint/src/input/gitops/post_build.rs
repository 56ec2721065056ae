//! Fills in the variables of a Flux Kustomization's `postBuild`.

use std::path::PathBuf;

use crdlint_manifest::{Growth, Path, Tree};
use regex::{Captures, Regex, regex};
use serde_json::Value;

use super::Field;
use super::flux::{Flux, Written};
use crate::input::resource::Resource;
use crate::input::strings::each_string;
use crate::model::{Document, Overwrite};

/// `$$`, which escapes, and `${NAME}` with any default. The other forms stay unknown.
fn variable() -> &'static Regex {
    regex!(r"\$\$|\$\{(\w+)(?:(:?)[-=]([^${}]*))?\}")
}

/// A Kustomization, and the root that deploys it.
pub(super) type Deployer<'a> = (&'a Document, Option<&'a PathBuf>);

/// Each form that `resource` gets from the Kustomizations that deploy it. `None` if it stays as it is.
pub(super) fn forms(
    flux: &Flux<'_>,
    resource: &Resource,
    growth: &mut Growth,
) -> Option<Vec<Resource>> {
    let Resource { document, install, .. } = resource;
    let is_disabled = ["labels", "annotations"].iter().any(|key| {
        let switch = ["metadata", key, "kustomize.toolkit.fluxcd.io/substitute"];
        document.root().str_at(&switch) == Some("disabled")
    });
    let has_variable = || document.root().has_text(&|text| text.contains("${"));
    if install.roots.is_empty() || document.is_crd() || is_disabled || !has_variable() {
        return None;
    }
    let (written, mut forms) = (document.root().to_json(), Vec::<(Value, Resource)>::new());
    for root in &install.roots {
        let deployers = flux.deployers_of(root);
        for deployer in
            deployers.iter().copied().map(Some).chain(deployers.is_empty().then_some(None))
        {
            let (mut object, mut overwrites) = (written.clone(), Vec::new());
            each_string(&mut object, &mut Path::root(), &mut |at, value| {
                let filled =
                    deployer.and_then(|deployer| fill(flux, deployer, value.as_str()?, growth));
                let Some((filled, origin)) = filled else { return };
                *value = filled;
                overwrites.extend(origin.map(|Written { document, path, .. }| Overwrite {
                    at: at.clone(),
                    patch: document,
                    from: path,
                }));
            });
            if let Some((_, same)) = forms.iter_mut().find(|(other, _)| *other == object) {
                same.install.roots.push(root.clone());
                same.install.roots.dedup();
                continue;
            }
            let mut form = resource.clone();
            form.install.roots = vec![root.clone()];
            if object != written {
                form.document = document
                    .rebuilt_as(Tree::from_json(&object).ok()?.documents().next()?, overwrites);
            }
            forms.push((object, form));
        }
    }
    let has_other_forms = resource.has_other_forms || forms.len() > 1;
    Some(forms.into_iter().map(|(_, form)| Resource { has_other_forms, ..form }).collect())
}

/// What a string becomes, and where its first variable is set. Flux edits YAML that it has printed,
/// with no quotes where it needs none, so the result may be of another type.
fn fill(
    flux: &Flux<'_>,
    deployer: Deployer<'_>,
    text: &str,
    growth: &mut Growth,
) -> Option<(Value, Option<Written>)> {
    let mut origin = None;
    let filled = variable().replace_all(text, |found: &Captures<'_>| {
        match &values(flux, deployer, found)[..] {
            [(only, written), others @ ..]
                if others.iter().all(|(other, _)| other == only)
                    && growth.add(&only.as_str().into(), 0).is_ok() =>
            {
                origin = origin.take().or_else(|| written.clone());
                only.clone()
            }
            _ => found[0].to_owned(),
        }
    });
    let parsed = |text: &str| {
        Some(Tree::parse(format!("a: {text}")).ok()?.documents().next()?.get("a")?.to_json())
    };
    let is_retyped = || !filled.contains("${") && parsed(text).is_some_and(|plain| plain == text);
    let value = match filled {
        _ if filled == text => return None,
        _ if is_retyped() => parsed(&filled)?,
        _ => (*filled).into(),
    };
    growth.add(&value, 0).ok().map(|()| (value, origin))
}

/// What the version of a chart may be, each with the file that sets it. As it is, if that is not known.
pub(super) fn versions(
    flux: &Flux<'_>,
    deployers: &[Deployer<'_>],
    version: &str,
) -> Vec<(String, Option<PathBuf>)> {
    let Some(found) = variable().captures(version) else {
        return vec![(version.to_owned(), None)];
    };
    let values = deployers.iter().flat_map(|&deployer| values(flux, deployer, &found));
    let set = values.filter_map(|(value, written)| Some((value, Some(written?.file()))));
    let mut set: Vec<_> = set.collect();
    if set.is_empty() {
        set.push((found.get(3).map_or(&found[0], |default| default.as_str()).to_owned(), None));
    }
    set.into_iter().map(|(value, file)| (version.replacen(&found[0], &value, 1), file)).collect()
}

/// Each value that the variable `found` may have, and where that is set. None, if it is not known.
fn values(
    flux: &Flux<'_>,
    (kustomization, home): Deployer<'_>,
    found: &Captures<'_>,
) -> Vec<(String, Option<Written>)> {
    let Some((name, step)) = found.get(1).zip(Field::of(kustomization).at(&["spec", "postBuild"]))
    else {
        return Vec::new();
    };
    let (name, sources) = (name.as_str(), step.items(&["substituteFrom"]));
    let inline = step.at(&["substitute", name]).map(|value| vec![Written::of(&value)]);
    let mut in_maps = sources.iter().rev().map(|map| flux.data(map, name, home));
    let set = inline.or_else(|| in_maps.find(|texts| !texts.is_empty())).unwrap_or_default();
    let default = found.get(3).map_or("", |default| default.as_str());
    // With no variables at all Flux leaves the text alone, and a Secret may have any.
    let has_variables =
        step.node.get("substitute").is_some_and(|map| map.entries().next().is_some());
    if set.is_empty() && has_variables && sources.is_empty() {
        return vec![(default.to_owned(), None)];
    }
    let takes_default =
        |text: &str| text.is_empty() && found.get(2).is_some_and(|colon| !colon.is_empty());
    let value = |written: Written| {
        let text = if takes_default(&written.text) { default } else { &written.text };
        (text.replace('\n', ""), Some(written))
    };
    set.into_iter().map(value).collect()
}
