//! Gathers a [`Step`] from the pieces of a pod that each format keeps in its own places.

use std::collections::BTreeMap;

use super::field::{Field, Placed};
use super::scheduling;
use crate::gke::facts::{
    Facts, MountedKey, Origin, Placement, PullSecret, Step, StepImage, StepLanguage, Text,
};
use crate::model::Place;

/// The variables that point Google's libraries and `gcloud` at a key file.
const KEY_VARIABLES: &[&str] =
    &["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"];

/// How the labels begin that each engine adds to a pod, and Kubeflow Pipelines through it.
const ARGO_LABELS: &[&str] = &["workflows.argoproj.io/", "pipelines.kubeflow.org/", "pipeline/"];
const TEKTON_LABELS: &[&str] =
    &["tekton.dev/", "app.kubernetes.io/managed-by", "pipelines.kubeflow.org/", "pipeline/"];

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "sidecars"];

#[derive(Clone)]
pub(crate) struct Pod {
    /// Everything but the images and the key.
    pub step: Step,
    /// Each after the name of its container.
    images: Vec<(Option<Text>, Placed)>,
    /// Knative makes its pods.
    pub is_serverless: bool,
    /// The images that are mounted, and not run.
    mounted_images: Vec<Placed>,
    key_paths: Vec<Text>,
    mounts: Vec<Mount>,
    /// A volume's name, and the Secret in it.
    secrets: BTreeMap<Text, Placed>,
}

#[derive(Clone)]
struct Mount {
    volume: Text,
    path: Text,
}

impl Pod {
    pub fn new(name: &str, place: Place, language: StepLanguage) -> Self {
        let step = Step {
            name: name.to_owned(),
            origins: vec![Origin::at(&place)],
            place,
            language,
            images: Vec::new(),
            key: None,
            pull_secrets: Vec::new(),
            namespace: None,
            service_account: (!language.is_kfp()).then(|| "default".into()),
            labels: BTreeMap::new(),
            added_labels: match language {
                StepLanguage::Tekton => TEKTON_LABELS,
                _ => ARGO_LABELS,
            },
            annotations: BTreeMap::new(),
            placement: Placement::default(),
            uncalled_function: None,
            package: None,
        };
        Self {
            step,
            images: Vec::new(),
            is_serverless: false,
            mounted_images: Vec::new(),
            key_paths: Vec::new(),
            mounts: Vec::new(),
            secrets: BTreeMap::new(),
        }
    }

    /// Reads what `spec` has of a pod spec, over what was read before.
    pub fn read_spec(&mut self, spec: &impl Field) {
        for key in CONTAINER_LISTS {
            spec.list(&[key]).iter().for_each(|container| self.read_container(container));
        }
        if let Some(list) = spec.get("imagePullSecrets") {
            self.step.pull_secrets = pull_secrets(&list, self.step.language);
        }
        self.read_volumes_and_account(spec);
        scheduling::read(spec, &mut self.step.placement);
    }

    /// Reads `patch` as a strategic merge does: containers and pull secrets go by their names, and
    /// the node selector by its keys.
    pub fn merge_spec(&mut self, patch: &impl Field) {
        for container in CONTAINER_LISTS.iter().flat_map(|key| patch.list(&[key])) {
            match container.string("name") {
                Some(name) => self.merge_container(&name, &container),
                None => self.read_container(&container),
            }
        }
        patch.get("imagePullSecrets").inspect(|list| self.add_pull_secrets(list));
        self.read_volumes_and_account(patch);
        scheduling::merge(patch, &mut self.step.placement);
    }

    pub fn merge_template(&mut self, template: &impl Field) {
        template.get("spec").inspect(|spec| self.merge_spec(spec));
        template.get("metadata").inspect(|metadata| self.read_metadata(metadata));
    }

    pub fn merge_container(&mut self, name: &str, container: &impl Field) {
        container.get("image").inspect(|image| self.set_image(name, image));
        self.read_container_settings(container);
    }

    pub fn set_image(&mut self, container: &str, image: &impl Field) {
        self.images.retain(|(name, _)| name.as_deref() != Some(container));
        self.images.extend(image.texts().into_iter().map(|image| (Some(container.into()), image)));
    }

