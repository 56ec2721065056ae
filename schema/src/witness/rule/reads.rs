//! What a rule looks at: which fields, and what it compares them with.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{literal, parse};
use crate::cel::syntax::{Call, Expr, Fold, Kind, Macro, Selection};
use crate::cel::unescape;
use crate::witness::{Constraint, Marks, Slot};
use crate::{Schema, ValidationRule};

/// The largest number in a rule that is also tried as the length of a value that it uses opaquely.
const LARGEST_SIZE: i64 = 300;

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
    let mut reader = Reader {
        schema,
        slot,
        marks,
        variables: Vec::new(),
        opaque: Vec::new(),
        loose: Vec::new(),
    };
    reader.visit(&expr);
    let Reader { opaque, loose, .. } = reader;
    // A value that is used in some other way may well flip at one of the rule's constants.
    for path in opaque {
        let marks = marks.at(path.segments().iter().cloned());
        marks.opaque = true;
        marks.literals.extend(loose.iter().cloned());
        let sizes = loose.iter().filter_map(Value::as_i64).filter(|size| *size <= LARGEST_SIZE);
        sizes.chain([1]).for_each(|size| marks.size(size));
    }
}

struct Reader<'a, 's> {
    schema: &'a Schema,
    slot: Option<&'a Slot<'a>>,
    marks: &'a mut Marks,
    /// The variables in scope, each with the place that it ranges over, if any.
    variables: Vec<(&'s str, Option<Path>)>,
    opaque: Vec<Path>,
    /// The constants that no mark has taken.
    loose: Vec<Value>,
}

impl<'a, 's> Reader<'a, 's> {
    fn visit(&mut self, expr: &Expr<'s>) {
        if let Some(path) = self.path(expr) {
            return self.opaque.push(path);
        }
        match &expr.kind {
            Kind::Literal(_) => self.loose.extend(literal(expr)),
            _ if let Some(path) = self.presence(expr) => _ = self.at(&path),
            Kind::Logic { decisive, terms } => {
                match terms.iter().find(|term| self.constant(term) == Some(*decisive)) {
                    Some(deciding) => self.visit(deciding),
                    None => terms.iter().for_each(|term| self.visit(term)),
                }
            }
            Kind::Call(call) if self.call(call).is_some() => {}
            Kind::Macro(parts) => self.comprehension(parts),
            _ => expr.kind.parts().into_iter().for_each(|part| self.visit(part)),
        }
    }

    /// `None` unless the call has a form that marks can capture.
    fn call(&mut self, call: &Call<'s>) -> Option<()> {
        match (call.name, call.args.as_slice()) {
            ("?:", [condition, then, otherwise]) => {
                let taken = if self.constant(condition)? { then } else { otherwise };
                self.visit(condition);
                self.visit(taken);
            }
            ("==" | "!=" | "<" | "<=" | ">" | ">=", [a, b]) => {
                let is_equality = matches!(call.name, "==" | "!=");
                self.comparison(a, b, is_equality)
                    .or_else(|| self.comparison(b, a, is_equality))?;
            }
            ("in", [member, collection]) => self.membership(member, collection)?,
            ("type", [value]) => self.at(&self.path(value)?).typed = true,
            ("matches" | "startsWith" | "endsWith" | "contains", [text, argument]) => {
                let (path, argument) = (self.path(text)?, literal(argument)?);
                let quoted = format!(r"\Q{}\E", argument.as_str()?.replace(r"\E", r"\E\\E\Q"));
                self.at(&path).patterns.insert(match call.name {
                    "matches" => argument.as_str()?.to_owned(),
                    "startsWith" => format!("^{quoted}"),
                    "endsWith" => format!("{quoted}$"),
                    _ => quoted,
                });
            }
            _ => return None,
        }
        Some(())
    }

    fn comparison(
        &mut self,
        subject: &Expr<'s>,
        constant: &Expr<'s>,
        is_equality: bool,
    ) -> Option<()> {
        let constant = literal(constant)?;
        if let Some(path) = self.path(subject).filter(|_| is_equality || constant.is_number()) {
            self.at(&path).literals.push(constant);
            return Some(());
        }
        let Kind::Call(Call { name: "size", args, .. }) = &subject.kind else { return None };
        let (sized, size) = (args.first()?, constant.as_i64()?);
        let path = self.collection(sized)?;
        self.at(&path).size(size);
        if self.path(sized).is_none() {
            self.visit(sized);
        }
        Some(())
    }

    fn membership(&mut self, member: &Expr<'s>, collection: &Expr<'s>) -> Option<()> {
        if let Some(members) = literals(collection) {
            let path = self.path(member)?;
            self.at(&path).literals.extend(members);
            return Some(());
        }
        let (member, path) = (literal(member)?, self.path(collection)?);
        if self.is_list(&path) {
            self.at(&path.child(Segment::AnyItem)).literals.push(member);
        } else {
            self.at(&path.child(member.as_str()?));
        }
        Some(())
    }

    fn comprehension(&mut self, it: &Macro<'s>) {
        if self.path(&it.range).is_none() {
            self.visit(&it.range);
        }
        let element = self.collection(&it.range).map(|path| match it.fold {
            Fold::OptMap | Fold::OptFlatMap => path,
            _ if self.is_list(&path) => path.child(Segment::AnyItem),
            _ => {
                // No mark tells the keys of a map apart.
                self.opaque.push(path.clone());
                path.child(Segment::AnyValue)
            }
        });
        if let Some(element) = &element {
            self.at(element);
        }
        let outer = self.variables.len();
        let is_key =
            element.as_ref().is_some_and(|path| path.segments().last() == Some(&Segment::AnyValue));
        match it.second {
            Some(second) => self.variables.extend([(it.first, None), (second, element)]),
            None => self.variables.push((it.first, element.filter(|_| !is_key))),
        }
        it.filter.iter().chain([&it.body]).for_each(|part| self.visit(part));
        self.variables.truncate(outer);
    }

