//! Pods that the files would start: what they run, how they pull and where they may land.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Origin, Text};
use crate::model::{Place, image};

/// One pod that the files would start: a pipeline step, or an ordinary workload.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub name: String,
    pub place: Place,
    /// Each way in which it is started on a cluster.
    pub origins: Vec<Origin>,
    pub language: StepLanguage,
    /// Of its main, init and sidecar containers.
    pub images: Vec<StepImage>,
    pub key: Option<MountedKey>,
    /// A list that could not be read is one entry whose name is unknown.
    pub pull_secrets: Vec<PullSecret>,
    pub namespace: Option<String>,
    /// `None` where Kubeflow Pipelines chooses it.
    pub service_account: Option<Text>,
    /// Those that the files show.
    pub labels: BTreeMap<Text, Text>,
    /// How the keys begin of the labels that its controller may add.
    pub added_labels: &'static [&'static str],
    pub annotations: BTreeMap<Text, Text>,
    pub placement: Placement,
    /// The function that makes this step, if its own file never calls it. A real caller says more.
    pub uncalled_function: Option<Place>,
    /// The file that its pipeline is compiled to.
    pub package: Option<PathBuf>,
}

/// Code that hands a compiled pipeline to Vertex AI, or else to Kubeflow Pipelines.
#[derive(Clone, Debug)]
pub(crate) struct Submission {
    pub package: PathBuf,
    pub is_to_vertex: bool,
}

/// What a step is written in, so that advice can be given in the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepLanguage {
    Argo,
    Tekton,
    Kfp1,
    Kfp2,
    PodSpec,
    Spark,
    TrainJob,
}

impl StepLanguage {
    pub fn is_kfp(self) -> bool {
        matches!(self, Self::Kfp1 | Self::Kfp2)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct StepImage {
    pub reference: Text,
    /// Where the step is given it.
    pub place: Place,
    /// Where it is spelt out, if elsewhere: a constant, a parameter's default, a component file.
    pub origin: Option<Place>,
    /// Knative looks its tag up before there is a pod that could be given a pull secret.
    pub is_resolved_early: bool,
}

impl StepImage {
    /// Without its tag or digest, since a new one of those is no new fault.
    pub fn name(&self) -> &str {
        image::split(&self.reference).0
    }
}

/// A Google service account key that a step mounts from a Secret.
#[derive(Clone, Debug)]
pub(crate) struct MountedKey {
    pub secret: Text,
    /// The entry of the Secret that holds it, such as `user-gcp-sa.json`.
    pub file: Option<String>,
    pub place: Place,
}

impl MountedKey {
    /// The Secrets that Kubeflow made for keys, whose name alone shows what they are.
    pub const KUBEFLOW_SECRETS: [&str; 2] = ["user-gcp-sa", "admin-gcp-sa"];
}

#[derive(Clone, Debug)]
pub(crate) struct PullSecret {
    pub name: Text,
    pub place: Place,
    /// It is a string where the server wants `{name: …}`, or where kfp wants a list.
    pub is_bare: bool,
}

impl PullSecret {
    pub fn new(name: Text, place: Place) -> Self {
        Self { name, place, is_bare: false }
    }
}

/// What narrows the nodes that a step can land on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Placement {
    /// All must hold.
    pub selector: Vec<Requirement>,
    /// Required node affinity: one term must hold whole. Empty if there is none.
    pub affinity: Vec<Vec<Requirement>>,
    pub tolerations: Vec<Toleration>,
    /// It asks for `nvidia.com/gpu`.
    pub gpu: bool,
    /// A constraint could not be read and is left out, so this proves nothing.
    pub partial: bool,
}

/// A condition on a node's label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Requirement {
    pub key: String,
    pub operator: Operator,
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

/// `None` stands for any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Toleration {
    pub key: Option<String>,
    pub value: Option<String>,
    pub effect: Option<String>,
}
