//! The scale subresource checks its fields on every write, whether or not the schema declares them.

use crdlint_manifest::Path;
use serde_json::Value;

use crate::verdict::Verdict;
use crate::wording::brief;
use crate::{Scale, Violation, ViolationKind};

pub(super) fn check(scale: &Scale, object: &Value, only_status: bool, verdict: &mut Verdict) {
    let is_count =
        |value: &Value| value.as_i64().is_some_and(|count| (0..=i32::MAX.into()).contains(&count));
    let in_spec = (!only_status).then_some(&scale.spec_replicas_path);
    for replicas in in_spec.into_iter().chain([&scale.status_replicas_path]) {
        verdict.violations.extend(fault(
            object,
            replicas,
            "an integer from 0 to 2147483647",
            is_count,
        ));
    }
    verdict.violations.extend(fault(
        object,
        &scale.label_selector_path,
        "a string",
        Value::is_string,
    ));
}

fn fault(
    object: &Value,
    dotted: &str,
    expected: &str,
    is_valid: impl Fn(&Value) -> bool,
) -> Option<Violation> {
    let wrong = |path, expected: &str, value| Violation {
        path,
        kind: ViolationKind::Type,
        message: format!("must be {expected} for the scale subresource, not {}", brief(value)),
    };
    let (mut value, mut path) = (object, Path::root());
    for key in dotted.strip_prefix('.')?.split('.') {
        if !value.is_object() && !value.is_null() {
            return Some(wrong(path, "an object", value));
        }
        value = value.get(key)?;
        path.push(key);
    }
    (!is_valid(value)).then(|| wrong(path, expected, value))
}
