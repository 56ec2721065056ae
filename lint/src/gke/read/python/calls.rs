//! Defines and calls functions.

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::heap::{Role, add};
use super::machine::{Frame, Machine};
use super::value::{Arguments, Id, Kind, Site, Value};
use crate::gke::facts::Text;

pub(super) struct Function<'a> {
    pub name: &'a str,
    /// Its whole definition.
    pub at: Site,
    pub module: Id,
    /// The class that defines it.
    pub class: Option<Id>,
    pub binding: Binding,
    pub is_pipeline: bool,
    /// An import defined it, and not a call that the file being read makes.
    pub is_imported: bool,
    /// What `@dsl.python_component` noted on it.
    pub base_image: Option<Value>,
    /// It was called, or it runs inside a container and not here.
    pub is_used: bool,
    /// It was called for real, or by another function: not merely tried out.
    pub has_caller: bool,
    /// Each named parameter, with its default.
    pub parameters: Vec<(&'a ast::Parameter, Option<Value>)>,
    signature: Option<&'a ast::Parameters>,
    body: Body<'a>,
    scope: Id,
    open_calls: usize,
}

/// What a function in a class is given first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Instance,
    Class,
    Nothing,
    Property,
}

#[derive(Clone, Copy)]
enum Body<'a> {
    Block(&'a [Stmt]),
    Lambda(&'a Expr),
}

impl<'a> Machine<'a> {
    pub fn define_function(&mut self, node: &'a ast::StmtFunctionDef) {
        let at = self.site(node);
        let mut value =
            self.function(&node.name, Some(&node.parameters), Body::Block(&node.body), at);
        for decorator in node.decorator_list.iter().rev() {
            let decorator = self.evaluate(&decorator.expression);
            let was_decorating = std::mem::replace(&mut self.is_decorating, true);
            let decorated = self.call(decorator, Arguments::of([value]), decorator.at);
            self.is_decorating = was_decorating;
            // A decorator from elsewhere most likely leaves the function doing what it did.
            if !decorated.is_unknown() {
                value = decorated;
            }
        }
        self.bind(&node.name, value);
    }

    pub fn lambda(&mut self, node: &'a ast::ExprLambda, at: Site) -> Value {
        let value =
            self.function("lambda", node.parameters.as_deref(), Body::Lambda(&node.body), at);
        self.functions.last_mut().into_iter().for_each(|function| function.is_used = true);
        value
    }

    fn function(
        &mut self,
        name: &'a str,
        signature: Option<&'a ast::Parameters>,
        body: Body<'a>,
        at: Site,
    ) -> Value {
        let named = signature.into_iter().flat_map(ast::Parameters::iter_non_variadic_params);
        let parameters: Vec<_> = named
            .map(|declared| {
                (
                    &declared.parameter,
                    declared.default.as_ref().map(|default| self.evaluate(default)),
                )
            })
            .collect();
        self.spend(parameters.len(), at);
        let around = &self.heap.objects[self.frame.scope];
        let class = matches!(around.role, Role::Class(_)).then_some(self.frame.scope);
        let function = Function {
            name,
            at,
            module: self.frame.module,
            class,
            binding: Binding::Instance,
            is_pipeline: false,
            is_imported: self.importing > 0,
            base_image: None,
            is_used: false,
            has_caller: false,
            parameters,
            signature,
            body,
            // A method does not see the names of its class.
            scope: class.and(around.parent).unwrap_or(self.frame.scope),
            open_calls: 0,
        };
        Kind::Function(add(&mut self.functions, function)).at(at)
    }

    pub fn call_expression(&mut self, node: &'a ast::ExprCall, at: Site) -> Value {
        if let Expr::Attribute(method) = &*node.func {
            let receiver = self.evaluate(&method.value);
            let arguments = self.arguments(&node.arguments);
            return self.call_method(receiver, &method.attr, arguments, at);
        }
        let callee = self.evaluate(&node.func);
        let arguments = self.arguments(&node.arguments);
        self.call(callee, arguments, at)
    }

    fn arguments(&mut self, node: &'a ast::Arguments) -> Arguments {
        let mut arguments = Arguments::default();
        for argument in &node.args {
            let starred = argument.as_starred_expr();
            let value = self.evaluate(starred.map_or(argument, |starred| &starred.value));
            match (starred, value.kind) {
                (None, _) => arguments.positional.push(value),
                (_, Kind::List(_)) => arguments.positional.extend(self.iterate(value)),
                _ => arguments.spread = Some(value.obscured(value.at)),
            }
        }
        for keyword in &node.keywords {
            let value = self.evaluate(&keyword.value);
            match (&keyword.arg, value.kind) {
                (Some(name), _) => arguments.named.push((name.as_str().into(), value)),
                (None, Kind::Object(dict)) => self.spread_dict(dict, &mut arguments),
                _ => arguments.spread = Some(value.obscured(value.at)),
            }
        }
        arguments
    }

    pub fn call(&mut self, callee: Value, arguments: Arguments, at: Site) -> Value {
        self.spend(arguments.positional.len() + arguments.named.len(), at);
        let call = |this: &mut Self, callee: Value| match callee.kind {
            Kind::Function(id) => this.call_function(id, &arguments, at),
            Kind::External(id) => this.call_external(id, &arguments, at),
            Kind::Object(id) => this.call_object(id, &arguments, at),
            Kind::Partial(id) => {
                let (callee, mut all) = this.heap.partials[id].clone();
                all.positional.extend(&arguments.positional);
                all.named.extend(arguments.named.iter().cloned());
                this.call(callee, Arguments { spread: arguments.spread.or(all.spread), ..all }, at)
            }
            _ => callee.obscured(at),
        };
        self.nested(at, |this| this.each(callee, at, call)).unwrap_or(Value::not_followed(at))
    }

    fn call_object(&mut self, id: Id, arguments: &Arguments, at: Site) -> Value {
        match self.heap.objects[id].role {
            Role::Class(_) => self.instantiate(id, arguments, at),
            Role::Component(sdk) => self.task_from_component(id, sdk, at),
            Role::Method => {
                let [receiver, name] = ["receiver", "name"].map(|key| self.heap.get(id, key));
                let method = receiver.zip(name.and_then(|name| self.heap.text(name)));
                method.map_or(Value::not_followed(at), |(receiver, name)| {
                    self.call_method(receiver, &name, arguments.clone(), at)
                })
            }
            Role::Modifier => {
                arguments.first().map_or(Value::not_followed(at), |task| self.modify(task, id))
            }
            _ => self.call_method(Kind::Object(id).at(at), "__call__", arguments.clone(), at),
        }
    }

    pub fn call_function(&mut self, id: Id, arguments: &Arguments, at: Site) -> Value {
        let function = &mut self.functions[id];
        if function.open_calls > 1 {
            return Value::unknown("is recursive", at);
        }
        // What an import builds is left to that module's own reading.
        function.is_used |= self.importing == 0;
        function.has_caller |= self.importing == 0 && self.run.trying != Some(id);
        function.open_calls += 1;
        let Function { body, module, class, at: definition, scope, .. } = *function;
        let scope = self.heap.blank(Role::Scope, Some(scope));
        self.bind_parameters(id, scope, arguments, at);

        let method_of = class.zip(arguments.first());
        let frame =
            Frame { scope, module, source: definition.source, method_of, ..Frame::default() };
        let frame = self.within(frame, |this| match body {
            Body::Block(body) => drop(this.execute(body)),
            Body::Lambda(body) => {
                let value = this.evaluate(body);
                this.frame.returned.push(value);
            }
        });
        self.functions[id].open_calls -= 1;
        if frame.yielded.is_empty() {
            self.heap.either(frame.returned, at)
        } else {
            self.heap.list(frame.yielded, at)
        }
    }

    fn bind_parameters(&mut self, id: Id, scope: Id, arguments: &Arguments, at: Site) {
        let Some(signature) = self.functions[id].signature else { return };
        let by_position = signature.posonlyargs.len() + signature.args.len();
        let (first, more) =
            arguments.positional.split_at(by_position.min(arguments.positional.len()));
        let parameters = self.functions[id].parameters.clone();
        self.spend(parameters.len() * (1 + arguments.named.len() / 16), at);
        for (index, &(parameter, default)) in parameters.iter().enumerate() {
            let given = first.get(index).copied().or_else(|| arguments.named(&parameter.name));
            // An unknown `**kwargs` may override a default, or not.
            let default = default.map(|default| {
                if arguments.spread.is_some() { self.as_default(default) } else { default }
            });
            let value = given.or(default).or(arguments.spread).unwrap_or(Value::not_followed(at));
            self.heap.set(scope, parameter.name.as_str(), value);
        }
        if let Some(rest) = &signature.vararg {
            let list = self.heap.list(more, at);
            self.heap.set(scope, rest.name.as_str(), list);
        }
        if let Some(rest) = &signature.kwarg {
            let is_extra = |name: &str| {
                parameters.iter().all(|(parameter, _)| parameter.name.as_str() != name)
            };
            let extra = arguments.named.iter().filter(|(name, _)| is_extra(name)).cloned();
            let open = arguments.spread.map(|spread| (Text::unknown(), spread));
            let dict = self.heap.object(Role::Dict, extra.chain(open), at);
            self.heap.set(scope, rest.name.as_str(), dict);
        }
    }
}
