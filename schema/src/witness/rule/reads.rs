//! What a rule looks at: which fields, and what it compares them with.

use std::collections::{BTreeSet, HashSet};

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::scope::Scope;
use super::{literal, literals, parse};
use crate::cel::syntax::{Call, Expr, Fold, Kind, Macro};
use crate::witness::{Marks, Slot};
use crate::{Schema, ValidationRule};

/// The largest number in a rule that is also tried as the length of a value that it uses opaquely.
const LARGEST_SIZE: i64 = 300;
/// The most pieces of a split string that a pattern counts.
const MOST_PIECES: i64 = 16;
/// The most bytes that are encoded for a bound on their number.
const LONGEST_BYTES: usize = 4096;

/// Marks a rule of `schema`. With `slot`, branches that its values cannot reach are left out.
pub(in crate::witness) fn mark(
    rule: &ValidationRule,
    schema: &Schema,
    slot: Option<&Slot>,
    marks: &mut Marks,
) {
    let Some(expr) = parse(rule) else {
        marks.opaque = true;
        return;
    };
    let mut reader = Reader::new(schema, slot, marks);
    reader.visit(&expr);
    // A value that is used in some other way may well flip at one of the rule's constants.
    for mut path in std::mem::take(&mut reader.opaque) {
        loop {
            let marks = reader.marks.at(path.segments().iter().cloned());
            marks.opaque = true;
            marks.literals.extend(reader.loose.iter().cloned());
            marks.patterns.extend(reader.patterns.iter().cloned());
            marks.functions.extend(reader.functions.iter().map(|&name| name.to_owned()));
            let sizes = reader.loose.iter().filter_map(Value::as_i64);
            sizes.filter(|size| *size <= LARGEST_SIZE).chain([1]).for_each(|size| marks.size(size));
            // So may the items of a list that is summed, sorted or joined.
            if !reader.scope.is_list(&path) {
                break;
            }
            path = path.child(Segment::AnyItem);
        }
    }
}

/// The ids of the parts of a rule whose value hangs on the values of `slot`.
pub(in crate::witness) fn undecided(
    rule: &ValidationRule,
    schema: &Schema,
    slot: &Slot,
) -> HashSet<usize> {
    let mut marks = Marks::default();
    let mut reader = Reader::new(schema, Some(slot), &mut marks);
    reader.undecided = Some(HashSet::new());
    parse(rule).iter().for_each(|expr| reader.visit(expr));
    reader.undecided.unwrap_or_default()
}

struct Reader<'a, 's> {
    scope: Scope<'a, 's>,
    marks: &'a mut Marks,
    opaque: Vec<Path>,
    /// The constants that no mark has taken.
    loose: Vec<Value>,
    /// The same for patterns.
    patterns: BTreeSet<String>,
    /// The functions and operators that no mark captures.
    functions: BTreeSet<&'s str>,
    /// Kept only if it is asked for.
    undecided: Option<HashSet<usize>>,
}

impl<'a, 's> Reader<'a, 's> {
    fn new(schema: &'a Schema, slot: Option<&'a Slot<'a>>, marks: &'a mut Marks) -> Self {
        Self {
            scope: Scope::new(schema, slot),
            marks,
            opaque: Vec::new(),
            loose: Vec::new(),
            patterns: BTreeSet::new(),
            functions: BTreeSet::new(),
            undecided: None,
        }
    }

    fn visit(&mut self, expr: &Expr<'s>) {
        if self.undecided.is_some() && self.scope.constant(expr, None).is_none() {
            self.undecided.get_or_insert_default().insert(expr.id);
        }
        if let Some(path) = self.scope.path(expr) {
            return self.opaque.push(path);
        }
        match &expr.kind {
            Kind::Literal(_) => self.loose.extend(literal(expr)),
            _ if let Some(path) = self.scope.presence(expr) => _ = self.at(&path),
            Kind::Logic { decisive, terms } => {
                // A term that may fail leaves the verdict to the others.
                let set = self.scope.guarded(*decisive, terms, &[]);
                match terms
                    .iter()
                    .find(|term| self.scope.constant(term, Some(&set)) == Some(*decisive))
                {
                    Some(deciding) => self.visit(deciding),
                    None => terms.iter().for_each(|term| self.visit(term)),
                }
            }
            Kind::Call(call) if self.call(call).is_some() => {}
            Kind::Call(call) => {
                self.functions.insert(call.name);
                self.patterns.extend(telling_patterns(call));
                call.args.iter().for_each(|argument| self.visit(argument));
            }
            Kind::Macro(parts) => {
                let is_test = matches!(parts.fold, Fold::All | Fold::Exists);
                self.comprehension(parts, if is_test { 1 } else { 2 });
                // What it collects may be summed, joined or counted.
                if !is_test
                    && !matches!(parts.fold, Fold::ExistsOne | Fold::OptMap | Fold::OptFlatMap)
                {
                    self.opaque.extend(self.scope.collection(&parts.range));
                }
            }
            _ => expr.kind.parts().into_iter().for_each(|part| self.visit(part)),
        }
    }

