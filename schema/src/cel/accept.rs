//! Whether the server would take a schema's rules: they must compile, and be cheap enough.

use crdlint_manifest::Path;

use super::compile::{Program, compile};
use super::programs::{Compiled, Programs};
use super::shape::{MAX_REQUEST_BYTES, Shape, bound};
use super::syntax::CompileError;
use super::types::Type;
use super::{availability, cost};
use crate::lazy_path::LazyPath;
use crate::model::{Node, Step};
use crate::{ApiServer, Feature, ListType, Problem, Schema, ValidationRule};

const RULE_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;
const COST_HELP: &str = "set `maxItems`, `maxProperties` or `maxLength` on the lists, maps and \
                         strings that it reads, and on those around it";

/// The faults of every rule in a root schema, which is `at` in the CRD's document.
pub(crate) fn check<'s>(
    server: &ApiServer,
    programs: &mut Programs<'s>,
    root: &'s Schema,
    at: &LazyPath,
) -> Vec<Problem> {
    let (problems, dearest) = Default::default();
    let mut review = Review { server, problems, total_cost: 0, highest_cost: 0, dearest };
    let site = Site {
        shape: Shape::new(root, true),
        copies: Some(1),
        has_old_self: true,
        under_rules: false,
        cut_off: false,
    };
    root.walk(at, site, |node, above| {
        let site = above.of(node)?;
        if node.schema.has_rules() {
            let rules = programs.of(site.shape, &node.schema.keywords().validations);
            for (index, (rule, compiled)) in rules.compiled.iter().enumerate() {
                let at = node.at.key("x-kubernetes-validations");
                review.rule(rule, compiled, site, &at.index(index));
            }
        }
        Some(site.inside(node.schema))
    });
    if review.total_cost > SCHEMA_LIMIT {
        let message = over_budget("the schema's rules together", review.total_cost, SCHEMA_LIMIT);
        let help = format!("this one costs the most; {COST_HELP}");
        review.problems.push(Problem { path: review.dearest, message, help: Some(help) });
    }
    review.problems
}

/// Where in a schema a rule is.
#[derive(Clone, Copy)]
struct Site<'s> {
    shape: Shape<'s>,
    /// How often the node can occur in one object, if the schema limits that.
    copies: Option<u64>,
    /// Whether an update can tell which old value a new one replaces.
    has_old_self: bool,
    /// Whether an ancestor has rules, and so has already given this node its type.
    under_rules: bool,
    /// Whether the way down from such an ancestor crosses a node with no type to give.
    cut_off: bool,
}

impl<'s> Site<'s> {
    /// What all the children of `schema`, which is at this site, have in common.
    fn inside(self, schema: &Schema) -> Self {
        let keywords = schema.keywords();
        let most = match schema {
            Schema { ty: Some(crate::Type::Array), .. } => bound(keywords.max_items),
            Schema { ty: Some(crate::Type::Object), additional_properties: Some(_), .. } => {
                bound(keywords.max_properties)
            }
            _ => Some(1),
        };
        Self {
            copies: self.copies.zip(most).map(|(copies, most)| copies.saturating_mul(most)),
            under_rules: self.under_rules || schema.has_rules(),
            cut_off: self.cut_off || (self.under_rules && self.shape.ty().is_none()),
            ..self
        }
    }

    /// The site of one of those children. `None` in a junctor, where no rule may be.
    fn of(self, node: &Node<'s, '_>) -> Option<Self> {
        let Some((Node { schema: parent, .. }, step)) = node.parent else { return Some(self) };
        let mut site = Self { shape: Shape::nested(node.schema), ..self };
        match step {
            Step::Property(name) if self.under_rules => {
                site.shape = self.shape.property(name).unwrap_or(site.shape)
            }
            Step::Property(_) | Step::Values => {}
            Step::Items => {
                let is_stray =
                    parent.ty != Some(crate::Type::Array) && parent.map_values().is_none();
                site.has_old_self &= parent.keywords().list_type == Some(ListType::Map);
                site.cut_off |= self.under_rules && is_stray && node.schema.has_rules();
            }
            Step::Branch(..) | Step::Not => return None,
        }
        Some(site)
    }
}

struct Review<'a> {
    server: &'a ApiServer,
    problems: Vec<Problem>,
    total_cost: u64,
    highest_cost: u64,
    /// The expression that has it.
    dearest: Path,
}

