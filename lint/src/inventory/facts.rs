//! Hands one file to the readers of both products.

use std::path::Path;

use crate::input::kustomize::{self, Kustomization};
use crate::input::{Input, Unreadable, manifest};
use crate::triage::{Ignore, ignores};
use crate::{crd, gke};

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub crd: crd::facts::Facts,
    pub gke: gke::facts::Facts,
    pub kustomizations: Vec<Kustomization>,
    pub ignores: Vec<Ignore>,
}

pub(crate) fn has_reader(path: &Path) -> bool {
    is_yaml(path) || gke::read::reader_for(path).is_some()
}

fn is_yaml(path: &Path) -> bool {
    manifest::is_manifest(path) || kustomize::is_kustomization(path)
}

impl Facts {
    /// A named file of no known type is taken for YAML, as standard input is, unless it opens with
    /// `#!`.
    pub(super) fn of(input: &Input<'_>) -> Result<Self, Unreadable> {
        let mut facts = Self { ignores: ignores::read(input), ..Self::default() };
        let is_script = !is_yaml(input.path) && gke::read::has_shebang(&input.bytes);
        if let Some(read) =
            gke::read::reader_for(input.path).or(is_script.then_some(gke::read::SHELL))
        {
            read(input, &mut facts.gke)?;
        } else if kustomize::is_kustomization(input.path) {
            facts.kustomizations.extend(kustomize::read(input)?);
        } else if input.is_named
            || input.mentions_any(&["apiVersion"])
            || gke::read::is_relevant(input)
        {
            let (documents, gaps) = manifest::read(&input.source()?)?;
            documents.iter().for_each(|it| crd::read(it, input.is_named, &gaps, &mut facts.crd));
            gke::read::documents(documents, &gaps, input, &mut facts.gke);
        }
        Ok(facts)
    }

    pub(super) fn extend(&mut self, Self { crd, gke, kustomizations, ignores }: Self) {
        self.crd.extend(crd);
        self.gke.extend(gke);
        self.kustomizations.extend(kustomizations);
        self.ignores.extend(ignores);
    }
}
