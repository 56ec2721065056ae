//! One node's constraints on its value, translated to JSON Schema and checked by `jsonschema`.

use crdlint_manifest::Path;
use jsonschema::Draft;
use jsonschema::error::ValidationErrorKind as Failed;
use serde_json::{Map, Value, json};

use super::numbers;
use crate::field_error::in_body;
use crate::format::Format;
use crate::lazy_path::LazyPath;
use crate::model::Built;
use crate::pattern::{PatternError, Patterns};
use crate::verdict::Verdict;
use crate::wording::{alternatives, brief, counted};
use crate::{Keywords, ViolationKind};

// What JSON Schema defines otherwise than Go does is registered as a format, under these names.
const FORMAT: &str = "go-format";
const MULTIPLE: &str = "go-multiple";

pub(super) fn check(keywords: &Keywords, value: &Value, at: &LazyPath, verdict: &mut Verdict) {
    let integer = value.is_i64();
    let cache = &keywords.compiled;
    let slot = if integer { &cache.for_integers } else { &cache.for_others };
    match slot.get_or_init(|| compile(keywords, integer).map(Box::new)).as_deref() {
        Some(Ok(validator)) if !validator.is_valid(value) => {
            for error in validator.iter_errors(value) {
                if let Some((kind, message)) = explain(error.kind(), keywords, value) {
                    verdict.refuse(at, kind, message);
                    verdict.in_words(|path| servers_words(error.kind(), keywords, value, path));
                }
            }
        }
        Some(Err(reason)) => verdict.skip(at, reason),
        _ => {}
    }
}

/// No part of a node's validator, since whether a pattern is too large depends on the server.
pub(super) fn check_pattern(
    patterns: &Patterns,
    keywords: &Keywords,
    value: &Value,
    at: &LazyPath,
    verdict: &mut Verdict,
) {
    let Some((pattern, text)) = keywords.pattern.as_deref().zip(value.as_str()) else { return };
    let fault = match patterns.compile(pattern) {
        Ok(regex) if regex.is_match(text) => return,
        Ok(_) => format!("{} does not", brief(value)),
        Err(error @ PatternError::Syntax(_)) => format!("is not a valid pattern: {error}"),
        Err(error) => return verdict.skip(at, format!("the pattern was not tried: {error}")),
    };
    verdict.refuse(at, ViolationKind::Pattern, format!("must match `{pattern}`, which {fault}"));
    verdict.in_words(|path| in_body(path, value, &format!("should match '{pattern}'")));
}

/// `None` if the node constrains nothing.
fn compile(keywords: &Keywords, integer: bool) -> Option<Built> {
    let mut schema = translate(keywords, integer);
    // The first build loads the draft's meta-schema, and later drafts' take four times as long.
    let mut options = jsonschema::options().with_draft(Draft::Draft7).should_validate_formats(true);
    let mut formats = Vec::new();
    if let Some(format) = keywords.format.as_deref().and_then(Format::named) {
        options = options.with_format(FORMAT, move |text| format.accepts(text));
        formats.push(FORMAT);
    }
    if let Some(factor) = keywords.multiple_of {
        options =
            options.with_number_format(MULTIPLE, move |number| numbers::divides(factor, number));
        formats.push(MULTIPLE);
    }
    if !formats.is_empty() {
        schema.insert(
            "allOf".to_owned(),
            formats.iter().map(|name| json!({"format": name})).collect(),
        );
    }
    (!schema.is_empty()).then(|| {
        options
            .build(&schema.into())
            .map_err(|error| format!("the schema did not compile: {error}"))
    })
}

fn translate(keywords: &Keywords, integer: bool) -> Map<String, Value> {
    let mut schema = Map::new();
    let mut set =
        |key: &str, value: Option<Value>| schema.extend(value.map(|value| (key.to_owned(), value)));
    let bound = |bound: f64| if integer { numbers::truncate(bound).into() } else { bound.into() };
    set(
        if keywords.exclusive_minimum { "exclusiveMinimum" } else { "minimum" },
        keywords.minimum.map(bound),
    );
    set(
        if keywords.exclusive_maximum { "exclusiveMaximum" } else { "maximum" },
        keywords.maximum.map(bound),
    );
    set("enum", (!keywords.enumeration.is_empty()).then(|| members(keywords).cloned().collect()));
    let mut impossible = Vec::new();
    for (ty, size, min, max) in [
        ("string", "Length", keywords.min_length, keywords.max_length),
        ("array", "Items", keywords.min_items, keywords.max_items),
        ("object", "Properties", keywords.min_properties, keywords.max_properties),
    ] {
        set(&format!("min{size}"), min.filter(|&min| min > 0).map(Value::from));
        set(&format!("max{size}"), max.filter(|&max| max >= 0).map(Value::from));
        impossible.extend(max.filter(|&max| max < 0).map(|_| ty));
    }
    set("not", (!impossible.is_empty()).then(|| json!({"type": impossible})));
    schema
}

/// Null matches no `enum`.
fn members(keywords: &Keywords) -> impl Iterator<Item = &Value> {
    keywords.enumeration.iter().filter(|member| !member.is_null())
}

