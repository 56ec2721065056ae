//! The functions of the kfp SDKs, told by their last name however they were imported.

use super::heap::{Role, Sdk};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};

impl Machine<'_> {
    pub fn call_kfp(&mut self, callee: Id, arguments: &Arguments, at: Site) -> Option<Value> {
        let external = self.heap.externals[callee].clone();
        let (module, name) = external.path.rsplit_once('.').unwrap_or(("", &external.path));
        let is_dsl =
            external.importer.is_none() || module.starts_with("kfp") || module.ends_with("dsl");
        match name {
            "ContainerOp" => {
                let task = self.heap.blank(Role::Instance, None);
                Some(self.container_op(task, arguments, 0, at))
            }
            "__init__" if module.ends_with("ContainerOp") => {
                Some(self.container_op(self.heap.role(arguments.first()?)?.1, arguments, 1, at))
            }
            "Sidecar" | "UserContainer" | "ContainerSpec" if is_dsl => {
                let image = arguments.get(usize::from(name != "ContainerSpec"), "image")?;
                let fields = arguments.named.iter().cloned().chain([("image".into(), image)]);
                Some(self.heap.object(Role::Container, fields, at))
            }
            "ResourceOp" => {
                self.run.resources.extend(arguments.get(0, "k8s_resource"));
                None
            }
            "PipelineParam" => Some(self.pipeline_parameter(arguments.get(2, "value"), at)),
            "PipelineConf" => Some(Kind::Object(self.heap.blank(Role::PipelineConf, None)).at(at)),
            "get_pipeline_conf" => Some(Kind::Object(self.run.conf).at(at)),
            "KubeflowDagRunnerConfig" => self.tfx_steps(arguments, at),
            "pipeline"
            | "component"
            | "container_component"
            | "notebook_component"
            | "python_component"
                if is_dsl =>
            {
                self.decorate(callee, name, arguments, at)
            }
            _ if name.starts_with("V1") => {
                let positional = ["name", "value"]
                    .map(Into::into)
                    .into_iter()
                    .zip(arguments.positional.iter().copied());
                let model =
                    self.heap.object(Role::Instance, positional.chain(arguments.named.clone()), at);
                Some(arguments.spread.unwrap_or(model))
            }
            _ => self
                .component_factory(name, arguments, at)
                .or_else(|| self.modifier(name, arguments, at))
                .or_else(|| self.configure_v2_task(name, arguments, at)),
        }
    }

    pub fn pipeline_parameter(&mut self, default: Option<Value>, at: Site) -> Value {
        self.default_or(default, Value::unknown("is a parameter with no default", at))
    }

    fn decorate(
        &mut self,
        decorator: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let function = arguments.values().find_map(|value| value.function());
        let Some(id) = function else {
            return Some(self.heap.partial(
                Kind::External(decorator).at(at),
                arguments.clone(),
                at,
            ));
        };
        let image = ["target_image", "base_image"]
            .iter()
            .find_map(|name| arguments.named(name).filter(|value| value.kind != Kind::None));
        let image = image.or(arguments.spread);
        let function = Kind::Function(id).at(at);
        self.spend_on_code(self.functions[id].at);
        let code = self.source_text(self.functions[id].at);
        let makes_tasks = code.contains("ContainerOp") || code.contains("use_gcp_secret");
        match name {
            "pipeline" => self.functions[id].is_pipeline = true,
            "python_component" => self.functions[id].base_image = arguments.named("base_image"),
            "container_component" => {
                let spec = self.call_function(id, &Arguments::default(), at);
                let image = self.attribute(spec, "image", at);
                return Some(self.function_component(function, Some(image), Sdk::V2, at));
            }
            // In kfp 1 the decorator of this name only checks the types of a task factory.
            _ if image.is_none() && makes_tasks => {}
            _ => return Some(self.function_component(function, image, Sdk::V2, at)),
        }
        Some(function)
    }

    /// TFX runs each of its components in one image, after the same operator functions.
    fn tfx_steps(&mut self, arguments: &Arguments, at: Site) -> Option<Value> {
        let (name, image) = (self.heap.string("TFX component", at), arguments.get(1, "tfx_image")?);
        let task = self.heap.blank(Role::Instance, None);
        let task = self.container_op(task, &Arguments::of([name, image]), 0, at);
        for function in self.iterate(arguments.get(0, "pipeline_operator_funcs")?) {
            self.call_method(task, "apply", Arguments::of([function]), at);
        }
        None
    }
}
