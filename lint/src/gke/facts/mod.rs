//! The plain facts that readers produce and rules consume. Nothing here parses a file.

mod answer;
mod credentials;
mod grant;
mod identity;
mod network;
mod origin;
mod pool;
mod repositories;
mod scope;
mod service;
mod step;
mod text;

pub(crate) use answer::Answer;
pub(crate) use credentials::{Labels, Named, PodDefault, Secret, ServiceAccount};
pub(crate) use grant::{CreatedAccount, Grant, Remedy};
pub(crate) use identity::{Account, Identity, Language, Scopes, Spelling};
pub(crate) use network::{NetworkPart, Networking};
pub(crate) use origin::{Gap, Origin, Root};
pub(crate) use pool::{Cluster, Machine, Nodes, Pool, PoolKind, Switch, Taint};
pub(crate) use repositories::Repositories;
pub(crate) use scope::{Aliases, Scope};
pub(crate) use service::{Port, PortPick, Service};
pub(crate) use step::{
    MountedKey, Operator, Placement, PullSecret, Requirement, Step, StepImage, StepLanguage,
    Submission, Toleration,
};
pub(crate) use text::Text;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::input::resource::Resource;
use crate::model::{Cause, Document, Hides, Place, Unchecked};

/// Declares [`Facts`], so that `extend` cannot forget a field.
macro_rules! facts {
    ($($(#[$doc:meta])* pub $field:ident: $list:ty,)*) => {
        #[derive(Clone, Default)]
        pub(crate) struct Facts {
            $($(#[$doc])* pub $field: $list,)*
        }

        impl Facts {
            pub fn extend(&mut self, other: Self) {
                $(self.$field.extend(other.$field);)*
            }
        }
    };
}

facts! {
    pub steps: Vec<Step>,
    pub service_accounts: Vec<Named<ServiceAccount>>,
    pub secrets: Vec<Named<Secret>>,
    pub namespaces: Vec<Named<Labels>>,
    pub pod_defaults: Vec<Named<PodDefault>>,
    /// Definitions that may call each other across files. They become steps once all are read.
    pub workflows: Vec<Resource>,
    pub submissions: Vec<Submission>,
    /// The functions that are called from another file; see [`Step::uncalled_function`].
    pub called_functions: Vec<Place>,
    /// Objects that define pools or grants. They are read once kustomize has built them.
    pub cluster_objects: Vec<Document>,
    pub pools: Vec<Pool>,
    pub gaps: Vec<Gap>,
    pub machines: Vec<Machine>,
    /// The names of the machines that some other object says are control planes.
    pub control_planes: Vec<Text>,
    pub grants: Vec<Grant>,
    pub created_accounts: Vec<CreatedAccount>,
    /// The name of each, and whether it can download an image.
    pub custom_roles: Vec<(Text, Answer)>,
    pub created_repositories: Vec<Repositories>,
    /// Those in the values or the helpers of a chart that no step is known to run.
    pub chart_images: Vec<StepImage>,
    pub networking: Vec<Networking>,
    pub services: Vec<Service>,
    pub port_picks: Vec<PortPick>,
    /// What a module or template gives with its own defaults. It counts only if nothing calls it.
    pub unless_called: Vec<(PathBuf, Facts)>,
    /// The modules, templates, kustomizations and manifests that something calls or deploys.
    pub called: Vec<PathBuf>,
    /// Those that only the base calls. They are still judged, but help nothing else to pull.
    pub dropped: HashSet<PathBuf>,
    pub unknowns: Vec<Unchecked>,
    /// Terraform's sensitive values.
    pub sensitive: Vec<String>,
}

impl Facts {
    pub fn unknown(&mut self, place: Place, message: impl Into<String>) {
        self.unknowns.push(Unchecked::new(place, Cause::Unfollowed, Hides::Fault, message));
    }

    pub fn out_of_budget(&mut self, place: Place, message: impl Into<String>) {
        self.unknowns.push(Unchecked::new(place, Cause::Budget, Hides::Fault, message));
    }

    pub fn gap(&mut self, place: Place, message: String) {
        self.gaps.push(Gap::new(Origin::at(&place), place, message));
    }

    /// `called_before` is the base's [`Self::called`].
    pub fn note_dropped(&mut self, called_before: impl Iterator<Item = PathBuf>) {
        let called: HashSet<_> = self.called.iter().collect();
        self.dropped.extend(called_before.filter(|path| !called.contains(path)));
    }

    /// Whether this change stops deploying what `root` makes of `file`.
    pub fn is_dropped(&self, root: Option<&Root>, file: &Path) -> bool {
        self.dropped.contains(root.map_or(file, Root::folder))
    }

    /// Whether there may be a pool that was not judged.
    pub fn is_in_doubt(&self) -> bool {
        !self.gaps.is_empty() || self.pools.iter().any(|pool| pool.identity.scopes.is_open())
    }

    /// Says what deploys all of its pools, gaps, grants, accounts and networks.
    pub fn set_origin(&mut self, origin: &Origin) {
        let pools = self.pools.iter_mut().map(|pool| &mut pool.origin);
        pools
            .chain(self.gaps.iter_mut().map(|gap| &mut gap.origin))
            .for_each(|slot| slot.clone_from(origin));
        let grants = self.grants.iter_mut().map(|grant| &mut grant.root);
        let accounts = self.created_accounts.iter_mut().map(|account| &mut account.root);
        let networking = self.networking.iter_mut().map(|part| &mut part.root);
        grants.chain(accounts).chain(networking).for_each(|root| root.clone_from(&origin.root));
    }
}
