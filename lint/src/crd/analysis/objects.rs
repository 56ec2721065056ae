//! Real objects, as evidence for the rules that compare two CRDs.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use crdlint_schema::{Crd, Hit, Request};
use serde_json::Value;

use super::copies::GroupKind;
use crate::crd::Context;
use crate::crd::facts::{CrdCopy, Object};
use crate::input::fixtures::TestUse;
use crate::model::Finding;
use crate::terminal::first_few;

/// How many other objects a finding names.
const NAMED_OBJECTS: usize = 5;

/// Objects by group and kind. Each kind's are sifted and converted once, if they are asked for.
pub(crate) struct ObjectIndex<'a> {
    by_kind: HashMap<GroupKind<'a>, OfKind<'a>>,
}

#[derive(Default)]
struct OfKind<'a> {
    all: Vec<&'a Object>,
    distinct: OnceLock<Objects<'a>>,
}

/// The distinct objects of one CRD. A [`Hit`] indexes both lists.
pub(crate) struct Objects<'a> {
    facts: Vec<&'a Object>,
    pub values: Vec<Value>,
}

static NO_OBJECTS: Objects<'_> = Objects { facts: Vec::new(), values: Vec::new() };

impl<'a> ObjectIndex<'a> {
    pub fn of(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let is_meant_to_work = |object: &&Object| {
            !matches!(object.role.test_use, Some(TestUse::Assertion | TestUse::Refused))
        };
        let mut by_kind = HashMap::<_, OfKind<'_>>::new();
        for object in objects.into_iter().filter(is_meant_to_work) {
            by_kind.entry(GroupKind::of(object)).or_default().all.push(object);
        }
        Self { by_kind }
    }

    pub fn objects<'s>(&'s self, crd: &'s Crd) -> &'s Objects<'a> {
        let by_kind: &HashMap<GroupKind<'_>, OfKind<'a>> = &self.by_kind;
        let Some(OfKind { all, distinct }) = by_kind.get(&GroupKind::defined_by(crd)) else {
            return &NO_OBJECTS;
        };
        distinct.get_or_init(|| {
            let mut seen = HashSet::new();
            let (facts, values) = all
                .iter()
                .map(|object| (*object, object.document.root().to_json()))
                .filter(|(_, value)| seen.insert(value.to_string()))
                .unzip();
            Objects { facts, values }
        })
    }
}

impl Objects<'_> {
    /// Points at the first object that is hit, with `label`, and names the others.
    pub fn show(&self, finding: Finding, hits: &[Hit], label: &str) -> Finding {
        let mut hit = hits.iter().filter_map(|hit| Some((*self.facts.get(hit.index)?, hit)));
        let Some((first, seen)) = hit.next() else { return finding };
        let finding = finding.related(first.document.key_place(&seen.path), label);
        let names = first_few(NAMED_OBJECTS, hit.map(|(object, _)| title(object)));
        if names.is_empty() {
            return finding;
        }
        finding.note(format!("other objects that this hits: {}", names.join(", ")))
    }
}

/// Whether nothing is added to it, and no placeholder in it changes what the server says.
pub(crate) fn is_whole(context: &Context<'_>, object: &Object) -> bool {
    !object.is_partial && !is_misjudged_as_written(context, object)
}

/// Whether a copy of its CRD would refuse a placeholder in it, if that were the value.
fn is_misjudged_as_written(context: &Context<'_>, object: &Object) -> bool {
    let server = context.server;
    let differs = |copy: &&CrdCopy| {
        let written = object.document.root().to_json();
        let unfilled =
            server.admit(&copy.crd, Request::from(&written).with_unknowns(&object.unknowns));
        server.admit(&copy.crd, &written).violations != unfilled.violations
    };
    !object.unknowns.is_empty() && context.copies_for(object).iter().any(differs)
}

fn title(object: &Object) -> String {
    match object.document.root().str_at(&["metadata", "namespace"]) {
        Some(namespace) => format!("{namespace}/{}", object.name()),
        None => object.name().to_owned(),
    }
}
