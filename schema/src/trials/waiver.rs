//! Takes constraints out of a schema, so that the search may build what they refuse.

use std::sync::Arc;

use crdlint_manifest::Segment;

use super::Demand;
use crate::{Additional, Crd, Keywords, Schema};

/// What `job` makes of `crd` without `demand`, and unless `alone` without the keywords beside it.
pub(super) fn without<T>(
    crd: &mut Crd,
    demand: &Demand,
    alone: bool,
    job: impl FnOnce(&Crd) -> Option<T>,
) -> Option<T> {
    let node = node_of(crd, demand)?;
    let (keywords, required) = (node.keywords.clone(), node.required.clone());
    let closed = node.additional_properties.take_if(|_| demand.keyword == "additionalProperties");
    if closed.is_some() {
        node.additional_properties = Some(Additional::Allowed);
    }
    if let Some(entry) = demand.entry.filter(|_| demand.keyword == "required") {
        node.required.remove(entry);
    }
    if let Some(own) = node.keywords.as_deref_mut() {
        own.compiled = Default::default();
        if alone {
            waive(own, demand);
        } else if demand.keyword == "x-kubernetes-validations" {
            // A rule may repeat what the list's type asks. Most other faults keep it from running.
            own.list_type = None;
        } else {
            *own = Keywords { default: own.default.take(), ..Keywords::default() };
        }
    }
    let outcome = job(crd);
    let node = node_of(crd, demand)?;
    (node.keywords, node.required) = (keywords, required);
    node.additional_properties = closed.or(node.additional_properties.take());
    outcome
}

pub(super) fn drop_rules(schema: &mut Schema) {
    schema.keywords.iter_mut().for_each(|own| own.validations.clear());
    schema.properties.iter_mut().for_each(|(_, child)| drop_rules(child));
    schema.items.iter_mut().for_each(|items| drop_rules(items));
    if let Some(Additional::Schema(values)) = &mut schema.additional_properties {
        drop_rules(values);
    }
}

pub(super) fn root_of(crd: &mut Crd) -> Option<&mut Schema> {
    crd.versions.first_mut()?.schema.as_mut().map(Arc::make_mut)
}

fn node_of<'c>(crd: &'c mut Crd, demand: &Demand) -> Option<&'c mut Schema> {
    demand.node.segments().iter().try_fold(root_of(crd)?, |schema, segment| {
        match (segment, &mut schema.additional_properties) {
            (Segment::Key(key), _) => {
                schema.properties.iter_mut().find(|(name, _)| name == key).map(|(_, child)| child)
            }
            (Segment::AnyValue, Some(Additional::Schema(values))) => Some(&mut **values),
            _ => schema.items.as_deref_mut(),
        }
    })
}

fn waive(own: &mut Keywords, demand: &Demand) {
    match (demand.keyword, demand.entry) {
        ("enum", _) => own.enumeration.clear(),
        ("format", _) => own.format = None,
        ("pattern", _) => own.pattern = None,
        ("minimum", _) => own.minimum = None,
        ("maximum", _) => own.maximum = None,
        ("multipleOf", _) => own.multiple_of = None,
        ("minLength", _) => own.min_length = None,
        ("maxLength", _) => own.max_length = None,
        ("minItems", _) => own.min_items = None,
        ("maxItems", _) => own.max_items = None,
        ("minProperties", _) => own.min_properties = None,
        ("maxProperties", _) => own.max_properties = None,
        ("x-kubernetes-list-type", _) => own.list_type = None,
        ("anyOf", _) => own.any_of.clear(),
        ("oneOf", _) => own.one_of.clear(),
        ("not", _) => own.not = None,
        ("allOf", Some(entry)) => _ = own.all_of.remove(entry),
        ("x-kubernetes-validations", Some(entry)) => _ = own.validations.remove(entry),
        _ => {}
    }
}
