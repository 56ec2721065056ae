//! Every function and operator that some version of Kubernetes lets a new rule use, with its types.

use std::collections::HashMap;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use super::types::Type;

const NUMBERS: &str = "int uint double";
const ORDERED: &str = "int uint double bool string bytes duration timestamp";

/// Each row holds names, the types that `T` stands for, and overloads as `parameters -> result`.
/// `self` marks a method; `A` and `B` are any type.
#[rustfmt::skip]
const TABLE: &[(&str, &str, &str)] = &[
    ("?:", "", "bool A A -> A"),
    ("!", "", "bool -> bool"),
    ("== !=", "", "A A -> bool"),
    ("< <= > >=", ORDERED, "T T -> bool"),
    ("< <= > >=", NUMBERS, "int T -> bool; uint T -> bool; double T -> bool"),
    ("+ - * /", NUMBERS, "T T -> T"),
    ("%", "int uint", "T T -> T"),
    ("-", "int double", "T -> T"),
    ("+", "string bytes list<A>", "T T -> T"),
    ("+ -", "duration timestamp", "T duration -> T"),
    ("+", "", "duration timestamp -> timestamp"),
    ("-", "", "timestamp timestamp -> duration"),
    ("in", "", "A list<A> -> bool; A map<A,B> -> bool"),
    ("[]", "", "list<A> int -> A; map<A,B> A -> B"),
    ("[?]", "", "list<A> int -> optional<A>; map<A,B> A -> optional<B>"),
    ("[] [?]", "", "optional<list<A>> int -> optional<A>; optional<map<A,B>> A -> optional<B>"),
    ("size", "string bytes list<A> map<A,B>", "T -> int; self T -> int"),
    // Conversions
    ("type", "", "A -> type"),
    ("dyn", "", "A -> dyn"),
    ("bool", "bool string", "T -> bool"),
    ("bytes", "bytes string", "T -> bytes"),
    ("double", "int uint double string", "T -> double"),
    ("int", "int uint double string duration timestamp", "T -> int"),
    ("uint", "int uint double string", "T -> uint"),
    ("string", ORDERED, "T -> string"),
    ("string", "ip cidr", "T -> string"),
    ("duration", "duration string", "T -> duration"),
    ("timestamp", "timestamp string int", "T -> timestamp"),
    // Time
    ("getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear getHours getMinutes getSeconds getMilliseconds", "",
        "self timestamp -> int; self timestamp string -> int"),
    ("getHours getMinutes getSeconds getMilliseconds", "", "self duration -> int"),
    // Strings
    ("contains startsWith endsWith matches", "", "self string string -> bool"),
    ("matches", "", "string string -> bool"),
    ("find", "", "self string string -> string"),
    ("findAll split", "", "self string string -> list<string>; self string string int -> list<string>"),
    ("charAt substring", "", "self string int -> string"),
    ("substring", "", "self string int int -> string"),
    ("indexOf lastIndexOf", "", "self string string -> int; self string string int -> int; self list<A> A -> int"),
    ("lowerAscii upperAscii trim", "", "self string -> string"),
    ("replace", "", "self string string string -> string; self string string string int -> string"),
    ("join", "", "self list<string> -> string; self list<string> string -> string"),
    ("format", "", "self string list<dyn> -> string"),
    ("strings.quote", "", "string -> string"),
    // Lists
    ("isSorted", ORDERED, "self list<T> -> bool"),
    ("min max", ORDERED, "self list<T> -> T"),
    ("sum", "int uint double duration", "self list<T> -> T"),
    ("sets.contains sets.equivalent sets.intersects", "", "list<A> list<A> -> bool"),
    ("distinct reverse", "", "self list<A> -> list<A>"),
    ("sort", ORDERED, "self list<T> -> list<T>"),
    ("slice", "", "self list<A> int int -> list<A>"),
    ("flatten", "", "self list<list<A>> -> list<A>; self list<dyn> int -> list<dyn>"),
    ("lists.range", "", "int -> list<int>"),
    // Optionals
    ("optional.of optional.ofNonZeroValue", "", "A -> optional<A>"),
    ("optional.none", "", "-> optional<A>"),
    ("optional.unwrap", "", "list<optional<A>> -> list<A>"),
    ("unwrapOpt", "", "self list<optional<A>> -> list<A>"),
    ("hasValue", "", "self optional<A> -> bool"),
    ("value", "", "self optional<A> -> A"),
    ("or", "", "self optional<A> optional<A> -> optional<A>"),
    ("orValue", "", "self optional<A> A -> A"),
    ("first last", "", "self list<A> -> optional<A>"),
    // Addresses
    ("isURL isIP isCIDR ip.isCanonical", "", "string -> bool"),
    ("url", "", "string -> url"),
    ("getScheme getHost getHostname getPort getEscapedPath", "", "self url -> string"),
    ("getQuery", "", "self url -> map<string,list<string>>"),
    ("ip", "", "string -> ip; self cidr -> ip"),
    ("family", "", "self ip -> int"),
    ("isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast", "", "self ip -> bool"),
    ("cidr", "", "string -> cidr"),
    ("containsIP", "ip string", "self cidr T -> bool"),
    ("containsCIDR", "cidr string", "self cidr T -> bool"),
    ("masked", "", "self cidr -> cidr"),
    ("prefixLength", "", "self cidr -> int"),
    // Quantities and versions
    ("isQuantity", "", "string -> bool"),
    ("quantity", "", "string -> quantity"),
    ("sign", "", "quantity -> int"),
    ("isInteger", "", "self quantity -> bool"),
    ("asInteger", "", "self quantity -> int"),
    ("asApproximateFloat", "", "self quantity -> double"),
    ("add sub", "quantity int", "self quantity T -> quantity"),
    ("isSemver", "", "string -> bool; string bool -> bool"),
    ("semver", "", "string -> semver; string bool -> semver"),
    ("major minor patch", "", "self semver -> int"),
    ("isGreaterThan isLessThan", "quantity semver", "self T T -> bool"),
    ("compareTo", "quantity semver", "self T T -> int"),
    // Formats
    ("format.named", "", "string -> optional<format>"),
    ("format.dns1123Label format.dns1123Subdomain format.dns1035Label format.qualifiedName \
      format.dns1123LabelPrefix format.dns1123SubdomainPrefix format.dns1035LabelPrefix format.labelValue \
      format.uri format.uuid format.byte format.date format.datetime", "", "-> format"),
    ("validate", "", "self format string -> optional<list<string>>"),
];