impl Review<'_> {
    fn rule<'s>(
        &mut self,
        rule: &'s ValidationRule,
        compiled: &Compiled<'s>,
        site: Site<'s>,
        at: &LazyPath,
    ) {
        if site.cut_off {
            let message = "the rule is below another, and a node between them has no usable `type`";
            return self.refuse(&at.key("rule"), message.into(), None);
        }
        let server = self.server;
        // An older server drops the key, and compiles the rule without it.
        let flag = rule.optional_old_self.filter(|_| server.has(Feature::OptionalOldSelf));
        let compile = |source, wanted| compile(source, site.shape, flag == Some(true), &wanted);
        let estimate = |program: &Program<'s>| cost::estimate(server, program, site.shape);
        let (here, unflagged) = (at.key("rule"), rule.has_optional_old_self() && flag.is_none());
        let older = unflagged.then(|| compile(&rule.rule, Type::BOOL));
        let mut outcome = available(server, &rule.rule, older.as_ref().unwrap_or(compiled));
        if unflagged {
            let since = Feature::OptionalOldSelf.since();
            let message = format!("`optionalOldSelf` needs Kubernetes {since}");
            outcome = outcome.map_err(|_| CompileError::at(0, message));
        }
        let Some(program) = self.compiled(outcome, "the rule", &rule.rule, &here) else { return };
        let copies =
            site.copies.unwrap_or_else(|| MAX_REQUEST_BYTES / (site.shape.min_json_size() + 1));
        self.charge(estimate(program).saturating_mul(copies), "the rule", &here);

        if program.uses_old_self && !site.has_old_self {
            let message = "the rule cannot use `oldSelf` inside a list whose items have no keys";
            let help =
                "give the list `x-kubernetes-list-type: map`, or move the rule onto the list";
            self.refuse(&here, message.into(), Some(help.into()));
        } else if !program.uses_old_self && flag.is_some() {
            let message = "`optionalOldSelf` may be set only on a rule that uses `oldSelf`";
            self.refuse(&at.key("optionalOldSelf"), message.into(), None);
        }

        if rule.message_expression.is_empty() {
            return;
        }
        let (source, here) = (&rule.message_expression, at.key("messageExpression"));
        let (what, compiled) = ("the `messageExpression`", compile(source, Type::STRING));
        let outcome = available(server, source, &compiled);
        if let Some(program) = self.compiled(outcome, what, source, &here) {
            self.charge(estimate(program), what, &here);
        }
    }

    /// The program, or else a problem. A blank expression is another check's to report.
    fn compiled<'p, 's>(
        &mut self,
        outcome: Result<&'p Program<'s>, CompileError>,
        what: &str,
        source: &str,
        at: &LazyPath,
    ) -> Option<&'p Program<'s>> {
        match outcome {
            Ok(program) => return Some(program),
            Err(CompileError::Invalid { at: offset, message, help })
                if !source.trim().is_empty() =>
            {
                let column = source.get(..offset).map_or(0, |before| before.chars().count());
                let place = if column == 0 {
                    String::new()
                } else {
                    format!(" (character {})", column + 1)
                };
                self.refuse(at, format!("{what} does not compile: {message}{place}"), help);
            }
            Err(_) => {}
        }
        None
    }

    fn charge(&mut self, cost: u64, what: &str, at: &LazyPath) {
        if cost > RULE_LIMIT {
            // Left out of the total, which it would only make repeat this.
            return self.refuse(at, over_budget(what, cost, RULE_LIMIT), Some(COST_HELP.into()));
        }
        self.total_cost += cost;
        if cost > self.highest_cost {
            (self.highest_cost, self.dearest) = (cost, at.path());
        }
    }

    fn refuse(&mut self, at: &LazyPath, message: String, help: Option<String>) {
        self.problems.push(Problem { path: at.path(), message, help });
    }
}

/// The program, if this server has all that it uses.
fn available<'p, 's>(
    server: &ApiServer,
    source: &str,
    compiled: &'p Compiled<'s>,
) -> Result<&'p Program<'s>, CompileError> {
    let program = compiled.as_ref().map_err(CompileError::clone)?;
    availability::check(server, source, program).map(|()| program)
}

fn over_budget(what: &str, cost: u64, limit: u64) -> String {
    let times = match cost as f64 / limit as f64 {
        100.0.. => "over 100".into(),
        times => format!("{:.1}", (times * 10.0).ceil() / 10.0),
    };
    format!("{what} could cost {times} times what the server allows")
}