    fn read_volumes_and_account(&mut self, spec: &impl Field) {
        self.read_volumes(spec);
        if let Some(name) = spec.string("serviceAccountName").or(spec.string("serviceAccount")) {
            self.step.service_account = Some(name);
        }
    }

    pub fn add_pull_secrets(&mut self, list: &impl Field) {
        self.step.pull_secrets.extend(pull_secrets(list, self.step.language));
    }

    pub fn add_pull_secret(&mut self, name: Text, place: &Place) {
        self.step.pull_secrets.push(PullSecret::new(name, place.clone()));
    }

    pub fn point_at_key(&mut self, path: Text) {
        self.key_paths.push(path);
    }

    pub fn read_node_selector(&mut self, labels: &impl Field) {
        scheduling::read_selector(labels, &mut self.step.placement);
    }

    pub fn read_metadata(&mut self, metadata: &impl Field) {
        self.read_labels(metadata.get("labels"), metadata.get("annotations"));
    }

    pub fn read_labels<F: Field>(&mut self, labels: Option<F>, annotations: Option<F>) {
        let step = &mut self.step;
        for (given, map) in [(labels, &mut step.labels), (annotations, &mut step.annotations)] {
            let entries = given.and_then(|map| map.entries()).unwrap_or_default();
            map.extend(entries.into_iter().map(|(key, value)| (key, value.text().value)));
        }
    }

    pub fn read_container(&mut self, container: &impl Field) {
        let images = container.get("image").into_iter().flat_map(|image| image.texts());
        self.images.extend(images.map(|image| (container.string("name"), image)));
        self.read_container_settings(container);
    }

    /// All but the image.
    pub fn read_container_settings(&mut self, container: &impl Field) {
        for variable in container.list(&["env"]) {
            if variable.string("name").is_some_and(|name| KEY_VARIABLES.contains(&&*name)) {
                let unknown = || variable.get("valueFrom").map(|_| Text::unknown());
                self.key_paths.extend(variable.string("value").or_else(unknown));
            }
        }
        for mount in container.list(&["volumeMounts"]) {
            if let Some((volume, path)) = mount.string("name").zip(mount.string("mountPath")) {
                self.mounts.push(Mount { volume, path });
            }
        }
        for key in ["resources", "computeResources", "resourcesPerNode"] {
            if let Some(count) = container.at(&[key, "limits", "nvidia.com/gpu"]) {
                self.ask_for_gpus(&count);
            }
        }
    }

    pub fn ask_for_gpus(&mut self, count: &impl Field) {
        let count = count.known();
        self.step.placement.partial |= count.is_none();
        self.step.placement.gpu |= count.as_deref() != Some("0");
    }

    pub fn read_volumes(&mut self, spec: &impl Field) {
        spec.list(&["volumes"]).iter().for_each(|volume| self.read_volume(volume));
    }

    fn read_volume(&mut self, volume: &impl Field) {
        let projected = || {
            volume
                .list(&["projected", "sources"])
                .iter()
                .find_map(|source| source.at(&["secret", "name"]))
        };
        self.mounted_images.extend(volume.at(&["image", "reference"]).map(|image| image.text()));
        let Some(name) = volume.string("name") else { return };
        match volume.at(&["secret", "secretName"]).or_else(projected) {
            Some(secret) => self.secrets.insert(name, secret.text()),
            None => self.secrets.remove(&name),
        };
    }

    /// For the formats that mount a Secret with no named volume in between.
    pub fn mount_secret(&mut self, secret: Placed, path: Text) {
        self.secrets.insert(path.clone(), secret);
        self.mounts.push(Mount { volume: path.clone(), path });
    }

    /// KServe mounts a model that is an image.
    pub fn read_model(&mut self, uri: &impl Field) {
        let uri = uri.text();
        let image = uri.value.strip_prefix("oci://").map(|image| uri.value.part(image));
        self.mounted_images.extend(image.map(|value| Placed { value, ..uri.clone() }));
    }

    /// Something that could not be read may give it a pull secret.
    pub fn doubt_pull_secrets(&mut self, place: Place) {
        self.add_pull_secret(Text::unknown(), &place);
    }

