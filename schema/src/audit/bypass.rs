//! Fields that a rule holds to their old value, and that two updates change all the same.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{Audit, RuleAt, in_witness};
use crate::cel;
use crate::cel::syntax::{Call, Expr, Kind, Selection};
use crate::json::{replaced, value_at, without};
use crate::witness::{Marks, Side, cases, variants};

/// How many values are tried as the field's first and last.
const MOST_VALUES: usize = 4;

/// A way round a rule that compares a field with its old value.
pub struct Bypass {
    /// The field.
    pub path: Path,
    /// The rule, in the CRD's document.
    pub source: Path,
    /// What the first update removes: the field, or the nearest parent that will do.
    pub removed: Path,
    /// It is required, and is set to null instead.
    pub is_nulled: bool,
    /// Each may replace the one before, and the last may not replace the first.
    pub objects: [Value; 3],
}

impl Audit<'_> {
    /// Each field that can be changed by removing it and setting it again.
    pub fn bypasses(&self) -> Vec<Bypass> {
        let mut found = Vec::<Bypass>::new();
        for rule in self.rules().filter(|at| at.rule.rule.contains("oldSelf")) {
            let Ok((expr, _)) = cel::parse(&rule.rule.rule) else { continue };
            for path in compared(&expr).iter().map(|below| rule.path.join(below)) {
                if found.iter().all(|known| known.path != path) {
                    found.extend(self.bypass(&rule, &path));
                }
            }
        }
        found
    }

    fn bypass(&self, rule: &RuleAt, path: &Path) -> Option<Bypass> {
        let removals = Some(self.removals(path)).filter(|removals| !removals.is_empty())?;
        let side = self.side()?;
        let (first, stored, last) = self.forbidden_change(&side, rule, path)?;
        removals.into_iter().find_map(|(removed, is_nulled)| {
            let at = in_witness(&removed);
            let (parent, step) = (at.parent(), at.segments().last()?);
            let seed = match is_nulled {
                true => replaced(&first, at.segments(), Value::Null),
                false => {
                    replaced(&first, parent.segments(), without(value_at(&first, &parent)?, step))
                }
            };
            let lacks_it = |object: &Value| {
                value_at(object, &parent).is_some()
                    && value_at(object, &at).is_none_or(Value::is_null)
            };
            let between = self.complete(&side, seed, &lacks_it)?;
            self.stored(&last, Some(&self.stored(&between, Some(&stored))?))?;
            let (source, objects) = (self.source_of_rule(rule), [&first, &between, &last]);
            let objects = objects.map(Value::clone);
            Some(Bypass { path: path.clone(), source, removed, is_nulled, objects })
        })
    }

    /// The field and its parents, nearest first, that may be left out or null. To drop an entry of a
    /// list or a map and add another is how those are meant to be used, so none beyond one counts.
    fn removals(&self, path: &Path) -> Vec<(Path, bool)> {
        let places = std::iter::successors(Some(path.clone()), |path| Some(path.parent()));
        let removal = |path: Path| {
            let (parent, key) = (self.version.locate(&path.parent())?.0, path.last_key()?);
            let is_required = parent.requires(key);
            let is_nullable = parent.properties.get(key)?.nullable;
            (!is_required || is_nullable).then_some((path, is_required))
        };
        places.take_while(|path| path.last_key().is_some()).filter_map(removal).collect()
    }

    /// An object, what is stored of it, and one with another value that `rule` refuses in its place.
    fn forbidden_change(
        &self,
        side: &Side,
        rule: &RuleAt,
        path: &Path,
    ) -> Option<(Value, Value, Value)> {
        let (slot, at) = (self.begin(side, path)?, in_witness(path));
        let mut values = variants(&slot, &[], MOST_VALUES, &self.searcher).values;
        if values.len() < 2 {
            let marks = Marks { opaque: true, ..Marks::default() };
            values = cases(&slot, &marks, MOST_VALUES, &self.searcher).values;
        }
        let node = side.root().follow(&rule.path)?;
        let test = cel::Test::new(rule.rule, rule.schema, node.pruning().is_resource());
        let subject = |object: &Value| Some(node.normalise(value_at(object, &rule.path)?));
        values.iter().find_map(|old| {
            let first = self.object_with(side, path, old)?;
            let stored = self.stored(&first, None)?;
            let last = values.iter().filter(|new| *new != old).find_map(|new| {
                let seed = replaced(&first, at.segments(), new.clone());
                let holds = test.holds(self.server, &subject(&seed)?, subject(&first).as_ref())?;
                let has_it = |object: &Value| value_at(object, &at) == Some(new);
                let last = (!holds).then(|| self.complete(side, seed, &has_it))??;
                let direct = self.write(self.server, &last, Some(&stored));
                (!direct.violations.is_empty()).then_some(last)
            })?;
            Some((first, stored, last))
        })
    }
}

/// The places, from the rule's node, that it compares with their old selves.
fn compared(expr: &Expr) -> Vec<Path> {
    if let Kind::Call(Call { name: "==" | "!=", args, .. }) = &expr.kind
        && let [a, b] = args.as_slice()
        && let (Some((one, path)), Some((other, same))) = (field(a), field(b))
        && matches!((one, other), ("self", "oldSelf") | ("oldSelf", "self"))
        && path == same
    {
        return vec![path];
    }
    expr.kind.parts().into_iter().flat_map(compared).collect()
}

/// The variable that an expression reads, and the field of it.
fn field<'s>(expr: &Expr<'s>) -> Option<(&'s str, Path)> {
    match &expr.kind {
        Kind::Name(name) => Some((name, Path::root())),
        Kind::Select(operand, key, Selection::Plain | Selection::Optional) => {
            let (name, path) = field(operand)?;
            Some((name, path.child(Segment::from(&*cel::unescape(key)))))
        }
        Kind::Call(Call { name: "value" | "orValue", args, .. }) => field(args.first()?),
        _ => None,
    }
}