    /// `None` unless the call has a form that marks can capture.
    fn call(&mut self, call: &Call<'s>) -> Option<()> {
        match (call.name, call.args.as_slice()) {
            ("?:", [condition, then, otherwise]) => {
                let taken = if self.scope.constant(condition, None)? { then } else { otherwise };
                self.visit(condition);
                self.visit(taken);
            }
            ("==" | "!=" | "<" | "<=" | ">" | ">=", [a, b]) => {
                let is_equality = matches!(call.name, "==" | "!=");
                self.comparison(a, b, is_equality, matches!(call.name, "<" | ">=")).or_else(
                    || self.comparison(b, a, is_equality, matches!(call.name, ">" | "<=")),
                )?;
            }
            ("in", [member, collection]) => self.membership(member, collection)?,
            ("type", [value]) => self.at(&self.scope.path(value)?).typed = true,
            (
                "matches" | "find" | "findAll" | "startsWith" | "endsWith" | "contains",
                [text, argument],
            ) => {
                let argument = literal(argument)?;
                let ends = [call.name == "startsWith", call.name == "endsWith"];
                if !matches!(call.name, "matches" | "find" | "findAll")
                    && self.cleaned(text, std::slice::from_ref(&argument), ends).is_some()
                {
                    return Some(());
                }
                let quoted = quoted(argument.as_str()?);
                let pattern = match call.name {
                    "startsWith" => format!("^{quoted}"),
                    "endsWith" => format!("{quoted}$"),
                    "contains" => quoted,
                    _ => argument.as_str()?.to_owned(),
                };
                let Some(path) = self.scope.path(text).filter(|_| !call.name.starts_with("find"))
                else {
                    self.patterns.insert(pattern);
                    return None;
                };
                self.at(&path).patterns.insert(pattern);
            }
            _ => return None,
        }
        Some(())
    }

    /// `is_below` says that the operator tells only whether the subject is below the constant.
    fn comparison(
        &mut self,
        subject: &Expr<'s>,
        constant: &Expr<'s>,
        is_equality: bool,
        is_below: bool,
    ) -> Option<()> {
        let constant = literal(constant)?;
        if let Some(path) = self.scope.path(subject).filter(|_| is_equality || constant.is_number())
        {
            self.at(&path).literals.push(constant);
            return Some(());
        }
        if is_equality && constant.is_string() {
            return self.cleaned(subject, &[constant], [true, true]);
        }
        let (Kind::Call(call), number) = (&subject.kind, constant.as_i64()?) else { return None };
        match (call.name, call.args.as_slice()) {
            ("size", [sized]) => self.size(sized, number, number == i64::from(is_below)),
            ("indexOf", [text, part]) if matches!(number, -1 | 0) => {
                let part = quoted(literal(part)?.as_str()?);
                let path = self.scope.path(text).filter(|path| !self.scope.is_list(path))?;
                self.at(&path).patterns.extend([format!("^{part}"), part]);
                Some(())
            }
            _ => None,
        }
    }

    /// `is_emptiness` says that the comparison tells only whether there is anything.
    fn size(&mut self, sized: &Expr<'s>, size: i64, is_emptiness: bool) -> Option<()> {
        match &sized.kind {
            Kind::Macro(parts) if parts.fold == Fold::Filter && is_emptiness => {
                self.comprehension(parts, 1);
            }
            Kind::Call(Call { name: "split", args, .. }) if (1..=MOST_PIECES).contains(&size) => {
                let [text, separator] = args.as_slice() else { return None };
                let separator = literal(separator).filter(|separator| separator != "")?;
                let (path, separator) = (self.scope.path(text)?, quoted(separator.as_str()?));
                let at_least = |count| format!("(?s)^(?:.*{separator}){{{count}}}");
                self.at(&path).patterns.extend([size - 1, size].map(at_least));
            }
            _ => {
                let path = self.scope.collection(sized)?;
                let schema = self.scope.schema_at(&path);
                if schema.is_some_and(|own| own.keywords().format.as_deref() == Some("byte")) {
                    // The rule counts the decoded bytes.
                    let near = [size, size.saturating_add(1), size.saturating_sub(1)];
                    self.at(&path).literals.extend(near.into_iter().filter_map(zeros_in_base64));
                    return None;
                }
                self.at(&path).size(size);
                self.range(sized);
            }
        }
        Some(())
    }

