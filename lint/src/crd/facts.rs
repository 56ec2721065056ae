//! CRDs and custom resources, as written and as the cluster would get them.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crdlint_schema::{Api, Crd, Unknowns};

use crate::input::gitops::Pin;
use crate::input::helm::TopChart;
use crate::input::install::Install;
use crate::input::kustomize::Kustomizations;
use crate::input::resource::Resource;
use crate::input::role::Role;
use crate::model::{Document, Place, Range, Secrets, Source, Unchecked};

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub crds: Vec<CrdCopy>,
    /// Discovered CRDs that lack a group, names or versions, which are most likely patches.
    pub fragments: Vec<CrdCopy>,
    pub objects: Vec<Object>,
    /// Discovered objects with no name. They count if their file had such an object in the base.
    pub nameless: Vec<Object>,
    /// Roles and their bindings.
    pub rbac: Vec<Resource>,
    /// The Helm templates that have a role's rules, printed or not.
    pub role_templates: Vec<Arc<Source>>,
    /// The Jobs and Pods that are Helm hooks.
    pub hooks: Vec<Resource>,
    pub duplicates: Vec<Duplicate>,
    /// The manifests, and the builds of manifests, that gave no documents.
    pub unparsed: Vec<Unchecked>,
    /// What was read, and may make CRDs or pools in a way that is not followed.
    pub unfollowed: Vec<Unchecked>,
    /// Each CRD whose file a Helm template prints through `.Files`, with that template.
    pub printed: Vec<(String, Place)>,
    pub charts: Vec<Arc<TopChart>>,
    pub kustomizations: Kustomizations,
    /// The charts that Flux or Argo CD install.
    pub pins: Vec<Pin>,
    pub unfetched: Vec<Unfetched>,
    pub go: super::go::Types,
    /// Those that are known without a schema.
    pub secrets: Secrets,
    /// For a base: it is a file or a folder of its own, and not what the inputs were before.
    pub is_apart: bool,
    /// For a base: what users have. Empty if everything counts as released.
    pub releases: Arc<[Release]>,
    /// For a base: what the copies that a break may be following were before.
    pub earlier: Vec<CrdCopy>,
    /// For a base: which of the versions that the head lacks were once stored.
    pub stored: Vec<Stored>,
}

/// A release that stored the objects of a CRD in this version.
#[derive(Clone)]
pub(crate) struct Stored {
    pub crd: String,
    pub version: String,
    pub release: String,
}

/// A change to a pinned chart whose CRDs were not compared.
#[derive(Clone)]
pub(crate) struct Unfetched {
    pub place: Place,
    pub chart: String,
    /// As in "the bump of the chart a 1.0.0 to 2.0.0".
    pub change: String,
    /// `None` without `--fetch-charts`.
    pub why: Option<String>,
    /// Another version in the head could be fetched, where this one was not.
    pub can_be_mended: bool,
}

/// A release of the project, as far as this change touches its CRDs.
pub(crate) struct Release {
    pub name: Arc<str>,
    pub crds: Vec<CrdCopy>,
    pub charts: Vec<Arc<TopChart>>,
    pub go: super::go::LazyTypes,
    /// The names of the CRDs that it may have in a form that could not be read.
    pub unread: HashSet<String>,
    /// Those of them that it cannot have in a version of today, since no file of it names one.
    pub too_early: HashSet<String>,
}

/// One copy of a CRD. A repository often has several: generated, in a chart, in a bundle.
#[derive(Clone, Debug)]
pub(crate) struct CrdCopy {
    /// As the cluster would get it, after any kustomize patches.
    pub crd: Arc<Crd>,
    /// The first CRD that was read with the same `spec`, which may be this one. They share schemas.
    pub canonical: Arc<Crd>,
    pub document: Document,
    pub role: Role,
    pub install: Install,
    /// Other roots emit the same document in another form.
    pub has_other_forms: bool,
    /// The kustomize patches that were applied.
    pub patches: Vec<Place>,
    /// Why the cluster may get something else.
    pub doubts: Vec<Unchecked>,
    /// What looks like a placeholder is sent as it is.
    pub is_literal: bool,
}

impl CrdCopy {
    pub fn is_v1beta1(&self) -> bool {
        self.crd.api == Api::V1beta1
    }

    /// Its chart's `kubeVersion`.
    pub fn declared_range(&self) -> Option<Range> {
        Some(self.install.chart.as_ref()?.kube_version.as_ref()?.0)
    }
}

/// A custom resource.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub document: Document,
    pub role: Role,
    pub install: Install,
    pub doubts: Vec<Unchecked>,
    /// It is a patch, or a template adds to it, so what it lacks proves nothing.
    pub is_partial: bool,
    /// Its placeholders, and what its doubts may change.
    pub unknowns: Unknowns,
    /// For one that a cluster has: the version that it has it in.
    pub stored_as: Option<String>,
}

impl Object {
    /// The roots that emit it, or else its file.
    pub fn homes(&self) -> impl Iterator<Item = &Path> {
        let roots = &self.install.roots;
        roots
            .iter()
            .chain(roots.is_empty().then_some(&self.document.source.path))
            .map(AsRef::as_ref)
    }

    pub fn is_live(&self) -> bool {
        self.stored_as.is_some()
    }

    pub fn name(&self) -> &str {
        self.document.name().unwrap_or("(unnamed)")
    }
}

/// A key that its map has again further down, which is the one that counts.
#[derive(Clone)]
pub(crate) struct Duplicate {
    pub document: Document,
    pub key: Document,
    /// What is lost.
    pub value: Document,
}
