//! Reads KServe's InferenceServices. Each component is a pod, laid over that of its serving runtime.

use super::field::Field;
use super::library::Library;
use super::pod::Pod;
use super::workload;
use super::yaml::Yaml;
use crate::gke::facts::{Facts, Text};
use crate::model::Document;

const MAIN_CONTAINER: &str = "kserve-container";
const RUNTIME_KINDS: [&str; 2] = ["ServingRuntime", "ClusterServingRuntime"];
/// What the library files a runtime under, for each format that KServe may choose it for.
pub(super) const MODEL_FORMAT: &str = "modelFormat";

pub(super) fn automatic_formats(runtime: &Document) -> impl Iterator<Item = &str> {
    let is_true = |node: Option<crdlint_manifest::Node<'_>>| {
        node.and_then(|flag| flag.as_bool()) == Some(true)
    };
    let is_disabled = is_true(runtime.root().at(&["spec", "disabled"]));
    let formats = runtime.root().items_at(&["spec", "supportedModelFormats"]);
    let formats = formats.filter(move |format| !is_disabled && is_true(format.get("autoSelect")));
    formats.filter_map(|format| format.str_at(&["name"]))
}

pub(super) fn read<'a>(document: &'a Document, library: &mut Library<'a>, facts: &mut Facts) {
    let root = Yaml::of(document);
    let Some(spec) = root.get("spec") else { return };
    if spec.get("predictor").is_none() {
        return workload::read_unless_reached(root, library, facts);
    }
    let mut blank = workload::blank(&root);
    root.get("metadata").inspect(|metadata| blank.read_metadata(metadata));
    for component in
        ["predictor", "transformer", "explainer"].iter().filter_map(|name| spec.get(name))
    {
        let mut pod = blank.clone();
        let runtime =
            component.get("model").and_then(|model| runtime(model, &mut pod, library, facts));
        runtime.inspect(|&runtime| library.reach(runtime));
        let layers = [runtime, Some(component)];
        let mut worker = pod.clone();
        for layer in layers.iter().flatten() {
            pod.merge_spec(layer);
            pod.read_labels(layer.get("labels"), layer.get("annotations"));
            layer.get("workerSpec").inspect(|spec| worker.merge_spec(spec));
        }
        // `model`, or the framework's own name in older services.
        let is_server = |(key, server): &(Text, Yaml<'_>)| {
            *key == "model" || server.get("image").or(server.get("storageUri")).is_some()
        };
        for (_, server) in component.entries().into_iter().flatten().filter(is_server) {
            pod.merge_container(MAIN_CONTAINER, &server);
            server.get("storageUri").inspect(|uri| pod.read_model(uri));
        }
        let listed =
            component.list(&["storageUris"]).into_iter().filter_map(|model| model.get("uri"));
        let variables = component
            .list(&["containers"])
            .into_iter()
            .flat_map(|container| container.list(&["env"]));
        let set = variables.filter(|variable| variable.str("name") == Some("STORAGE_URI"));
        for uri in listed.chain(set.filter_map(|variable| variable.get("value"))) {
            pod.read_model(&uri);
        }
        pod.finish(facts);
        worker.finish(facts);
    }
}

/// Each of its servers mounts the model, and its scheduler does not.
pub(super) fn read_llm(service: Yaml<'_>, facts: &mut Facts) {
    let Some(spec) = service.get("spec") else { return };
    let mut blank = workload::blank(&service);
    blank.is_serverless = false;
    // A configuration that it names may place the pod, or give it a pull secret.
    blank.step.placement.partial = spec.get("baseRefs").is_some();
    let mut server = blank.clone();
    spec.at(&["model", "uri"]).inspect(|uri| server.read_model(uri));
    let others = [&["worker"][..], &["prefill", "template"], &["prefill", "worker"]];
    let others = others.into_iter().filter_map(|keys| spec.at(keys)).map(Some);
    let servers = others.chain([spec.get("template")]).map(|template| (server.clone(), template));
    for (mut pod, template) in
        servers.chain([(blank, spec.at(&["router", "scheduler", "template"]))])
    {
        template.inspect(|template| pod.read_spec(template));
        pod.finish(facts);
    }
}

fn runtime<'a>(
    model: Yaml<'_>,
    pod: &mut Pod,
    library: &Library<'a>,
    facts: &mut Facts,
) -> Option<Yaml<'a>> {
    let Some(name) = model.get("runtime") else {
        return library.find(MODEL_FORMAT, model.at(&["modelFormat", "name"])?);
    };
    let found = library
        .find(RUNTIME_KINDS[0], name)
        .or_else(|| library.spec(RUNTIME_KINDS[1], name, facts));
    // A runtime that is not here may place the pod, or give it a pull secret.
    pod.step.placement.partial |= found.is_none();
    found
}
