//! What can be decided about steps only once every file is read.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};

use super::library::Library;
use super::{argo, built, kserve, tekton, trainer};
use crate::gke::facts::{Facts, Origin, Step, Submission};
use crate::model::{Document, Place};

/// The kinds of workflow definition, with callers before what they may call.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CallOrder {
    Run,
    TemplateWithEntrypoint,
    Template,
    BuildingBlock,
}

impl CallOrder {
    /// `None` if `document` is no workflow definition.
    pub fn of(document: &Document) -> Option<Self> {
        let has_entrypoint = || document.root().at(&["spec", "entrypoint"]).is_some();
        Some(match (document.group(), document.kind()) {
            ("argoproj.io", "Workflow" | "CronWorkflow")
            | ("kubeflow.org", "ScheduledWorkflow")
            | ("tekton.dev", "PipelineRun" | "TaskRun")
            | ("serving.kserve.io" | "serving.kubeflow.org", "InferenceService")
            | ("trainer.kubeflow.org", "TrainJob") => Self::Run,
            ("argoproj.io", "WorkflowTemplate") if has_entrypoint() => Self::TemplateWithEntrypoint,
            ("argoproj.io", "WorkflowTemplate") | ("tekton.dev", "Pipeline") => Self::Template,
            ("argoproj.io", "ClusterWorkflowTemplate")
            | ("tekton.dev", "Task" | "ClusterTask")
            | ("serving.kserve.io", "ServingRuntime" | "ClusterServingRuntime")
            | ("trainer.kubeflow.org", "TrainingRuntime" | "ClusterTrainingRuntime") => {
                Self::BuildingBlock
            }
            _ => return None,
        })
    }
}

/// Joins definitions to their callers in other files, and keeps each distinct step once.
pub(crate) fn link(facts: &mut Facts) {
    let mut workflows = std::mem::take(&mut facts.workflows);
    workflows.sort_by_key(|workflow| CallOrder::of(&workflow.document));
    let mut library = Library::new(&workflows);
    for workflow in &workflows {
        let document = &workflow.document;
        library.roots = &workflow.install.roots;
        let read = match document.group() {
            "tekton.dev" => tekton::read,
            "trainer.kubeflow.org" => trainer::read,
            "serving.kserve.io" | "serving.kubeflow.org" => kserve::read,
            _ => argo::read,
        };
        let first = facts.steps.len();
        read(document, &mut library, facts);
        built::settle(workflow, first, facts);
    }
    take_off_clusters(facts);

    let called: HashSet<_> = facts.called_functions.iter().map(position).collect();
    let has_caller = |step: &Step| {
        step.uncalled_function.as_ref().is_some_and(|function| called.contains(&position(function)))
    };
    let mut distinct = IndexMap::<_, (Step, IndexSet<Origin>)>::new();
    for mut step in facts.steps.drain(..).filter(|step| !has_caller(step)) {
        let origins = std::mem::take(&mut step.origins);
        distinct.entry(fingerprint(&step)).or_insert((step, IndexSet::new())).1.extend(origins);
    }
    let joined = |(step, origins)| Step { origins: Vec::from_iter(origins), ..step };
    facts.steps.extend(distinct.into_values().map(joined));
}

/// A pipeline that is submitted only to Vertex AI runs on no pool.
fn take_off_clusters(facts: &mut Facts) {
    let mut is_only_on_vertex = HashMap::new();
    for Submission { package, is_to_vertex } in &facts.submissions {
        *is_only_on_vertex.entry(package).or_insert(true) &= is_to_vertex;
    }
    for step in &mut facts.steps {
        let package = step.package.as_ref().unwrap_or(&step.place.source.path);
        if is_only_on_vertex.get(package) == Some(&true) {
            step.origins.clear();
        }
    }
}

fn position(place: &Place) -> impl Eq + Hash + use<> {
    (place.source.path.clone(), place.source.part().map(str::to_owned), place.span.start)
}

/// A template that is called twice makes one step, unless the calls differ in how it pulls.
fn fingerprint(step: &Step) -> impl Eq + Hash + use<> {
    let images: Vec<_> = step.images.iter().map(|image| image.reference.clone()).collect();
    let secrets: Vec<_> = step.pull_secrets.iter().map(|secret| secret.name.clone()).collect();
    let key = step.key.as_ref().map(|key| key.secret.clone());
    let account = (step.namespace.clone(), step.service_account.clone());
    (
        position(&step.place),
        step.name.clone(),
        images,
        secrets,
        key,
        account,
        (step.placement.clone(), step.labels.clone()),
    )
}