    /// A field that is trimmed or put in one case, and is then searched for each of `sought`, which
    /// may have to be at its start and at its end.
    fn cleaned(&mut self, mut text: &Expr<'s>, sought: &[Value], ends: [bool; 2]) -> Option<()> {
        let (mut blanks, mut ignores_case) = ("", false);
        while let Kind::Call(Call { name, args, .. }) = &text.kind {
            match *name {
                "trim" => blanks = r"[\t-\r\x85\pZ]*",
                "lowerAscii" | "upperAscii" => ignores_case = true,
                _ => break,
            }
            text = args.first()?;
        }
        let path = self.scope.path(text).filter(|_| ignores_case || !blanks.is_empty())?;
        let letter = |letter: char| match (letter.to_ascii_lowercase(), letter.to_ascii_uppercase())
        {
            (lower, upper) if ignores_case && lower != upper => format!("[{lower}{upper}]"),
            _ => quoted(&letter.to_string()),
        };
        let start = if ends[0] { format!("^{blanks}") } else { String::new() };
        let end = if ends[1] { format!("{blanks}$") } else { String::new() };
        let pattern = |sought: &Value| {
            let sought = sought.as_str().filter(|sought| sought.trim() == *sought)?;
            Some(format!("{start}{}{end}", sought.chars().map(letter).collect::<String>()))
        };
        let patterns: Vec<String> = sought.iter().map(pattern).collect::<Option<_>>()?;
        self.at(&path).patterns.extend(patterns);
        Some(())
    }

    fn membership(&mut self, member: &Expr<'s>, collection: &Expr<'s>) -> Option<()> {
        if let Some(members) = literals(collection) {
            let Some(path) = self.scope.path(member) else {
                return self.cleaned(member, &members, [true, true]);
            };
            self.at(&path).literals.extend(members);
            return Some(());
        }
        let (member, path) = (literal(member)?, self.scope.path(collection)?);
        if self.scope.is_list(&path) {
            self.at(&path).quantifiers += 1;
            self.at(&path.child(Segment::AnyItem)).literals.push(member);
        } else {
            self.at(&path.child(member.as_str()?));
        }
        Some(())
    }

    /// `items` is how many items of a list it may take to sway what the rule makes of the macro.
    fn comprehension(&mut self, parts: &Macro<'s>, items: usize) {
        self.range(&parts.range);
        let list = self.scope.collection(&parts.range).filter(|path| self.scope.is_list(path));
        if let Some(list) = list.filter(|_| !matches!(parts.fold, Fold::OptMap | Fold::OptFlatMap))
        {
            self.at(&list).quantifiers += items;
            // No mark tells positions apart.
            self.opaque.extend(parts.second.map(|_| list));
        }
        let outer = self.scope.variables.len();
        if let Some(element) = self.scope.bind(parts) {
            self.at(&element);
        }
        parts.filter.iter().chain([&parts.body]).for_each(|part| self.visit(part));
        self.scope.variables.truncate(outer);
    }

    /// A collection whose items are only counted or gone through.
    fn range(&mut self, range: &Expr<'s>) {
        match &range.kind {
            Kind::Macro(parts) if parts.fold == Fold::Filter => self.comprehension(parts, 2),
            _ if self.scope.path(range).is_some() => {}
            _ => self.visit(range),
        }
    }

    fn at(&mut self, path: &Path) -> &mut Marks {
        // No mark tells the keys of a map apart.
        let depths = path.segments().iter().enumerate();
        let maps = depths.filter(|(_, segment)| **segment == Segment::AnyValue);
        self.opaque
            .extend(maps.map(|(depth, _)| path.segments()[..depth].iter().cloned().collect()));
        self.marks.at(path.segments().iter().cloned())
    }
}

/// Patterns for the strings that a function does something with. They are spelt at every marked
/// length, and within the schema's own pattern.
fn telling_patterns(call: &Call) -> Vec<String> {
    let patterns: &[&str] = match call.name {
        "lowerAscii" => &["[A-Z]"],
        "upperAscii" => &["[a-z]"],
        "trim" => &["^ ", " $", "^ *$"],
        "bytes" => &["[^[:ascii:]]", "^[^[:ascii:]]*$"],
        "int" | "uint" | "double" | "quantity" => &["^[1-9][0-9]*$"],
        "duration" => &["^[1-9]0*s$"],
        "url" => &["^https://[a-z]+$"],
        "indexOf" | "lastIndexOf" | "replace" | "split" => {
            let sought = call.args.get(1).and_then(literal);
            return sought.iter().filter_map(Value::as_str).map(quoted).collect();
        }
        _ => &[],
    };
    patterns.iter().map(|&pattern| pattern.to_owned()).collect()
}

fn zeros_in_base64(count: i64) -> Option<Value> {
    let count = usize::try_from(count).ok().filter(|count| *count <= LONGEST_BYTES)?;
    Some(("AAAA".repeat(count / 3) + ["", "AA==", "AAA="][count % 3]).into())
}

fn quoted(text: &str) -> String {
    format!(r"\Q{}\E", text.replace(r"\E", r"\E\\E\Q"))
}
