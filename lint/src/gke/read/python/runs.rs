//! Pipelines: what starts one, and what holds for all of its tasks.

use std::collections::HashMap;
use std::path::PathBuf;

use super::calls::Binding;
use super::heap::{External, Heap, Role, Sdk};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value, Why};

/// The methods of kfp's compiler and client that take a pipeline function, decorated or not.
const COMPILERS: &[&str] =
    &["compile", "create_run_from_pipeline_func", "create_workflow", "_create_workflow"];

/// How many of the closures that one `def` makes are tried out. Each may make more.
const MOST_CLOSURES: usize = 8;

/// The tasks that one pipeline, or the top level of the file, makes.
pub(super) struct Run {
    pub conf: Id,
    pub tasks: Vec<Value>,
    /// The objects that its `ResourceOp`s create.
    pub resources: Vec<Value>,
    pub service_account: Option<Value>,
    /// The file that it is compiled to.
    pub package: Option<PathBuf>,
    /// The function that is being tried out because nothing calls it.
    pub trying: Option<Id>,
    /// Why the rest of it was not read.
    pub cut_short: Option<Why>,
}

impl Run {
    pub fn new(heap: &mut Heap) -> Self {
        Self {
            conf: heap.blank(Role::PipelineConf, None),
            tasks: Vec::new(),
            resources: Vec::new(),
            service_account: None,
            package: None,
            trying: None,
            cut_short: None,
        }
    }
}

