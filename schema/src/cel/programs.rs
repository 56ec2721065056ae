//! Compiles each rule once.

use std::collections::HashMap;
use std::rc::Rc;

use foldhash::fast::RandomState;

use super::compile::{Program, compile};
use super::shape::Shape;
use super::syntax::CompileError;
use super::types::Type;
use crate::ValidationRule;

pub(super) type Compiled<'c> = Result<Program<'c>, CompileError>;

/// The rules that have been compiled so far. That costs several times more than running one, so
/// keep this from one object to the next.
#[derive(Default)]
pub struct Programs<'c> {
    /// By the address of the rules, and [`Shape::implicit_meta`].
    by_node: HashMap<(usize, bool), Rc<NodeRules<'c>>, RandomState>,
    /// The latest, by its first rule. Versions repeat most nodes, and a schema repeats some.
    by_text: HashMap<&'c str, Rc<NodeRules<'c>>, RandomState>,
}

/// The rules of one node.
pub(super) struct NodeRules<'c> {
    /// What they were compiled for. It may be another node that is equal.
    pub shape: Shape<'c>,
    pub compiled: Vec<(&'c ValidationRule, Compiled<'c>)>,
}

impl<'c> Programs<'c> {
    pub(super) fn of(
        &mut self,
        shape: Shape<'c>,
        rules: &'c [ValidationRule],
    ) -> Rc<NodeRules<'c>> {
        let is_equal = |known: &&Rc<NodeRules>| {
            (known.shape.implicit_meta, known.shape.schema) == (shape.implicit_meta, shape.schema)
                && known.compiled.iter().map(|&(rule, _)| rule).eq(rules)
        };
        let node = self.by_node.entry((rules.as_ptr().addr(), shape.implicit_meta));
        Rc::clone(node.or_insert_with(|| {
            let text = rules.first().map_or("", |first| &first.rule);
            self.by_text.get(text).filter(is_equal).cloned().unwrap_or_else(|| {
                let compiled = rules.iter().map(|rule| (rule, compile_rule(rule, shape))).collect();
                let node = Rc::new(NodeRules { shape, compiled });
                self.by_text.insert(text, Rc::clone(&node));
                node
            })
        }))
    }
}

pub(super) fn compile_rule<'s>(rule: &'s ValidationRule, shape: Shape<'s>) -> Compiled<'s> {
    compile(&rule.rule, shape, rule.has_optional_old_self(), &Type::BOOL)
}
