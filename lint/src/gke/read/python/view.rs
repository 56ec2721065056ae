//! Shows the interpreter's values as [`Field`]s.

use crdlint_manifest::Budget;

use super::machine::Machine;
use super::strings::BYTES_PER_STEP;
use super::value::{Kind, Value};
use crate::gke::facts::Text;
use crate::gke::read::evaluation::snake_case;
use crate::gke::read::steps::{Field, Placed};

/// Objects may share parts or hold themselves, so reading one is bounded too.
pub(super) const MOST_VISITS: usize = 5000;
/// No image or name is longer, and a text may be shared by any number of steps.
const LONGEST_TEXT: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct View<'m, 'a> {
    pub machine: &'m Machine<'a>,
    pub value: Value,
    /// For this task, or this object that a task creates.
    pub visits: &'m Budget,
    /// For all the tasks of a file.
    pub steps: &'m Budget,
}

impl View<'_, '_> {
    fn visit(&self, value: Value) -> Option<Self> {
        self.visits.spend(1).and_then(|()| self.steps.spend(1)).ok()?;
        Some(Self { value, ..*self })
    }

    /// Pays for what a step will do with `text`. [`Self::visit`] ends the work once it cannot.
    fn paid(&self, text: Text) -> Text {
        self.steps.spend(text.len() / BYTES_PER_STEP).ok();
        text
    }

    /// Each value that this may be, except `None`.
    fn alternatives(&self) -> impl Iterator<Item = Self> {
        let all = self.machine.heap.alternatives(self.value).into_iter();
        all.filter(|value| value.kind != Kind::None).map(|value| Self { value, ..*self })
    }
}

impl Field for View<'_, '_> {
    fn get(&self, key: &str) -> Option<Self> {
        let heap = &self.machine.heap;
        // The Kubernetes client spells its fields in snake case.
        let field = |view: Self| {
            heap.at(view.value, &[key]).or_else(|| heap.at(view.value, &[&snake_case(key)]))
        };
        self.visit(self.alternatives().find_map(field).filter(|value| value.kind != Kind::None)?)
    }

    fn entries(&self) -> Option<Vec<(Text, Self)>> {
        let Kind::Object(id) = self.value.kind else { return None };
        let fields = self.machine.heap.objects[id].fields.iter();
        fields.map(|(key, &value)| Some((self.paid(key.clone()), self.visit(value)?))).collect()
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
            ..Placed::new(self.paid(text), place)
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
