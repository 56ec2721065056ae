//! The charts of Flux's HelmReleases.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::pin::{Pin, json};
use super::post_build::{self, Deployer};
use super::{Field, Kind, below_top, repository, roots};
use crate::input::files::{Files, shared_depth};
use crate::input::helm::{Address, CHART_FILE, Values};
use crate::input::kustomize::{Built, Kustomizations};
use crate::input::resource::Resource;
use crate::model::{Document, Place};

/// What a HelmRelease may refer to.
pub(super) struct Flux<'a> {
    files: &'a Files,
    built: &'a Built,
    /// By kind and name. The ConfigMaps are those that no root has.
    objects: HashMap<(&'a str, &'a str), Vec<&'a Resource>>,
    kustomizations: Vec<&'a Resource>,
}

/// A chart, where its version is written, and which of its own files hold its values.
type Chart = (Address, Place, Vec<Values>);

/// A value, and where it is.
#[derive(Clone)]
pub(super) struct Written {
    pub text: String,
    pub document: Document,
    pub path: crdlint_manifest::Path,
}

impl Written {
    pub fn of(field: &Field<'_>) -> Self {
        Self { text: field.scalar(&[]), document: field.document.clone(), path: field.path.clone() }
    }

    pub fn file(&self) -> PathBuf {
        self.document.place(&self.path).source.path.clone()
    }
}

impl<'a> Flux<'a> {
    pub fn among(files: &'a Files, resources: &'a [Resource], built: &'a Built) -> Self {
        let mut flux = Self { files, built, objects: HashMap::new(), kustomizations: Vec::new() };
        for resource in resources {
            let (document, kind) = (&resource.document, Kind::of(&resource.document));
            if kind == Some(Kind::Source)
                || document.kind() == "ConfigMap" && !built.has_loaded(document)
            {
                let name = document.root().str_at(&["metadata", "name"]).unwrap_or_default();
                flux.objects.entry((document.kind(), name)).or_default().push(resource);
            } else if kind == Some(Kind::Kustomization) {
                flux.kustomizations.push(resource);
            }
        }
        flux
    }

    /// Several, if several sources or variables may be the one that it means.
    pub fn pins(&self, document: &Document, root: Option<&PathBuf>) -> Vec<Pin> {
        let Some(spec) = Field::of(document).at(&["spec"]) else { return Vec::new() };
        if document.kind() == "Kustomization" {
            return self.sources(&spec, root);
        }
        let charts = match (spec.at(&["chartRef"]), spec.at(&["chart", "spec"])) {
            (Some(reference), _) => self.referred(&reference, root),
            (None, Some(template)) => self.described(&template, root),
            (None, None) => Vec::new(),
        };
        let mut pins = Vec::<Pin>::new();
        for (address, place, values) in charts {
            for (version, origin) in
                post_build::versions(self, &self.deployers(root), &address.version)
            {
                let mut pin =
                    Pin::new(document, place.clone(), Address { version, ..address.clone() });
                pin.origin = origin.unwrap_or(pin.origin);
                pin.release.values.clone_from(&values);
                self.configure(&mut pin, &spec, root);
                if pins
                    .iter()
                    .all(|other| (&other.release, &other.origin) != (&pin.release, &pin.origin))
                {
                    pins.push(pin);
                }
            }
        }
        pins
    }

    /// The other repositories that a Kustomization deploys from.
    fn sources(&self, spec: &Field<'_>, root: Option<&PathBuf>) -> Vec<Pin> {
        let Some(reference) = spec.at(&["sourceRef"]) else { return Vec::new() };
        let pin = |Resource { document, .. }: &Resource| {
            let source = Field::of(document);
            let (url, place) = (source.text(&["spec", "url"])?, source.place(&["spec", "ref"]));
            let pin = || Pin::elsewhere(spec.document, place, url, &revision(&source));
            repository::is_elsewhere(self.files, spec, url).then(pin)
        };
        self.find(&reference, root).iter().filter_map(pin).collect()
    }