    /// Adds the step to `facts`, if it has a container.
    pub fn finish(self, facts: &mut Facts) {
        let key = self.key();
        let Self { mut step, images, mounted_images, is_serverless, .. } = self;
        if images.is_empty() && mounted_images.is_empty() {
            return;
        }
        let name = &step.name;
        for secret in
            step.pull_secrets.iter().filter(|secret| key.is_some() && secret.name.is_hole())
        {
            let message = format!("step `{name}` may get a pull secret here");
            facts.unknown(secret.place.clone(), message);
        }
        let run = images.into_iter().map(|(_, image)| (image, is_serverless));
        let mounted = mounted_images.into_iter().map(|image| (image, false));
        for (Placed { value, place, origin, why }, is_serverless) in run.chain(mounted) {
            if has_unknown_registry(&value) {
                let why = why.unwrap_or_else(|| format!("nothing here fills in `{value}`"));
                let message = format!("the image of step `{name}` is unknown: {why}");
                facts.unknown(place.clone(), message);
            }
            let origin = origin.filter(|origin| *origin != place);
            let is_resolved_early = is_serverless && !value.contains('@');
            step.images.push(StepImage { reference: value, place, origin, is_resolved_early });
        }
        scheduling::tolerate_chosen_nodes(&mut step.placement);
        facts.steps.push(Step { key, ..step });
    }

    fn key(&self) -> Option<MountedKey> {
        let mounted = || {
            self.mounts
                .iter()
                .filter_map(|Mount { volume, path }| Some((self.secrets.get(volume)?, path)))
        };
        let key = |secret: &Placed, file: Option<Text>| MountedKey {
            secret: secret.value.clone(),
            file: file
                .and_then(|file| file.known().filter(|file| !file.is_empty()).map(str::to_owned)),
            place: secret.place.clone(),
        };
        let pointed_at = self.key_paths.first().and_then(|path| {
            let holders =
                mounted().filter_map(|(secret, mount)| Some((secret, below(mount, path)?)));
            holders
                .min_by_key(|(_, file)| file.len())
                .map(|(secret, file)| key(secret, Some(path.part(file))))
        });
        let well_known = || {
            let (secret, _) = mounted()
                .find(|(secret, _)| MountedKey::KUBEFLOW_SECRETS.contains(&&*secret.value))?;
            Some(key(secret, None))
        };
        // The path is unknown, but the one Secret is all that it can lead to.
        let only_one = || {
            let (secret, mount) = mounted().next()?;
            let is_open = |path: &Text| !path.is_known() || !mount.is_known();
            let is_alone = mounted().all(|(other, _)| other.value == secret.value);
            (is_alone && self.key_paths.iter().any(is_open)).then(|| key(secret, None))
        };
        pointed_at.or_else(well_known).or_else(only_one)
    }
}

/// An unknown region, as in `${REGION}-docker.pkg.dev`, still shows whose registry it is.
fn has_unknown_registry(image: &Text) -> bool {
    let name = image.split(['/', ':']).next().unwrap_or_default();
    !image.part(name).is_known() && !name.ends_with("gcr.io") && !name.ends_with(".pkg.dev")
}

/// The rest of `path`, if it is `mount` or lies below it.
fn below<'a>(mount: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.trim_start_matches('/').strip_prefix(mount.trim_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_start_matches('/'))
}

/// Reads an `imagePullSecrets` list.
pub(super) fn pull_secrets(list: &impl Field, language: StepLanguage) -> Vec<PullSecret> {
    let takes_strings = language.is_kfp() || language == StepLanguage::Spark;
    let Some(items) = list.items() else {
        let Placed { value, place, .. } = list.text();
        let is_bare = language.is_kfp() && value.is_known();
        let name = if is_bare { value } else { Text::unknown() };
        return vec![PullSecret { name, place, is_bare }];
    };
    let secrets = items.iter().map(|item| {
        let name = item.get("name");
        let Placed { value, place, .. } = name.as_ref().unwrap_or(item).text();
        let is_bare = name.is_none() && !takes_strings && value.is_known();
        PullSecret { name: value, place, is_bare }
    });
    secrets.filter(|secret| !secret.name.is_empty()).collect()
}
