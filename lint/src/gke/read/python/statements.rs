//! Follows statements.

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::heap::{Role, add};
use super::machine::{Frame, Machine};
use super::value::{Id, Kind, Site, Value};

/// How a block ends, from the least drastic way to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flow {
    Next,
    Continue,
    Break,
    Return,
}

impl<'a> Machine<'a> {
    pub fn execute(&mut self, body: &'a [Stmt]) -> Flow {
        for statement in body {
            match self.nested(self.site(statement), |this| this.statement(statement)) {
                Some(Flow::Next) => {}
                flow => return flow.unwrap_or(Flow::Return),
            }
        }
        Flow::Next
    }

    fn statement(&mut self, statement: &'a Stmt) -> Flow {
        let at = self.site(statement);
        self.spend_on_code(at);
        match statement {
            Stmt::If(node) => return self.conditional(node),
            Stmt::For(node) => return self.for_loop(node),
            Stmt::While(node) => return self.while_loop(node),
            Stmt::Try(node) => return self.attempt(node),
            Stmt::With(node) => return self.with_block(node),
            Stmt::Match(node) => {
                let bodies: Vec<_> = node.cases.iter().map(|case| &case.body[..]).collect();
                return self.one_of(&bodies, at);
            }
            Stmt::Break(_) => return Flow::Break,
            Stmt::Continue(_) => return Flow::Continue,
            Stmt::Return(node) => {
                let value =
                    node.value.as_ref().map_or(Kind::None.at(at), |value| self.evaluate(value));
                self.frame.returned.push(value);
                return Flow::Return;
            }
            Stmt::Expr(node) => drop(self.evaluate(&node.value)),
            Stmt::Assign(node) => {
                let value = self.evaluate(&node.value);
                self.spend(node.targets.len().saturating_sub(1), at);
                node.targets.iter().for_each(|target| self.assign(target, value));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                let value = self.evaluate(value);
                self.assign(target, value);
            }
            // It holds the place of a dataclass's field.
            Stmt::AnnAssign(node)
                if matches!(self.heap.objects[self.frame.scope].role, Role::Class(_)) =>
            {
                self.assign(&node.target, Value::not_followed(at));
            }
            Stmt::AugAssign(node) => self.update(node),
            Stmt::FunctionDef(node) => self.define_function(node),
            Stmt::ClassDef(node) => self.define_class(node),
            Stmt::IpyEscapeCommand(node) if node.kind == ast::IpyEscapeKind::Magic => {
                self.line_magic(&node.value, at)
            }
            Stmt::Import(node) => self.import(node),
            Stmt::ImportFrom(node) => self.import_from(node),
            Stmt::Global(ast::StmtGlobal { names, .. })
            | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                self.spend(names.len(), at);
                self.frame.outer_names.extend(names.iter().map(ast::Identifier::as_str));
            }
            // Not even `raise`: a sample that refuses to run until it is edited still defines its
            // steps.
            _ => {}
        }
        Flow::Next
    }

    fn conditional(&mut self, node: &'a ast::StmtIf) -> Flow {
        let later =
            node.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let clauses = [(Some(&*node.test), &node.body[..])].into_iter().chain(later);
        let mut possible = Vec::new();
        for (test, body) in clauses.chain([(None, &[][..])]) {
            let holds = test.map_or(Some(true), |test| self.test(test));
            if holds != Some(false) {
                possible.push(body);
            }
            if holds == Some(true) {
                break;
            }
        }
        self.one_of(&possible, self.site(node))
    }

    /// Follows each of `bodies` from the same state, and goes on unless none of them does.
    fn one_of(&mut self, bodies: &[&'a [Stmt]], at: Site) -> Flow {
        if let [only] = bodies {
            return self.execute(only);
        }
        let (flows, writes): (Vec<_>, Vec<_>) = bodies
            .iter()
            .map(|body| {
                self.heap.begin_branch();
                (self.execute(body), self.heap.undo_branch())
            })
            .unzip();
        let work = self.heap.merge(writes);
        self.spend(work, at);
        flows.into_iter().min().unwrap_or(Flow::Next)
    }

    fn for_loop(&mut self, node: &'a ast::StmtFor) -> Flow {
        let sequence = self.evaluate(&node.iter);
        for item in self.iterate(sequence) {
            self.assign(&node.target, item);
            match self.execute(&node.body) {
                Flow::Return => return Flow::Return,
                Flow::Break => return Flow::Next,
                Flow::Next | Flow::Continue => {}
            }
        }
        self.execute(&node.orelse)
    }

    /// One pass shows what a loop can do.
    fn while_loop(&mut self, node: &'a ast::StmtWhile) -> Flow {
        if self.test(&node.test) != Some(false) {
            self.one_of(&[&node.body, &[]], self.site(node));
        }
        Flow::Next
    }

    fn attempt(&mut self, node: &'a ast::StmtTry) -> Flow {
        let handlers = node
            .handlers
            .iter()
            .map(|ast::ExceptHandler::ExceptHandler(handler)| &handler.body[..]);
        let bodies: Vec<_> = [&node.body[..]].into_iter().chain(handlers).collect();
        let mut flow = self.one_of(&bodies, self.site(node));
        if flow == Flow::Next {
            flow = self.execute(&node.orelse);
        }
        flow.max(self.execute(&node.finalbody))
    }

    fn with_block(&mut self, node: &'a ast::StmtWith) -> Flow {
        for item in &node.items {
            let value = self.evaluate(&item.context_expr);
            item.optional_vars.iter().for_each(|target| self.assign(target, value));
        }
        self.execute(&node.body)
    }

    fn update(&mut self, node: &'a ast::StmtAugAssign) {
        let (old, operand) = (self.evaluate(&node.target), self.evaluate(&node.value));
        if let (Kind::List(list), ast::Operator::Add) = (old.kind, node.op) {
            return self.extend(list, operand);
        }
        let new = self.operate(old, node.op, operand, self.site(node));
        self.assign(&node.target, new);
    }

    fn define_class(&mut self, node: &'a ast::StmtClassDef) {
        let bases: Vec<_> = node.bases().iter().map(|base| self.evaluate(base)).collect();
        let bases = add(&mut self.heap.lists, bases);
        let Frame { scope, module, source, .. } = self.frame;
        let class = self.heap.blank(Role::Class(bases), Some(scope));
        let frame = Frame { scope: class, module, source, ..Frame::default() };
        self.within(frame, |this| this.execute(&node.body));
        self.bind(&node.name, Kind::Object(class).at(self.site(&node.name)));
    }

    pub fn assign(&mut self, target: &'a Expr, value: Value) {
        match target {
            Expr::Name(name) => self.bind(&name.id, value),
            Expr::Attribute(node) => {
                let holder = self.evaluate(&node.value);
                for holder in self.heap.alternatives(holder) {
                    self.set_attribute(holder, &node.attr, value);
                }
            }
            Expr::Subscript(node) => {
                let (holder, key) = (self.evaluate(&node.value), self.evaluate(&node.slice));
                for holder in self.heap.alternatives(holder) {
                    self.set_item(holder, key, value);
                }
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let is_starred = elts.iter().any(Expr::is_starred_expr);
                for (index, target) in (0..).zip(elts) {
                    let at = self.site(target);
                    let item = if is_starred {
                        value.obscured(at)
                    } else {
                        self.item(value, Kind::Int(index).at(at), at)
                    };
                    self.nested(at, |this| this.assign(target, item));
                }
            }
            Expr::Starred(node) => {
                self.nested(value.at, |this| this.assign(&node.value, value));
            }
            _ => {}
        }
    }

    pub fn bind(&mut self, name: &str, value: Value) {
        let mut scope = self.frame.scope;
        if self.frame.outer_names.contains(name) {
            let outer =
                self.heap.objects[scope].parent.and_then(|parent| self.scope_of(parent, name));
            scope = outer.unwrap_or(self.modules[self.frame.module].scope);
        }
        self.heap.set(scope, name, value);
    }

    /// The innermost scope, from `scope` outwards, that has `name`.
    pub fn scope_of(&self, scope: Id, name: &str) -> Option<Id> {
        let mut scopes =
            std::iter::successors(Some(scope), |&scope| self.heap.objects[scope].parent);
        scopes.find(|&scope| self.heap.get(scope, name).is_some())
    }
}
