//! A chart that a HelmRelease or an Application installs, with all that decides its CRDs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::Node;

use super::{Destination, Field};
use crate::input::files::Files;
use crate::input::helm::{Address, Release, Values};
use crate::input::resource::Resource;
use crate::input::{kustomize, manifest, xrd};
use crate::model::{Cause, Document, Hides, Place, Unchecked};

#[derive(Clone)]
pub(crate) struct Pin {
    /// Its kind and its name.
    pub owner: String,
    /// The kustomize root that deploys it.
    pub root: Option<PathBuf>,
    pub destination: Option<Destination>,
    /// That of its owner.
    pub file: PathBuf,
    /// The file that gives the version, or its variable.
    pub origin: PathBuf,
    /// A chart, or a source of plain manifests.
    pub noun: &'static str,
    /// Where the version is written.
    pub place: Place,
    pub release: Release,
    /// Those that Flux applies to what Helm prints.
    pub patches: Vec<Document>,
    /// The values that are not known.
    pub unknowns: Vec<Unchecked>,
}

impl Pin {
    pub(super) fn new(owner: &Document, place: Place, address: Address) -> Self {
        let name = owner.root().str_at(&["metadata", "name"]).unwrap_or_default();
        Self {
            owner: format!("{} {name}", owner.kind()),
            root: None,
            destination: Destination::of(owner),
            file: owner.source.path.clone(),
            origin: place.source.path.clone(),
            noun: "chart",
            place,
            release: Release { address, ..Release::default() },
            patches: Vec::new(),
            unknowns: Vec::new(),
        }
    }

    /// Manifests in another repository, of which only a change is seen.
    pub(super) fn elsewhere(owner: &Document, place: Place, url: &str, revision: &str) -> Self {
        let why = "it is another repository, from which Helm cannot pull".into();
        let address = Address::whole(url.trim_end_matches(".git"), revision).beyond_reach(why);
        Self { noun: "source", ..Self::new(owner, place, address) }
    }

    /// Its root, or else its file.
    pub fn home(&self) -> &Path {
        self.root.as_ref().unwrap_or(&self.file)
    }

    /// What tells it from the pins of other clusters, whatever its version.
    pub fn identity(&self) -> ([&Path; 3], &str, Option<&str>) {
        ([self.home(), &self.file, &self.origin], &self.owner, self.release.namespace.as_deref())
    }

    /// What the cluster gets of the CRDs in `text`, which Helm printed.
    pub fn resources(&self, text: &str, files: &Files) -> Result<Vec<Resource>, String> {
        let (Place { source, span }, part) =
            (&self.place, format!("chart {}", self.release.address));
        let source = source.inner(Some(part), text, vec![span.start]);
        let documents = manifest::parse(&source, Arc::clone(&source.text));
        let documents = documents.map_err(|error| format!("its CRDs cannot be read: {error}"))?;
        let literal = |document| Resource { is_literal: true, ..Resource::new(document) };
        let mut resources =
            kustomize::patched(files, documents.into_iter().map(literal).collect(), &self.patches);
        xrd::expand(&mut resources);
        Ok(resources)
    }

    /// Adds the values in `text`, which `field` has or names.
    pub(super) fn add_values(
        &mut self,
        field: &Field<'_>,
        text: String,
        how: fn(String) -> Values,
    ) {
        // A chart may fill in `{{ }}` itself, but an ApplicationSet gets there first.
        let is_set = field.document.kind() == "ApplicationSet";
        if text.contains("${") || text.contains("ENC[") || is_set && text.contains("{{") {
            self.unknown(field, "that are filled in or decrypted later");
        }
        self.release.values.push(how(text));
    }

    pub(super) fn add_inline_values(&mut self, field: &Field<'_>) {
        let text = field.node.as_str().map_or_else(|| json(field.node), str::to_owned);
        self.add_values(field, text, Values::Text);
    }

    /// `which` completes "the values".
    pub(super) fn unknown(&mut self, field: &Field<'_>, which: &str) {
        let message =
            format!("the values {which} are unknown, and may change what {} installs", self.owner);
        let place = field.document.key_place(&field.path);
        self.unknowns.push(Unchecked::new(place, Cause::Unfollowed, Hides::Values, message));
        self.release.unknown.push(which.to_owned());
    }
}

pub(super) fn json(node: Node<'_>) -> String {
    node.to_json().to_string()
}
