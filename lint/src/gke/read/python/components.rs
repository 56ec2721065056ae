//! Components: task factories made from a function, a text or a file.

use super::heap::{Role, Sdk};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};

/// Stands for what kfp runs a function in when it is given no image.
const DEFAULT_IMAGE: &str = "python:3";

impl Machine<'_> {
    pub fn component_factory(
        &mut self,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let fetched = Value::unknown("is fetched from a URL", at);
        let (function, image) = match name {
            "func_to_container_op" | "create_component_from_func" => {
                (arguments.get(0, "func")?, arguments.get(2, "base_image"))
            }
            "create_component_from_func_v2" => {
                (arguments.get(0, "func")?, arguments.get(1, "base_image"))
            }
            "build_python_component" => {
                (arguments.get(0, "component_func")?, arguments.get(1, "target_image"))
            }
            "build_image_from_working_dir" => return arguments.get(0, "image_name"),
            "ComponentStore" => {
                let folders =
                    arguments.get(0, "local_search_paths").map(|paths| ("folders", paths));
                return Some(self.heap.object(Role::ComponentStore, folders, at));
            }
            "load_component" | "load_component_from_file" => {
                let path = arguments.get(0, "filename").or(arguments.named("file_path"));
                let text = path.map(|path| self.file_text(path, at)).or(arguments.get(2, "text"));
                return Some(self.load_component(text.unwrap_or(fetched), at));
            }
            "load_component_from_text" => {
                return Some(self.load_component(arguments.get(0, "text")?, at));
            }
            "load_component_from_url" => return Some(self.load_component(fetched, at)),
            _ => return None,
        };
        Some(self.function_component(function, image, Sdk::V1, at))
    }

    pub fn function_component(
        &mut self,
        function: Value,
        image: Option<Value>,
        sdk: Sdk,
        at: Site,
    ) -> Value {
        let (mut name, mut image) = (None, image);
        if let Kind::Function(id) = function.kind {
            self.functions[id].is_used = true;
            name = Some(self.heap.string(self.functions[id].name, at));
            image = image.or(self.functions[id].base_image);
        }
        let image = image.unwrap_or_else(|| self.heap.string(DEFAULT_IMAGE, at));
        let container = self.record([("image", image)], at);
        self.component(sdk, name, container, at)
    }

    /// Shaped as in kfp, since code may set `component_spec.implementation.container.image`.
    fn component(&mut self, sdk: Sdk, name: Option<Value>, container: Value, at: Site) -> Value {
        let implementation = self.record([("container", container)], at);
        let spec = self.record([("implementation", implementation)], at);
        let fields = name.map(|name| ("name", name)).into_iter().chain([("component_spec", spec)]);
        self.heap.object(Role::Component(sdk), fields, at)
    }

    /// Makes a component of the text of a `component.yaml`, or of a compiled kfp 2 component.
    fn load_component(&mut self, text: Value, at: Site) -> Value {
        let definition = self.parse_data(text, at);
        self.each(definition, at, |this, definition| {
            let heap = &this.heap;
            let only_executor = || {
                let (_, executors) =
                    heap.role(heap.at(definition, &["deploymentSpec", "executors"])?)?;
                let fields = &heap.objects[executors].fields;
                heap.at(*fields.values().next().filter(|_| fields.len() == 1)?, &["container"])
            };
            let name =
                heap.at(definition, &["name"]).or(heap.at(definition, &["pipelineInfo", "name"]));
            let container =
                heap.at(definition, &["implementation", "container"]).or_else(only_executor);
            let container =
                container.unwrap_or_else(|| this.record([("image", definition.obscured(at))], at));
            this.component(Sdk::V1, name, container, at)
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
        let folders = self.heap.get(store, "folders").map(|folders| self.iterate(folders));
        let folders = folders.unwrap_or_else(|| vec![self.heap.string(".", at)]);
        let file = self.heap.string("component.yaml", at);
        let text = folders.into_iter().find_map(|folder| {
            let path = self.join("/", &[folder, component, file], at);
            Some(self.file_text(path, at)).filter(|text| !text.is_unknown())
        });
        Some(self.load_component(
            text.unwrap_or(Value::unknown("is not in a local component store", at)),
            at,
        ))
    }

    pub fn task_from_component(&mut self, component: Id, sdk: Sdk, at: Site) -> Value {
        let spec = Kind::Object(component).at(at);
        let container =
            |key| self.heap.at(spec, &["component_spec", "implementation", "container", key]);
        let (image, variables) = (container("image"), container("env"));
        let (task, name) =
            (self.heap.blank(Role::Instance, None), self.heap.get(component, "name"));
        let value = self.start_task(task, sdk, name, image.unwrap_or(Value::not_followed(at)), at);
        if let Some((_, variables)) = variables.and_then(|variables| self.heap.role(variables)) {
            for (name, text) in self.fields(variables, at) {
                self.set_variable(self.main_container(task), name, text);
            }
        }
        value
    }
}
