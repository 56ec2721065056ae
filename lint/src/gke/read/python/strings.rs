//! Builds strings. A part that is unknown becomes a hole, so the rest is still of use.

use ruff_python_ast::{self as ast, FStringPart, InterpolatedStringElement};

use super::heap::{Heap, MOST_ALTERNATIVES};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Str, Value, Why};
use crate::gke::facts::Text;

/// Room for a component's definition or a configuration file.
pub(super) const LONGEST: usize = 256 << 10;
pub(super) const BYTES_PER_STEP: usize = 64;
const TOO_LONG: &str = "is too long to follow";

impl Heap {
    /// What `str()` makes of a value that is not an `Either`.
    pub fn to_str(&self, value: Value) -> Str {
        let (text, gap) = match value.kind {
            Kind::Str(id) => return self.strings[id].clone(),
            Kind::Int(number) => (number.to_string().into(), None),
            Kind::Bool(holds) => (if holds { "True" } else { "False" }.into(), None),
            Kind::Unknown(why) => (Text::unknown(), Some(why)),
            Kind::External(_) => {
                let cause = "is not defined in the files being checked";
                (Text::unknown(), Some(Why { cause, at: value.at }))
            }
            _ => (Text::unknown(), Some(Why { cause: "is not a string", at: value.at })),
        };
        Str { text, origin: value.at, gap, is_default: false }
    }
}

impl<'a> Machine<'a> {
    pub fn literal(&mut self, text: impl Into<Text>, at: Site) -> Value {
        let text = text.into();
        self.spend(text.len() / BYTES_PER_STEP, at);
        self.heap.string(text, at)
    }

    /// A string made from `original`, with its origin and its doubts.
    pub fn rewritten(&mut self, original: Value, text: Text, at: Site) -> Value {
        self.spend(1 + text.len() / BYTES_PER_STEP, at);
        let original = self.heap.to_str(original);
        let gap = original.gap.filter(|_| text.has_hole());
        self.heap.str(Str { text, gap, ..original }, at)
    }

    /// `value` as a default that the user may override.
    pub fn as_default(&mut self, value: Value) -> Value {
        self.each(value, value.at, |this, value| match value.kind {
            Kind::Str(_) => {
                this.heap.str(Str { is_default: true, ..this.heap.to_str(value) }, value.at)
            }
            Kind::None | Kind::Bool(_) | Kind::Int(_) => {
                Value::unknown("is only a default", value.at)
            }
            _ => value,
        })
    }

    /// `default` as a default, unless it is missing or only says "not given".
    pub fn default_or(&mut self, default: Option<Value>, unknown: Value) -> Value {
        let is_given = |value: &Value| {
            value.kind != Kind::None && self.heap.text(*value).is_none_or(|text| !text.is_empty())
        };
        default.filter(is_given).map_or(unknown, |default| self.as_default(default))
    }

    pub fn concatenate(&mut self, parts: &[Value], at: Site) -> Value {
        let mut combinations: Vec<Vec<Str>> = vec![Vec::new()];
        for &part in parts {
            if !self.spend(combinations.len(), at) {
                return Value::unknown(TOO_LONG, at);
            }
            let mut choices = self.heap.alternatives(part);
            if choices.len() * combinations.len() > MOST_ALTERNATIVES {
                choices = vec![Value::unknown("may have too many values", part.at)];
            }
            let choices: Vec<_> =
                choices.into_iter().map(|choice| self.heap.to_str(choice)).collect();
            if let [only] = &choices[..] {
                combinations.iter_mut().for_each(|earlier| earlier.push(only.clone()));
            } else {
                let extended = |earlier: &Vec<Str>, choice: &Str| {
                    [earlier, std::slice::from_ref(choice)].concat()
                };
                let all = combinations
                    .iter()
                    .flat_map(|start| choices.iter().map(|choice| extended(start, choice)));
                combinations = all.collect();
            }
        }
        let strings: Vec<_> = combinations.iter().map(|parts| self.joined(parts, at)).collect();
        self.heap.either(strings, at)
    }

