//! The functions of the kfp SDKs, told by their last name however they were imported.

use super::heap::{Role, Sdk};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};

/// What kfp runs a function in when it is given no image.
const DEFAULT_IMAGE: &str = "python:3";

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
            "pipeline" | "component" | "container_component" | "python_component" if is_dsl => {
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
        match default.filter(|it| self.heap.text(*it).is_none_or(|text| !text.is_empty())) {
            Some(default) => self.as_default(default),
            None => Value::unknown("is a parameter with no default", at),
        }
    }

    fn decorate(
        &mut self,
        decorator: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let function = arguments
            .values()
            .find_map(|it| if let Kind::Function(id) = it.kind { Some(id) } else { None });
        let Some(id) = function else {
            return Some(self.heap.partial(
                Kind::External(decorator).at(at),
                arguments.clone(),
                at,
            ));
        };
        let image = ["target_image", "base_image"]
            .iter()
            .find_map(|name| arguments.named(name).filter(|it| it.kind != Kind::None));
        let image = image.or(arguments.spread);
        match name {
            "pipeline" => self.functions[id].is_pipeline = true,
            "python_component" => self.functions[id].base_image = arguments.named("base_image"),
            "container_component" => {
                let spec = self.call_function(id, &Arguments::default(), at);
                let image = self.attribute(spec, "image", at);
                return Some(self.function_component(id, Some(image), Sdk::V2, at));
            }
            // In kfp 1 the decorator of this name only checks the types of a task factory.
            _ if image.is_none()
                && self.source_text(self.functions[id].at).contains("ContainerOp") => {}
            _ => return Some(self.function_component(id, image, Sdk::V2, at)),
        }
        Some(Kind::Function(id).at(at))
    }

    fn function_component(&mut self, id: Id, image: Option<Value>, sdk: Sdk, at: Site) -> Value {
        self.functions[id].is_used = true;
        let name = self.heap.string(self.functions[id].name, at);
        let image = image.or(self.functions[id].base_image);
        let image = image.unwrap_or_else(|| self.heap.string(DEFAULT_IMAGE, at));
        self.heap.object(Role::Component(sdk), [("name", name), ("image", image)], at)
    }

    fn component_factory(&mut self, name: &str, arguments: &Arguments, at: Site) -> Option<Value> {
        let definition = match name {
            "func_to_container_op"
            | "create_component_from_func"
            | "create_component_from_func_v2"
            | "build_python_component" => return Some(self.wrap_function(name, arguments, at)),
            "ComponentStore" => {
                let folders = arguments.get(0, "local_search_paths");
                return Some(self.heap.object(
                    Role::ComponentStore,
                    folders.map(|it| ("folders", it)),
                    at,
                ));
            }
            "load_component_from_url" => Value::unknown("is fetched from a URL", at),
            "load_component_from_text" => arguments.get(0, "text")?,
            "load_component_from_file" | "load_component" => {
                let path = arguments.get(0, "filename").or(arguments.named("file_path"));
                path.map(|path| self.file_text(path, at))
                    .or(arguments.get(2, "text"))
                    .unwrap_or(Value::unknown("is fetched from a URL", at))
            }
            _ => return None,
        };
        Some(self.load_component(definition, at))
    }

    fn wrap_function(&mut self, factory: &str, arguments: &Arguments, at: Site) -> Value {
        let (function, image) = match factory {
            "build_python_component" => {
                (arguments.get(0, "component_func"), arguments.get(1, "target_image"))
            }
            "create_component_from_func_v2" => {
                (arguments.get(0, "func"), arguments.get(1, "base_image"))
            }
            _ => (arguments.get(0, "func"), arguments.get(2, "base_image")),
        };
        match function.map(|it| it.kind) {
            Some(Kind::Function(id)) => self.function_component(id, image, Sdk::V1, at),
            _ => {
                let name =
                    function.map(|it| self.source_text(it.at).to_owned()).unwrap_or_default();
                let name = self.literal(&name, at);
                let image = image.unwrap_or_else(|| self.heap.string(DEFAULT_IMAGE, at));
                self.heap.object(Role::Component(Sdk::V1), [("name", name), ("image", image)], at)
            }
        }
    }

    /// Makes a component of the text of a `component.yaml`, or of a compiled kfp 2 component.
    fn load_component(&mut self, text: Value, at: Site) -> Value {
        let definition = self.parse_data(text, at);
        self.each(definition, at, |this, definition| {
            let heap = &this.heap;
            let executor = || {
                let (_, executors) =
                    heap.role(heap.at(definition, &["deploymentSpec", "executors"])?)?;
                let fields = &heap.objects[executors].fields;
                heap.at(*fields.values().next().filter(|_| fields.len() == 1)?, &["container"])
            };
            let container = heap.at(definition, &["implementation", "container"]).or_else(executor);
            let image =
                container.and_then(|it| heap.at(it, &["image"])).unwrap_or(definition.obscured(at));
            let name =
                heap.at(definition, &["name"]).or(heap.at(definition, &["pipelineInfo", "name"]));
            let variables = container.and_then(|it| heap.at(it, &["env"]));
            let fields = [("name", name), ("image", Some(image)), ("env", variables)];
            this.heap.object(
                Role::Component(Sdk::V1),
                fields.into_iter().filter_map(|(key, it)| Some((key, it?))),
                at,
            )
        })
    }

    pub fn store_method(
        &mut self,
        store: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let component = arguments.get(0, "name").filter(|_| name == "load_component")?;
        let mut text = Value::unknown("is not in a local component store", at);
        let folders = self.heap.get(store, "folders").map(|it| self.iterate(it));
        for folder in folders.unwrap_or_else(|| vec![self.heap.string(".", at)]) {
            let folder = self.join("/", &[folder, component], at);
            let path = self.join_texts(folder, "/component.yaml", at);
            let found = self.file_text(path, at);
            if !found.is_unknown() {
                text = found;
                break;
            }
        }
        Some(self.load_component(text, at))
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
