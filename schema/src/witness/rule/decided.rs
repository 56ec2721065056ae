//! The conditions in a rule that the schema has decided already.

use crdlint_manifest::Path;
use serde_json::Value;

use super::scope::Scope;
use super::{literal, literals};
use crate::cel::syntax::{Call, Expr, Kind};
use crate::witness::{Constraint, Kind as JsonKind};

impl<'s> Scope<'_, 's> {
    /// The truth of a condition that no value of the place can change, such as a test for a new
    /// field. Given the fields that are known to be `set`, the condition cannot fail either.
    pub fn constant(&self, expr: &Expr<'s>, set: Option<&[Path]>) -> Option<bool> {
        let can_read = |path: &Path| set.is_none_or(|set| self.is_always_set(path, set));
        let is_never = |field, value: &Value| {
            self.is_never(field, value) && self.path(field).is_some_and(|path| can_read(&path))
        };
        match &expr.kind {
            Kind::Literal(_) => literal(expr)?.as_bool(),
            _ if let Some(path) = self.presence(expr) => {
                (self.is_never_set(&path) && can_read(&path.parent())).then_some(false)
            }
            Kind::Logic { decisive, terms } => {
                let set = set.map(|set| self.guarded(*decisive, terms, set));
                let truths: Vec<_> =
                    terms.iter().map(|term| self.constant(term, set.as_deref())).collect();
                let is_decided = truths.contains(&Some(*decisive));
                (is_decided || !truths.contains(&None)).then_some(is_decided == *decisive)
            }
            Kind::Call(call) => match (call.name, call.args.as_slice()) {
                ("!", [operand]) => self.constant(operand, set).map(|truth| !truth),
                ("==" | "!=", [a, b]) => {
                    let differs = |a, b| literal(b).is_some_and(|value| is_never(a, &value));
                    (differs(a, b) || differs(b, a)).then_some(call.name == "!=")
                }
                // It may fail, as `size` does on a number.
                ("<" | "<=" | ">" | ">=", [subject, bound]) if set.is_none() => {
                    let bound = literal(bound)?.as_f64()?;
                    let [first, last] = self.range(subject)?.map(|end| match call.name {
                        "<" => end < bound,
                        "<=" => end <= bound,
                        ">" => end > bound,
                        _ => end >= bound,
                    });
                    (first == last).then_some(first)
                }
                ("in", [member, list]) => {
                    literals(list)?.iter().all(|value| is_never(member, value)).then_some(false)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The least and the most that the schema lets the size of a field be.
    fn range(&self, size: &Expr<'s>) -> Option<[f64; 2]> {
        let Kind::Call(Call { name: "size", args, .. }) = &size.kind else { return None };
        let field =
            args.first().filter(|field| matches!(field.kind, Kind::Name(_) | Kind::Select(..)))?;
        let path = self.path(field).filter(|path| self.default(path).is_none())?;
        let slot = self.slot?.follow(&path)?;
        // A format makes bytes of a string, and a default adds to the keys of an object.
        let own = slot.pruning().schema().filter(|own| own.keywords().format.is_none())?;
        let sized = if own.items.is_some() { JsonKind::Array } else { JsonKind::String };
        let others = [JsonKind::Array, JsonKind::String, JsonKind::Object];
        if others.into_iter().any(|kind| kind != sized && slot.allows(kind)) {
            return None;
        }
        let [mut least, mut most] = [0.0, f64::INFINITY];
        for constraint in slot.constraints() {
            match constraint {
                Constraint::AtLeast(kind, size) if kind == sized => {
                    least = f64::max(least, size as f64)
                }
                Constraint::AtMost(kind, size) if kind == sized => {
                    most = f64::min(most, size as f64)
                }
                Constraint::Pattern(pattern)
                    if sized == JsonKind::String && needs_a_character(pattern) =>
                {
                    least = f64::max(least, 1.0);
                }
                _ => {}
            }
        }
        Some([least, most])
    }

    /// `set`, and the fields whose absence decides a chain.
    pub fn guarded(&self, decisive: bool, terms: &[Expr<'s>], set: &[Path]) -> Vec<Path> {
        let guards = terms.iter().filter_map(|term| match &term.kind {
            Kind::Call(Call { name: "!", args, .. }) if decisive => self.presence(args.first()?),
            _ => self.presence(term).filter(|_| !decisive),
        });
        guards.chain(set.iter().cloned()).collect()
    }

    fn is_always_set(&self, path: &Path, set: &[Path]) -> bool {
        let is_required = |key| self.schema_at(&path.parent()).is_some_and(|own| own.requires(key));
        path.is_root()
            || (self.is_always_set(&path.parent(), set)
                && (set.contains(path)
                    || path.last_key().is_none_or(is_required)
                    || self.default(path).is_some()))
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
}

fn needs_a_character(pattern: &str) -> bool {
    let parsed =
        crate::pattern::translate(pattern).ok().and_then(|text| regex_syntax::parse(&text).ok());
    parsed.is_some_and(|parsed| parsed.properties().minimum_len() > Some(0))
}