    fn joined(&mut self, parts: &[Str], at: Site) -> Value {
        let length: usize = parts.iter().map(|part| part.text.len()).sum();
        if length > LONGEST || !self.spend(length / BYTES_PER_STEP, at) {
            return Value::unknown(TOO_LONG, at);
        }
        let string = Str {
            text: Text::concat(parts.iter().map(|part| part.text.clone())),
            origin: parts.iter().find(|part| !part.text.is_empty()).map_or(at, |part| part.origin),
            gap: parts.iter().find_map(|part| part.gap),
            is_default: parts.iter().any(|part| part.is_default),
        };
        self.heap.str(string, at)
    }

    pub fn join(&mut self, separator: impl Into<Text>, items: &[Value], at: Site) -> Value {
        let separator = self.literal(separator, at);
        let parts: Vec<_> = items.iter().flat_map(|&item| [separator, item]).skip(1).collect();
        self.concatenate(&parts, at)
    }

    pub fn f_string(&mut self, node: &'a ast::ExprFString, at: Site) -> Value {
        let mut parts = Vec::new();
        for part in &node.value {
            match part {
                FStringPart::Literal(literal) => parts.push(self.literal(&*literal.value, at)),
                FStringPart::FString(string) => {
                    parts.extend(string.elements.iter().map(|element| match element {
                        InterpolatedStringElement::Literal(literal) => {
                            self.literal(&*literal.value, at)
                        }
                        InterpolatedStringElement::Interpolation(field) => {
                            self.evaluate(&field.expression)
                        }
                    }))
                }
            }
        }
        self.concatenate(&parts, at)
    }

    /// Fills in `template`. At each `marker`, `field` is given the text from there on, and returns
    /// the length of the field with its value. A doubled marker stands for itself.
    pub fn fill(
        &mut self,
        template: Value,
        markers: &[char],
        at: Site,
        mut field: impl FnMut(&mut Self, &str) -> Option<(usize, Value)>,
    ) -> Value {
        let text = self.heap.to_str(template).text;
        let (mut parts, mut rest) = (Vec::new(), &*text);
        while let Some(start) = rest.find(markers) {
            let (marker, after) = rest[start..].split_at(1);
            let filled = if after.starts_with(marker) { None } else { field(self, &rest[start..]) };
            let Some((length, value)) = filled else {
                parts.push(self.rewritten(template, text.part(&rest[..=start]), at));
                rest = after.strip_prefix(marker).unwrap_or(after);
                continue;
            };
            parts.extend([self.rewritten(template, text.part(&rest[..start]), at), value]);
            rest = &rest[start + length..];
        }
        parts.push(self.rewritten(template, text.part(rest), at));
        self.concatenate(&parts, at)
    }

    pub fn percent_format(&mut self, template: Value, values: Value, at: Site) -> Value {
        let items =
            if matches!(values.kind, Kind::List(_)) { self.iterate(values) } else { vec![values] };
        let mut items = items.into_iter();
        self.fill(template, &['%'], at, |this, text| {
            let name = text.strip_prefix("%(").and_then(|rest| field_name(rest, |c| c == ')'));
            let start = name.map_or(1, |name| name.len() + 3);
            let flags = field_name(&text[start..], |c| c.is_ascii_alphabetic())?;
            let value = match name.map(|name| this.literal(name, at)) {
                Some(name) => this.item(values, name, at),
                None => items.next().unwrap_or(values.obscured(at)),
            };
            Some((start + flags.len() + 1, value))
        })
    }

    fn format(&mut self, template: Value, arguments: &Arguments, at: Site) -> Value {
        let mut unnumbered = 0..;
        self.fill(template, &['{', '}'], at, |this, text| {
            let field = field_name(text.strip_prefix('{')?, |c| c == '}')?;
            let mut path = field.split([':', '!']).next().unwrap_or(field).split('.');
            let name = path.next().unwrap_or_default();
            let index = if name.is_empty() { unnumbered.next() } else { name.parse().ok() };
            let value =
                arguments.get(index.unwrap_or(usize::MAX), name).unwrap_or(Value::not_followed(at));
            Some((field.len() + 2, path.fold(value, |value, name| this.attribute(value, name, at))))
        })
    }

