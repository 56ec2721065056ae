//! Reads steps from compiled pipelines and from workloads.

mod argo;
mod calls;
mod field;
mod kfp2;
mod library;
pub(super) mod package;
mod pod;
mod scheduling;
mod tekton;
#[cfg(test)]
pub(super) mod tests;
mod workload;
mod yaml;

use std::collections::HashSet;

pub(super) use field::{Field, Text, UNKNOWN};
use library::Library;
pub(super) use pod::Pod;
pub(super) use workload::pods as workload_pods;
use yaml::Yaml;

use crate::facts::{Facts, Step};
use crate::source::{Document, Place};

/// Reads the documents of one file. Argo's and Tekton's wait for [`settle`].
pub(super) fn read(documents: &[Document], facts: &mut Facts) {
    for (index, document) in documents.iter().enumerate() {
        let root = Yaml::of(document);
        match (document.group(), document.kind()) {
            _ if call_order(document).is_some() => facts.workflows.push(document.clone()),
            ("", "ServiceAccount") => workload::read_service_account(root, facts),
            ("", "Secret") => workload::read_secret(root, facts),
            ("", "") | (_, "PipelineVersion") => {
                kfp2::read(document, documents.get(index + 1), facts)
            }
            ("triggers.tekton.dev", "TriggerTemplate") | ("argoproj.io", "Sensor") => {
                read(&triggered(document), facts)
            }
            (_, "CustomResourceDefinition") => {}
            _ => workload::pods(&root).into_iter().for_each(|pod| pod.finish(facts)),
        }
    }
}

/// The objects that a Tekton or Argo Events trigger creates.
fn triggered(trigger: &Document) -> Vec<Document> {
    let root = trigger.root();
    let argo = root.items_at(&["spec", "triggers"]).filter_map(|trigger| {
        ["k8s", "argoWorkflow"]
            .iter()
            .find_map(|kind| trigger.at(&["template", kind, "source", "resource"]))
    });
    let objects = root.items_at(&["spec", "resourcetemplates"]).chain(argo);
    objects.map(|object| Document::new(&trigger.source, object)).collect()
}

/// For a workflow definition, a rank that puts callers before what they may call.
fn call_order(document: &Document) -> Option<u8> {
    Some(match (document.group(), document.kind()) {
        ("argoproj.io", "Workflow" | "CronWorkflow") | ("kubeflow.org", "ScheduledWorkflow") => 0,
        ("tekton.dev", "PipelineRun" | "TaskRun") => 0,
        ("argoproj.io", "WorkflowTemplate")
            if document.root().at(&["spec", "entrypoint"]).is_some() =>
        {
            1
        }
        ("argoproj.io", "WorkflowTemplate") | ("tekton.dev", "Pipeline") => 2,
        ("argoproj.io", "ClusterWorkflowTemplate") | ("tekton.dev", "Task" | "ClusterTask") => 3,
        _ => return None,
    })
}

/// Once every file is read, joins definitions to their callers in other files.
pub(crate) fn settle(facts: &mut Facts) {
    let mut workflows = std::mem::take(&mut facts.workflows);
    workflows.sort_by_key(call_order);
    let mut library = Library::new(&workflows);
    for document in &workflows {
        let read = if document.group() == "tekton.dev" { tekton::read } else { argo::read };
        read(document, &mut library, facts);
    }

    let called: HashSet<_> = facts.called_functions.iter().map(position).collect();
    let mut seen = HashSet::new();
    facts.steps.retain(|step| {
        let has_caller =
            step.uncalled_function.as_ref().is_some_and(|it| called.contains(&position(it)));
        !has_caller && seen.insert(identity(step))
    });
}

fn position(place: &Place) -> impl Eq + std::hash::Hash + use<> {
    (place.source.path.clone(), place.source.part().map(str::to_owned), place.span.start)
}

/// A template that is called twice makes one step, unless the calls differ in how it pulls.
fn identity(step: &Step) -> impl Eq + std::hash::Hash + use<> {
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
