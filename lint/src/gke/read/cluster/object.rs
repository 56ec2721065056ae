//! The parts that every Kubernetes object has.

use crate::gke::facts::Text;
use crate::gke::read::evaluation::{Data, Value, spelt};

pub(super) fn kind(object: &Value) -> &str {
    object.get("kind").and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn object_name(object: &Value) -> Text {
    spelt(object.field_at(&["metadata", "name"]))
}

/// The `spec` of an object, placed at its name, which says more in a report.
pub(super) fn spec_at_name(object: &Value, path: &[&str]) -> Value {
    let place = &object.field_at(&["metadata", "name"]).unwrap_or(object).place;
    object.field_at(path).map_or_else(|| Data::Null.at(place), |spec| spec.clone().moved(place))
}
