//! The charts of an Argo CD Application.

use std::path::{Path, PathBuf};

use super::pin::{Pin, json};
use super::{Field, Kind, below_top, repository};
use crate::input::files::Files;
use crate::input::helm::{Address, Values};
use crate::model::Document;
use crate::model::placeholder::is_placeholder;

/// The cluster that an Application deploys to. Argo CD knows it by a name and by an address.
#[derive(Clone, PartialEq)]
pub(crate) enum Destination {
    /// The one that Argo CD runs in, of which a repository may serve several.
    Local,
    Name(String),
    Server(String),
}

impl Destination {
    /// `None` if it is not known, and for any other kind.
    pub fn of(application: &Document) -> Option<Self> {
        let text = |key| {
            Field::of(application)
                .text(&["spec", "destination", key])
                .filter(|text| !is_placeholder(text))
        };
        Some(match (text("name"), text("server").map(|url| url.trim_end_matches('/'))) {
            (Some("in-cluster"), _) | (_, Some("https://kubernetes.default.svc")) => Self::Local,
            (Some(name), _) => Self::Name(name.to_owned()),
            (None, server) => Self::Server(server?.to_owned()),
        })
    }

    /// `None` if that does not show.
    pub fn is(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Local, Self::Local)
            | (Self::Name(_), Self::Server(_))
            | (Self::Server(_), Self::Name(_)) => None,
            _ => Some(self == other),
        }
    }
}

pub(super) fn pins(files: &Files, document: &Document) -> Vec<Pin> {
    let application = Field::of(document);
    let sources = application.sources();
    let pin = |source: &Field<'_>| {
        let place = source.place(&["targetRevision"]);
        let Some(address) = address(source) else {
            let url = source.text(&["path"]).and(source.text(&["repoURL"]))?;
            let pin = || Pin::elsewhere(document, place, url, &source.scalar(&["targetRevision"]));
            return repository::is_elsewhere(files, source, url).then(pin);
        };
        let mut pin = Pin::new(document, place, address);
        let release = &mut pin.release;
        let text = |own, or: &[&str]| source.text(&["helm", own]).or(application.text(or));
        release.name = text("releaseName", &["metadata", "name"]).map(str::to_owned);
        release.namespace =
            text("namespace", &["spec", "destination", "namespace"]).map(str::to_owned);
        release.skips_crds = source.is_on(&["helm", "skipCrds"]);
        let Address { repository, name, version, .. } = &release.address;
        if [repository, name, version].iter().any(|part| is_placeholder(part)) {
            release.rest.extend(document.root().at(&["spec", "generators"]).map(json));
        }
        if let Some(helm) = source.at(&["helm"]) {
            add_values(&mut pin, files, &helm, &sources);
        }
        Some(pin)
    };
    sources.iter().filter_map(pin).collect()
}

/// The folders whose files an Application deploys, each with how deep it looks.
pub(crate) fn plain_folders(files: &Files, document: &Document) -> Vec<(PathBuf, usize)> {
    if Kind::of(document) != Some(Kind::Application) {
        return Vec::new();
    }
    let folder = |source: &Field<'_>| {
        let url = source.text(&["path"]).and(source.text(&["repoURL"]))?;
        let folder = repository::folder(files, source)?;
        let depth = if source.is_on(&["directory", "recurse"]) { usize::MAX } else { 1 };
        (!repository::is_elsewhere(files, source, url)).then_some((folder, depth))
    };
    Field::of(document).sources().iter().filter_map(folder).collect()
}

fn address(source: &Field<'_>) -> Option<Address> {
    let (url, version) = (source.text(&["repoURL"])?, source.scalar(&["targetRevision"]));
    Some(match source.text(&["chart"]) {
        Some(name) if url.contains("://") => Address::new(url, name, &version),
        // So Argo CD tells a registry from a chart repository.
        Some(name) => Address::new(&format!("oci://{url}"), name, &version),
        None if url.starts_with("oci://") && source.at(&["ref"]).is_none() => {
            Address::whole(url, &version)
        }
        None => return None,
    })
}

fn add_values(pin: &mut Pin, files: &Files, helm: &Field<'_>, sources: &[Field<'_>]) {
    for file in helm.items(&["valueFiles"]) {
        let name = file.text(&[]).unwrap_or_default();
        let from_other_source = name.strip_prefix('$').and_then(|rest| rest.split_once('/'));
        let Some((reference, path)) = from_other_source else {
            match name.contains("://") || is_placeholder(name) {
                true => pin.unknown(&file, "in a file that is elsewhere"),
                false => pin.release.values.push(Values::InChart(name.to_owned())),
            }
            continue;
        };
        let source = sources.iter().find(|source| source.text(&["ref"]) == Some(reference));
        let url = source.and_then(|source| source.text(&["repoURL"]));
        let is_here = url.is_some_and(|url| repository::is_a_remote(files, url) != Some(false));
        let exists = |path: &Path| is_here && files.is_file(path);
        let found = files.find_from_top(&file.document.source.path, &below_top(path), exists);
        match found.and_then(|path| files.open_values(&path)) {
            Some(source) => pin.add_values(&file, source.text.to_string(), Values::Text),
            None => {
                pin.unknown(&file, &format!("in {name}, which is no YAML file of this repository,"))
            }
        }
    }
    if let Some(inline) = helm.at(&["valuesObject"]).or_else(|| helm.at(&["values"])) {
        pin.add_inline_values(&inline);
    }
    for parameter in helm.items(&["parameters"]) {
        let mut value = parameter.scalar(&["value"]);
        if !(value.starts_with('{') && value.ends_with('}')) {
            value = value.replace("\\,", ",").replace(',', "\\,");
        }
        let how = if parameter.is_on(&["forceString"]) { Values::SetString } else { Values::Set };
        pin.add_values(&parameter, format!("{}={value}", parameter.scalar(&["name"])), how);
    }
    for parameter in helm.items(&["fileParameters"]) {
        pin.unknown(&parameter, "of `fileParameters`");
    }
}
