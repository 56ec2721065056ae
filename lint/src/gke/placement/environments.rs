//! Sorts pools into environments, and says in which of them a step runs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::IndexSet;

use crate::gke::facts::{Answer, Facts, Origin, PoolKind, Root};

/// An `[[environment]]` of the configuration.
pub(crate) struct Declared {
    pub name: String,
    pub has_file: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Environment<'a> {
    Declared(usize),
    Root(&'a Root),
    /// The scripts, descriptions and manifests that are part of nothing else.
    Rest,
}

#[derive(Clone, Default)]
pub(super) struct Members {
    /// By their positions among all pools.
    pub pools: Vec<usize>,
    /// It may have more, which were not followed.
    pub has_gap: bool,
}

/// One place where a step is run.
#[derive(Clone)]
pub(crate) struct Site<'a> {
    root: Option<&'a Root>,
    declared: Option<usize>,
    /// It is one of these environments, and nothing says which.
    pub candidates: Vec<usize>,
    /// Its own environment has no pools, and those may well be of another.
    pub is_guess: bool,
}

/// Those that have pools. They go by their positions.
pub(crate) struct Environments<'a> {
    declared: &'a [Declared],
    all: IndexSet<Environment<'a>>,
    pub(super) members: Vec<Members>,
    /// The environments of the Terraform roots and plans in each folder.
    by_folder: HashMap<&'a Path, BTreeSet<usize>>,
    /// The roots of which a declared environment names a file of variables.
    chosen_variables: HashSet<(usize, &'a Path)>,
}

impl<'a> Environments<'a> {
    pub fn new(facts: &'a Facts, declared: &'a [Declared]) -> Self {
        let (classes, pools): (Vec<_>, Vec<_>) = (facts.pools.iter().enumerate())
            .partition(|(_, pool)| pool.kind == PoolKind::ComputeClass);
        let pools = pools.into_iter().map(|(at, pool)| (&pool.origin, Some(at)));
        let gaps = facts.gaps.iter().filter(|gap| !gap.is_about_grants);
        let mut things: Vec<_> = pools.chain(gaps.map(|gap| (&gap.origin, None))).collect();
        // What has no root joins the one around it, so roots come first.
        things.sort_by_key(|(origin, _)| origin.root.is_none());
        let (all, members, by_folder, chosen_variables) = Default::default();
        let mut this = Self { declared, all, members, by_folder, chosen_variables };
        for (origin, _) in &things {
            if let Some(Root::Terraform { folder, variables: Some(file) }) = origin.root.as_deref()
            {
                let naming = this.naming(file).into_iter();
                this.chosen_variables.extend(naming.map(|at| (at, folder.as_path())));
            }
        }
        for (origin, pool) in things {
            for at in this.add(origin) {
                this.members[at].pools.extend(pool);
                this.members[at].has_gap |= pool.is_none();
            }
        }
        // A ComputeClass is applied to a cluster, as a step is.
        for (pool, class) in classes {
            let sites = this.sites(&class.origin).into_iter();
            let homes: BTreeSet<_> = sites.flat_map(|site| site.candidates).collect();
            let homes =
                if homes.is_empty() { this.add(&class.origin) } else { Vec::from_iter(homes) };
            homes.into_iter().for_each(|at| this.members[at].pools.push(pool));
        }
        this
    }

    fn add(&mut self, origin: &'a Origin) -> Vec<usize> {
        let root = origin.root.as_deref();
        let mut own: Vec<_> = self.declaring(origin).map(Environment::Declared).collect();
        if own.is_empty() {
            if let (None, Some(around)) = (root, self.around(&origin.file)) {
                return around;
            }
            own.push(root.map_or(Environment::Rest, Environment::Root));
        }
        let own: Vec<_> =
            own.into_iter().map(|environment| self.all.insert_full(environment).0).collect();
        self.members.resize_with(self.all.len(), Members::default);
        if let Some(root @ (Root::Terraform { .. } | Root::Plan { .. })) = root {
            self.by_folder.entry(root.folder()).or_default().extend(&own);
        }
        own
    }

    fn naming(&self, file: &Path) -> Vec<usize> {
        (0..self.declared.len()).filter(|&at| (self.declared[at].has_file)(file)).collect()
    }

    fn declaring(&self, origin: &Origin) -> impl Iterator<Item = usize> {
        (0..self.declared.len()).filter(move |&at| {
            let has = &self.declared[at].has_file;
            match origin.root.as_deref() {
                Some(Root::Terraform { folder, variables: Some(file) })
                    if self.chosen_variables.contains(&(at, folder.as_path())) =>
                {
                    has(file)
                }
                Some(Root::Kustomize { folder }) => {
                    let root = folder.join("kustomization.yaml");
                    has(&root) || has(&origin.file) && self.naming(&root).is_empty()
                }
                _ => has(&origin.file),
            }
        })
    }

    /// Those of the nearest Terraform root above `file`.
    fn around(&self, file: &Path) -> Option<Vec<usize>> {
        let nearest = file.ancestors().find_map(|folder| self.by_folder.get(folder))?;
        Some(nearest.iter().copied().collect())
    }

    /// Each place where a step of this origin is run.
    pub fn sites(&self, origin: &'a Origin) -> Vec<Site<'a>> {
        let root = origin.root.as_deref();
        let alone = |environment| self.all.get_index_of(&environment).map(|at| vec![at]);
        let in_declared = |at| {
            let is_open = |&at: &usize| !matches!(self.all[at], Environment::Declared(_));
            let undeclared = || (0..self.all.len()).filter(is_open).collect();
            let own = alone(Environment::Declared(at));
            let is_guess = own.is_none();
            Site { root, declared: Some(at), candidates: own.unwrap_or_else(undeclared), is_guess }
        };
        let sites: Vec<_> = self.declaring(origin).map(in_declared).collect();
        if !sites.is_empty() {
            return sites;
        }
        let candidates = (root.and_then(|root| alone(Environment::Root(root))))
            .or_else(|| self.around(&origin.file))
            .unwrap_or_else(|| (0..self.all.len()).collect());
        let is_other_overlay = |&at: &usize| match self.all[at] {
            Environment::Root(other @ Root::Kustomize { .. }) => {
                root.is_some_and(|own| own != other)
            }
            _ => false,
        };
        let is_guess = candidates.iter().all(is_other_overlay);
        vec![Site { root, declared: None, candidates, is_guess }]
    }

    /// Whether an object with these origins is deployed at `site`.
    pub fn deploys(&self, site: &Site<'_>, origins: &[Origin]) -> Answer {
        if site.root.is_some() && origins.iter().any(|origin| origin.root.as_deref() == site.root) {
            return Answer::Yes;
        }
        let theirs: Vec<_> = origins.iter().flat_map(|origin| self.declaring(origin)).collect();
        match site.declared {
            Some(ours) if !theirs.is_empty() => theirs.contains(&ours).into(),
            _ => Answer::Maybe,
        }
    }

    /// How a sentence refers to one; `None` if there is no other.
    pub fn title(&self, at: usize) -> Option<String> {
        (self.all.len() > 1).then(|| match self.all[at] {
            Environment::Declared(at) => format!("the environment `{}`", self.declared[at].name),
            Environment::Root(root) => root.to_string(),
            Environment::Rest => "the files that are part of no root".to_owned(),
        })
    }
}
