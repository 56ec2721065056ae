//! Evaluates the plain expressions of a Helm template: values, literals, logic and a few functions.

use std::collections::HashMap;
use std::iter::Peekable;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use crdlint_manifest::{Growth, to_yaml};
use regex::regex;
use serde_json::Value;

/// A longer expression is unknown, which also bounds how deep one nests.
const MOST_TOKENS: usize = 200;

#[derive(Clone)]
pub(super) enum Term {
    /// `$`, which has `.Values`.
    Root,
    Known(Rc<Value>),
    /// `guess` is how a condition takes it. The same expression always gets the same.
    Unknown {
        guess: bool,
    },
}

impl Term {
    pub const UNKNOWN: Self = Self::Unknown { guess: true };

    pub fn of(value: impl Into<Value>) -> Self {
        Self::Known(Rc::new(value.into()))
    }

    fn value(&self) -> Option<&Value> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown { .. })
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Root => true,
            Self::Unknown { guess } => *guess,
            Self::Known(value) => match &**value {
                Value::Null => false,
                Value::Bool(value) => *value,
                Value::Number(number) => number.as_f64() != Some(0.0),
                Value::String(text) => !text.is_empty(),
                Value::Array(items) => !items.is_empty(),
                Value::Object(entries) => !entries.is_empty(),
            },
        }
    }

    pub fn with_truth(&self, truth: bool) -> Self {
        if self.is_known() { Self::of(truth) } else { Self::Unknown { guess: truth } }
    }

    /// As Go prints it. Helm may give a large number an exponent.
    fn text(&self) -> Option<String> {
        match self.value()? {
            Value::Null => Some(String::new()),
            Value::String(text) => Some(text.clone()),
            Value::Number(number) if number.as_f64()?.abs() >= 1e6 => None,
            Value::Array(_) | Value::Object(_) => None,
            scalar => Some(scalar.to_string()),
        }
    }
}

pub(super) struct Scope<'t> {
    /// `None` if they could not be read.
    values: Option<&'t Value>,
    pub dot: Term,
    variables: HashMap<&'t str, Term>,
    /// What has been copied so far. Past the limits all is unknown.
    growth: Growth,
}

type Tokens<'t> = Peekable<std::vec::IntoIter<&'t str>>;

impl<'t> Scope<'t> {
    pub fn new(values: Option<&'t Value>) -> Self {
        let variables = [("$", Term::Root)].into();
        Self { values, dot: Term::Root, variables, growth: Growth::default() }
    }

    /// The condition of an `if`, `with` or `range`, which may also move the dot.
    pub fn enter(&mut self, code: &'t str) -> Term {
        let (word, expression, is_negated) = condition(code);
        let term = self.evaluate(expression);
        let term = if is_negated { term.with_truth(!term.is_true()) } else { term };
        match word {
            "if" => return term,
            "with" => self.dot = term.clone(),
            _ => self.dot = Term::UNKNOWN,
        }
        // The body of a loop is read once.
        if word == "with" || term.is_known() && !term.is_true() { term } else { Term::UNKNOWN }
    }

    /// `$name := expression`. Any other code does nothing.
    pub fn assign(&mut self, code: &'t str, is_sure_to_run: bool) {
        let Some((name, expression)) = code.split_once('=').filter(|_| code.starts_with('$'))
        else {
            return;
        };
        let is_sure = is_sure_to_run || name.ends_with(':');
        let term = if is_sure { self.evaluate(expression) } else { Term::UNKNOWN };
        self.variables.insert(name.trim_end_matches([':', ' ']), term);
    }

    pub fn print(&mut self, code: &'t str) -> Option<String> {
        let term = self.evaluate(code);
        self.growth.add(term.value()?, 0).ok()?;
        term.text()
    }