impl Machine<'_> {
    /// Tries out each function of the file that nothing has called: pipelines first, then the rest,
    /// last first, since helpers tend to stand above their callers.
    pub fn run_uncalled(&mut self) {
        self.next_run();
        let (mut seen, mut tries) = (0, HashMap::<Site, usize>::new());
        while seen < self.functions.len() {
            let mut fresh: Vec<_> = (seen..self.functions.len()).rev().collect();
            seen = self.functions.len();
            fresh.sort_by_key(|&id| !self.functions[id].is_pipeline);
            for id in fresh {
                let function = &self.functions[id];
                let is_ours = self.modules[function.module].is_main()
                    || (function.is_pipeline && !function.is_imported);
                let tried = tries.entry(function.at).or_default();
                if is_ours && !function.is_used && *tried < MOST_CLOSURES {
                    *tried += 1;
                    self.try_out(id);
                }
            }
        }
    }

    fn try_out(&mut self, id: Id) {
        let at = self.functions[id].at;
        self.run.trying = Some(id);
        let mut arguments = self.default_arguments(id, None);
        if let Some(class) =
            self.functions[id].class.filter(|_| self.functions[id].binding != Binding::Nothing)
        {
            let open = Arguments {
                spread: Some(Value::unknown("is made by a caller", at)),
                ..Arguments::default()
            };
            let is_constructor = self.functions[id].name == "__init__";
            let instance = self.instantiate(class, &open, at);
            arguments = arguments.after(instance);
            if is_constructor {
                return self.next_run();
            }
        }
        self.call_function(id, &arguments, at);
        self.next_run();
    }

    fn next_run(&mut self) {
        let run = std::mem::replace(&mut self.run, Run::new(&mut self.heap));
        self.finish(run);
    }

    /// Each parameter of a function at its default, or at its entry in the dict `given`.
    fn default_arguments(&mut self, id: Id, given: Option<Value>) -> Arguments {
        let source = self.functions[id].at.source;
        let named =
            self.functions[id].parameters.clone().into_iter().map(|(parameter, default)| {
                let name = parameter.name.as_str();
                let value = given.and_then(|given| self.heap.at(given, &[name])).or(default);
                (
                    name.into(),
                    self.pipeline_parameter(value, Site { source, range: parameter.name.range }),
                )
            });
        Arguments { named: named.collect(), ..Arguments::default() }
    }

    /// Applies the run's transformers to its tasks, as the compiler does last.
    fn finish(&mut self, run: Run) {
        let outer = std::mem::replace(&mut self.run, run);
        if let Some(transformers) = self.heap.get(self.run.conf, "op_transformers") {
            for transformer in self.iterate(transformers) {
                for index in 0..self.run.tasks.len() {
                    let task = self.run.tasks[index];
                    if let (Kind::Object(id), true) = (task.kind, self.spend(1, task.at)) {
                        self.apply(id, transformer, transformer.at);
                    } else {
                        break;
                    }
                }
            }
        }
        self.runs.push(std::mem::replace(&mut self.run, outer));
    }

    pub fn conf_method(&mut self, conf: Id, name: &str, arguments: &Arguments, at: Site) -> Value {
        let this = Kind::Object(conf).at(at);
        match (name, arguments.values().next().or(arguments.spread)) {
            ("set_image_pull_secrets", Some(list)) => {
                self.heap.set(conf, "image_pull_secrets", list)
            }
            ("add_op_transformer", Some(function)) => {
                self.append(this, "op_transformers", function)
            }
            ("set_default_pod_node_selector", _) => {
                if self.heap.get(conf, "node_selector").is_none() {
                    let labels = self.record([], at);
                    self.heap.set(conf, "node_selector", labels);
                }
                self.put(
                    conf,
                    "node_selector",
                    arguments.get(0, "label_name"),
                    arguments.get(1, "value"),
                );
            }
            _ => {}
        }
        this
    }

    /// Builds the pipeline that is handed to a compiler or a client.
    fn compile(&mut self, name: &str, arguments: &Arguments, at: Site) {
        let given = arguments.values().flat_map(|value| self.heap.alternatives(value));
        let pipelines = given.filter_map(|value| value.function());
        let pipelines: Vec<_> = pipelines
            .filter(|&id| self.functions[id].is_pipeline || COMPILERS.contains(&name))
            .collect();
        // A decorator that is not followed is given the function too, and builds nothing.
        if self.importing > 0 || self.is_decorating {
            return;
        }
        self.note_submission(name, arguments);
        for id in pipelines {
            let values = arguments.named("pipeline_parameters").or(arguments.get(1, "arguments"));
            let values = self.default_arguments(id, values);
            let run = Run {
                service_account: arguments.named("service_account"),
                package: self.compiled_to(name, arguments),
                trying: self.run.trying,
                ..Run::new(&mut self.heap)
            };
            let outer = std::mem::replace(&mut self.run, run);
            self.call_function(id, &values, at);
            self.replace_conf(arguments);
            let run = std::mem::replace(&mut self.run, outer);
            self.finish(run);
        }
    }

    /// A configuration that is given to the compiler takes the place of the pipeline's own.
    fn replace_conf(&mut self, arguments: &Arguments) {
        let mut given = arguments.values().flat_map(|value| self.heap.alternatives(value));
        let conf = given.find_map(|value| {
            self.heap.role(value).filter(|(role, _)| *role == Role::PipelineConf)
        });
        match (conf, arguments.named("pipeline_conf").filter(|conf| conf.kind != Kind::None)) {
            (Some((_, conf)), _) => self.run.conf = conf,
            (None, Some(unknown)) => self.doubt_pull_secrets(self.run.conf, unknown.at),
            (None, None) => {}
        }
    }

    pub fn doubt_pull_secrets(&mut self, holder: Id, at: Site) {
        self.append(Kind::Object(holder).at(at), "image_pull_secrets", Value::not_followed(at));
    }

    /// A function from a package that is not among the files. It may change what it is given.
    pub fn call_foreign(&mut self, callee: &External, arguments: &Arguments, at: Site) -> Value {
        let name = callee.path.rsplit('.').next().unwrap_or_default();
        self.compile(name, arguments, at);
        if callee.is_known_package() {
            return Value::not_followed(at);
        }
        if name.contains("pull_secret") {
            self.doubt_pull_secrets(self.run.conf, at);
        }
        for value in
            arguments.values().filter(|_| callee.importer.is_some() && !COMPILERS.contains(&name))
        {
            match self.heap.role(value) {
                Some((Role::Task(Sdk::V1), task)) => self.doubt_placement(task, at),
                Some((Role::Task(Sdk::V2) | Role::PipelineConf, holder)) => {
                    self.doubt_pull_secrets(holder, at)
                }
                _ => {}
            }
        }
        Value::unknown("is not defined in the files being checked", at)
    }

    /// A method of a value that is not followed.
    pub fn foreign_method(
        &mut self,
        receiver: Value,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Value {
        self.compile(name, arguments, at);
        let first = arguments.first();
        match first.and_then(|first| self.heap.role(first)) {
            Some((Role::Modifier, modifier)) if name == "apply" => {
                return self.modify(receiver, modifier);
            }
            _ if name.contains("pull_secret") => self.doubt_pull_secrets(self.run.conf, at),
            _ => {}
        }
        receiver.obscured(at)
    }
}
