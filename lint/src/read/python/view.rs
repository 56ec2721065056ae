//! Shows the interpreter's values as [`Field`]s, and makes steps of its tasks.

use std::cell::Cell;

use super::heap::{Role, Sdk};
use super::machine::Machine;
use super::runs::Run;
use super::value::{Kind, Value, Why};
use crate::facts::{Facts, StepLanguage};
use crate::read::evaluation::snake_case;
use crate::read::steps::{Field, Pod, Text, UNKNOWN, workload_pods};

/// Objects may share parts or hold themselves, so reading one is bounded too.
const VISITS_PER_STEP: usize = 5000;

impl Machine<'_> {
    pub fn report(&self, facts: &mut Facts) {
        let mut runs: Vec<_> = self.runs.iter().collect();
        facts.unknowns.extend(runs.iter().find_map(|run| run.cut_short).map(|why| {
            crate::facts::Unknown {
                place: self.place(why.at),
                message: format!("{}, so steps may be missing", why.cause),
            }
        }));
        // A caller shows what a function is really given, and what is done to its tasks.
        runs.retain(|run| run.trying.is_none_or(|id| !self.functions[id].has_caller));
        for run in runs {
            let steps = run.tasks.iter().filter_map(|&task| self.pod(run, task));
            let visits = Cell::new(VISITS_PER_STEP);
            let created = run
                .resources
                .iter()
                .flat_map(|&value| workload_pods(&View { machine: self, value, visits: &visits }));
            for mut pod in steps.chain(created) {
                pod.step.uncalled_function = run.trying.map(|id| self.place(self.functions[id].at));
                pod.finish(facts);
            }
        }
        let called =
            self.functions.iter().filter(|it| it.has_caller && !self.modules[it.module].is_main());
        facts.called_functions.extend(called.map(|function| self.place(function.at)));
    }

    fn pod(&self, run: &Run, task: Value) -> Option<Pod> {
        let visits = Cell::new(VISITS_PER_STEP);
        let view = |value| View { machine: self, value, visits: &visits };
        let (conf, spec) = (view(Kind::Object(run.conf).at(task.at)), view(task));
        let language = match self.heap.role(task)? {
            (Role::Task(Sdk::V2), _) => StepLanguage::Kfp2,
            _ => StepLanguage::Kfp1,
        };
        let name = spec.string("name").filter(|name| name != UNKNOWN);
        let called = || excerpt(self.source_text(task.at).split('(').next().unwrap_or_default());
        let mut pod = Pod::new(name.unwrap_or_else(called), self.place(task.at), language);
        pod.read_container(&spec.get("container")?);
        pod.read_spec(&spec);
        pod.read_labels(spec.get("pod_labels"), spec.get("pod_annotations"));
        // The pipeline's node selector is a default for the tasks that have none.
        if spec.get("node_selector").and_then(|it| it.entries()).is_some_and(|it| it.is_empty()) {
            conf.get("node_selector").inspect(|labels| pod.read_node_selector(labels));
        }
        conf.get("image_pull_secrets").inspect(|list| pod.add_pull_secrets(list));
        pod.step.service_account =
            run.service_account.filter(|it| it.kind != Kind::None).map(|it| view(it).text().value);
        if let Some(at) = run.cut_short.map(|why| why.at).or((visits.get() == 0).then_some(task.at))
        {
            pod.doubt_pull_secrets(self.place(at));
        }
        Some(pod)
    }

    fn explain(&self, why: Why) -> String {
        format!("`{}` {}", excerpt(self.source_text(why.at)), why.cause)
    }
}

/// The start of some code, on one line.
fn excerpt(code: &str) -> String {
    const LONGEST: usize = 60;
    let line = code.lines().next().unwrap_or_default();
    let shown = &line[..line.floor_char_boundary(LONGEST)];
    if shown.len() < code.len() { format!("{shown}…") } else { shown.to_owned() }
}

#[derive(Clone, Copy)]
struct View<'m, 'a> {
    machine: &'m Machine<'a>,
    value: Value,
    visits: &'m Cell<usize>,
}

impl View<'_, '_> {
    fn visit(&self, value: Value) -> Option<Self> {
        self.visits.set(self.visits.get().checked_sub(1)?);
        Some(Self { value, ..*self })
    }

    /// Each value that this may be, except `None`.
    fn alternatives(&self) -> impl Iterator<Item = Self> {
        let all = self.machine.heap.alternatives(self.value).into_iter();
        all.filter(|it| it.kind != Kind::None).map(|value| Self { value, ..*self })
    }
}

impl Field for View<'_, '_> {
    fn get(&self, key: &str) -> Option<Self> {
        let heap = &self.machine.heap;
        // The Kubernetes client spells its fields in snake case.
        let field =
            |it: Self| heap.at(it.value, &[key]).or_else(|| heap.at(it.value, &[&snake_case(key)]));
        self.visit(self.alternatives().find_map(field).filter(|it| it.kind != Kind::None)?)
    }

    fn entries(&self) -> Option<Vec<(String, Self)>> {
        let Kind::Object(id) = self.value.kind else { return None };
        let fields = self.machine.heap.objects[id].fields.iter();
        fields.map(|(key, &value)| Some((key.to_string(), self.visit(value)?))).collect()
    }

    fn items(&self) -> Option<Vec<Self>> {
        let mut items = Vec::new();
        for list in self.alternatives() {
            let Kind::List(id) = list.value.kind else { return None };
            for &item in &self.machine.heap.lists[id] {
                items.extend(self.visit(item)?.alternatives());
            }
        }
        Some(items)
    }

    fn children(&self) -> Vec<Self> {
        let values = self.entries().into_iter().flatten().map(|(_, value)| value);
        values.chain(self.items().unwrap_or_default()).collect()
    }

    fn text(&self) -> Text {
        let Self { machine, value, .. } = *self;
        let string = machine.heap.to_str(value);
        let place = machine.place(value.at);
        // No image or name is this long, and the text may be shared by any number of steps.
        let text = if string.text.len() > 4096 { UNKNOWN } else { &string.text };
        let is_elsewhere = string.origin.source != value.at.source
            || !value.at.range.contains_range(string.origin.range);
        Text {
            origin: (is_elsewhere && text != UNKNOWN).then(|| machine.place(string.origin)),
            why: string.gap.map(|why| machine.explain(why)),
            ..Text::new(text, place)
        }
    }

    fn texts(&self) -> Vec<Text> {
        self.alternatives().map(|one| one.text()).collect()
    }
}