    fn evaluate(&mut self, expression: &'t str) -> Term {
        let token = regex!(r#""(?:[^"\\]|\\.)*"|`[^`]*`|\)[.\w]*|[(|]|[^\s()|]+"#);
        let tokens = token.find_iter(expression);
        let tokens: Vec<_> = tokens.map(|token| token.as_str()).take(MOST_TOKENS + 1).collect();
        if tokens.len() > MOST_TOKENS {
            return Term::UNKNOWN;
        }
        self.pipeline(&mut tokens.into_iter().peekable())
    }

    fn pipeline(&mut self, tokens: &mut Tokens<'t>) -> Term {
        let mut piped = None;
        loop {
            let is_name =
                |token: &&str| token.starts_with(char::is_alphabetic) && literal(token).is_none();
            let (function, mut arguments) = (tokens.next_if(is_name), Vec::new());
            while let Some(token) = tokens.next_if(|token| !token.starts_with(['|', ')'])) {
                arguments.push(self.operand(token, tokens));
            }
            arguments.extend(piped);
            let result = match (function, &arguments[..]) {
                (None, [only]) => Some(only.clone()),
                (function, arguments) => function.and_then(|name| self.call(name, arguments)),
            };
            let result = result.unwrap_or(Term::UNKNOWN);
            if tokens.next_if_eq(&"|").is_none() {
                return result;
            }
            piped = Some(result);
        }
    }

    fn operand(&mut self, token: &'t str, tokens: &mut Tokens<'t>) -> Term {
        let (start, fields) = match token.split_at(token.find('.').unwrap_or(token.len())) {
            ("(", _) => (
                self.pipeline(tokens),
                tokens.next().and_then(|token| token.strip_prefix(')')).unwrap_or_default(),
            ),
            ("", fields) => (self.dot.clone(), fields),
            (name, fields) if name.starts_with('$') => {
                (self.variables.get(name).cloned().unwrap_or(Term::UNKNOWN), fields)
            }
            _ => return literal(token).map_or(Term::UNKNOWN, Term::of),
        };
        let mut fields = fields.split('.').filter(|field| !field.is_empty()).peekable();
        let value = match &start {
            _ if fields.peek().is_none() => return start,
            Term::Root => fields.next_if_eq(&"Values").and(self.values),
            other => other.value(),
        };
        let value = value.map(|value| fields.fold(value, |value, field| &value[field]));
        value
            .filter(|found| self.growth.add(found, 0).is_ok())
            .map_or(Term::UNKNOWN, |value| Term::of(value.clone()))
    }

    fn call(&mut self, name: &str, arguments: &[Term]) -> Option<Term> {
        for value in arguments.iter().filter_map(Term::value) {
            self.growth.add(value, 0).ok()?;
        }
        Some(match (name, arguments) {
            ("not" | "empty", [term]) => term.with_truth(!term.is_true()),
            ("and" | "or", [.., last]) => {
                let decides = |term: &&Term| term.is_true() == (name == "or");
                let first = arguments.iter().find(decides).unwrap_or(last);
                let is_sure = arguments.iter().all(Term::is_known)
                    || arguments.iter().filter(decides).any(Term::is_known);
                let known = arguments.iter().filter(decides).find(|argument| argument.is_known());
                if is_sure {
                    known.unwrap_or(last).clone()
                } else {
                    Term::Unknown { guess: first.is_true() }
                }
            }
            ("eq" | "ne", [first, others @ ..]) if arguments.iter().all(Term::is_known) => {
                Term::of(
                    others.iter().any(|other| other.value() == first.value()) == (name == "eq"),
                )
            }
            ("ne", _) => Term::Unknown { guess: false },
            ("default", [fallback, term]) => {
                if term.is_true() || !term.is_known() { term } else { fallback }.clone()
            }
            ("ternary", [yes, no, test]) if test.is_known() => {
                if test.is_true() { yes } else { no }.clone()
            }
            ("required", [_, term]) if term.is_true() => term.clone(),
            ("hasKey", [map, key]) => Term::of(map.value()?.get(key.text()?).is_some()),
            ("quote", [term]) if term.value()?.is_null() => Term::of(""),
            ("quote", [term]) => Term::of(Value::from(term.text()?).to_string()),
            ("b64enc", [term]) => Term::of(BASE64_STANDARD.encode(term.text()?)),
            ("toJson", [term]) => Term::of(term.value()?.to_string()),
            ("toYaml", [term]) => Term::of(to_yaml(term.value()?).trim_end_matches('\n')),
            ("indent" | "nindent", [width, term]) => {
                let width = width.value()?.as_u64().filter(|&width| width <= 200)?;
                let (text, margin) = (term.text()?, " ".repeat(usize::try_from(width).ok()?));
                let line = Value::from(&*margin);
                text.lines().try_for_each(|_| self.growth.add(&line, 0)).ok()?;
                let start = if name == "nindent" { "\n" } else { "" };
                Term::of(format!("{start}{margin}{}", text.replace('\n', &format!("\n{margin}"))))
            }
            _ => return None,
        })
    }
}

/// The keyword and the expression of `else if not X` and its like, and whether it has that `not`.
pub(super) fn condition(code: &str) -> (&str, &str, bool) {
    let code = code.strip_prefix("else").unwrap_or(code).trim_start();
    let (word, rest) = code.split_at(code.find(|c: char| !c.is_alphabetic()).unwrap_or(code.len()));
    let rest = rest.split_once(":=").map_or(rest, |(_, expression)| expression).trim();
    match rest.strip_prefix("not ").filter(|operand| !operand.contains('|')) {
        Some(operand) => (word, operand.trim(), true),
        None => (word, rest, false),
    }
}

fn literal(token: &str) -> Option<Value> {
    match token.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
        Some(raw) => Some(raw.into()),
        None if token == "nil" => Some(Value::Null),
        None => serde_json::from_str(token).ok(),
    }
}
