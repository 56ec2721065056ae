//! The plain facts that readers produce and rules consume. Nothing here knows a file format.

mod crd;
mod ignore;
mod kustomization;
mod object;
mod step;

pub(crate) use crd::CrdCopy;
pub(crate) use ignore::Ignore;
pub(crate) use kustomization::{Change, Kustomization, Patch, Target};
pub(crate) use object::Object;
pub(crate) use step::{
    MountedKey, Operator, Placement, PullSecret, Requirement, ServiceAccount, Step, StepImage,
    StepLanguage, Toleration,
};

use crate::source::{Document, Place};

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub crds: Vec<CrdCopy>,
    /// Discovered CRDs that lack a group, names or versions, which are most likely patches.
    pub fragments: Vec<CrdCopy>,
    pub objects: Vec<Object>,
    pub kustomizations: Vec<Kustomization>,
    pub ignores: Vec<Ignore>,
    pub steps: Vec<Step>,
    pub service_accounts: Vec<ServiceAccount>,
    /// The names of the Secrets whose type lets them be pull secrets.
    pub registry_secrets: Vec<String>,
    /// Definitions that may call each other across files. They become steps once all are read.
    pub workflows: Vec<Document>,
    /// The functions that are called from another file; see [`Step::uncalled_function`].
    pub called_functions: Vec<Place>,
    pub unknowns: Vec<Unknown>,
}

/// Something that could not be worked out. It raises nothing; `--verbose` lists it.
#[derive(Clone, Debug)]
pub(crate) struct Unknown {
    pub place: Place,
    /// What is unknown and why, as in "the image of step `train` comes from the environment".
    pub message: String,
}

impl Facts {
    pub fn unknown(&mut self, place: Place, message: impl Into<String>) {
        self.unknowns.push(Unknown { place, message: message.into() });
    }

    pub fn extend(&mut self, other: Self) {
        // Taken apart so that a new field cannot be forgotten.
        let Self {
            crds,
            fragments,
            objects,
            kustomizations,
            ignores,
            steps,
            service_accounts,
            registry_secrets,
            workflows,
            called_functions,
            unknowns,
        } = other;
        self.crds.extend(crds);
        self.fragments.extend(fragments);
        self.objects.extend(objects);
        self.kustomizations.extend(kustomizations);
        self.ignores.extend(ignores);
        self.steps.extend(steps);
        self.service_accounts.extend(service_accounts);
        self.registry_secrets.extend(registry_secrets);
        self.workflows.extend(workflows);
        self.called_functions.extend(called_functions);
        self.unknowns.extend(unknowns);
    }
}