    /// The place, relative to the rule's node, whose value an expression is.
    fn path(&self, expr: &Expr<'s>) -> Option<Path> {
        match &expr.kind {
            Kind::Name(name) => match self.variables.iter().rfind(|(variable, _)| variable == name)
            {
                Some((_, path)) => path.clone(),
                None => matches!(*name, "self" | "oldSelf").then(Path::root),
            },
            Kind::Select(operand, field, Selection::Plain | Selection::Optional) => {
                Some(self.path(operand)?.child(&*unescape(field)))
            }
            Kind::Call(Call { name, args, .. }) => match (*name, args.as_slice()) {
                ("value" | "dyn", [value]) => self.path(value),
                ("orValue", [value, fallback])
                    if literal(fallback).is_some() || literals(fallback).is_some() =>
                {
                    self.path(value)
                }
                ("[]" | "[?]", [collection, index]) => {
                    let path = self.path(collection)?;
                    Some(match literal(index) {
                        Some(Value::String(key)) => path.child(key),
                        Some(index) if index == 0 || index == 1 => path.child(Segment::AnyItem),
                        None if matches!(index.kind, Kind::Name(_))
                            && self.path(index).is_none()
                            && !self.is_list(&path) =>
                        {
                            path.child(Segment::AnyValue)
                        }
                        _ => return None,
                    })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The place whose items an expression has, all or some of them.
    fn collection(&self, expr: &Expr<'s>) -> Option<Path> {
        match &expr.kind {
            Kind::Macro(parts) if parts.fold == Fold::Filter => self.collection(&parts.range),
            _ => self.path(expr),
        }
    }

    /// The place whose presence an expression tests.
    fn presence(&self, expr: &Expr<'s>) -> Option<Path> {
        match &expr.kind {
            Kind::Select(operand, field, Selection::Presence) => {
                Some(self.path(operand)?.child(&*unescape(field)))
            }
            Kind::Call(Call { name: "hasValue", args, .. }) => self.path(args.first()?),
            _ => None,
        }
    }

    /// The truth of a condition that no value of the place can change, such as a test for a new
    /// field.
    fn constant(&self, expr: &Expr<'s>) -> Option<bool> {
        match &expr.kind {
            Kind::Literal(_) => literal(expr)?.as_bool(),
            _ if let Some(path) = self.presence(expr) => self.is_never_set(&path).then_some(false),
            Kind::Logic { decisive, terms } => {
                let truths: Vec<_> = terms.iter().map(|term| self.constant(term)).collect();
                let is_decided = truths.contains(&Some(*decisive));
                (is_decided || !truths.contains(&None)).then_some(is_decided == *decisive)
            }
            Kind::Call(call) => match (call.name, call.args.as_slice()) {
                ("!", [operand]) => self.constant(operand).map(|truth| !truth),
                ("==" | "!=", [a, b]) => {
                    let differs = |a, b| literal(b).is_some_and(|value| self.is_never(a, &value));
                    (differs(a, b) || differs(b, a)).then_some(call.name == "!=")
                }
                ("in", [member, list]) => literals(list)?
                    .iter()
                    .all(|value| self.is_never(member, value))
                    .then_some(false),
                _ => None,
            },
            _ => None,
        }
    }

    fn is_never_set(&self, path: &Path) -> bool {
        let Some(slot) = self.slot else { return false };
        let mut prefixes = (1..=path.segments().len())
            .map(|depth| path.segments().iter().take(depth).cloned().collect());
        prefixes
            .find(|prefix| slot.follow(prefix).is_none())
            .is_some_and(|new| self.default(&new).is_none())
    }

    /// Whether a field's `enum` leaves out a value.
    fn is_never(&self, field: &Expr<'s>, value: &Value) -> bool {
        let is_plain = matches!(field.kind, Kind::Name(_) | Kind::Select(..));
        let Some(path) = self.path(field).filter(|_| is_plain) else { return false };
        let constraints =
            self.slot.and_then(|slot| slot.follow(&path)).map(|slot| slot.constraints());
        let leaves_out = |constraint| matches!(constraint, Constraint::Enum(members) if !members.contains(value));
        self.default(&path) != Some(value) && constraints.into_iter().flatten().any(leaves_out)
    }

    fn default(&self, path: &Path) -> Option<&'a Value> {
        self.schema_at(path)?.keywords().default.as_ref()
    }

    fn is_list(&self, path: &Path) -> bool {
        self.schema_at(path).is_some_and(|schema| schema.items.is_some())
    }

    fn schema_at(&self, path: &Path) -> Option<&'a Schema> {
        crate::Pruning::at(Some(self.schema)).follow(path)?.schema()
    }

    fn at(&mut self, path: &Path) -> &mut Marks {
        self.marks.at(path.segments().iter().cloned())
    }
}

/// The items of a list of literals.
fn literals(expr: &Expr) -> Option<Vec<Value>> {
    let Kind::List(items) = &expr.kind else { return None };
    items.iter().map(|item| literal(&item.value)).collect()
}
