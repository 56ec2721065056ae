//! Named formats: `format.dns1123Label().validate(self)`.

use super::Answer;
use crate::cel::signatures;
use crate::cel::value::Value::{self, String as Text};
use crate::format::Format;
use crate::names::{self, Fault};

pub(super) fn call<'s>(name: &str, args: &[Value<'s>]) -> Answer<'s> {
    Ok(match (name, args) {
        ("format.named", [Text(name)]) => Some(Value::optional(named(name))),
        ("validate", [Value::Format(format), Text(text)]) => {
            Some(Value::optional(fault(format, text).map(|fault| Value::from_iter([fault]))))
        }
        (_, []) => name.strip_prefix("format.").and_then(named),
        _ => None,
    })
}

fn named<'s>(name: &str) -> Option<Value<'s>> {
    let function = signatures::qualified("format", name).filter(|_| name != "named")?;
    function.strip_prefix("format.").map(Value::Format)
}

fn fault(format: &str, text: &str) -> Fault {
    if let Some(whole) = format.strip_suffix("Prefix") {
        return fault(whole, &names::masked_prefix(text));
    }
    match format {
        "dns1123Label" => names::label(text),
        "dns1123Subdomain" => names::subdomain(text),
        "dns1035Label" => names::identifier(text),
        "qualifiedName" => names::qualified(text),
        "labelValue" => names::label_value(text),
        _ => Format::named(format)
            .filter(|format| !format.accepts(text))
            .map(|_| "is not in the format"),
    }
}
