//! Reads the pods of ordinary workloads.

use crdlint_manifest::Node;

use super::field::Field;
use super::library::Library;
use super::pod::Pod;
use super::spark;
use super::yaml::Yaml;
use crate::gke::facts::{Facts, StepLanguage};
use crate::model::Document;

/// How far below `spec` a pod may be. A JobSet's is the deepest seen, at 6.
const DEEPEST_POD: usize = 8;

/// A quick look, which spares most objects the search of [`pods`].
pub(super) fn may_have_pods(object: Node<'_>) -> bool {
    object.has_text(&|text| text == "containers" || text.ends_with("SparkApplication"))
}

/// Cloud Run takes Knative's objects, with settings that only it has. `gcloud` names itself on both.
pub(super) fn is_on_cloud_run(object: &Document) -> bool {
    let (root, group) = (object.root(), object.group());
    let holders = [Some(root), root.at(&["spec", "template"])].into_iter().flatten();
    let annotations = holders.filter_map(|holder| holder.at(&["metadata", "annotations"]));
    let mut settings = annotations
        .flat_map(Node::entries)
        .filter_map(|(key, _)| key.strip_prefix("run.googleapis.com/"));
    group == "run.googleapis.com"
        || group == "serving.knative.dev"
            && (root.at(&["metadata", "labels", "cloud.googleapis.com/location"]).is_some()
                || settings.any(|key| !key.starts_with("client-") && key != "launch-stage"))
}

/// Finds pod specs by their shape, so that Deployments, TFJobs and Notebooks are all one case.
pub(crate) fn pods(object: &impl Field) -> Vec<Pod> {
    if object.string("kind").is_some_and(|kind| kind.ends_with("SparkApplication")) {
        return spark::pods(object);
    }
    let mut pods = Vec::new();
    if let Some(spec) = object.get("spec") {
        search(object, &spec, DEEPEST_POD, &blank(object), &mut pods);
    }
    pods
}

/// A runtime that nothing uses is judged alone.
pub(super) fn read_unless_reached(object: Yaml<'_>, library: &Library<'_>, facts: &mut Facts) {
    if object.get("spec").is_some_and(|spec| !library.is_reached(spec)) {
        pods(&object).into_iter().for_each(|pod| pod.finish(facts));
    }
}

/// A pod with nothing but the name and namespace of `object`.
pub(super) fn blank(object: &impl Field) -> Pod {
    let metadata = object.get("metadata");
    let name = metadata
        .as_ref()
        .and_then(|metadata| metadata.get("name").or_else(|| metadata.get("generateName")));
    let name = name.as_ref().unwrap_or(object).text();
    // What stands in for a template's action is no name to show.
    let file = name.place.source.path.file_stem().filter(|_| name.value.contains("$("));
    let shown = file.and_then(|file| file.to_str()).unwrap_or(&name.value);
    let mut blank = Pod::new(shown, name.place.clone(), StepLanguage::PodSpec);
    blank.step.namespace = metadata.and_then(|metadata| metadata.get("namespace")?.known());
    let kind = object.string("kind").unwrap_or_default();
    blank.step.added_labels = added_labels(&kind);
    blank.is_serverless = is_serverless(object);
    if kind == "Notebook" {
        blank.read_labels(object.at(&["metadata", "labels"]), None);
    }
    blank
}

/// KServe goes through Knative unless it is told not to.
fn is_serverless(object: &impl Field) -> bool {
    let mode = object.at(&["metadata", "annotations", "serving.kserve.io/deploymentMode"]);
    match object.string("apiVersion").unwrap_or_default().split('/').next() {
        Some("serving.knative.dev") => true,
        Some("serving.kserve.io" | "serving.kubeflow.org") => !matches!(
            mode.and_then(|mode| mode.known()).as_deref(),
            Some("ModelMesh" | "RawDeployment" | "Standard")
        ),
        _ => false,
    }
}

fn added_labels(kind: &str) -> &'static [&'static str] {
    match kind {
        "Job" | "CronJob" => &["batch.kubernetes.io/", "job-name"],
        "Notebook" => &["notebook-name", "statefulset"],
        "InferenceService" | "ServingRuntime" | "ClusterServingRuntime" => {
            &["serving.", "component"]
        }
        "SparkApplication" | "ScheduledSparkApplication" => &["spark"],
        "TrainJob" | "TrainingRuntime" | "ClusterTrainingRuntime" | "JobSet" => {
            &["jobset.sigs.k8s.io/", "batch.kubernetes.io/", "trainer.kubeflow.org/"]
        }
        _ if kind.ends_with("Job") => &["training.kubeflow.org/"],
        _ => &[],
    }
}

fn search<F: Field>(parent: &F, field: &F, depth: usize, blank: &Pod, pods: &mut Vec<Pod>) {
    if field.list(&["containers"]).iter().any(|container| container.get("image").is_some()) {
        let mut pod = blank.clone();
        pod.read_spec(field);
        if let Some(metadata) = parent.get("metadata") {
            pod.read_metadata(&metadata);
        }
        pods.push(pod);
    } else if depth > 0 {
        for child in field.children() {
            search(field, &child, depth - 1, blank, pods);
        }
    }
}
