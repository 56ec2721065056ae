//! Makes facts of the tasks that the interpreter has built.

use crdlint_manifest::Budget;

use super::heap::{Role, Sdk};
use super::machine::Machine;
use super::runs::Run;
use super::value::{Kind, Site};
use super::view::{MOST_VISITS, View, excerpt};
use crate::gke::facts::{Facts, StepLanguage};
use crate::gke::read::steps::{Field, Pod, workload_pods};

impl Machine<'_> {
    pub fn report(&self, facts: &mut Facts) {
        if let Some(why) = self.runs.iter().find_map(|run| run.cut_short) {
            self.warn(why.cause, why.at, facts);
        }
        if let Err(at) = self.report_steps(facts) {
            self.warn("the budget for reading the tasks ran out", at, facts);
        }
        facts.submissions.extend_from_slice(&self.submissions);
        let called = self
            .functions
            .iter()
            .filter(|function| function.has_caller && !self.modules[function.module].is_main());
        facts.called_functions.extend(called.map(|function| self.place(function.at)));
    }

    fn warn(&self, cause: &str, at: Site, facts: &mut Facts) {
        facts.out_of_budget(self.place(at), format!("{cause}, so steps may be missing"));
    }

    /// Fails with the place of the first task that there was no budget to read.
    fn report_steps(&self, facts: &mut Facts) -> Result<(), Site> {
        // Tasks may share what they hold, so reading them can cost far more than building them did.
        let steps = &Budget::new(4 * (self.budget.spent() + self.budget.left()));
        // A caller shows what a function is really given, and what is done to its tasks.
        let is_best = |run: &&Run| run.trying.is_none_or(|id| !self.functions[id].has_caller);
        for run in self.runs.iter().filter(is_best) {
            for (index, &value) in run.tasks.iter().chain(&run.resources).enumerate() {
                let view = View { machine: self, value, visits: &Budget::new(MOST_VISITS), steps };
                let pods = if index < run.tasks.len() {
                    self.pod(run, view).into_iter().collect()
                } else {
                    workload_pods(&view)
                };
                if steps.is_spent() {
                    return Err(value.at);
                }
                if view.visits.is_spent() {
                    facts.out_of_budget(
                        self.place(value.at),
                        "this step is too large to read whole",
                    );
                }
                for mut pod in pods {
                    pod.step.uncalled_function =
                        run.trying.map(|id| self.place(self.functions[id].at));
                    pod.step.package.clone_from(&run.package);
                    pod.finish(facts);
                }
            }
        }
        Ok(())
    }

    fn pod(&self, run: &Run, spec: View<'_, '_>) -> Option<Pod> {
        let (task, view) = (spec.value, |value| View { value, ..spec });
        let conf = view(Kind::Object(run.conf).at(task.at));
        let language = match self.heap.role(task)? {
            (Role::Task(Sdk::V2), _) => StepLanguage::Kfp2,
            _ => StepLanguage::Kfp1,
        };
        let name = spec.string("name").filter(|name| !name.is_hole());
        let called = || excerpt(self.source_text(task.at).split('(').next().unwrap_or_default());
        let mut pod =
            Pod::new(&name.unwrap_or_else(|| called().into()), self.place(task.at), language);
        pod.read_container(&spec.get("container")?);
        pod.read_spec(&spec);
        pod.read_labels(spec.get("pod_labels"), spec.get("pod_annotations"));
        // The pipeline's node selector is a default for the tasks that have none.
        if spec
            .get("node_selector")
            .and_then(|selector| selector.entries())
            .is_some_and(|selector| selector.is_empty())
        {
            conf.get("node_selector").inspect(|labels| pod.read_node_selector(labels));
        }
        conf.get("image_pull_secrets").inspect(|list| pod.add_pull_secrets(list));
        pod.step.service_account = run
            .service_account
            .filter(|account| account.kind != Kind::None)
            .map(|account| view(account).text().value);
        if let Some(at) =
            run.cut_short.map(|why| why.at).or(spec.visits.is_spent().then_some(task.at))
        {
            pod.doubt_pull_secrets(self.place(at));
        }
        Some(pod)
    }
}
