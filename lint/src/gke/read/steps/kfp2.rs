//! Reads compiled kfp 2 pipelines. Their Kubernetes settings are kept apart, in a platform spec.

use std::collections::HashMap;
use std::rc::Rc;

use super::calls::Calls;
use super::field::{Field, Placed};
use super::pod::Pod;
use super::scheduling;
use super::yaml::{Parameters, Yaml};
use crate::gke::facts::{Facts, PullSecret, StepLanguage, Text};
use crate::model::Document;

/// Reads `document` if it is a pipeline spec or holds one. The platform spec may be in `next`.
pub(super) fn read(document: &Document, next: Option<&Document>, facts: &mut Facts) {
    let root = Yaml::of(document);
    let holder = root.get("spec").unwrap_or(root);
    let spec = holder.get("pipelineSpec").or(holder.get("pipeline_spec")).unwrap_or(root);
    let Some((top, executors)) = spec.get("root").zip(spec.at(&["deploymentSpec", "executors"]))
    else {
        return;
    };
    let platform = holder.get("platformSpec").or(holder.get("platform_spec"));
    let settings = platform.or(next.map(Yaml::of)).and_then(|platform| {
        platform.at(&["platforms", "kubernetes", "deploymentSpec", "executors"])
    });
    let (components, executors) = (by_name(spec.get("components")), by_name(Some(executors)));
    let settings = by_name(settings);

    let mut calls = Calls::within(root);
    let none = Parameters::between("{{", "}}");
    calls.push(top, inputs(top, None, &none), None, facts);
    while let Some((component, parameters, task)) = calls.pop() {
        let parameters = Rc::new(parameters);
        for (name, task) in
            component.at(&["dag", "tasks"]).and_then(|tasks| tasks.entries()).unwrap_or_default()
        {
            let callee = task
                .get("componentRef")
                .and_then(|reference| components.get(reference.str("name")?));
            if let Some(&callee) = callee {
                let inner = inputs(callee, Some(task), &parameters);
                if !calls.push(callee, inner, Some((name, Rc::clone(&parameters))), facts) {
                    break;
                }
            }
        }
        let label = component.str("executorLabel").unwrap_or_default();
        if let Some(container) = executors.get(label).and_then(|executor| executor.get("container"))
            && let Some((name, outer)) = task
        {
            let mut pod = Pod::new(&name, container.place(), StepLanguage::Kfp2);
            pod.step.namespace = root.at(&["metadata", "namespace"]).and_then(|name| name.known());
            read_container(container.with(&parameters), &mut pod);
            if let Some(settings) = settings.get(label) {
                read_settings(settings.with(&parameters), &outer, &mut pod);
            }
            pod.finish(facts);
        }
    }
}

fn by_name(map: Option<Yaml<'_>>) -> HashMap<Text, Yaml<'_>> {
    map.and_then(|map| map.entries()).into_iter().flatten().collect()
}

fn expression(name: &str) -> String {
    format!("$.inputs.parameters['{name}']")
}

/// The defaults of `component`, under what `task` passes it from the enclosing DAG's parameters.
fn inputs(component: Yaml<'_>, task: Option<Yaml<'_>>, outer: &Parameters) -> Parameters {
    let mut parameters = Parameters::between("{{", "}}");
    for (name, definition) in by_name(component.at(&["inputDefinitions", "parameters"])) {
        if let Some(default) = definition.get("defaultValue") {
            parameters.set(expression(&name), default.text());
        }
    }
    let passed = by_name(task.and_then(|task| task.at(&["inputs", "parameters"])));
    // A constant may be a template over the other inputs, so those are settled first.
    let (constants, channels): (Vec<_>, Vec<_>) =
        passed.into_iter().partition(|(_, source)| source.get("runtimeValue").is_some());
    for (name, source) in channels {
        parameters.set(expression(&name), resolve(source, outer));
    }
    let settled = parameters.clone();
    for (name, source) in constants {
        parameters.set(expression(&name), resolve(source.with(&settled), outer));
    }
    parameters
}

/// The value of an input: a constant, a parameter of the enclosing DAG, or another task's output.
fn resolve(source: Yaml<'_>, outer: &Parameters) -> Placed {
    let constant = source.at(&["runtimeValue", "constant"]);
    if let Some(constant) =
        constant.or(source.at(&["runtimeValue", "constantValue", "stringValue"]))
    {
        return constant.text();
    }
    let unknown =
        |why: String| Placed { why: Some(why), ..Placed::new(Text::unknown(), source.place()) };
    let Some(name) = source.str("componentInputParameter") else {
        return unknown("it is another task's output".to_owned());
    };
    match outer
        .get(&expression(name))
        .filter(|_| source.get("parameterExpressionSelector").is_none())
    {
        Some(given) => {
            let origin = Some(given.origin.as_ref().unwrap_or(&given.place).clone());
            Placed { place: source.place(), origin, ..given.clone() }
        }
        None => unknown(format!("the parameter `{name}` has no default")),
    }
}

fn read_container(container: Yaml<'_>, pod: &mut Pod) {
    pod.read_container(&container);
    let Some(accelerator) = container.at(&["resources", "accelerator"]) else { return };
    let either = |new: &str, old: &str| accelerator.get(new).or(accelerator.get(old));
    let kind = either("resourceType", "type").and_then(|kind| kind.known());
    if kind.is_none_or(|kind| kind.to_ascii_lowercase().starts_with("nvidia"))
        && let Some(count) = either("resourceCount", "count")
    {
        pod.ask_for_gpus(&count);
    }
}

fn read_settings(settings: Yaml<'_>, outer: &Parameters, pod: &mut Pod) {
    let secret = |entry: Yaml<'_>| match (entry.get("secretName"), entry.get("secretNameParameter"))
    {
        (Some(name), _) => name.text(),
        (None, parameter) => resolve(parameter.unwrap_or(entry), outer),
    };
    for volume in settings.list(&["secretAsVolume"]) {
        pod.mount_secret(secret(volume), volume.string("mountPath").unwrap_or_default());
    }
    for name in settings.list(&["imagePullSecret"]).into_iter().map(secret) {
        pod.step.pull_secrets.push(PullSecret::new(name.value, name.place));
    }
    // What kfp compiles from one string in place of a list.
    let secrets = &mut pod.step.pull_secrets;
    if secrets.len() > 1 && secrets.iter().all(|secret| secret.name.len() == 1) {
        let name = Text::concat(secrets.iter().map(|letter| letter.name.clone()));
        *secrets = vec![PullSecret { name, is_bare: true, place: secrets[0].place.clone() }];
    }
    settings.list(&["initContainers"]).iter().for_each(|container| pod.read_container(container));
    if let Some(metadata) = settings.get("podMetadata") {
        pod.read_metadata(&metadata);
    }

    let placement = &mut pod.step.placement;
    if let Some(labels) = settings.at(&["nodeSelector", "labels"]) {
        scheduling::read_selector(&labels, placement);
    }
    placement.partial |= settings.at(&["nodeSelector", "nodeSelectorJson"]).is_some();
    if let Some(list) = settings.get("tolerations") {
        scheduling::read_tolerations(&list, placement);
    }
    // A term with a weight is only a preference.
    let mut terms = settings.list(&["nodeAffinity"]);
    terms.retain(|term| term.get("weight").is_none());
    scheduling::read_affinity(&terms, placement);
}
