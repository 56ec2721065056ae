//! Reads Argo workflows, following each call from the entry point so that parameters have values.

use std::collections::HashMap;

use super::calls::Calls;
use super::field::Field;
use super::library::Library;
use super::pod::Pod;
use super::workload;
use super::yaml::{NodeId, Parameters, Yaml};
use crate::gke::facts::{Facts, StepLanguage};
use crate::model::Document;

const MAIN_CONTAINERS: [&str; 3] = ["container", "script", "containerSet"];

/// Reads the templates of `document` that no other workflow has called, and all that they call.
pub(super) fn read<'a>(document: &'a Document, library: &mut Library<'a>, facts: &mut Facts) {
    let root = Yaml::of(document);
    let inner = [&["spec", "workflowSpec"][..], &["spec", "workflow", "spec"], &["spec"]];
    let Some(own) = inner.iter().find_map(|keys| root.at(keys)) else { return };
    let template =
        own.get("workflowTemplateRef").and_then(|reference| referred(reference, library, facts));
    let specs: Vec<_> = template.into_iter().chain([own]).collect();

    let mut globals = Parameters::between("{{", "}}");
    for parameter in specs.iter().flat_map(|spec| spec.list(&["arguments", "parameters"])) {
        if let Some((name, value)) = parameter.str("name").zip(given(parameter)) {
            globals.set(format!("workflow.parameters.{name}"), value.text());
        }
    }
    let mut blank = Pod::new("", own.place(), StepLanguage::Argo);
    blank.step.namespace = root.at(&["metadata", "namespace"]).and_then(|name| name.known());
    for spec in specs.iter().map(|spec| spec.with(&globals)) {
        blank.read_spec(&spec);
        spec.get("podMetadata").inspect(|metadata| blank.read_metadata(metadata));
    }
    let calls = Calls::within(root);
    Workflow { specs, globals, blank, calls, templates: HashMap::new(), library, facts }.read();
}

fn referred<'a>(reference: Yaml<'_>, library: &Library<'a>, facts: &mut Facts) -> Option<Yaml<'a>> {
    let is_cluster_wide = reference.node.get("clusterScope").and_then(|flag| flag.as_bool());
    let kind =
        if is_cluster_wide == Some(true) { "ClusterWorkflowTemplate" } else { "WorkflowTemplate" };
    library.spec(kind, reference.get("name")?, facts)
}