    /// Fills in `$name` and `${name}` from the dict `values`.
    pub fn substitute(&mut self, template: Value, values: Id, at: Site) -> Value {
        self.fill(template, &['$'], at, |this, text| {
            let is_braced = text.starts_with("${");
            let rest = &text[1 + usize::from(is_braced)..];
            let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
            let closing = usize::from(is_braced && rest[name.len()..].starts_with('}'));
            Some((1 + usize::from(is_braced) + name.len() + closing, this.heap.get(values, name)?))
        })
    }

    pub fn string_method(
        &mut self,
        string: Value,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let text = self.heap.text(string)?;
        let first = arguments.first().and_then(|first| self.heap.text(first));
        let is_trimmed = |c: char| {
            first
                .as_ref()
                .map_or(c.is_whitespace(), |set| set.chars().take(64).any(|member| member == c))
        };
        let changed = match name {
            "format" => return Some(self.format(string, arguments, at)),
            "join" => {
                let items = self.iterate(arguments.first()?);
                return Some(self.join(text, &items, at));
            }
            "split" | "rsplit" | "replace" => {
                return self.split(string, &first?, name, arguments, at);
            }
            "startswith" | "endswith" => {
                let (text, end) =
                    (self.certain_text(string)?, self.certain_text(arguments.first()?)?);
                let holds =
                    if name == "startswith" { text.starts_with(end) } else { text.ends_with(end) };
                return Some(Kind::Bool(holds).at(at));
            }
            // A `pathlib.Path` is a string here.
            "joinpath" => {
                return Some(self.join("/", &arguments.clone().after(string).positional, at));
            }
            "read_text" => return Some(self.file_text(string, at)),
            "open" => return Some(self.open_file(string, at)),
            "resolve" | "absolute" | "as_posix" | "encode" | "decode" => return Some(string),
            "lower" => text.rewritten(&text.to_lowercase()),
            "strip" => text.part(text.trim_matches(is_trimmed)),
            "lstrip" => text.part(text.trim_start_matches(is_trimmed)),
            "rstrip" => text.part(text.trim_end_matches(is_trimmed)),
            _ => return None,
        };
        Some(self.rewritten(string, changed, at))
    }

    /// `split`, `rsplit`, and `replace`, which joins the pieces again.
    fn split(
        &mut self,
        string: Value,
        by: &str,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let cuts_hole =
            |text: &Text| text.has_hole() && text.matches(by).any(|cut| text.part(cut).has_hole());
        let text = self.heap.text(string).filter(|text| !by.is_empty() && !cuts_hole(text))?;
        let most = match arguments
            .get(if name == "replace" { 2 } else { 1 }, "maxsplit")
            .map(|value| value.kind)
        {
            Some(Kind::Int(cuts)) => {
                usize::try_from(cuts).map_or(usize::MAX, |cuts| cuts.saturating_add(1))
            }
            Some(_) => return None,
            None => usize::MAX,
        };
        let mut pieces: Vec<_> = if name == "rsplit" {
            text.rsplitn(most, by).collect()
        } else {
            text.splitn(most, by).collect()
        };
        if name == "rsplit" {
            pieces.reverse();
        }
        let pieces: Vec<_> =
            pieces.into_iter().map(|piece| self.rewritten(string, text.part(piece), at)).collect();
        if name != "replace" {
            return Some(self.heap.list(pieces, at));
        }
        let new = arguments.get(1, "new")?;
        let parts: Vec<_> = pieces.into_iter().flat_map(|piece| [new, piece]).skip(1).collect();
        Some(self.concatenate(&parts, at))
    }
}

/// The start of `text` up to a character that `ends` it, if one comes soon.
fn field_name(text: &str, ends: impl Fn(char) -> bool) -> Option<&str> {
    let (end, _) = text.char_indices().take(80).find(|&(_, c)| ends(c))?;
    Some(&text[..end])
}
