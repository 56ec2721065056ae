//! The scale subresource checks its fields on every write, whether or not the schema declares them.

use crdlint_manifest::Path;
use serde_json::Value;

use crate::Scale;
use crate::checks::Checks;
use crate::field_error::{FieldError, Pass, Wording};
use crate::lazy_path::LazyPath;

pub(super) fn check(scale: &Scale, object: &Value, only_status: bool, checks: &mut Checks) {
    let in_spec = (!only_status).then_some(&scale.spec_replicas_path);
    for replicas in in_spec.into_iter().chain([&scale.status_replicas_path]) {
        check_field(object, replicas, true, checks);
    }
    check_field(object, &scale.label_selector_path, false, checks);
}

fn check_field(object: &Value, dotted: &str, is_count: bool, checks: &mut Checks) -> Option<()> {
    let field: Path = dotted.strip_prefix('.')?.split('.').collect();
    let (mut value, mut path) = (object, Path::root());
    for key in dotted.split('.').skip(1) {
        if !value.is_object() && !value.is_null() {
            break;
        }
        value = value.get(key)?;
        path.push(key);
    }
    let expected = match value.as_i64() {
        _ if path != field => "an object",
        Some(0..=0x7fff_ffff) if is_count => return None,
        _ if is_count => "an integer from 0 to 2147483647",
        _ if value.is_string() => return None,
        _ => "a string",
    };
    let violation = checks.refuse_type(
        &LazyPath::From(&path),
        &format!("{expected} for the scale subresource"),
        value,
    );
    let error = |value: Value, detail| FieldError::invalid(Pass::Scale, &field, value, detail);
    violation.in_words(|_| match value.as_i64().filter(|_| is_count && path == field) {
        Some(..0) => [error(value.clone(), "should be a non-negative integer")],
        Some(_) => [error(value.clone(), "should be less than or equal to 2147483647")],
        None => {
            const CAUSE: &str = "has the wrong type for the scale subresource";
            let unread = error(if is_count { 0.into() } else { "".into() }, CAUSE);
            [FieldError { wording: Wording::ExactAfter(CAUSE.len()), ..unread }]
        }
    });
    Some(())
}
