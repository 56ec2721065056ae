//! Holds strings, lists and objects, and can undo a branch's writes in order to try the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::value::{Arguments, Id, Kind, Site, Str, Value};
use crate::gke::facts::Text;

/// The most values that one name may be known to have.
pub(super) const MOST_ALTERNATIVES: usize = 16;

#[derive(Default)]
pub(super) struct Heap {
    pub strings: Vec<Str>,
    pub lists: Vec<Vec<Value>>,
    pub objects: Vec<Object>,
    pub partials: Vec<(Value, Arguments)>,
    pub externals: Vec<External>,
    /// The branches being tried, innermost last.
    branches: Vec<Branch>,
}

pub(super) struct Object {
    pub role: Role,
    /// An instance's class.
    pub class: Option<Id>,
    /// The scope around a scope or a class.
    pub parent: Option<Id>,
    pub fields: IndexMap<Text, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Dict,
    Scope,
    /// With the list of its bases.
    Class(Id),
    /// Also a model of the Kubernetes client, such as `V1Volume`.
    Instance,
    /// What `super()` gives: the object, and the class whose bases are asked.
    Super(Id, Id),
    /// A modelled method that is passed around before it is called.
    Method,
    Environment,
    ArgumentParser,
    /// An open file, or a `string.Template`.
    TextHolder,
    /// A step, with its fields named as in a pod spec.
    Task(Sdk),
    Container,
    Component(Sdk),
    ComponentStore,
    PipelineConf,
    /// What `use_gcp_secret` and its like return: a task's worth of fields to add to another.
    Modifier,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sdk {
    V1,
    V2,
}

#[derive(Clone, PartialEq)]
pub(super) struct External {
    /// Starts with a dot for each level of a relative import.
    pub path: Rc<str>,
    /// The module that imported it; `None` for a name that nothing defines.
    pub importer: Option<Id>,
}

struct Branch {
    /// Objects from this one on were made in the branch, and no other branch can see them.
    first_own: Id,
    overwritten: BTreeMap<Slot, Option<Value>>,
}

type Slot = (Id, Text);

/// The fields that a branch left changed.
pub(super) struct Writes(BTreeMap<Slot, Value>);

pub(super) fn add<T>(table: &mut Vec<T>, entry: T) -> Id {
    table.push(entry);
    table.len() - 1
}

impl Heap {
    pub fn string(&mut self, text: impl Into<Text>, at: Site) -> Value {
        self.str(Str { text: text.into(), origin: at, gap: None, is_default: false }, at)
    }

    pub fn str(&mut self, string: Str, at: Site) -> Value {
        Kind::Str(add(&mut self.strings, string)).at(at)
    }

    pub fn list(&mut self, items: impl Into<Vec<Value>>, at: Site) -> Value {
        Kind::List(add(&mut self.lists, items.into())).at(at)
    }

    pub fn partial(&mut self, callee: Value, arguments: Arguments, at: Site) -> Value {
        Kind::Partial(add(&mut self.partials, (callee, arguments))).at(at)
    }

    pub fn external(&mut self, path: &str, importer: Option<Id>, at: Site) -> Value {
        Kind::External(add(&mut self.externals, External { path: path.into(), importer })).at(at)
    }

    pub fn blank(&mut self, role: Role, parent: Option<Id>) -> Id {
        add(&mut self.objects, Object { role, class: None, parent, fields: IndexMap::new() })
    }

    pub fn object<K: Into<Text>>(
        &mut self,
        role: Role,
        fields: impl IntoIterator<Item = (K, Value)>,
        at: Site,
    ) -> Value {
        let id = self.blank(role, None);
        self.objects[id].fields.extend(fields.into_iter().map(|(key, value)| (key.into(), value)));
        Kind::Object(id).at(at)
    }

    pub fn role(&self, value: Value) -> Option<(Role, Id)> {
        if let Kind::Object(id) = value.kind { Some((self.objects[id].role, id)) } else { None }
    }

    pub fn text(&self, value: Value) -> Option<Text> {
        if let Kind::Str(id) = value.kind { Some(self.strings[id].text.clone()) } else { None }
    }

