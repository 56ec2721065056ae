//! One instance of a module: what its names stand for, each worked out once and on demand.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use hcl_edit::Span;
use hcl_edit::expr::ObjectKey;
use hcl_edit::structure::{Block, Body};

use super::module::{Declaration, Module, Modules};
use super::syntax::Definition;
use super::{resources, unfollowed, variables};
use crate::gke::facts::{Facts, Origin};
use crate::gke::read::evaluation::{Data, Entries, Limits, Value};
use crate::model::{Place, Source};

/// What every instance under one root module shares.
pub(super) struct Run<'a> {
    /// The root's folder.
    pub home: PathBuf,
    /// What the resource that is being read comes from.
    pub origin: Origin,
    /// The file that started the run.
    pub source: Arc<Source>,
    pub modules: Modules<'a>,
    pub limits: Limits,
    pub facts: Facts,
}

pub(super) struct Scope<'s, 'a> {
    pub run: &'s mut Run<'a>,
    pub module: &'s Module,
    /// A `count` or `for_each` on the way here is not known.
    pub is_conditional: bool,
    /// The Google provider that its caller gives it.
    pub inherited_provider: Option<Value>,
    pub frame: Frame,
    inputs: Entries,
    /// `None` while a value is being worked out.
    values: HashMap<String, Option<Value>>,
}

/// Where evaluation is, and the iterators in force there.
pub(super) struct Frame {
    pub source: Arc<Source>,
    pub bindings: Vec<(String, Value)>,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(run: &'s mut Run<'a>, module: &'s Module, inputs: Entries) -> Self {
        let frame = Frame { source: Arc::clone(&run.source), bindings: Vec::new() };
        let (inherited_provider, values) = Default::default();
        Self { run, module, is_conditional: false, inherited_provider, frame, inputs, values }
    }

    /// Adds the facts of every resource and module call.
    pub fn read(&mut self) {
        for address in &self.module.order {
            if resources::is_wanted(address) {
                self.named(address);
            } else if self.is_sensitive(address)
                && let Some(value) = self.named(address)
            {
                self.keep_secret(&value);
            }
        }
    }

    fn is_sensitive(&self, address: &str) -> bool {
        let declaration = self.module.declarations.get(address);
        let definition = declaration.map(|declaration| &*declaration.definition);
        let Some(Definition::Block(block)) = definition else { return false };
        block.body.get_attribute("sensitive").and_then(|flag| flag.value.as_bool()) == Some(true)
    }

    /// So that no report shows it.
    pub fn keep_secret(&mut self, value: &Value) {
        if !self.run.limits.spend_steps(1, &value.place) {
            return;
        }
        // A scope or an image may be shown by its last name alone.
        let texts =
            value.as_str().into_iter().flat_map(|text| [Some(text), text.rsplit('/').next()]);
        self.run.facts.sensitive.extend(texts.flatten().map(str::to_owned));
        let parts = value.items().iter().chain(value.entries().map(|(_, entry)| entry));
        parts.for_each(|part| self.keep_secret(part));
    }

    pub fn place(&self, node: &impl Span) -> Place {
        self.frame.source.place(node.span().unwrap_or_default())
    }

    /// The value of a declaration; `None` if there is none that we follow, or it depends on itself.
    pub fn named(&mut self, address: &str) -> Option<Value> {
        if let Some(known) = self.values.get(address) {
            return known.clone();
        }
        let declaration = self.module.declarations.get(address)?;
        self.values.insert(address.to_owned(), None);
        let frame = Frame { source: Arc::clone(&declaration.source), bindings: Vec::new() };
        let outer = std::mem::replace(&mut self.frame, frame);
        let value = self.define(address, declaration);
        self.frame = outer;
        for place in self.module.overrides.get(address).into_iter().flatten() {
            let Run { modules, home, origin, limits, facts, .. } = &mut *self.run;
            if !limits.spend_on_call(place.span.len(), place) {
                break;
            }
            facts.gaps.push(unfollowed::overridden(modules, home, origin.clone(), place.clone()));
        }
        self.values.insert(address.to_owned(), value.clone());
        value
    }

