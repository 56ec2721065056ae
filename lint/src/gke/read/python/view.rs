//! Shows the interpreter's values as [`Field`]s.

use std::cell::Cell;

use super::machine::Machine;
use super::strings::BYTES_PER_FUEL;
use super::value::{Kind, Value};
use crate::gke::facts::Text;
use crate::gke::read::evaluation::snake_case;
use crate::gke::read::steps::{Field, Placed};

/// Objects may share parts or hold themselves, so reading one is bounded too.
const MOST_VISITS: usize = 5000;
/// No image or name is longer, and a text may be shared by any number of steps.
const LONGEST_TEXT: usize = 4096;

/// Counts the work of reading one task, or one object that a task creates.
#[derive(Default)]
pub(super) struct Meter {
    visits: Cell<usize>,
    copied_bytes: Cell<usize>,
}

impl Meter {
    pub fn is_spent(&self) -> bool {
        self.visits.get() == MOST_VISITS
    }

    /// The work so far, in the interpreter's units.
    pub fn fuel(&self) -> usize {
        self.visits.get() + self.copied_bytes.get() / BYTES_PER_FUEL
    }

    fn copy(&self, text: &Text) -> Text {
        self.copied_bytes.update(|bytes| bytes + text.len());
        text.clone()
    }
}

#[derive(Clone, Copy)]
pub(super) struct View<'m, 'a> {
    pub machine: &'m Machine<'a>,
    pub value: Value,
    pub meter: &'m Meter,
}

impl View<'_, '_> {
    fn visit(&self, value: Value) -> Option<Self> {
        if self.meter.is_spent() {
            return None;
        }
        self.meter.visits.update(|visits| visits + 1);
        Some(Self { value, ..*self })
    }

    /// Each value that this may be, except `None`.
    fn alternatives(&self) -> impl Iterator<Item = Self> {
        let all = self.machine.heap.alternatives(self.value).into_iter();
        all.filter(|it| it.kind != Kind::None).map(|value| Self { value, ..*self })
    }
}

impl Field for View<'_, '_> {
    fn get(&self, key: &str) -> Option<Self> {
        let heap = &self.machine.heap;
        // The Kubernetes client spells its fields in snake case.
        let field =
            |it: Self| heap.at(it.value, &[key]).or_else(|| heap.at(it.value, &[&snake_case(key)]));
        self.visit(self.alternatives().find_map(field).filter(|it| it.kind != Kind::None)?)
    }

    fn entries(&self) -> Option<Vec<(Text, Self)>> {
        let Kind::Object(id) = self.value.kind else { return None };
        let fields = self.machine.heap.objects[id].fields.iter();
        fields.map(|(key, &value)| Some((self.meter.copy(key), self.visit(value)?))).collect()
    }

    fn items(&self) -> Option<Vec<Self>> {
        let mut items = Vec::new();
        for list in self.alternatives() {
            let Kind::List(id) = list.value.kind else { return None };
            for &item in &self.machine.heap.lists[id] {
                items.extend(self.visit(item)?.alternatives());
            }
        }
        Some(items)
    }

    fn children(&self) -> Vec<Self> {
        let values = self.entries().into_iter().flatten().map(|(_, value)| value);
        values.chain(self.items().unwrap_or_default()).collect()
    }

    fn text(&self) -> Placed {
        let Self { machine, value, .. } = *self;
        let string = machine.heap.to_str(value);
        let place = machine.place(value.at);
        let text = if string.text.len() > LONGEST_TEXT { Text::unknown() } else { string.text };
        let is_elsewhere = string.origin.source != value.at.source
            || !value.at.range.contains_range(string.origin.range);
        Placed {
            origin: (is_elsewhere && !text.is_hole()).then(|| machine.place(string.origin)),
            why: string
                .gap
                .map(|why| format!("`{}` {}", excerpt(machine.source_text(why.at)), why.cause)),
            ..Placed::new(self.meter.copy(&text), place)
        }
    }

    fn texts(&self) -> Vec<Placed> {
        self.alternatives().map(|one| one.text()).collect()
    }
}

/// The start of some code, on one line.
pub(super) fn excerpt(code: &str) -> String {
    const LONGEST: usize = 60;
    let line = code.lines().next().unwrap_or_default();
    let shown = &line[..line.floor_char_boundary(LONGEST)];
    if shown.len() < code.len() { format!("{shown}…") } else { shown.to_owned() }
}
