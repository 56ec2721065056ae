//! The plain facts that readers produce and rules consume. Nothing here parses a file.

mod grant;
mod identity;
mod pool;
mod scope;
mod service;
mod step;

pub(crate) use grant::Grant;
pub(crate) use identity::{Account, Identity, Language, Scopes, Spelling};
pub(crate) use pool::{Cluster, Machine, Nodes, Pool, PoolKind, Switch, Taint};
pub(crate) use scope::{Aliases, Scope};
pub(crate) use service::{Port, PortPick, Service};
pub(crate) use step::{
    MountedKey, Operator, Placement, PullSecret, Requirement, ServiceAccount, Step, StepImage,
    StepLanguage, Toleration,
};

use std::path::PathBuf;

use crate::document::Document;
use crate::finding::Unknown;
use crate::source::Place;

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub steps: Vec<Step>,
    pub service_accounts: Vec<ServiceAccount>,
    /// The names of the Secrets whose type lets them be pull secrets.
    pub registry_secrets: Vec<String>,
    /// Definitions that may call each other across files. They become steps once all are read.
    pub workflows: Vec<Document>,
    /// The functions that are called from another file; see [`Step::uncalled_function`].
    pub called_functions: Vec<Place>,
    pub pools: Vec<Pool>,
    pub machines: Vec<Machine>,
    /// The names of the machines that some other object says are control planes.
    pub control_planes: Vec<String>,
    pub grants: Vec<Grant>,
    pub services: Vec<Service>,
    pub port_picks: Vec<PortPick>,
    /// What a module or template gives with its own defaults. It counts only if nothing calls it.
    pub unless_called: Vec<(PathBuf, Facts)>,
    /// The modules and templates that something calls.
    pub called: Vec<PathBuf>,
    pub unknowns: Vec<Unknown>,
}

impl Facts {
    pub fn unknown(&mut self, place: Place, message: impl Into<String>) {
        self.unknowns.push(Unknown { place, message: message.into() });
    }

    pub fn extend(&mut self, other: Self) {
        // Taken apart so that a new field cannot be forgotten.
        let Self {
            steps,
            service_accounts,
            registry_secrets,
            workflows,
            called_functions,
            pools,
            machines,
            control_planes,
            grants,
            services,
            port_picks,
            unless_called,
            called,
            unknowns,
        } = other;
        self.steps.extend(steps);
        self.service_accounts.extend(service_accounts);
        self.registry_secrets.extend(registry_secrets);
        self.workflows.extend(workflows);
        self.called_functions.extend(called_functions);
        self.pools.extend(pools);
        self.machines.extend(machines);
        self.control_planes.extend(control_planes);
        self.grants.extend(grants);
        self.services.extend(services);
        self.port_picks.extend(port_picks);
        self.unless_called.extend(unless_called);
        self.called.extend(called);
        self.unknowns.extend(unknowns);
    }
}