fn given(parameter: Yaml<'_>) -> Option<Yaml<'_>> {
    parameter.get("value").or_else(|| parameter.get("default"))
}

struct Workflow<'a, 'r> {
    /// The WorkflowTemplate's that it is made from, if any, and then its own.
    specs: Vec<Yaml<'a>>,
    globals: Parameters,
    /// What all of its pods share.
    blank: Pod,
    /// Each with the spec that holds the template.
    calls: Calls<'a, Yaml<'a>>,
    /// For each spec, its templates by name.
    templates: HashMap<NodeId, HashMap<&'a str, Yaml<'a>>>,
    library: &'r mut Library<'a>,
    facts: &'r mut Facts,
}

impl<'a> Workflow<'a, '_> {
    fn read(&mut self) {
        let Some(&holder) = self.specs.first() else { return };
        let entry = self.specs.iter().rev().find_map(|spec| spec.str("entrypoint"));
        let is_made_from_template = self.specs.len() > 1;
        if let Some(template) = entry.and_then(|name| self.template(holder, name))
            && (is_made_from_template || !self.library.is_reached(template))
        {
            let globals = self.globals.clone();
            let arguments =
                self.specs.iter().flat_map(|spec| spec.list(&["arguments", "parameters"]));
            self.call(holder, template, &arguments.collect::<Vec<_>>(), &globals);
            self.drain();
        }
        // Exit handlers, hooks and a library's templates. Callers go first, to pass their
        // arguments.
        let mut others = holder.list(&["templates"]);
        others.sort_by_key(|template| calls_in(*template).is_empty());
        for template in others {
            if !self.library.is_reached(template) && !self.calls.budget.is_spent() {
                self.call(holder, template, &[], &self.globals.clone());
                self.drain();
            }
        }
    }

    fn template(&mut self, holder: Yaml<'a>, name: &str) -> Option<Yaml<'a>> {
        let by_name = self.templates.entry(holder.id()).or_insert_with(|| {
            let templates = holder.list(&["templates"]).into_iter();
            templates.filter_map(|template| Some((template.str("name")?, template))).collect()
        });
        by_name.get(name).copied()
    }

    fn call(&mut self, holder: Yaml<'a>, callee: Yaml<'a>, passed: &[Yaml<'a>], from: &Parameters) {
        let mut parameters = self.globals.clone();
        let passed: HashMap<_, _> =
            passed.iter().map(|&argument| (argument.str("name"), argument)).collect();
        for input in callee.list(&["inputs", "parameters"]) {
            let Some(name) = input.str("name") else { continue };
            let value = match passed.get(&Some(name)) {
                Some(&argument) => given(argument).map(|value| value.with(from).text()),
                None => given(input).map(|value| value.with(&self.globals).text()),
            };
            if let Some(value) = value {
                parameters.set(format!("inputs.parameters.{name}"), value);
            }
        }
        self.library.reach(callee);
        self.calls.push(callee, parameters, holder, self.facts);
    }

    fn drain(&mut self) {
        while let Some((template, parameters, holder)) = self.calls.pop() {
            self.read_pod(holder, template.with(&parameters), &parameters);
            for task in calls_in(template) {
                if self.calls.budget.is_spent() {
                    break;
                }
                let Some((holder, callee)) = self.callee(holder, task, &parameters) else {
                    continue;
                };
                let arguments = task.list(&["arguments", "parameters"]);
                let items = task.list(&["withItems"]);
                if items.is_empty() {
                    self.call(holder, callee, &arguments, &parameters);
                }
                for item in items {
                    if self.calls.budget.is_spent() {
                        break;
                    }
                    self.call(holder, callee, &arguments, &with_item(&parameters, item));
                }
            }
        }
    }

    /// The template that `task` calls, after the spec that holds it.
    fn callee(
        &mut self,
        holder: Yaml<'a>,
        task: Yaml<'a>,
        parameters: &Parameters,
    ) -> Option<(Yaml<'a>, Yaml<'a>)> {
        if let Some(inline) = task.get("inline") {
            return Some((holder, inline));
        }
        let (holder, naming) = match task.get("templateRef") {
            Some(reference) => {
                (referred(reference.with(parameters), self.library, self.facts)?, reference)
            }
            None => (holder, task),
        };
        Some((holder, self.template(holder, &naming.with(parameters).string("template")?)?))
    }

    fn read_pod(&mut self, holder: Yaml<'_>, template: Yaml<'_>, parameters: &Parameters) {
        if let Some(manifest) = template.at(&["resource", "manifest"]) {
            let mut pods = Vec::new();
            if !manifest.read_quoted(|object| pods.extend(workload::pods(&object))) {
                self.facts.unknown(manifest.place(), "this manifest is not YAML until it runs");
            }
            pods.into_iter().for_each(|pod| pod.finish(self.facts));
        }
        if MAIN_CONTAINERS.iter().all(|key| template.get(key).is_none()) {
            return;
        }
        let specs = self.specs.iter().map(|spec| spec.with(parameters));
        let layers: Vec<_> = specs
            .clone()
            .filter_map(|spec| spec.get("templateDefaults"))
            .chain([template])
            .collect();
        let mut pod = self.blank.clone();
        pod.step.name = template.str("name").unwrap_or("inline").to_owned();
        pod.step.place = template.get("name").unwrap_or(template).place();
        // A template that is borrowed from elsewhere shows its key by the volumes declared beside
        // it.
        if self.specs.iter().all(|spec| spec.id() != holder.id()) {
            pod.read_volumes(&holder.with(parameters));
        }
        layers.iter().for_each(|&layer| read_template(layer, &mut pod));
        for patch in specs.chain(layers).filter_map(|layer| layer.get("podSpecPatch")) {
            read_patch(patch, &mut pod);
        }
        pod.finish(self.facts);
    }
}

/// The tasks of a DAG, or the steps of a sequence.
fn calls_in(template: Yaml<'_>) -> Vec<Yaml<'_>> {
    let groups = template.list(&["steps"]).into_iter();
    let steps = groups.flat_map(|group| group.items().unwrap_or_else(|| vec![group]));
    steps.chain(template.list(&["dag", "tasks"])).collect()
}

fn with_item(parameters: &Parameters, item: Yaml<'_>) -> Parameters {
    let item = item.with(parameters);
    let mut extended = parameters.clone();
    extended.set("item".to_owned(), item.text());
    for (key, value) in item.entries().unwrap_or_default() {
        extended.set(format!("item.{key}"), value.text());
    }
    extended
}

fn read_template(template: Yaml<'_>, pod: &mut Pod) {
    let set = template.list(&["containerSet", "containers"]);
    let main = MAIN_CONTAINERS.iter().filter_map(|key| template.get(key));
    main.for_each(|container| pod.merge_container("main", &container));
    set.iter().for_each(|container| pod.read_container(container));
    // A template has no `imagePullSecrets`: Argo drops the field.
    let pull_secrets = pod.step.pull_secrets.clone();
    pod.read_spec(&template);
    pod.step.pull_secrets = pull_secrets;
    if let Some(metadata) = template.get("metadata") {
        pod.read_metadata(&metadata);
    }
}

fn read_patch(patch: Yaml<'_>, pod: &mut Pod) {
    if !patch.read_quoted(|spec| pod.merge_spec(&spec)) {
        pod.step.placement.partial = true;
        pod.doubt_pull_secrets(patch.place());
    }
}
