//! What can be decided about steps only once every file is read.

use std::collections::HashSet;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};

use super::library::Library;
use super::{argo, kserve, tekton, trainer};
use crate::gke::facts::{Facts, Origin, Step};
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
    workflows.sort_by_key(CallOrder::of);
    let mut library = Library::new(&workflows);
    for document in &workflows {
        let read = match document.group() {
            "tekton.dev" => tekton::read,
            "trainer.kubeflow.org" => trainer::read,
            "serving.kserve.io" | "serving.kubeflow.org" => kserve::read,
            _ => argo::read,
        };
        let first = facts.steps.len();
        read(document, &mut library, facts);
        let caller = Origin { file: document.source.path.clone(), root: None };
        facts.steps[first..].iter_mut().for_each(|step| step.origins = vec![caller.clone()]);
    }

    let called: HashSet<_> = facts.called_functions.iter().map(position).collect();
    let has_caller = |step: &Step| {
        step.uncalled_function.as_ref().is_some_and(|it| called.contains(&position(it)))
    };
    let mut distinct = IndexMap::<_, (Step, IndexSet<Origin>)>::new();
    for mut step in facts.steps.drain(..).filter(|step| !has_caller(step)) {
        let origins = std::mem::take(&mut step.origins);
        distinct.entry(fingerprint(&step)).or_insert((step, IndexSet::new())).1.extend(origins);
    }
    let joined = |(step, origins)| Step { origins: Vec::from_iter(origins), ..step };
    facts.steps.extend(distinct.into_values().map(joined));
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
        step.placement.clone(),
    )
}
