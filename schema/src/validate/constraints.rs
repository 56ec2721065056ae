//! One node's constraints on its value, translated to JSON Schema and checked by `jsonschema`.

use crdlint_manifest::Path;
use jsonschema::Draft;
use jsonschema::error::ValidationErrorKind as Failed;
use serde_json::{Map, Value, json};

use super::numbers;
use crate::checks::Checks;
use crate::field_error::{FieldError, Kind, Pass, dotted};
use crate::format::Format;
use crate::json::size;
use crate::lazy_path::LazyPath;
use crate::model::Built;
use crate::pattern::PatternError;
use crate::wording::{alternatives, brief, counted};
use crate::{ApiServer, Cause, Feature, Keywords, Kubernetes, ViolationKind, go_text};

// What JSON Schema defines otherwise than Go does is registered as a format, under these names.
const FORMAT: &str = "go-format";
const MULTIPLE: &str = "go-multiple";

/// The order in which the server reports them. Of the first three it reports only one.
const ORDER: [&str; 12] = [
    "maxLength",
    "minLength",
    "pattern",
    "format",
    "multipleOf",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "enum",
    "minProperties",
    "maxProperties",
];

/// A violation's kind and message, its keyword, and the server's words if they are known.
type Fault = (ViolationKind, String, Option<(&'static str, FieldError)>);

pub(super) fn check(
    server: &ApiServer,
    keywords: &Keywords,
    value: &Value,
    at: &LazyPath,
    checks: &mut Checks,
) {
    let integer = value.is_i64();
    let cache = &keywords.compiled;
    let slot = if integer { &cache.for_integers } else { &cache.for_others };
    let mut faults: Vec<Fault> = Vec::new();
    match slot.get_or_init(|| compile(keywords, integer).map(Box::new)).as_deref() {
        Some(Ok(validator)) if !validator.is_valid(value) => {
            faults.extend(validator.iter_errors(value).filter_map(|error| {
                let (kind, message) = explain(error.kind(), keywords, value)?;
                let words =
                    servers_words(server.version(), error.kind(), keywords, value, &at.path());
                Some((kind, message, words))
            }));
        }
        Some(Err(error)) => checks.skip(at, Cause::Uncompiled(error.clone())),
        _ => {}
    }
    match check_pattern(server, keywords, value, at, checks) {
        Some(fault) => faults.push(fault),
        None if faults.is_empty() => return,
        None => {}
    }
    let rank = |keyword| ORDER.iter().position(|name| *name == keyword);
    faults.sort_by_key(|(.., words)| words.as_ref().and_then(|(keyword, _)| rank(*keyword)));
    for (index, (kind, message, words)) in faults.into_iter().enumerate() {
        let violation = checks.refuse(at, kind, message);
        if let Some((keyword, error)) = words {
            let is_reported = index == 0 || rank(keyword) > rank("pattern");
            violation.in_words(|path| is_reported.then(|| error.by(path.clone(), keyword, None)));
        }
    }
}

/// No part of a node's validator, since whether a pattern is too large depends on the server.
fn check_pattern(
    server: &ApiServer,
    keywords: &Keywords,
    value: &Value,
    at: &LazyPath,
    checks: &mut Checks,
) -> Option<Fault> {
    let (pattern, text) = keywords.pattern.as_deref().zip(value.as_str())?;
    let fault = match server.patterns.compile(pattern) {
        Ok(regex) if regex.is_match(text) => return None,
        Ok(_) => format!("{} does not", brief(value)),
        Err(error @ PatternError::Syntax(_)) => format!("is not a valid pattern: {error}"),
        Err(PatternError::TooLarge) => {
            checks.skip(at, Cause::LargePattern);
            return None;
        }
    };
    let error = FieldError::in_body(&at.path(), text, &format!("should match '{pattern}'"));
    let message = format!("must match `{pattern}`, which {fault}");
    Some((ViolationKind::Pattern, message, Some(("pattern", error))))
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
    (!schema.is_empty()).then(|| options.build(&schema.into()).map_err(|error| error.to_string()))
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

/// The keyword, and the error.
fn servers_words(
    version: Kubernetes,
    failed: &Failed,
    keywords: &Keywords,
    value: &Value,
    path: &Path,
) -> Option<(&'static str, FieldError)> {
    let error = |kind| FieldError::new(Pass::Values, path, kind);
    let should =
        |value, detail: String| FieldError::in_body(path, value, &format!("should {detail}"));
    let bound = |relation, limit: &Value| {
        should(value.clone(), format!("be {relation} {}", go_text::literal(limit)))
    };
    let too_few = |limit, unit| should(size(value).into(), format!("have at least {limit} {unit}"));
    let amount = |limit: u64, unit| {
        let has_singular = version >= Feature::JsonInErrors.since();
        if has_singular { counted(limit, unit) } else { format!("{limit} {unit}s") }
    };
    let too_many = |limit| {
        let detail = format!("must have at most {}", amount(limit, "item"));
        error(Kind::TooMany).showing(size(value)).saying(&detail)
    };
    Some(match failed {
        Failed::Minimum { limit } => ("minimum", bound("greater than or equal to", limit)),
        Failed::Maximum { limit } => ("maximum", bound("less than or equal to", limit)),
        Failed::ExclusiveMinimum { limit } => ("minimum", bound("greater than", limit)),
        Failed::ExclusiveMaximum { limit } => ("maximum", bound("less than", limit)),
        Failed::MinLength { limit } => {
            ("minLength", should(value.clone(), format!("be at least {limit} chars long")))
        }
        Failed::MinItems { limit } => ("minItems", too_few(limit, "items")),
        Failed::MinProperties { limit } => ("minProperties", too_few(limit, "properties")),
        Failed::MaxLength { limit } => {
            let detail = if version >= Feature::BytesInErrors.since() {
                format!("may not be more than {}", amount(*limit, "byte"))
            } else {
                format!("may not be longer than {limit}")
            };
            ("maxLength", error(Kind::TooLong).saying(&detail))
        }
        Failed::MaxItems { limit } => ("maxItems", too_many(*limit)),
        Failed::MaxProperties { limit } => ("maxProperties", too_many(*limit)),
        Failed::Not { .. } => return None,
        Failed::Format { format } if format == MULTIPLE => {
            let factor = keywords.multiple_of?;
            let factor: Value =
                if value.is_i64() { numbers::truncate(factor).into() } else { factor.into() };
            let (place, shown) = (dotted(path), go_text::literal(&factor));
            let words = if factor.as_f64()? > 0.0 {
                bound("a multiple of", &factor)
            } else {
                let detail =
                    format!("factor MultipleOf declared for {place} must be positive: {shown}");
                FieldError::invalid(Pass::Values, path, factor, &detail)
            };
            ("multipleOf", words)
        }
        Failed::Format { .. } => {
            ("format", FieldError::mistyped(path, keywords.format.as_deref()?, value.as_str()?))
        }
        _ => {
            let text = |member: &Value| {
                member.as_str().map_or_else(|| go_text::json(member), str::to_owned)
            };
            let members: Vec<_> =
                keywords.enumeration.iter().map(|member| go_text::quoted(&text(member))).collect();
            let detail = format!("supported values: {}", members.join(", "));
            ("enum", error(Kind::Unsupported).showing(value.clone()).saying(&detail))
        }
    })
}

fn out_of_range(relation: &str, limit: &Value, value: &Value) -> String {
    if limit.as_i64() == Some(i64::MIN) {
        return "is refused, as every integer is: the schema's bound overflows 64 bits".to_owned();
    }
    format!("must be {relation} {}, not {value}", limit.to_string().trim_end_matches(".0"))
}

fn wrong_size(relation: &str, limit: u64, value: &Value) -> String {
    let unit = match value {
        Value::Array(_) => "item",
        Value::Object(_) => "key",
        _ => "character",
    };
    format!("must have {relation} {}, not {}", counted(limit, unit), size(value))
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
