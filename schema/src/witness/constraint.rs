//! One thing that a schema node asks of a value.

use crdlint_manifest::Segment;
use serde_json::Value;

use super::{Kind, Marks, Slot, rule};
use crate::checks::Checks;
use crate::format::Format;
use crate::json::ANY_KEY;
use crate::lazy_path::LazyPath;
use crate::validate::{NewerFormat, lists, numbers, validate};
use crate::{Additional, ApiServer, ListType, Schema, Unknowns, ValidationRule, cel, metadata};

/// A variant that holds a whole [`Schema`] reads only its own keywords there.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Constraint<'a> {
    Type(&'a Schema),
    Enum(&'a [Value]),
    Minimum {
        bound: f64,
        exclusive: bool,
    },
    Maximum {
        bound: f64,
        exclusive: bool,
    },
    MultipleOf(f64),
    /// A bound on the size of a string, a list or an object.
    AtLeast(Kind, i64),
    AtMost(Kind, i64),
    Pattern(&'a str),
    Format(&'a str, Format),
    NewerFormat(NewerFormat),
    Required(&'a str),
    NoOtherKeys(&'a Schema),
    Embedded,
    Unique(&'a Schema),
    /// One branch of an `allOf`.
    Branch(&'a Schema),
    AnyOf(&'a [Schema]),
    OneOf(&'a [Schema]),
    Not(&'a Schema),
    Rule(&'a Schema, &'a ValidationRule),
}

impl<'a> Constraint<'a> {
    /// The constraints of one node, without those of its properties and items.
    pub fn all(schema: &'a Schema) -> Vec<Self> {
        let own = schema.keywords();
        let some = |list: &'a [Schema]| Some(list).filter(|list| !list.is_empty());
        let is_closed = schema.additional_properties == Some(Additional::Forbidden);
        let single = [
            (schema.ty.is_some() || schema.int_or_string).then_some(Self::Type(schema)),
            schema.embedded_resource.then_some(Self::Embedded),
            (!own.enumeration.is_empty()).then_some(Self::Enum(&own.enumeration)),
            own.format.as_deref().and_then(|name| Some(Self::Format(name, Format::named(name)?))),
            // The type already asks for an `int64`.
            NewerFormat::of(schema).filter(|own| *own != NewerFormat::Int64).map(Self::NewerFormat),
            own.pattern.as_deref().map(Self::Pattern),
            own.minimum.map(|bound| Self::Minimum { bound, exclusive: own.exclusive_minimum }),
            own.maximum.map(|bound| Self::Maximum { bound, exclusive: own.exclusive_maximum }),
            own.multiple_of.map(Self::MultipleOf),
            own.min_length.map(|size| Self::AtLeast(Kind::String, size)),
            own.max_length.map(|size| Self::AtMost(Kind::String, size)),
            own.min_items.map(|size| Self::AtLeast(Kind::Array, size)),
            own.max_items.map(|size| Self::AtMost(Kind::Array, size)),
            own.min_properties.map(|size| Self::AtLeast(Kind::Object, size)),
            own.max_properties.map(|size| Self::AtMost(Kind::Object, size)),
            is_closed.then_some(Self::NoOtherKeys(schema)),
            matches!(own.list_type, Some(ListType::Set | ListType::Map))
                .then_some(Self::Unique(schema)),
            some(&own.any_of).map(Self::AnyOf),
            some(&own.one_of).map(Self::OneOf),
            own.not.as_deref().map(Self::Not),
        ];
        let mut all: Vec<Self> = single.into_iter().flatten().collect();
        all.extend(schema.required.iter().map(|name| Self::Required(name)));
        all.extend(own.all_of.iter().map(Self::Branch));
        all.extend(own.validations.iter().map(|rule| Self::Rule(schema, rule)));
        all
    }

    /// Whether it can refuse a value of this kind.
    pub fn binds(self, kind: Kind) -> bool {
        match self {
            Self::Type(schema) => !kind.has_type(schema),
            Self::Enum(_) => true,
            Self::NewerFormat(format) if format.is_for_names() => kind == Kind::String,
            Self::Minimum { .. }
            | Self::Maximum { .. }
            | Self::MultipleOf(_)
            | Self::NewerFormat(_) => {
                matches!(kind, Kind::Integer | Kind::Fraction)
            }
            Self::AtLeast(sized, _) | Self::AtMost(sized, _) => kind == sized,
            Self::Pattern(_) | Self::Format(..) => kind == Kind::String,
            Self::Required(_) | Self::NoOtherKeys(_) | Self::Embedded => kind == Kind::Object,
            Self::Unique(_) => kind == Kind::Array,
            Self::Branch(_) | Self::AnyOf(_) | Self::OneOf(_) | Self::Not(_) | Self::Rule(..) => {
                kind != Kind::Null
            }
        }
    }

    /// Whether it is a rule that reads `oldSelf`, so that an update may pass where a create does not.
    pub fn is_for_updates(self) -> bool {
        matches!(self, Self::Rule(_, own) if rule::is_for_updates(own))
    }

    /// Gets it ready for the values of `slot`.
    pub fn predicate(self, slot: &Slot, server: &ApiServer) -> Predicate<'a> {
        let rule = match self {
            Self::Rule(schema, rule) => {
                Some(cel::Test::new(rule, schema, slot.pruning().is_resource()))
            }
            _ => None,
        };
        Predicate { constraint: self, rule, server: server.clone() }
    }

    fn keyword_holds(self, server: &ApiServer, value: &Value) -> Option<bool> {
        Some(match self {
            Self::Type(_) => false,
            Self::Enum(members) => {
                !value.is_null()
                    && (members.contains(value) || numbers::converts_to_member(value, members))
            }
            Self::Minimum { bound, exclusive } => compare(value, bound)
                .is_some_and(|side| side.is_gt() || (side.is_eq() && !exclusive)),
            Self::Maximum { bound, exclusive } => compare(value, bound)
                .is_some_and(|side| side.is_lt() || (side.is_eq() && !exclusive)),
            Self::MultipleOf(factor) => numbers::divides(factor, value.as_number()?),
            Self::AtLeast(_, least) => size(value) >= least,
            Self::AtMost(_, most) => size(value) <= most,
            Self::Pattern(text) => server.patterns.compile(text).ok()?.is_match(value.as_str()?),
            Self::Format(_, format) => format.accepts(value.as_str()?),
            Self::NewerFormat(format) => {
                format.fault(value).is_none() || !server.has(format.feature())
            }
            Self::Required(name) => value.get(name).is_some(),
            Self::NoOtherKeys(schema) => {
                value.as_object()?.keys().all(|key| schema.properties.contains(key))
            }
            Self::Embedded => {
                let fields = value.as_object()?;
                passes(|checks| metadata::check_embedded(fields, &LazyPath::Root, checks))
            }
            Self::Unique(schema) => {
                let items = value.as_array()?;
                passes(|checks| {
                    lists::check(
                        schema.keywords(),
                        items,
                        Unknowns::none(),
                        &LazyPath::Root,
                        checks,
                    )
                })
            }
            Self::Branch(branch) => matches(server, branch, value)?,
            Self::AnyOf(branches) => count_matches(server, branches, value)? > 0,
            Self::OneOf(branches) => count_matches(server, branches, value)? == 1,
            Self::Not(branch) => !matches(server, branch, value)?,
            Self::Rule(..) => return None,
        })
    }

    /// What it looks at in the values of `slot`.
    pub fn marks(self, slot: &Slot) -> Marks {
        let mut marks = Marks::default();
        self.mark(Some(slot), &mut marks);
        marks
    }

    /// Adds that to `marks`.
    pub fn mark(self, slot: Option<&Slot>, marks: &mut Marks) {
        marks.typed = true;
        let key = |name: &str| [Segment::from(name)];
        match self {
            Self::Type(_) => {}
            Self::Enum(members) => {
                marks.opaque |=
                    members.iter().any(|member| member.is_object() || member.is_array());
                marks.literals.extend_from_slice(members);
            }
            Self::Minimum { bound, .. } | Self::Maximum { bound, .. } => {
                marks.literals.push(bound.into())
            }
            Self::MultipleOf(factor) => marks.steps.push(factor),
            Self::AtLeast(_, size) | Self::AtMost(_, size) => marks.size(size),
            Self::Pattern(text) => marks.patterns.extend([text.to_owned()]),
            Self::Format(_, format) => {
                marks.opaque = true;
                marks.formats.push(format);
            }
            Self::NewerFormat(format) => mark_format(format, marks),
            Self::Required(name) => _ = marks.at(key(name)),
            Self::NoOtherKeys(_) => {
                let named = slot.into_iter().flat_map(Slot::named_keys);
                named.chain([ANY_KEY]).for_each(|name| _ = marks.at(key(name)));
            }
            Self::Embedded => {
                for name in ["apiVersion", "kind"] {
                    marks.at(key(name)).opaque = true;
                }
            }
            Self::Unique(schema) => mark_unique(schema, slot, marks),
            Self::Branch(branch) | Self::Not(branch) => mark_branch(branch, marks),
            Self::AnyOf(branches) | Self::OneOf(branches) => {
                branches.iter().for_each(|branch| mark_branch(branch, marks));
            }
            Self::Rule(schema, rule) => rule::mark(rule, schema, slot, marks),
        }
    }
}

/// A constraint that is ready to be put to many [normalised](Slot::normalise) values.
pub(crate) struct Predicate<'a> {
    pub constraint: Constraint<'a>,
    rule: Option<cel::Test<'a>>,
    server: ApiServer,
}

impl Predicate<'_> {
    /// Whether a value may be created, or replace `old`; `None` if the engine cannot tell.
    pub fn holds(&self, value: &Value, old: Option<&Value>) -> Option<bool> {
        match &self.rule {
            _ if !self.constraint.binds(Kind::of(value)) => Some(true),
            Some(rule) => rule.holds(&self.server, value, old),
            None => self.constraint.keyword_holds(&self.server, value),
        }
    }

    /// The sides of a rule's tests, but for those that every value of `slot` decides alike.
    pub fn edges(&self, slot: &Slot) -> Vec<cel::Edge> {
        let (Some(test), Constraint::Rule(schema, own)) = (&self.rule, self.constraint) else {
            return Vec::new();
        };
        let undecided = rule::undecided(own, schema, slot);
        test.edges().into_iter().filter(|edge| undecided.contains(&edge.id)).collect()
    }

    /// Whether the verdict on a value hangs on a test that is at this edge.
    pub fn reaches(&self, edge: cel::Edge, value: &Value, old: Option<&Value>) -> bool {
        self.rule.as_ref().is_some_and(|rule| rule.reaches(edge, &self.server, value, old))
    }

    pub fn refuses(&self, value: &Value) -> bool {
        self.holds(value, None) == Some(false)
    }
}

fn mark_format(format: NewerFormat, marks: &mut Marks) {
    const WORD: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
    let (pattern, longest) = match format {
        NewerFormat::Int32 => return marks.literals.extend([i32::MIN, i32::MAX].map(Value::from)),
        NewerFormat::Float => return marks.literals.extend([f32::MIN, f32::MAX].map(Value::from)),
        NewerFormat::Int64 => return,
        NewerFormat::ShortName => (format!("^{WORD}$"), 63),
        NewerFormat::LongName => (format!(r"^{WORD}(\.{WORD})*$"), 253),
    };
    marks.patterns.extend([pattern]);
    marks.size(longest);
}

fn mark_branch(branch: &Schema, marks: &mut Marks) {
    Constraint::all(branch).into_iter().for_each(|constraint| constraint.mark(None, marks));
    let properties = branch.properties.iter().map(|(name, child)| (name.into(), child));
    let items = branch.items.as_deref().map(|child| (Segment::AnyItem, child));
    let values = branch.map_values().map(|child| (Segment::AnyValue, child));
    for (segment, child) in properties.chain(items).chain(values) {
        mark_branch(child, marks.at([segment]));
    }
}

/// Two items clash when they agree on the list's keys, and may need to differ elsewhere.
fn mark_unique(schema: &Schema, slot: Option<&Slot>, marks: &mut Marks) {
    const MOST_KEYS: usize = 3;
    marks.opaque = true;
    marks.size(2);
    let item = marks.at([Segment::AnyItem]);
    item.opaque = true;
    let lists = slot.into_iter().flat_map(Slot::conjuncts).chain([schema]);
    let keys = lists.flat_map(|list| &list.keywords().list_map_keys).map(String::as_str);
    let others = slot.map(|slot| slot.item().named_keys()).unwrap_or_default();
    for name in keys.chain(others).take(MOST_KEYS + schema.keywords().list_map_keys.len()) {
        item.at([name.into()]).opaque = true;
    }
}

/// Compares a number with a bound as the server does, which cuts the bound short for an integer.
fn compare(value: &Value, bound: f64) -> Option<std::cmp::Ordering> {
    match value.as_i64() {
        Some(integer) => Some(integer.cmp(&numbers::truncate(bound))),
        None => value.as_f64()?.partial_cmp(&bound),
    }
}

fn size(value: &Value) -> i64 {
    let size = match value {
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => value.as_str().unwrap_or_default().chars().count(),
    };
    size.try_into().unwrap_or(i64::MAX)
}

fn passes(check: impl FnOnce(&mut Checks)) -> bool {
    let mut checks = Checks::default();
    check(&mut checks);
    checks.violations.is_empty()
}

fn matches(server: &ApiServer, branch: &Schema, value: &Value) -> Option<bool> {
    let checks = validate(server, branch, value, Unknowns::none());
    checks.unchecked.is_empty().then_some(checks.violations.is_empty())
}

fn count_matches(server: &ApiServer, branches: &[Schema], value: &Value) -> Option<usize> {
    branches.iter().map(|branch| matches(server, branch, value).map(usize::from)).sum()
}