    /// The bytes in all the strings that `value` may be.
    pub fn text_length(&self, value: Value) -> usize {
        match value.kind {
            Kind::Str(id) => self.strings[id].text.len(),
            Kind::Either(id) => self.lists[id].iter().map(|&one| self.text_length(one)).sum(),
            _ => 0,
        }
    }

    pub fn get(&self, object: Id, key: &str) -> Option<Value> {
        self.objects[object].fields.get(key).copied()
    }

    /// The value below a chain of keys.
    pub fn at(&self, value: Value, keys: &[&str]) -> Option<Value> {
        keys.iter().try_fold(value, |value, key| self.get(self.role(value)?.1, key))
    }

    pub fn entries(&self, object: Id) -> Vec<(Text, Value)> {
        self.objects[object].fields.iter().map(|(key, &value)| (key.clone(), value)).collect()
    }

    pub fn set(&mut self, object: Id, key: impl Into<Text>, value: Value) {
        let key = key.into();
        let old = self.objects[object].fields.insert(key.clone(), value);
        if let Some(branch) = self.branches.last_mut().filter(|branch| object < branch.first_own) {
            branch.overwritten.entry((object, key)).or_insert(old);
        }
    }

    /// Each value that `value` may be.
    pub fn alternatives(&self, value: Value) -> Vec<Value> {
        match value.kind {
            Kind::Either(id) => self.lists[id].iter().map(|one| one.kind.at(value.at)).collect(),
            _ => vec![value],
        }
    }

    pub fn either(&mut self, values: impl IntoIterator<Item = Value>, at: Site) -> Value {
        let mut distinct = Vec::<Value>::new();
        for value in values.into_iter().flat_map(|value| self.alternatives(value)) {
            if !distinct.iter().any(|&seen| self.is_same(seen, value)) {
                distinct.push(value);
            }
            if distinct.len() > MOST_ALTERNATIVES {
                return Value::unknown("may have too many values", at);
            }
        }
        match distinct[..] {
            [] => Kind::None.at(at),
            [only] => only,
            _ => Kind::Either(add(&mut self.lists, distinct)).at(at),
        }
    }

    fn is_same(&self, a: Value, b: Value) -> bool {
        match (a.kind, b.kind) {
            (Kind::Unknown(_), Kind::Unknown(_)) => true,
            (Kind::Str(a), Kind::Str(b)) => {
                let (a, b) = (&self.strings[a], &self.strings[b]);
                (&a.text, a.is_default) == (&b.text, b.is_default)
            }
            (Kind::External(a), Kind::External(b)) => self.externals[a] == self.externals[b],
            (a, b) => a == b,
        }
    }

    pub fn begin_branch(&mut self) {
        self.branches.push(Branch { first_own: self.objects.len(), overwritten: BTreeMap::new() });
    }

    /// Puts back the fields that the branch wrote. What it appended to a list stays there.
    pub fn undo_branch(&mut self) -> Writes {
        let overwritten = self.branches.pop().map(|branch| branch.overwritten).unwrap_or_default();
        let undo = |((object, key), old): (Slot, _)| {
            let fields = &mut self.objects[object].fields;
            let written = match old {
                Some(old) => fields.insert(key.clone(), old),
                // The new keys are the last ones and all go, so the order holds.
                None => fields.swap_remove(&key),
            };
            Some(((object, key), written?))
        };
        Writes(overwritten.into_iter().filter_map(undo).collect())
    }

    /// Gives each field every value that one of the branches left it with. Returns the work done.
    pub fn merge(&mut self, branches: Vec<Writes>) -> usize {
        let count = branches.len();
        let mut written = BTreeMap::<Slot, Vec<Value>>::new();
        for (slot, value) in branches.into_iter().flat_map(|writes| writes.0) {
            written.entry(slot).or_default().push(value);
        }
        let work = written.len();
        for ((object, key), mut values) in written {
            let at = values[0].at;
            if values.len() < count {
                values.extend(self.get(object, &key));
            }
            let merged = self.either(values, at);
            self.set(object, key, merged);
        }
        work
    }
}
