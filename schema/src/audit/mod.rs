//! Faults inside one CRD. A cheap look at the schema proposes each, and only an object that the
//! engine has judged makes it a finding.

mod bypass;
mod failure;
mod fault;
mod hazards;
mod unusable;

use std::cell::OnceCell;

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

pub use self::unusable::{Bound, Unusable};
pub use self::{bypass::Bypass, failure::Failure, fault::Fault};
use crate::compare::without_status_subresource;
use crate::json::{ANY_KEY, value_at};
use crate::witness::{Search, Searcher, Side, Slot, sample_with};
use crate::{Admission, ApiServer, Crd, Request, Schema, ValidationRule, Version, Write};

/// The questions about one served version of a CRD. Its searches share one budget.
pub struct Audit<'a> {
    server: &'a ApiServer,
    crd: &'a Crd,
    version: &'a Version,
    /// Its server lets a rule that fails pass, so that one such rule hides no other fault.
    searcher: Searcher,
    /// In this copy one create sets `status` too.
    without_status_subresource: OnceCell<Crd>,
}

/// A CEL rule, and the node that has it.
struct RuleAt<'a> {
    path: Path,
    schema: &'a Schema,
    index: usize,
    rule: &'a ValidationRule,
}

impl ApiServer {
    /// Looks for faults in one version of a CRD. Nothing is searched until it is asked for.
    pub fn audit<'a>(&'a self, crd: &'a Crd, version: &'a Version) -> Audit<'a> {
        let searcher = Searcher::new(self.forgiving_rule_errors());
        Audit { server: self, crd, version, searcher, without_status_subresource: OnceCell::new() }
    }
}

impl<'a> Audit<'a> {
    /// The first of `values` that the server stores at `path`, and an object that has it there.
    pub fn first_accepted(&self, path: &Path, values: &[Value]) -> Option<(Value, Value)> {
        let side = self.side()?;
        let slot = side.root().follow(path)?;
        let may_pass = slot.acceptor(self.server);
        values.iter().filter(|value| may_pass(value)).find_map(|value| {
            self.searcher.restart();
            let object = self.object_with(&side, path, value)?;
            self.stored(&object, None).map(|_| (value.clone(), object))
        })
    }

    /// Whether some searches were cut short, so that a fault may have been missed.
    pub fn ran_out(&self) -> bool {
        self.searcher.restart();
        self.searcher.ran_out()
    }

    fn side(&self) -> Option<Side<'_>> {
        let crd =
            self.without_status_subresource.get_or_init(|| without_status_subresource(self.crd));
        Some(Side::new(crd, crd.version(&self.version.name)?))
    }

    /// Each declared place for which `is_suspect` holds.
    fn nodes(&self, is_suspect: fn(&Schema) -> bool) -> Vec<(Path, &'a Schema)> {
        self.version.schema.as_deref().map(|root| root.declared(is_suspect)).unwrap_or_default()
    }

    fn rules(&self) -> impl Iterator<Item = RuleAt<'a>> {
        self.nodes(Schema::has_rules).into_iter().flat_map(|(path, schema)| {
            let rules = schema.keywords().validations.iter().enumerate();
            rules.map(move |(index, rule)| RuleAt { path: path.clone(), schema, index, rule })
        })
    }

    /// The place in the CRD's document of the schema at `path`.
    fn source(&self, path: &Path) -> Path {
        self.version.locate_nearest(path).map(|(_, at)| at).unwrap_or_default()
    }

    fn source_of_rule(&self, rule: &RuleAt) -> Path {
        self.source(&rule.path).child("x-kubernetes-validations").child(rule.index).child("rule")
    }

    /// The place at `path`, with a fresh share of the budget; `None` if nothing is left.
    fn begin<'s>(&self, side: &'s Side, path: &Path) -> Option<Slot<'s>> {
        if self.ran_out() { None } else { side.root().follow(path) }
    }

    /// The plainest valid object that has `value` at `path`.
    fn object_with(&self, side: &Side, path: &Path, value: &Value) -> Option<Value> {
        let seed = sample_with(&[side.root()], path.segments(), value.clone(), &self.searcher);
        self.complete(side, seed, &|object| value_at(object, path) == Some(value))
    }

    fn complete(&self, side: &Side, seed: Value, shows: &dyn Fn(&Value) -> bool) -> Option<Value> {
        let search =
            Search { sides: &[side], roots: &[side.root()], shows, searcher: &self.searcher };
        Some(search.complete(seed)?.object)
    }

    /// Writes all of `object`, which with the status subresource takes a second request.
    fn write(&self, server: &ApiServer, object: &Value, old: Option<&Value>) -> Admission {
        let write = old.map_or(Write::Create, Write::Update);
        let first = server.admit(self.crd, Request::new(object, write));
        let has_status =
            [object].into_iter().chain(old).any(|object| object.get("status").is_some());
        if is_accepted(&first) && self.version.status_subresource && has_status {
            return server
                .admit(self.crd, Request::new(object, Write::UpdateStatus(&first.stored)));
        }
        first
    }

    /// What is stored after that write, if the server is sure to accept it.
    fn stored(&self, object: &Value, old: Option<&Value>) -> Option<Value> {
        Some(self.write(self.server, object, old))
            .filter(is_accepted)
            .map(|admission| admission.stored)
    }
}

fn is_accepted(admission: &Admission) -> bool {
    admission.violations.is_empty() && admission.unchecked.is_empty()
}

/// The spot of a witness that a path with wildcards stands for.
fn in_witness(path: &Path) -> Path {
    let spot = |segment: &Segment| match segment {
        Segment::AnyItem => Segment::Index(0),
        Segment::AnyValue => ANY_KEY.into(),
        _ => segment.clone(),
    };
    path.segments().iter().map(spot).collect()
}
