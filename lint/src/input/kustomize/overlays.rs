//! Works out which kustomize patches reach a resource.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;

use super::{Change, Kustomization, Patch};
use crate::source::Document;

/// Every kustomization, and what each builds on.
pub(crate) struct Overlays<'a> {
    all: Vec<Overlay<'a>>,
    /// Positions in `all`.
    by_folder: HashMap<&'a Path, usize>,
    /// For a file or a folder, the positions of the kustomizations that list it.
    users: HashMap<&'a Path, Vec<usize>>,
}

/// One kustomization, with its patches filed by the name of their target.
struct Overlay<'a> {
    kustomization: &'a Kustomization,
    for_one_name: HashMap<String, Vec<Aim<'a>>>,
    for_many_names: Vec<Aim<'a>>,
    pull_secret_patch: OnceLock<Option<&'a Patch>>,
}

/// A patch, with its target ready to be matched.
struct Aim<'a> {
    patch: &'a Patch,
    /// Among the patches of its kustomization.
    position: usize,
    kind: Pattern,
    name: Pattern,
}

enum Pattern {
    Any,
    Exactly(String),
    /// `None` if it does not compile, and so matches nothing.
    Regex(Option<Regex>),
}

impl<'a> Overlays<'a> {
    pub fn new(kustomizations: &'a [Kustomization]) -> Self {
        let (mut by_folder, mut users) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (position, kustomization) in kustomizations.iter().enumerate() {
            by_folder.insert(kustomization.folder.as_path(), position);
            for used in kustomization.resources.iter().chain(&kustomization.components) {
                users.entry(used.as_path()).or_default().push(position);
            }
        }
        Self { all: kustomizations.iter().map(Overlay::new).collect(), by_folder, users }
    }

    /// In the order in which kustomize applies them.
    pub fn patches_for(&self, document: &Document) -> Vec<&'a Patch> {
        let overlays = self.reaching(&document.source.path);
        overlays.into_iter().flat_map(|overlay| overlay.patches_for(document)).collect()
    }

    /// The first patch that may give a pull secret to something in `file`.
    pub fn pull_secret_patch(&self, file: &Path) -> Option<&'a Patch> {
        self.reaching(file).into_iter().find_map(Overlay::pull_secret_patch)
    }

    /// From the innermost kustomization outwards, each after its components.
    fn reaching(&self, file: &Path) -> Vec<&Overlay<'a>> {
        let mut order = IndexMap::new();
        let (mut reached, mut next) = (IndexSet::from([file]), 0);
        while let Some(&path) = reached.get_index(next) {
            for &user in self.users.get(path).into_iter().flatten() {
                let Kustomization { folder, components, .. } = self.all[user].kustomization;
                let components =
                    components.iter().filter_map(|folder| self.by_folder.get(folder.as_path()));
                for overlay in components.chain([&user]).map(|&position| &self.all[position]) {
                    order.entry(&overlay.kustomization.folder).or_insert(overlay);
                }
                reached.insert(folder);
            }
            next += 1;
        }
        order.into_values().collect()
    }
}

impl<'a> Overlay<'a> {
    fn new(kustomization: &'a Kustomization) -> Self {
        let (mut for_one_name, mut for_many_names) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (position, patch) in kustomization.patches.iter().enumerate() {
            let [kind, name] =
                [&patch.target.kind, &patch.target.name].map(|text| Pattern::new(text.as_deref()));
            let aims = match &name {
                Pattern::Exactly(name) => for_one_name.entry(name.clone()).or_default(),
                _ => &mut for_many_names,
            };
            aims.push(Aim { patch, position, kind, name });
        }
        Self { kustomization, for_one_name, for_many_names, pull_secret_patch: OnceLock::new() }
    }

    fn patches_for(&self, document: &Document) -> Vec<&'a Patch> {
        let (kind, name) = (document.kind(), document.name().unwrap_or_default());
        let candidates =
            self.for_one_name.get(name).into_iter().flatten().chain(&self.for_many_names);
        let mut hits: Vec<_> =
            candidates.filter(|aim| aim.kind.matches(kind) && aim.name.matches(name)).collect();
        hits.sort_by_key(|aim| aim.position);
        hits.iter().map(|aim| aim.patch).collect()
    }

    fn pull_secret_patch(&self) -> Option<&'a Patch> {
        let mentions_one = |patch: &&Patch| match &patch.change {
            Change::Merge(body) | Change::Json6902(body) => {
                body.to_string().contains("imagePullSecrets")
            }
            Change::Replacement | Change::Unknown(_) => false,
        };
        *self.pull_secret_patch.get_or_init(|| self.kustomization.patches.iter().find(mentions_one))
    }
}

impl Pattern {
    fn new(text: Option<&str>) -> Self {
        match text {
            None => Self::Any,
            Some(text) if text.contains(['*', '+', '?', '|', '(', '[', '{', '^', '$']) => {
                Self::Regex(Regex::new(&format!("^(?:{text})$")).ok())
            }
            // Nearly every pattern is a plain name, which needs no compiling.
            Some(text) => Self::Exactly(text.replace('\\', "")),
        }
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exactly(wanted) => wanted == text,
            Self::Regex(regex) => regex.as_ref().is_some_and(|regex| regex.is_match(text)),
        }
    }
}