    /// The project and region that a resource gets if it names none, or that a module's resources do.
    pub fn provider(&mut self, block: &Block) -> Option<Value> {
        let setting = |key| block.body.get_attribute(key).map(|attribute| &attribute.value);
        let passed = setting("providers").and_then(|providers| {
            let mut entries = providers.as_object()?.iter();
            let is_default =
                |key: &ObjectKey| key.as_ident().is_some_and(|key| key.as_str() == "google");
            Some(entries.find(|(key, _)| is_default(key))?.1.expr())
        });
        let named = setting("provider").or(passed).map(|name| self.place(name));
        let name = named.as_ref().map_or("google", |name| name.text().trim_matches('"'));
        let inherited = self.inherited_provider.clone().filter(|_| name == "google");
        self.named(&format!("provider.{name}")).or(inherited)
    }

    fn define(&mut self, address: &str, declaration: &Declaration) -> Option<Value> {
        let block = match &*declaration.definition {
            Definition::Local(expression) => return Some(self.eval(expression)),
            Definition::Block(block) => block,
        };
        match address.split_once('.')? {
            ("var", name) => {
                let given = self.inputs.get(name).cloned();
                variables::value(self, block, given)
            }
            ("output", _) => Some(self.eval(&block.body.get_attribute("value")?.value)),
            ("provider", _) => {
                let place = self.place(&block.ident);
                let settings =
                    self.body(&block.body, &place, &|key| matches!(key, "project" | "region"));
                Some(settings).filter(|settings| settings.entries().next().is_some())
            }
            _ if resources::is_wanted(address) => Some(self.instances(block, &mut |scope, key| {
                resources::read(scope, address, key, block, declaration.is_checked)
            })),
            _ => None,
        }
    }

    /// Calls `read` for each instance that `count` or `for_each` makes, and gathers the results.
    fn instances(
        &mut self,
        block: &Block,
        read: &mut dyn FnMut(&mut Self, &str) -> Value,
    ) -> Value {
        let place = self.place(&block.ident);
        let mut setting = |key| Some(self.eval(&block.body.get_attribute(key)?.value));
        let (name, elements) = match (setting("count"), setting("for_each")) {
            (Some(count), _) => ("count", self.counted(&count)),
            (_, Some(collection)) => {
                ("each", elements(&collection, ListKeys::Items).map(Vec::from_iter))
            }
            _ => return read(self, ""),
        };
        let Some(elements) = elements else {
            let was_conditional = std::mem::replace(&mut self.is_conditional, true);
            let one = self.bound(name, Data::unknown(name).at(&place), |scope| read(scope, ""));
            self.is_conditional = was_conditional;
            return if name == "count" { Data::list([one]) } else { Data::unknown(name) }
                .at(&place);
        };
        let mut results = Vec::new();
        for (key, value) in elements {
            if !self.run.limits.spend(key.size + block.body.len(), &place) {
                break;
            }
            let text = key.spelt().unwrap_or_default();
            let iterator = Data::map([("index", key.clone()), ("key", key), ("value", value)]);
            let result = self.bound(name, iterator.at(&place), |scope| read(scope, &text));
            results.push((text, result));
        }
        match name {
            "count" => Data::list(results.into_iter().map(|(_, result)| result)).at(&place),
            _ => Data::map(results).at(&place),
        }
    }

    fn counted(&mut self, count: &Value) -> Option<Vec<(Value, Value)>> {
        // Before version 0.12 a boolean was a count.
        let number = count.as_number().or(count.as_bool().map(f64::from))? as usize;
        self.run.limits.spend(number.saturating_mul(count.size), &count.place).then_some(())?;
        let index = |index| Data::Number(index as f64).at(&count.place);
        Some((0..number).map(|at| (index(at), index(at))).collect())
    }