    /// From an OCIRepository or a HelmChart.
    fn referred(&self, reference: &Field<'_>, root: Option<&PathBuf>) -> Vec<Chart> {
        let sources = self.find(reference, root);
        if sources.is_empty() {
            let address = Address::new("", &reference.scalar(&["name"]), "");
            return vec![(
                address.beyond_reach(missing(reference)),
                reference.place(&["name"]),
                Vec::new(),
            )];
        }
        let charts = |source: &Resource| {
            let spec = Field::of(&source.document).at(&["spec"])?;
            if source.document.kind() == "HelmChart" {
                return Some(self.described(&spec, root));
            }
            let keys = ["digest", "semver", "tag"];
            let key =
                keys.into_iter().find(|key| spec.at(&["ref", key]).is_some()).unwrap_or("tag");
            let address = Address::whole(&spec.scalar(&["url"]), &spec.scalar(&["ref", key]));
            Some(vec![(address, spec.place(&["ref", key]), Vec::new())])
        };
        sources.iter().filter_map(charts).flatten().collect()
    }

    /// From the `spec` of a HelmChart. One that is a folder of the project is among the inputs.
    fn described(&self, spec: &Field<'_>, root: Option<&PathBuf>) -> Vec<Chart> {
        let (name, version) = (spec.scalar(&["chart"]), spec.scalar(&["version"]));
        let Some(reference) = spec.at(&["sourceRef"]) else { return Vec::new() };
        let kind = reference.scalar(&["kind"]);
        let is_chart = |folder: &Path| self.files.is_file(&folder.join(CHART_FILE));
        let file = &spec.document.source.path;
        if kind != "HelmRepository"
            && self.files.find_from_top(file, &below_top(&name), is_chart).is_some()
        {
            return Vec::new();
        }
        let files = spec.items(&["valuesFiles"]).into_iter().chain(spec.at(&["valuesFile"]));
        let values: Vec<_> = files.map(|file| Values::InChart(file.scalar(&[]))).collect();
        let place = spec.place(&[if version.is_empty() { "chart" } else { "version" }]);
        let chart = |Resource { document, .. }: &Resource| {
            let source = Field::of(document);
            let url = source.scalar(&["spec", "url"]);
            if kind == "HelmRepository" {
                return (Address::new(&url, &name, &version), place.clone(), values.clone());
            }
            let why = format!("it is in a {kind}, from which Helm cannot pull");
            let address = Address::new(&url, &name, &revision(&source)).beyond_reach(why);
            (address, source.place(&["spec", "ref"]), Vec::new())
        };
        let mut charts: Vec<_> = self.find(&reference, root).iter().map(chart).collect();
        if charts.is_empty() {
            let address = Address::new("", &name, &version).beyond_reach(missing(&reference));
            charts.push((address, place, values));
        }
        charts
    }

    fn configure(&self, pin: &mut Pin, spec: &Field<'_>, root: Option<&PathBuf>) {
        let (object, target) = (Field::of(spec.document), spec.text(&["targetNamespace"]));
        let name = target.into_iter().chain(object.text(&["metadata", "name"]));
        let name = Vec::from_iter(name).join("-");
        let release = &mut pin.release;
        release.name = Some(spec.text(&["releaseName"]).map_or(name, str::to_owned));
        release.namespace = target.or(object.text(&["metadata", "namespace"])).map(str::to_owned);
        let is_skipped = spec.text(&["install", "crds"]).map(|policy| policy == "Skip");
        release.skips_crds = is_skipped.unwrap_or(spec.is_on(&["install", "skipCRDs"]))
            && spec.text(&["upgrade", "crds"]).is_none_or(|policy| policy == "Skip");
        for renderer in spec.items(&["postRenderers"]) {
            pin.patches.extend(renderer.at(&["kustomize"]).iter().flat_map(Field::patches));
        }
        release.rest.extend(pin.patches.iter().map(|patch| json(patch.root())));
        for reference in spec.items(&["valuesFrom"]) {
            let key = reference.text(&["valuesKey"]).unwrap_or("values.yaml");
            let texts = self.data(&reference, key, root).into_iter().map(|written| written.text);
            match (&distinct(texts.collect())[..], reference.text(&["targetPath"])) {
                ([text], None) => pin.add_values(&reference, text.clone(), Values::Text),
                ([text], Some(path)) => {
                    let bare = text.trim_matches(['"', '\'']);
                    let how = if bare == text { Values::Set } else { Values::SetString };
                    pin.add_values(&reference, format!("{path}={bare}"), how);
                }
                _ => {
                    let [kind, name] = ["kind", "name"].map(|key| reference.scalar(&[key]));
                    pin.unknown(&reference, &format!("from the {kind} {name}"));
                }
            }
        }
        if let Some(inline) = spec.at(&["values"]) {
            pin.add_inline_values(&inline);
        }
    }

