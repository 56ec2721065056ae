//! Reads steps from compiled pipelines and from workloads.

mod argo;
mod calls;
mod credentials;
mod field;
mod kfp2;
mod kserve;
mod library;
mod link;
pub(super) mod package;
mod pod;
mod scheduling;
mod spark;
mod tekton;
#[cfg(test)]
pub(super) mod tests;
mod trainer;
mod workload;
mod yaml;

pub(super) use field::{Field, Placed};
use link::CallOrder;
pub(crate) use link::link;
pub(super) use pod::Pod;
pub(super) use workload::pods as workload_pods;
use yaml::Yaml;

use crate::gke::facts::Facts;
use crate::model::Document;

/// Reads the documents of one file. Those that call each other wait for [`link`].
pub(super) fn read(documents: &[Document], facts: &mut Facts) {
    for (index, document) in documents.iter().enumerate() {
        let root = Yaml::of(document);
        match (document.group(), document.kind()) {
            _ if CallOrder::of(document).is_some() => facts.workflows.push(document.clone()),
            ("", "ServiceAccount") => credentials::read_service_account(root, facts),
            ("", "Secret") => credentials::read_secret(root, facts),
            ("", "Namespace") => credentials::read_namespace(root, facts),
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