    pub fn bound<T>(&mut self, name: &str, value: Value, then: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.bindings.push((name.to_owned(), value));
        let result = then(self);
        self.frame.bindings.pop();
        result
    }

    /// A body as a map, with the blocks of each name as a list. Only the `wanted` keys are
    /// evaluated.
    pub fn body(&mut self, body: &Body, place: &Place, wanted: &dyn Fn(&str) -> bool) -> Value {
        let mut entries = Entries::new();
        for attribute in body.attributes().filter(|attribute| wanted(attribute.key.as_str())) {
            let value = self.eval(&attribute.value);
            let written = self.place(&attribute.value);
            let is_one_line = !written.text().contains('\n');
            let value =
                value.moved(&if is_one_line { written } else { self.place(&attribute.key) });
            entries.insert(attribute.key.as_str().into(), value);
        }
        let mut blocks = BTreeMap::<_, Vec<_>>::new();
        for block in body.blocks() {
            let dynamic = block.labels.first().filter(|_| block.ident.as_str() == "dynamic");
            let name = dynamic.map_or(block.ident.as_str(), |label| label.as_str());
            let place = self.place(&block.ident);
            if wanted(name) && self.run.limits.enter(&place) {
                let made = match dynamic {
                    Some(_) => self.dynamic(name, block, wanted),
                    None => vec![self.body(&block.body, &place, wanted)],
                };
                self.run.limits.leave();
                blocks.entry(name).or_default().extend(made);
            }
        }
        for (name, made) in blocks {
            if let Some(place) = made.first().map(|first| first.place.clone()) {
                entries.insert(name.into(), Data::list(made).at(&place));
            }
        }
        // What the budget cut short must not look absent.
        if self.run.limits.is_spent() {
            return Limits::beyond(place);
        }
        Data::Map(entries.into()).at(place)
    }

    /// Over an unknown collection, a `dynamic` block is taken once, with its iterator unknown.
    fn dynamic(&mut self, name: &str, block: &Block, wanted: &dyn Fn(&str) -> bool) -> Vec<Value> {
        let place = self.place(&block.ident);
        let attribute = |key| block.body.get_attribute(key).map(|attribute| &attribute.value);
        let (Some(collection), Some(content)) =
            (attribute("for_each"), block.body.get_blocks("content").next())
        else {
            return Vec::new();
        };
        let name = attribute("iterator")
            .and_then(|word| word.as_variable())
            .map_or(name, |word| word.as_str());
        let collection = self.eval(collection);
        let iterators = match elements(&collection, ListKeys::Positions) {
            Some(all) => all
                .into_iter()
                .map(|(key, value)| Data::map([("key", key), ("value", value)]))
                .collect(),
            None => vec![Data::unknown(name)],
        };
        let mut made = Vec::new();
        for iterator in iterators {
            let iterator = iterator.at(&place);
            let key_size = iterator.get("key").map_or(0, |key| key.size);
            if !self.run.limits.spend(key_size + content.body.len(), &place) {
                break;
            }
            made.push(
                self.bound(name, iterator, |scope| scope.body(&content.body, &place, wanted)),
            );
        }
        made
    }
}

/// What the items of a list are keyed by.
#[derive(Clone, Copy)]
pub(super) enum ListKeys {
    Positions,
    /// It stands for a set.
    Items,
}

/// The keys and values of a collection; `None` if they are not known.
pub(super) fn elements(
    collection: &Value,
    keys: ListKeys,
) -> Option<impl Iterator<Item = (Value, Value)>> {
    let place = &collection.place;
    let items = collection.items().iter().enumerate().map(move |(at, item)| match keys {
        ListKeys::Positions => (Data::Number(at as f64).at(place), item.clone()),
        ListKeys::Items => (item.clone(), item.clone()),
    });
    let entries =
        collection.entries().map(|(key, value)| (Data::text(key.clone()).at(place), value.clone()));
    matches!(collection.data, Data::List(_) | Data::Map(_)).then(|| items.chain(entries))
}