    /// Each text that a ConfigMap may have at `key`. A Secret is never read.
    pub fn data(&self, reference: &Field<'_>, key: &str, root: Option<&PathBuf>) -> Vec<Written> {
        let found = self.find(reference, root);
        let maps = found.iter().filter(|map| map.document.kind() == "ConfigMap");
        maps.filter_map(|map| Some(Written::of(&Field::of(&map.document).at(&["data", key])?)))
            .collect()
    }

    /// The Kustomizations that deploy `root`.
    pub fn deployers_of(&self, root: &Path) -> Vec<Deployer<'a>> {
        let Kustomizations { deployers, parents, .. } = &self.built.kustomizations;
        let homes = parents.get(root).into_iter().flatten();
        let apps = deployers.get(root).into_iter().flatten();
        apps.flat_map(|app| homes.clone().map(move |home| (app, Some(home)))).collect()
    }

    /// Those that may deploy `root`: all, if none is known to.
    fn deployers(&self, root: Option<&PathBuf>) -> Vec<Deployer<'a>> {
        let own = root.map(|root| self.deployers_of(root)).filter(|own| !own.is_empty());
        let each =
            |&resource: &&'a Resource| roots(resource).map(move |home| (&resource.document, home));
        own.unwrap_or_else(|| self.kustomizations.iter().flat_map(each).collect())
    }

    /// The objects that `reference` may mean: of its namespace, in its root, and nearest to it.
    fn find(&self, reference: &Field<'_>, root: Option<&PathBuf>) -> Vec<Resource> {
        let [kind, name] = ["kind", "name"].map(|key| reference.text(&[key]).unwrap_or_default());
        let known: &HashMap<(&str, &str), _> = &self.objects;
        let written = known.get(&(kind, name)).into_iter().flatten().map(|&found| found.clone());
        let mut found: Vec<_> = written.collect();
        if kind == "ConfigMap" {
            found.extend(self.built.config_maps(name));
        }
        let namespace = |document: &Document| {
            document.root().str_at(&["metadata", "namespace"]).map(str::to_owned)
        };
        let wanted =
            reference.text(&["namespace"]).map(str::to_owned).or(namespace(reference.document));
        let nearness = |Resource { document, install, .. }: &Resource| {
            let is_elsewhere = namespace(document)
                .zip(wanted.as_ref())
                .is_some_and(|(own, wanted)| own != *wanted);
            let is_in_root = root.is_some_and(|root| install.roots.contains(root));
            (
                !is_elsewhere,
                is_in_root,
                shared_depth(&document.source.path, &reference.document.source.path),
            )
        };
        let nearest = found.iter().map(nearness).max();
        found.retain(|candidate| Some(nearness(candidate)) == nearest);
        found
    }
}

/// All that the `ref` of a source says.
fn revision(source: &Field<'_>) -> String {
    let keys = source.node.at(&["spec", "ref"]).into_iter().flat_map(|keys| keys.entries());
    Vec::from_iter(keys.map(|(key, _)| source.scalar(&["spec", "ref", key]))).join(" ")
}

fn missing(reference: &Field<'_>) -> String {
    let [kind, name] = ["kind", "name"].map(|key| reference.scalar(&[key]));
    format!("the {kind} {name} is not among the files being checked")
}

fn distinct(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts.dedup();
    texts
}
