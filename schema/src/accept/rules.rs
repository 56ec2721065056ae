//! The parts of an `x-kubernetes-validations` entry that are not CEL.

use super::Problems;
use crate::lazy_path::LazyPath;
use crate::{Schema, field_path};

const REASONS: [&str; 4] =
    ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];

pub(super) fn check(schema: &Schema, at: &LazyPath, problems: &mut Problems) {
    let has_line_break = |text: &str| text.trim().contains(['\n', '\r']);
    let rules = at.key("x-kubernetes-validations");
    for (index, rule) in schema.keywords().validations.iter().enumerate() {
        let at = rules.index(index);
        problems.name(&at.key("rule"), "`rule`", rule.rule.trim(), |_| None);
        for (key, text) in
            [("message", &rule.message), ("messageExpression", &rule.message_expression)]
        {
            if !text.is_empty() && text.trim().is_empty() {
                problems.add(&at.key(key), format!("`{key}` must not be blank"));
            }
        }
        if has_line_break(&rule.message) {
            problems.add(&at.key("message"), "`message` must be one line");
        } else if has_line_break(&rule.rule) && rule.message.is_empty() {
            problems.add(&at.key("message"), "a rule of more than one line needs a `message`");
        }
        if let Some(reason) = &rule.reason {
            problems.choice(&at.key("reason"), "`reason`", reason, &REASONS);
        }
        if let Err(fault) = field_path::resolve(&rule.field_path, schema) {
            problems.add(
                &at.key("fieldPath"),
                format!("`fieldPath` is {:?}, but {fault}", rule.field_path),
            );
        }
    }
}
