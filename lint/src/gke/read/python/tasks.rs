//! Tasks, and the calls that change them.

use super::heap::{Role, Sdk};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};
use crate::gke::facts::Text;

const TASK_LISTS: [&str; 5] =
    ["volumes", "tolerations", "sidecars", "init_containers", "image_pull_secrets"];
const TASK_MAPS: [&str; 3] = ["node_selector", "pod_labels", "pod_annotations"];

impl Machine<'_> {
    /// Gives `task` the fields of a pod with one container.
    fn furnish(&mut self, task: Id, role: Role, image: Option<Value>, at: Site) {
        self.spend(16, at);
        self.heap.objects[task].role = role;
        let lists = ["env", "volume_mounts"].map(|key| (key, self.heap.list([], at)));
        let container = self.heap.object(
            Role::Container,
            lists.into_iter().chain(image.map(|image| ("image", image))),
            at,
        );
        self.heap.set(task, "container", container);
        for key in TASK_LISTS {
            let list = self.heap.list([], at);
            self.heap.set(task, key, list);
        }
        for key in TASK_MAPS {
            let map = Kind::Object(self.heap.blank(Role::Dict, None)).at(at);
            self.heap.set(task, key, map);
        }
    }

    pub fn start_task(
        &mut self,
        task: Id,
        sdk: Sdk,
        name: Option<Value>,
        image: Value,
        at: Site,
    ) -> Value {
        self.furnish(task, Role::Task(sdk), Some(image), at);
        name.into_iter().for_each(|name| self.heap.set(task, "name", name));
        let value = Kind::Object(task).at(at);
        self.run.tasks.push(value);
        value
    }

    /// `ContainerOp(…)`, whose own arguments start at position `first`.
    pub fn container_op(
        &mut self,
        task: Id,
        arguments: &Arguments,
        first: usize,
        at: Site,
    ) -> Value {
        let image = arguments.get(first + 1, "image").unwrap_or(Value::not_followed(at));
        let value = self.start_task(task, Sdk::V1, arguments.get(first, "name"), image, at);
        for key in ["sidecars", "init_containers"] {
            arguments.named(key).into_iter().for_each(|more| self.append_all(value, key, more));
        }
        if let Some(settings) = arguments.named("container_kwargs") {
            for key in ["env", "volume_mounts"] {
                let more = self.heap.at(settings, &[key]);
                more.into_iter()
                    .for_each(|more| self.append_all(self.main_container(task), key, more));
            }
        }
        arguments.named("pvolumes").into_iter().for_each(|volumes| self.mount_all(task, volumes));
        value
    }

    /// The task that `value` is. One from a source that is not followed has an unknown image.
    pub fn as_task(&mut self, value: Value, sdk: Sdk) -> Id {
        if let Some((Role::Task(_), task)) = self.heap.role(value) {
            self.heap.objects[task].role = Role::Task(sdk);
            return task;
        }
        let task = self.heap.blank(Role::Instance, None);
        self.start_task(task, sdk, None, value.obscured(value.at), value.at);
        task
    }

    pub fn main_container(&self, task: Id) -> Value {
        let container = self.heap.get(task, "container");
        let is_container = |value: &Value| {
            matches!(self.heap.role(*value), Some((Role::Container | Role::Instance, _)))
        };
        container.filter(is_container).unwrap_or(Value::not_followed(Site::default()))
    }

    /// Adds to the list in the field `key` of `holder`.
    pub fn append(&mut self, holder: Value, key: &str, item: Value) {
        let Kind::Object(holder) = holder.kind else { return };
        let earlier = self.heap.get(holder, key);
        if let Some(Kind::List(list)) = earlier.map(|earlier| earlier.kind) {
            return self.heap.lists[list].push(item);
        }
        let items = earlier.map(|earlier| self.iterate(earlier)).unwrap_or_default();
        let list = self.heap.list([items, vec![item]].concat(), item.at);
        self.heap.set(holder, key, list);
    }

    pub fn append_all(&mut self, holder: Value, key: &str, items: Value) {
        self.iterate(items).into_iter().for_each(|item| self.append(holder, key, item));
    }

    /// Sets an entry of the dict in the field `key` of `holder`.
    pub fn put(&mut self, holder: Id, key: &str, name: Option<Value>, value: Option<Value>) {
        if let (Some(dict), Some(name), Some(value)) = (self.heap.get(holder, key), name, value) {
            self.set_item(dict, name, value);
        }
    }

    /// Notes that code that is not followed may have changed where `task` runs.
    pub fn doubt_placement(&mut self, task: Id, at: Site) {
        let unknown = Some(Value::not_followed(at));
        self.put(task, "node_selector", unknown, unknown);
    }

    pub fn record<const N: usize>(&mut self, fields: [(&str, Value); N], at: Site) -> Value {
        self.heap.object(Role::Dict, fields, at)
    }

    pub fn set_variable(&mut self, container: Value, name: Text, value: Value) {
        let name = self.heap.string(name, value.at);
        let variable = self.record([("name", name), ("value", value)], value.at);
        self.append(container, "env", variable);
    }

    fn mount(&mut self, task: Id, volume: Value, path: Value) {
        let name = self.attribute(volume, "name", volume.at);
        let mount = self.record([("name", name), ("mount_path", path)], path.at);
        self.append(Kind::Object(task).at(path.at), "volumes", volume);
        self.append(self.main_container(task), "volume_mounts", mount);
    }

    fn mount_all(&mut self, task: Id, by_path: Value) {
        let Kind::Object(dict) = by_path.kind else { return };
        for (path, volume) in self.fields(dict, by_path.at) {
            let path = self.heap.string(path, by_path.at);
            self.mount(task, volume, path);
        }
    }

    /// The secret is given the place of the whole call, which is what a report should show.
    pub fn mount_secret(&mut self, task: Id, secret: Value, path: Value, at: Site) {
        let source = self.record([("secret_name", secret.kind.at(at))], at);
        let volume = self.record([("name", path), ("secret", source)], at);
        self.mount(task, volume, path);
    }

    pub fn task_method(&mut self, task: Id, name: &str, arguments: &Arguments, at: Site) -> Value {
        let this = Kind::Object(task).at(at);
        let mut values = arguments.values();
        let (first, second) = (values.next(), values.next());
        match (name, first) {
            ("apply", Some(function)) => {
                self.heap.objects[task].role = Role::Task(Sdk::V1);
                self.apply(task, function, at);
            }
            ("add_volume", Some(volume)) => self.append(this, "volumes", volume),
            ("set_volumes", Some(volumes)) => self.append_all(this, "volumes", volumes),
            ("add_pvolumes", Some(volumes)) => self.mount_all(task, volumes),
            ("add_sidecar", Some(container)) => self.append(this, "sidecars", container),
            ("add_init_container", Some(container)) => {
                self.append(this, "init_containers", container)
            }
            ("add_toleration", Some(toleration)) => self.append(this, "tolerations", toleration),
            ("add_affinity", Some(affinity)) => self.heap.set(task, "affinity", affinity),
            ("add_node_selector_constraint", _) if second.is_some() => {
                self.put(
                    task,
                    "node_selector",
                    arguments.get(0, "label_name"),
                    arguments.get(1, "value"),
                );
            }
            ("add_pod_label" | "add_pod_annotation", _) => {
                let key = if name == "add_pod_label" { "pod_labels" } else { "pod_annotations" };
                self.put(task, key, arguments.get(0, "name"), arguments.get(1, "value"));
            }
            _ if name.contains("pull_secret") => self.doubt_pull_secrets(task, at),
            // A task passes the rest on to its container.
            _ => {
                if let Kind::Object(container) = self.main_container(task).kind {
                    self.container_method(container, name, arguments, at);
                }
            }
        }
        this
    }

    pub fn apply(&mut self, task: Id, function: Value, at: Site) {
        if function.is_unknown() {
            self.doubt_placement(task, at);
        }
        self.call(function, Arguments::of([Kind::Object(task).at(at)]), at);
    }

    pub fn container_method(
        &mut self,
        container: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Value {
        let this = Kind::Object(container).at(at);
        let is = |value: Option<Value>, text: &str| {
            value.and_then(|value| self.heap.text(value)).is_some_and(|value| *value == *text)
        };
        let gpus = match name {
            "set_gpu_limit" if !is(arguments.get(1, "vendor"), "amd") => arguments.get(0, "gpu"),
            "set_accelerator_limit" => arguments.get(0, "limit"),
            "add_resource_limit" if is(arguments.get(0, "resource_name"), "nvidia.com/gpu") => {
                arguments.get(1, "value")
            }
            _ => None,
        };
        if let Some(count) = gpus {
            let limits = self.record([("nvidia.com/gpu", count)], at);
            let resources = self.record([("limits", limits)], at);
            self.heap.set(container, "resources", resources);
        }
        match (name, arguments.values().next()) {
            ("add_env_variable", Some(variable)) => self.append(this, "env", variable),
            ("add_volume_mount", Some(mount)) => self.append(this, "volume_mounts", mount),
            ("set_env_variables", Some(all)) => self.append_all(this, "env", all),
            ("set_volume_mounts", Some(all)) => self.append_all(this, "volume_mounts", all),
            ("set_container_image", Some(image)) => self.heap.set(container, "image", image),
            ("set_env_variable", _) => {
                let name = arguments.get(0, "name").and_then(|name| self.heap.text(name));
                let value = arguments.get(1, "value").unwrap_or(Value::not_followed(at));
                self.set_variable(this, name.unwrap_or_else(Text::unknown), value);
            }
            _ => {}
        }
        this
    }

    /// A blank set of changes, for [`Machine::modify`].
    pub fn blank_modifier(&mut self, at: Site) -> Id {
        let modifier = self.heap.blank(Role::Modifier, None);
        self.furnish(modifier, Role::Modifier, None, at);
        modifier
    }

    /// Adds what `modifier` holds to `task`.
    pub fn modify(&mut self, task: Value, modifier: Id) -> Value {
        self.each(task, task.at, |this, task| {
            let id = this.as_task(task, Sdk::V1);
            let task = Kind::Object(id).at(task.at);
            let pod = (task, Kind::Object(modifier).at(task.at));
            let container = (this.main_container(id), this.main_container(modifier));
            for (key, (to, from)) in [
                ("volumes", pod),
                ("tolerations", pod),
                ("env", container),
                ("volume_mounts", container),
            ] {
                this.heap
                    .at(from, &[key])
                    .into_iter()
                    .for_each(|more| this.append_all(to, key, more));
            }
            this.heap
                .get(modifier, "affinity")
                .into_iter()
                .for_each(|affinity| this.heap.set(id, "affinity", affinity));
            task
        })
    }
}
