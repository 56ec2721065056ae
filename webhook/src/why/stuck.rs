//! The little that is kept of a pod that cannot pull.

use credhook_policy::{CREDENTIAL_VARIABLES, Image};
use k8s_openapi::api::core::v1::{Container, ContainerStatus, Pod, PodSpec, Volume};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::answer::{Answer, Failure};

pub(super) const NODE_POOL: &str = "cloud.google.com/gke-nodepool";

const PULL_ERRORS: [&str; 7] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];
/// Those that admission reads before it adds a pull secret.
const ANNOTATIONS: [&str; 2] = ["credhook.io/inject", "kubernetes.io/config.mirror"];

pub(super) struct StuckPod {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) uid: String,
    pub(super) created: Option<Timestamp>,
    pub(super) node: String,
    /// The node pool that it selects.
    pub(super) pool: Option<String>,
    pub(super) service_account: String,
    pub(super) pull_secrets: Vec<String>,
    /// Those of them that the kubelet says it cannot get.
    pub(super) reported_missing: Vec<String>,
    pub(super) mounted_secrets: Vec<String>,
    /// The mounted Secret in which Google's libraries are told to find their key.
    pub(super) key_secret: Option<String>,
    /// Its labels and annotations, as JSON.
    metadata: String,
    pub(super) pulls: Vec<Pull>,
}

/// A container that waits for an image.
pub(super) struct Pull {
    pub(super) container: String,
    pub(super) image: String,
    pub(super) answer: Option<Answer>,
}

impl StuckPod {
    /// `None` if no pull of its is failing.
    pub(super) fn new(pod: Pod) -> Option<Self> {
        let (metadata, spec, status) = (pod.metadata, pod.spec?, pod.status?);
        let lists = [
            status.init_container_statuses,
            status.container_statuses,
            status.ephemeral_container_statuses,
        ];
        let pulls: Vec<_> = lists
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|status| Pull::new(status, &spec))
            .collect();
        if pulls.is_empty() {
            return None;
        }
        let mut annotations = metadata.annotations.unwrap_or_default();
        annotations.retain(|key, _| ANNOTATIONS.contains(&key.as_str()));
        let key_secret = containers(&spec).find_map(|container| key_secret(container, &spec));
        let listed = spec.image_pull_secrets.into_iter().flatten().map(|secret| secret.name);
        Some(Self {
            namespace: metadata.namespace.unwrap_or_default(),
            name: metadata.name.unwrap_or_default(),
            uid: metadata.uid.unwrap_or_default(),
            created: metadata.creation_timestamp.map(|time| time.0),
            node: spec.node_name.unwrap_or_default(),
            pool: spec.node_selector.and_then(|mut labels| labels.remove(NODE_POOL)),
            service_account: spec.service_account_name.unwrap_or_else(|| "default".into()),
            pull_secrets: listed.filter(|name| !name.is_empty()).collect(),
            reported_missing: Vec::new(),
            mounted_secrets: spec.volumes.iter().flatten().flat_map(secrets_of).cloned().collect(),
            key_secret,
            metadata: json!({"labels": metadata.labels, "annotations": annotations}).to_string(),
            pulls,
        })
    }

    /// The pod as admission would see it if this were its only image.
    pub(super) fn with_only(&self, image: &str) -> String {
        let listed: Vec<_> = self.pull_secrets.iter().map(|name| json!({"name": name})).collect();
        let spec = json!({
            "serviceAccountName": self.service_account,
            "imagePullSecrets": listed,
            "containers": [{"name": "main", "image": image}],
        });
        format!(r#"{{"metadata": {}, "spec": {spec}}}"#, self.metadata)
    }
}

impl Pull {
    fn new(status: ContainerStatus, spec: &PodSpec) -> Option<Self> {
        let waiting = status.state?.waiting?;
        let (reason, message) = (waiting.reason?, waiting.message.unwrap_or_default());
        // A recent kubelet gives the very error of parsing a pull secret as the reason.
        if !PULL_ERRORS.contains(&reason.as_str()) && Failure::of(&reason) != Failure::BadSecret {
            return None;
        }
        // The status can still name the image that was there before an update.
        let container = containers(spec).find(|container| container.name == status.name);
        let own = container.and_then(|container| container.image.as_ref()).unwrap_or(&status.image);
        let mounted = spec
            .volumes
            .iter()
            .flatten()
            .filter_map(|volume| volume.image.as_ref()?.reference.as_ref());
        let named = mounted.chain([own]).filter(|image| message.contains(*image));
        let image = named.max_by_key(|image| image.len()).unwrap_or(own).clone();
        Some(Self { container: status.name, image, answer: Answer::read(&message) })
    }

    pub(super) fn valid_image(&self) -> Option<Image<'_>> {
        Image::parse(&self.image).filter(|_| self.failure() != Some(Failure::InvalidName))
    }

    pub(super) fn failure(&self) -> Option<Failure> {
        self.answer.as_ref().map(|answer| answer.failure)
    }
}

fn containers(spec: &PodSpec) -> impl Iterator<Item = &Container> {
    spec.containers.iter().chain(spec.init_containers.iter().flatten())
}

fn secrets_of(volume: &Volume) -> impl Iterator<Item = &String> {
    let sources = volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten());
    let projected = sources.filter_map(|source| Some(&source.secret.as_ref()?.name));
    volume.secret.iter().filter_map(|secret| secret.secret_name.as_ref()).chain(projected)
}

fn key_secret(container: &Container, spec: &PodSpec) -> Option<String> {
    let mut variables = container.env.iter().flatten();
    let file = variables
        .find(|variable| CREDENTIAL_VARIABLES.contains(&variable.name.as_str()))?
        .value
        .as_ref()?;
    let mounts = container.volume_mounts.iter().flatten();
    let holding = mounts.filter(|mount| std::path::Path::new(file).starts_with(&mount.mount_path));
    let mount = holding.max_by_key(|mount| mount.mount_path.len())?;
    secrets_of(spec.volumes.iter().flatten().find(|volume| volume.name == mount.name)?)
        .next()
        .cloned()
}
