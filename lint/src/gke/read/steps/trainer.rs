//! Reads Kubeflow Trainer's TrainJobs. The runtime has the pods, and the job changes them.

use super::field::Field;
use super::library::Library;
use super::pod::Pod;
use super::workload;
use super::yaml::Yaml;
use crate::gke::facts::{Facts, StepLanguage};
use crate::model::Document;

/// The name of the job that trains, and of its main container.
const NODE: &str = "node";
const STEP_LABEL: &str = "trainer.kubeflow.org/trainjob-ancestor-step";
const JOBS: [&str; 3] = ["template", "spec", "replicatedJobs"];
const POD: [&str; 3] = ["template", "spec", "template"];

pub(super) fn read<'a>(document: &'a Document, library: &mut Library<'a>, facts: &mut Facts) {
    let root = Yaml::of(document);
    let Some((spec, reference)) = root.get("spec").zip(root.at(&["spec", "runtimeRef"])) else {
        return workload::read_unless_reached(root, library, facts);
    };
    let kind = reference.str("kind").unwrap_or("ClusterTrainingRuntime");
    let runtime = reference.get("name").and_then(|name| library.spec(kind, name, facts));
    let mut blank = workload::blank(&root);
    blank.step.language = StepLanguage::TrainJob;
    let Some(runtime) = runtime else {
        // A runtime that is not here may place the pod, or give it a pull secret.
        blank.step.placement.partial = true;
        return finish(blank, spec, NODE, true, facts);
    };
    library.reach(runtime);
    for job in runtime.list(&JOBS) {
        let (mut pod, name) = (blank.clone(), job.str("name").unwrap_or_default());
        job.at(&POD).inspect(|template| pod.merge_template(template));
        let label =
            job.at(&["template", "metadata", "labels"]).and_then(|labels| labels.str(STEP_LABEL));
        finish(pod, spec, name, name == NODE || label == Some("trainer"), facts);
    }
}

/// Applies what a TrainJob says of one job's pod, in each form that the API has had.
fn finish(mut pod: Pod, spec: Yaml<'_>, job: &str, is_trainer: bool, facts: &mut Facts) {
    let is_job = |named: &Yaml<'_>| named.str("name") == Some(job);
    let targets_job = |entry: &Yaml<'_>| entry.list(&["targetJobs"]).iter().any(is_job);
    for change in spec.list(&["podSpecOverrides"]).into_iter().filter(targets_job) {
        pod.merge_spec(&change);
    }
    let patches = spec.list(&["runtimePatches"]).into_iter();
    let patched = patches
        .filter_map(|patch| patch.get("trainingRuntimeSpec"))
        .flat_map(|patch| patch.list(&JOBS));
    let overrides = spec.list(&["podTemplateOverrides"]).into_iter().filter(targets_job);
    for template in overrides.chain(patched.filter(is_job).filter_map(|job| job.at(&POD))) {
        pod.merge_template(&template);
    }
    if let Some(trainer) = spec.get("trainer").filter(|_| is_trainer) {
        pod.merge_container(NODE, &trainer);
    }
    pod.finish(facts);
}
