//! Looks up attributes and methods, through classes and their bases.

use super::calls::Binding;
use super::heap::Role;
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};

/// The most classes that one lookup visits.
const MOST_BASES: usize = 32;

impl Machine<'_> {
    pub fn attribute(&mut self, holder: Value, name: &str, at: Site) -> Value {
        self.each(holder, at, |this, holder| match holder.kind {
            Kind::External(id) => this.member_of_module(id, name, at),
            Kind::Object(id) => {
                this.member(id, name, at).unwrap_or_else(|| this.missing(id, name, at))
            }
            Kind::Function(id) if name == "__name__" => {
                this.heap.string(this.functions[id].name, at)
            }
            // Of an enum's member, and of a pipeline parameter.
            Kind::Str(_) if name == "value" => holder,
            Kind::Str(_) if name == "parent" => this.parent_folder(holder, at),
            Kind::Str(_) if name == "format" => this.method(holder, name, at),
            _ => holder.obscured(at),
        })
    }

    fn method(&mut self, receiver: Value, name: &str, at: Site) -> Value {
        let name = self.heap.string(name, at);
        self.heap.object(Role::Method, [("receiver", receiver), ("name", name)], at)
    }

    fn missing(&mut self, object: Id, name: &str, at: Site) -> Value {
        match self.heap.objects[object].role {
            Role::Task(_) if name.starts_with("output") => {
                Value::unknown("is another step's output", at)
            }
            Role::Task(_) if name == "human_name" => {
                self.attribute(Kind::Object(object).at(at), "name", at)
            }
            Role::Task(_) if name == "apply" => self.method(Kind::Object(object).at(at), name, at),
            Role::ComponentStore => self.method(Kind::Object(object).at(at), name, at),
            Role::Task(_) => self.attribute(self.main_container(object), name, at),
            _ => Value::not_followed(at),
        }
    }

    /// A field of `object`, or what its class gives it.
    fn member(&mut self, object: Id, name: &str, at: Site) -> Option<Value> {
        let (instance, class, found) = match self.heap.objects[object].role {
            Role::Class(_) => {
                (None, object, self.inherited(vec![Kind::Object(object).at(at)], name)?)
            }
            Role::Super(instance, class) => {
                (Some(instance), class, self.inherited(self.bases(class), name)?)
            }
            _ => {
                if let Some(field) = self.heap.get(object, name) {
                    return Some(field);
                }
                let class = self.heap.objects[object].class?;
                (Some(object), class, self.inherited(vec![Kind::Object(class).at(at)], name)?)
            }
        };
        let binding = match found.kind {
            Kind::Function(id) => self.functions[id].binding,
            Kind::External(_) if name == "__init__" => Binding::Instance,
            _ => Binding::Nothing,
        };
        let given = |id| Arguments::of([Kind::Object(id).at(at)]);
        Some(match (binding, instance) {
            (Binding::Instance, Some(instance)) => self.heap.partial(found, given(instance), at),
            (Binding::Property, Some(instance)) => self.call(found, given(instance), at),
            (Binding::Class, _) => self.heap.partial(found, given(class), at),
            _ => found,
        })
    }

    fn bases(&self, class: Id) -> Vec<Value> {
        let Role::Class(bases) = self.heap.objects[class].role else { return Vec::new() };
        self.heap.lists[bases].iter().take(MOST_BASES).copied().collect()
    }

    /// `name` in the first of `classes`, or of their bases, that has it. Of a class from another
    /// package, only `ContainerOp`'s constructor is known.
    fn inherited(&mut self, mut classes: Vec<Value>, name: &str) -> Option<Value> {
        classes.reverse();
        for _ in 0..MOST_BASES {
            let class = classes.pop()?;
            match class.kind {
                Kind::Object(id) => match self.heap.get(id, name) {
                    Some(found) => return Some(found),
                    None => classes.extend(self.bases(id).into_iter().rev()),
                },
                Kind::External(id)
                    if name == "__init__"
                        && self.heap.externals[id].path.ends_with("ContainerOp") =>
                {
                    return Some(self.member_of_module(id, name, class.at));
                }
                _ => {}
            }
        }
        None
    }

    pub fn set_attribute(&mut self, holder: Value, name: &str, value: Value) {
        match self.heap.role(holder) {
            Some((Role::Task(_), task))
                if matches!(name, "image" | "env_variables" | "volume_mounts") =>
            {
                let name = if name == "env_variables" { "env" } else { name };
                if let Kind::Object(container) = self.main_container(task).kind {
                    self.heap.set(container, name, value);
                }
            }
            Some((_, id)) => self.heap.set(id, name, value),
            None => {}
        }
    }

    pub fn instantiate(&mut self, class: Id, arguments: &Arguments, at: Site) -> Value {
        let id = self.heap.blank(Role::Instance, None);
        self.heap.objects[id].class = Some(class);
        if let Some(constructor) = self.member(id, "__init__", at) {
            self.call(constructor, arguments.clone(), at);
            return Kind::Object(id).at(at);
        }
        // A dataclass, or the like. With a base among the files, the order of its fields is not
        // known.
        let has_local_base =
            self.bases(class).iter().any(|base| matches!(base.kind, Kind::Object(_)));
        if has_local_base && !arguments.positional.is_empty() {
            return Value::not_followed(at);
        }
        let names = self.fields(class, at).into_iter().map(|(name, _)| name);
        let given = names.zip(arguments.positional.iter().copied()).chain(arguments.named.clone());
        self.heap.objects[id].fields.extend(given);
        Kind::Object(id).at(at)
    }

    pub fn super_object(&mut self, at: Site) -> Value {
        let Some((class, Value { kind: Kind::Object(instance), .. })) = self.frame.method_of else {
            return Value::not_followed(at);
        };
        Kind::Object(self.heap.blank(Role::Super(instance, class), None)).at(at)
    }

    pub fn call_method(
        &mut self,
        receiver: Value,
        name: &str,
        arguments: Arguments,
        at: Site,
    ) -> Value {
        self.each(receiver, at, |this, receiver| {
            let known = match receiver.kind {
                Kind::Str(_) => this.string_method(receiver, name, &arguments, at),
                Kind::List(list) => this.list_method(list, name, &arguments, at),
                Kind::Object(id) => this.object_method(id, name, &arguments, at),
                Kind::External(id) => {
                    let callee = this.member_of_module(id, name, at);
                    Some(this.call(callee, arguments.clone(), at))
                }
                _ => None,
            };
            known.unwrap_or_else(|| this.foreign_method(receiver, name, &arguments, at))
        })
    }

    fn object_method(
        &mut self,
        id: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let role = self.heap.objects[id].role;
        if !matches!(role, Role::Dict | Role::Environment)
            && let Some(method) = self.member(id, name, at)
        {
            return Some(self.call(method, arguments.clone(), at));
        }
        match role {
            Role::Dict | Role::Environment => self.dict_method(id, name, arguments, at),
            Role::ArgumentParser => self.parser_method(id, name, arguments, at),
            Role::TextHolder => self.text_holder_method(id, name, arguments, at),
            Role::ComponentStore => self.store_method(id, name, arguments, at),
            Role::PipelineConf => Some(self.conf_method(id, name, arguments, at)),
            Role::Container => Some(self.container_method(id, name, arguments, at)),
            Role::Task(_) => Some(self.task_method(id, name, arguments, at)),
            Role::Super(task, _) if matches!(self.heap.objects[task].role, Role::Task(_)) => {
                Some(self.task_method(task, name, arguments, at))
            }
            _ => None,
        }
    }
}
