//! Reads steps from compiled pipelines and from workloads.

mod argo;
mod built;
mod calls;
mod chart;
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

pub(crate) use chart::read_chart_images;
pub(super) use field::{Field, Placed};
use link::CallOrder;
pub(crate) use link::link;
pub(super) use pod::Pod;
pub(super) use workload::pods as workload_pods;
use yaml::Yaml;

use crate::gke::facts::Facts;
use crate::input::resource::Resource;

/// Reads the resources of one file. Those that call each other wait for [`link`].
pub(super) fn read(resources: &[Resource], facts: &mut Facts) {
    for (index, resource) in resources.iter().enumerate() {
        let (document, first) = (&resource.document, facts.steps.len());
        let root = Yaml::of(document);
        match (document.group(), document.kind()) {
            // A template that adds entries may add the very one whose absence is the fault.
            _ if resource.is_partial || resource.install.is_off => {}
            _ if CallOrder::of(document).is_some() => facts.workflows.push(resource.clone()),
            ("", "ServiceAccount") => credentials::read_service_account(resource, facts),
            ("", "Secret") => credentials::read_secret(resource, facts),
            ("", "Namespace") => credentials::read_namespace(resource, facts),
            ("kubeflow.org", "PodDefault") => credentials::read_pod_default(resource, facts),
            ("", "") | (_, "PipelineVersion") => {
                kfp2::read(document, resources.get(index + 1).map(|next| &next.document), facts)
            }
            ("triggers.tekton.dev", "TriggerTemplate") | ("argoproj.io", "Sensor") => {
                read(&triggered(resource), facts)
            }
            ("serving.kserve.io", "LLMInferenceService") => kserve::read_llm(root, facts),
            (_, "CustomResourceDefinition") => {}
            _ if !workload::may_have_pods(document.root()) => {}
            _ if workload::is_on_cloud_run(document) => {}
            _ => workload::pods(&root).into_iter().for_each(|pod| pod.finish(facts)),
        }
        chart::read(document, facts);
        built::settle(resource, first, facts);
    }
}

/// The objects that a Tekton or Argo Events trigger creates.
fn triggered(trigger: &Resource) -> Vec<Resource> {
    let root = Yaml::of(&trigger.document);
    let argo = root.list(&["spec", "triggers"]).into_iter().filter_map(|trigger| {
        ["k8s", "argoWorkflow"]
            .iter()
            .find_map(|kind| trigger.at(&["template", kind, "source", "resource"]))
    });
    let objects = root.list(&["spec", "resourcetemplates"]).into_iter().chain(argo);
    objects.map(|object| Resource { document: object.to_document(), ..trigger.clone() }).collect()
}