/// `None` where the server is more lenient than JSON Schema.
fn explain(failed: &Failed, keywords: &Keywords, value: &Value) -> Option<(ViolationKind, String)> {
    let range = |relation: &str, limit: &Value| {
        (ViolationKind::Range, out_of_range(relation, limit, value))
    };
    Some(match failed {
        Failed::Minimum { limit } => range("at least", limit),
        Failed::Maximum { limit } => range("at most", limit),
        Failed::ExclusiveMinimum { limit } => range("greater than", limit),
        Failed::ExclusiveMaximum { limit } => range("less than", limit),
        Failed::MinLength { limit }
        | Failed::MinItems { limit }
        | Failed::MinProperties { limit } => {
            (ViolationKind::TooSmall, wrong_size("at least", *limit, value))
        }
        Failed::MaxLength { limit }
        | Failed::MaxItems { limit }
        | Failed::MaxProperties { limit } => {
            (ViolationKind::TooLarge, wrong_size("at most", *limit, value))
        }
        Failed::Not { .. } => (
            ViolationKind::TooLarge,
            "is too large, since its greatest size is negative".to_owned(),
        ),
        Failed::Format { format } if format == MULTIPLE => {
            (ViolationKind::Range, indivisible(keywords.multiple_of?, value))
        }
        Failed::Format { .. } => {
            let name = keywords.format.as_ref()?;
            let example = Format::named(name)?.example();
            (
                ViolationKind::Format,
                format!("must have the format {name}, as {example:?} does, not {}", brief(value)),
            )
        }
        _ if numbers::converts_to_member(value, &keywords.enumeration) => return None,
        _ => (ViolationKind::Enum, not_a_member(keywords, value)),
    })
}

fn servers_words(failed: &Failed, keywords: &Keywords, value: &Value, path: &Path) -> String {
    let should = |value: &Value, detail: String| in_body(path, value, &format!("should {detail}"));
    let bound = |relation, limit: &Value| {
        should(value, format!("be {relation} {}", limit.to_string().trim_end_matches(".0")))
    };
    let size = value.as_array().map(Vec::len).or(value.as_object().map(Map::len)).unwrap_or(0);
    match failed {
        Failed::Minimum { limit } => bound("greater than or equal to", limit),
        Failed::Maximum { limit } => bound("less than or equal to", limit),
        Failed::ExclusiveMinimum { limit } => bound("greater than", limit),
        Failed::ExclusiveMaximum { limit } => bound("less than", limit),
        Failed::MinLength { limit } => should(value, format!("be at least {limit} chars long")),
        Failed::MinItems { limit } => should(&size.into(), format!("have at least {limit} items")),
        Failed::MinProperties { limit } => {
            should(&size.into(), format!("have at least {limit} properties"))
        }
        Failed::MaxLength { limit } => {
            format!("Too long: may not be more than {}", counted(*limit, "byte"))
        }
        Failed::MaxItems { limit } | Failed::MaxProperties { limit } => {
            format!("Too many: {size}: must have at most {}", counted(*limit, "item"))
        }
        Failed::Not { .. } => format!("Too many: {size}"),
        Failed::Format { format } if format == MULTIPLE => {
            bound("a multiple of", &keywords.multiple_of.into())
        }
        Failed::Format { .. } => {
            let name = keywords.format.as_deref().unwrap_or_default();
            in_body(path, value, &format!("must be of type {name}: {value}"))
        }
        _ => {
            let quoted = |it: &Value| match it {
                Value::String(_) => it.to_string(),
                _ => Value::from(it.to_string()).to_string(),
            };
            let members: Vec<_> = keywords.enumeration.iter().map(quoted).collect();
            format!("Unsupported value: {value}: supported values: {}", members.join(", "))
        }
    }
}

fn out_of_range(relation: &str, limit: &Value, value: &Value) -> String {
    if limit.as_i64() == Some(i64::MIN) {
        return "is refused, as every integer is: the schema's bound overflows 64 bits".to_owned();
    }
    format!("must be {relation} {}, not {value}", limit.to_string().trim_end_matches(".0"))
}

fn wrong_size(relation: &str, limit: u64, value: &Value) -> String {
    let (size, unit) = match value {
        Value::Array(items) => (items.len(), "item"),
        Value::Object(fields) => (fields.len(), "key"),
        _ => (value.as_str().unwrap_or_default().chars().count(), "character"),
    };
    format!("must have {relation} {}, not {size}", counted(limit, unit))
}

fn indivisible(factor: f64, value: &Value) -> String {
    match (value.is_i64(), numbers::truncate(factor)) {
        (true, ..=0) => format!("must be a multiple of {factor}, and to the server no integer is"),
        (true, factor) => format!("must be a multiple of {factor}, not {value}"),
        (false, _) => format!("must be a multiple of {factor}, not {value}"),
    }
}

fn not_a_member(keywords: &Keywords, value: &Value) -> String {
    const MOST_SHOWN: usize = 12;
    if value.is_null() && keywords.enumeration.contains(value) {
        return "must not be null, even though `enum` lists it".to_owned();
    }
    let mut shown: Vec<_> =
        keywords.enumeration.iter().take(MOST_SHOWN).map(Value::to_string).collect();
    let more = keywords.enumeration.len() - shown.len();
    shown.extend((more > 0).then(|| format!("one of {more} more")));
    format!("must be {}, not {}", alternatives(shown), brief(value))
}
