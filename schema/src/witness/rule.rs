//! CEL rules, which are opaque: one is known only by its text.

use serde_json::Value;

use super::{Marks, Place};
use crate::{Schema, ValidationRule};

pub(crate) fn holds(
    _: &ValidationRule,
    _: &Schema,
    _: &Value,
    _: Option<&Value>,
    _: &Place,
) -> Option<bool> {
    None
}

pub(super) fn mark(_: &ValidationRule, _: &Schema, _: Option<&Place>, marks: &mut Marks) {
    marks.opaque = true;
}

pub(crate) fn is_for_updates(rule: &ValidationRule) -> bool {
    rule.rule.contains("oldSelf")
}

pub(crate) fn follows_from<'a>(
    new: &ValidationRule,
    mut old: impl Iterator<Item = &'a ValidationRule>,
) -> bool {
    old.any(|old| old.rule == new.rule)
}