/// How many type parameters a signature can have.
pub(super) const PARAMETERS: usize = 2;

pub(super) struct Signature {
    pub method: bool,
    pub parameters: Vec<Type<'static>>,
    pub result: Type<'static>,
}

static SIGNATURES: LazyLock<HashMap<&str, Vec<Signature>, RandomState>> = LazyLock::new(|| {
    let mut signatures: HashMap<_, Vec<_>, _> = HashMap::default();
    for (names, choices, overloads) in TABLE {
        for name in names.split(' ') {
            let each =
                |choice| overloads.split(';').filter_map(move |text| signature(text, choice));
            signatures.entry(name).or_default().extend(choices.split(' ').flat_map(each));
        }
    }
    signatures
});

/// The overloads of a function or an operator.
pub(super) fn of(name: &str) -> Option<&'static [Signature]> {
    SIGNATURES.get(name).map(Vec::as_slice)
}

pub(super) fn is_ordered(ty: &str) -> bool {
    ORDERED.split(' ').any(|ordered| ordered == ty)
}

/// The name of every function and operator.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    TABLE.iter().flat_map(|(names, ..)| names.split(' '))
}

/// The function `namespace.name`, if there is one.
pub(super) fn qualified(namespace: &str, name: &str) -> Option<&'static str> {
    if !matches!(namespace, "format" | "ip" | "lists" | "optional" | "sets" | "strings") {
        return None;
    }
    SIGNATURES.get_key_value(format!("{namespace}.{name}").as_str()).map(|(name, _)| *name)
}

/// `choice` is the type that `T` stands for.
fn signature(text: &'static str, choice: &'static str) -> Option<Signature> {
    let (parameters, result) = text.split_once("->")?;
    let mut parameters = parameters.split_whitespace().peekable();
    Some(Signature {
        method: parameters.next_if_eq(&"self").is_some(),
        parameters: parameters.map(|text| ty(text, choice)).collect(),
        result: ty(result.trim(), choice),
    })
}

fn ty(text: &'static str, choice: &'static str) -> Type<'static> {
    let generic = text.strip_suffix('>').and_then(|text| text.split_once('<'));
    match (text, generic) {
        ("T", _) => ty(choice, ""),
        ("A", _) => Type::Variable(0),
        ("B", _) => Type::Variable(1),
        ("dyn", _) => Type::Dyn,
        (_, Some(("list", item))) => Type::list(ty(item, choice)),
        (_, Some(("optional", value))) => Type::optional(ty(value, choice)),
        (_, Some(("map", both))) if let Some((key, value)) = both.split_once(',') => {
            Type::map(ty(key, choice), ty(value, choice))
        }
        _ => Type::Named(text),
    }
}
