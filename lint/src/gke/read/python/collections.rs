//! Lists and dicts. A list may hold an unknown item that stands for any number of them, and a dict
//! keeps what it was given under unknown keys under the one key [`Text::unknown`].

use super::heap::{MOST_ALTERNATIVES, Role};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};
use crate::gke::facts::Text;

impl Machine<'_> {
    pub fn iterate(&mut self, sequence: Value) -> Vec<Value> {
        let at = sequence.at;
        let mut items = Vec::new();
        for one in self.heap.alternatives(sequence) {
            match one.kind {
                Kind::List(id) if self.spend(self.heap.lists[id].len(), at) => {
                    items.extend(&self.heap.lists[id])
                }
                Kind::Object(id) if self.heap.objects[id].role == Role::Dict => {
                    items.extend(self.pairs(id, at).into_iter().map(|(key, _)| key));
                }
                Kind::None => {}
                _ => items.push(one.obscured(at)),
            }
        }
        items
    }

    pub fn extend(&mut self, list: Id, more: Value) {
        let items = self.iterate(more);
        self.heap.lists[list].extend(items);
    }

    /// The entries of an object, if the budget allows.
    pub fn fields(&mut self, object: Id, at: Site) -> Vec<(Text, Value)> {
        let count = self.heap.objects[object].fields.len();
        if self.spend(count, at) { self.heap.entries(object) } else { Vec::new() }
    }

    fn pairs(&mut self, dict: Id, at: Site) -> Vec<(Value, Value)> {
        let fields = self.fields(dict, at).into_iter();
        fields.map(|(key, value)| (self.literal(key, value.at), value)).collect()
    }

    fn key(&self, key: Value) -> Text {
        match key.kind {
            Kind::Int(number) => number.to_string().into(),
            _ => self.heap.text(key).unwrap_or_else(Text::unknown),
        }
    }

    pub fn item(&mut self, holder: Value, key: Value, at: Site) -> Value {
        self.each(holder, at, |this, holder| {
            this.each(key, at, |this, key| match (holder.kind, key.kind) {
                (Kind::List(id), Kind::Int(index)) => {
                    let items = &this.heap.lists[id];
                    let found = position(index, items.len()).and_then(|index| items.get(index));
                    found.copied().unwrap_or(Value::not_followed(at))
                }
                (Kind::List(id), _) => {
                    let items: Vec<_> =
                        this.heap.lists[id].iter().take(MOST_ALTERNATIVES + 1).copied().collect();
                    if items.is_empty() { key.obscured(at) } else { this.heap.either(items, at) }
                }
                (Kind::Object(id), _) => this.look_up(id, key, None, at),
                _ => holder.obscured(at),
            })
        })
    }

    /// `dict.get(key, fallback)`, or `dict[key]` if there is no fallback.
    pub fn look_up(&mut self, dict: Id, key: Value, fallback: Option<Value>, at: Site) -> Value {
        let name = self.key(key);
        if let Some(value) = self.heap.get(dict, &name).filter(|_| !name.is_hole()) {
            return value;
        }
        let fallback = match (self.heap.objects[dict].role, fallback) {
            (Role::Environment, _) => {
                return self.default_or(fallback, Value::unknown("comes from the environment", at));
            }
            (Role::Dict, fallback) => fallback,
            _ => return Value::not_followed(at),
        };
        let mut possible: Vec<_> = if name.has_hole() {
            self.fields(dict, at).into_iter().map(|(_, value)| value).collect()
        } else {
            self.heap.get(dict, &Text::unknown()).into_iter().collect()
        };
        possible.extend(fallback);
        if possible.is_empty() { key.obscured(at) } else { self.heap.either(possible, at) }
    }

    pub fn set_item(&mut self, holder: Value, key: Value, value: Value) {
        match (holder.kind, key.kind) {
            (Kind::List(id), Kind::Int(index)) => {
                let items = &mut self.heap.lists[id];
                match position(index, items.len()).and_then(|index| items.get_mut(index)) {
                    Some(item) => *item = value,
                    None => items.push(value),
                }
            }
            (Kind::List(id), _) => self.heap.lists[id].push(value),
            (Kind::Object(id), _) => self.store(id, self.key(key), value),
            _ => {}
        }
    }

    fn store(&mut self, dict: Id, key: Text, value: Value) {
        // Two keys that are not fully known may well differ.
        let earlier = self.heap.get(dict, &key).filter(|_| key.has_hole());
        let value = self.heap.either(earlier.into_iter().chain([value]), value.at);
        self.heap.set(dict, key, value);
    }

    pub fn update_dict(&mut self, dict: Id, other: Value) {
        match other.kind {
            Kind::Object(id) => {
                self.fields(id, other.at)
                    .into_iter()
                    .for_each(|(key, value)| self.store(dict, key, value));
            }
            _ => {
                for pair in self.iterate(other) {
                    let [key, value] =
                        [0, 1].map(|index| self.item(pair, Kind::Int(index).at(pair.at), pair.at));
                    self.store(dict, self.key(key), value);
                }
            }
        }
    }

    pub fn spread_dict(&mut self, dict: Id, arguments: &mut Arguments) {
        for (key, value) in self.fields(dict, Site::default()) {
            if key.has_hole() {
                arguments.spread = Some(value.obscured(value.at));
            } else {
                arguments.named.push((key, value));
            }
        }
    }

    pub fn slice(&mut self, holder: Value, [lower, upper, step]: [Kind; 3], at: Site) -> Value {
        let range = |length: usize| {
            let bound = |bound, omitted| match bound {
                Kind::None => Some(omitted),
                Kind::Int(index) => Some(position(index, length).unwrap_or(0).min(length)),
                _ => None,
            };
            (step == Kind::None).then_some(bound(lower, 0)?..bound(upper, length)?)
        };
        match holder.kind {
            Kind::List(_) => {
                let items = self.iterate(holder);
                let part = range(items.len())
                    .map_or(&items[..], |range| items.get(range).unwrap_or_default());
                self.heap.list(part, at)
            }
            Kind::Str(_) => {
                let text = self.heap.text(holder).filter(|text| !text.has_hole());
                let part = text.as_deref().and_then(|text| text.get(range(text.len())?));
                part.map_or(Value::not_followed(at), |part| self.rewritten(holder, part.into(), at))
            }
            _ => holder.obscured(at),
        }
    }

    pub fn list_method(
        &mut self,
        list: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        match (name, &arguments.positional[..]) {
            ("append" | "add", &[item]) | ("insert", &[_, item]) => {
                self.heap.lists[list].push(item)
            }
            ("extend" | "update", &[more]) => self.extend(list, more),
            ("remove" | "discard", &[item]) if self.spend(self.heap.lists[list].len(), at) => {
                self.heap.lists[list].retain(|member| member.kind != item.kind);
            }
            ("pop", []) => return self.heap.lists[list].last().copied(),
            ("copy", []) => return Some(self.slice(Kind::List(list).at(at), [Kind::None; 3], at)),
            _ => return None,
        }
        Some(Kind::None.at(at))
    }

    pub fn dict_method(
        &mut self,
        dict: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let this = Kind::Object(dict).at(at);
        let items: Vec<_> = match name {
            "get" | "pop" | "setdefault" => {
                let (key, fallback) = (arguments.first()?, arguments.get(1, "default"));
                let fallback = fallback.unwrap_or(Kind::None.at(at));
                let value =
                    self.each(key, at, |this, key| this.look_up(dict, key, Some(fallback), at));
                if name == "setdefault" {
                    self.set_item(this, key, value);
                } else if name == "pop" {
                    let key = self.key(key);
                    self.spend(self.heap.objects[dict].fields.len() / 64, at);
                    self.heap.objects[dict].fields.shift_remove(&key);
                }
                return Some(value);
            }
            "update" => {
                arguments.first().into_iter().for_each(|other| self.update_dict(dict, other));
                arguments
                    .named
                    .iter()
                    .for_each(|(key, value)| self.heap.set(dict, key.clone(), *value));
                return Some(Kind::None.at(at));
            }
            "copy" => {
                let fields = self.fields(dict, at);
                return Some(self.heap.object(self.heap.objects[dict].role, fields, at));
            }
            "keys" => self.iterate(this),
            "values" => self.fields(dict, at).into_iter().map(|(_, value)| value).collect(),
            "items" => {
                let pairs = self.pairs(dict, at).into_iter();
                pairs.map(|(key, value)| self.heap.list([key, value], at)).collect()
            }
            _ => return None,
        };
        Some(self.heap.list(items, at))
    }
}

/// A negative index counts from the end.
fn position(index: i64, length: usize) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { length.checked_sub(distance) } else { Some(distance) }
}
