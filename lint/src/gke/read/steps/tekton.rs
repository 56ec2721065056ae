//! Reads Tekton runs, pipelines and tasks. A run says how its pods pull, and a task what they run.

use std::collections::HashMap;

use crdlint_manifest::Budget;

use super::calls::{affords, budget_for};
use super::field::{Field, Placed};
use super::library::Library;
use super::pod::Pod;
use super::yaml::{Parameters, Yaml};
use crate::gke::facts::{Facts, StepLanguage, Text};
use crate::model::Document;

/// A workspace's name, and the Secret that is bound to it.
type Secrets = HashMap<Text, Placed>;

/// Reads `document`, unless it is a definition that has been read on behalf of a caller.
pub(super) fn read<'a>(document: &'a Document, library: &mut Library<'a>, facts: &mut Facts) {
    let root = Yaml::of(document);
    let Some(spec) = root.get("spec").filter(|&spec| !library.is_reached(spec)) else { return };
    let name = document.name().unwrap_or_default();
    let mut pod = Pod::new(
        name,
        root.at(&["metadata", "name"]).unwrap_or(spec).place(),
        StepLanguage::Tekton,
    );
    pod.step.namespace = root.at(&["metadata", "namespace"]).and_then(|name| name.known());
    // Tekton copies these to the pods.
    pod.read_labels(root.at(&["metadata", "labels"]), None);

    let mut reader = Reader { run: spec, budget: budget_for(root), library, facts };
    let mut call =
        Call { parameters: Parameters::between("$(", ")"), secrets: Secrets::new(), pod };
    match document.kind() {
        "Pipeline" => reader.pipeline(spec, call),
        "Task" | "ClusterTask" => reader.task(spec, call),
        kind => {
            call.pass(spec);
            spec.get("taskRunTemplate").inspect(|&template| read_settings(template, &mut call.pod));
            read_settings(spec, &mut call.pod);
            if kind == "TaskRun" {
                reader.called_task(spec, call);
            } else if let Some(pipeline) = reader.callee(spec, "pipeline", "Pipeline") {
                reader.pipeline(pipeline, call);
            }
        }
    }
}

/// What a pipeline or a task is given.
#[derive(Clone)]
struct Call {
    parameters: Parameters,
    secrets: Secrets,
    pod: Pod,
}

impl Call {
    /// Adds the parameters and workspaces of a run, or of a task in a pipeline.
    fn pass(&mut self, caller: Yaml<'_>) {
        let outer = self.parameters.clone();
        let caller = caller.with(&outer);
        for parameter in parameters(caller) {
            if let Some((name, value)) = parameter.str("name").zip(parameter.get("value")) {
                self.set(name, value.text());
            }
        }
        let outer_secrets = self.secrets.clone();
        for binding in caller.list(&["workspaces"]) {
            let Some(name) = binding.string("name") else { continue };
            let passed = || outer_secrets.get(binding.str("workspace").unwrap_or(&name)).cloned();
            match binding.at(&["secret", "secretName"]).map(|name| name.text()).or_else(passed) {
                Some(secret) => self.secrets.insert(name, secret),
                None => self.secrets.remove(&name),
            };
        }
    }

    fn fill_defaults(&mut self, callee: Yaml<'_>) {
        for parameter in parameters(callee) {
            if let Some((name, default)) = parameter.str("name").zip(parameter.get("default"))
                && self.parameters.get(&format!("params.{name}")).is_none()
            {
                self.set(name, default.text());
            }
        }
    }

    fn set(&mut self, name: &str, value: Placed) {
        self.parameters.set(format!("inputs.params.{name}"), value.clone());
        self.parameters.set(format!("params.{name}"), value);
    }
}

fn parameters(holder: Yaml<'_>) -> Vec<Yaml<'_>> {
    [holder.list(&["params"]), holder.list(&["inputs", "params"])].concat()
}

/// Reads what a run, its template or its entry for one task says about pods.
fn read_settings(settings: Yaml<'_>, pod: &mut Pod) {
    for template in ["podTemplate", "taskPodTemplate"].iter().filter_map(|key| settings.get(key)) {
        pod.read_spec(&template);
        pod.read_container_settings(&template);
    }
    let keys = ["serviceAccountName", "taskServiceAccountName", "serviceAccount"];
    if let Some(account) = keys.iter().find_map(|key| settings.string(key)) {
        pod.step.service_account = Some(account);
    }
}

struct Reader<'a, 'r> {
    /// The spec of the document being read.
    run: Yaml<'a>,
    budget: Budget,
    library: &'r mut Library<'a>,
    facts: &'r mut Facts,
}

impl<'a> Reader<'a, '_> {
    /// The spec that `caller` embeds as `{what}Spec` or names in `{what}Ref`.
    fn callee(&mut self, caller: Yaml<'a>, what: &str, kind: &str) -> Option<Yaml<'a>> {
        caller.get(&format!("{what}Spec")).or_else(|| {
            let reference = caller.get(&format!("{what}Ref"))?;
            let Some(name) = reference.get("name") else {
                let message = format!("this {what} is fetched when it runs");
                self.facts.unknown(reference.place(), message);
                return None;
            };
            let spec = self.library.spec(
                reference.str("kind").filter(|&given| given == "ClusterTask").unwrap_or(kind),
                name,
                self.facts,
            )?;
            self.library.reach(spec);
            Some(spec)
        })
    }

    fn pipeline(&mut self, pipeline: Yaml<'a>, mut call: Call) {
        call.fill_defaults(pipeline);
        let overrides = self.run.list(&["taskRunSpecs"]).into_iter();
        let overrides: HashMap<_, _> =
            overrides.map(|entry| (entry.str("pipelineTaskName"), entry)).collect();
        for task in [pipeline.list(&["tasks"]), pipeline.list(&["finally"])].concat() {
            let Some(name) = task.get("name").filter(|_| !self.budget.is_spent()) else { continue };
            let mut call = call.clone();
            call.pass(task);
            call.pod.step.name = name.text().value.to_string();
            call.pod.step.place = name.place();
            if let Some(&settings) = overrides.get(&task.str("name")) {
                read_settings(settings, &mut call.pod);
            }
            self.called_task(task, call);
        }
    }

    fn called_task(&mut self, caller: Yaml<'a>, call: Call) {
        if let Some(task) = self.callee(caller, "task", "Task")
            && affords(&self.budget, task, &call.parameters, self.facts)
        {
            self.task(task, call);
        }
    }

    fn task(&mut self, task: Yaml<'a>, mut call: Call) {
        call.fill_defaults(task);
        let Call { mut parameters, secrets, mut pod } = call;
        for workspace in task.list(&["workspaces"]) {
            let Some(name) = workspace.string("name") else { continue };
            let path = workspace
                .string("mountPath")
                .unwrap_or_else(|| Text::concat(["/workspace/".into(), name.clone()]));
            parameters.set(
                format!("workspaces.{name}.path"),
                Placed::new(path.clone(), workspace.place()),
            );
            if let Some(secret) = secrets.get(&name) {
                pod.mount_secret(secret.clone(), path);
            }
        }
        let task = task.with(&parameters);
        let steps = task.list(&["steps"]);
        steps.iter().for_each(|step| pod.read_container(step));
        match task.get("stepTemplate") {
            Some(shared) if steps.iter().any(|step| step.get("image").is_none()) => {
                pod.read_container(&shared)
            }
            Some(shared) => pod.read_container_settings(&shared),
            None => {}
        }
        pod.read_spec(&task);
        if let Some(metadata) = task.get("metadata") {
            pod.read_metadata(&metadata);
        }
        pod.finish(self.facts);
    }
}
