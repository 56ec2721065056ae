//! Runs Jinja's statements.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::machinery::Span;
use minijinja::machinery::ast::{Expr, ForLoop, Macro, Stmt};

use super::output::{Output, printed};
use super::{Choices, Template, fault, out_of_budget};
use crate::gke::facts::Text;
use crate::gke::read::evaluation::{Data, Entries, Limits, Value};
use crate::model::{Place, Source, Unchecked};

pub(super) struct Parsed<'a> {
    pub source: &'a Arc<Source>,
    pub syntax: Stmt<'a>,
}

pub(super) struct Render<'a> {
    pub template: &'a Template<'a>,
    pub choices: &'a mut Choices,
    pub limits: &'a mut Limits,
    pub output: Output,
    /// The innermost last.
    pub scopes: Vec<Entries>,
    /// Those of imported files too, whatever name they are imported under.
    pub macros: HashMap<&'a str, (&'a Macro<'a>, &'a Arc<Source>)>,
    source: &'a Arc<Source>,
    /// By their names in the template.
    files: &'a HashMap<&'a str, Parsed<'a>>,
}

impl<'a> Render<'a> {
    pub fn new(
        template: &'a Template<'a>,
        source: &'a Arc<Source>,
        files: &'a HashMap<&'a str, Parsed<'a>>,
        choices: &'a mut Choices,
        limits: &'a mut Limits,
    ) -> Self {
        let (output, macros) = Default::default();
        Self {
            template,
            choices,
            limits,
            output,
            scopes: vec![template.globals.clone()],
            macros,
            source,
            files,
        }
    }

    pub fn place(&self, span: Span) -> Place {
        self.source.place(span.start_offset as usize..span.end_offset as usize)
    }

    pub fn file(&mut self, name: &str) -> Result<(), Unchecked> {
        let Some(Parsed { source, syntax }) = self.files.get(name) else {
            return Err(fault(
                self.source,
                0,
                &format!("{name} is not among the paths being checked"),
            ));
        };
        self.within(source, |render| render.run(std::slice::from_ref(syntax)))
    }

    pub fn within<T>(&mut self, source: &'a Arc<Source>, then: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.source, source);
        let result = then(self);
        self.source = outer;
        result
    }

    pub fn scoped<T>(&mut self, scope: Entries, then: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(scope);
        let result = then(self);
        self.scopes.pop();
        result
    }

    /// What `body` prints, as a value.
    pub fn captured(&mut self, body: &'a [Stmt<'a>]) -> Result<Data, Unchecked> {
        let outer = std::mem::take(&mut self.output);
        let result = self.run(body);
        let inner = std::mem::replace(&mut self.output, outer);
        result.map(|()| Data::text(inner.text()))
    }

    fn run(&mut self, body: &'a [Stmt<'a>]) -> Result<(), Unchecked> {
        let place = self.source.place(0..0);
        if !self.limits.enter(&place) {
            return Err(out_of_budget(&place));
        }
        let result = body.iter().try_for_each(|statement| self.statement(statement));
        self.limits.leave();
        result
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Result<(), Unchecked> {
        match statement {
            Stmt::Template(template) => self.run(&template.children)?,
            Stmt::EmitRaw(raw) => {
                // The span may also cover blanks that `{%-` strips.
                let mut place = self.place(raw.span());
                place.span.start += place.text().find(raw.raw).unwrap_or_default();
                place.span.end = place.span.end.min(place.span.start + raw.raw.len());
                self.emit(raw.raw.into(), place)?;
            }
            Stmt::EmitExpr(emit) => {
                let value = self.eval(&emit.expr);
                self.emit(printed(&value), with_braces(self.place(emit.span())))?;
            }
            Stmt::IfCond(choice) => {
                let holds = self.holds(&choice.expr);
                self.run(if holds { &choice.true_body } else { &choice.false_body })?;
            }
            Stmt::ForLoop(each) => self.each(each)?,
            Stmt::Set(set) => {
                let value = self.eval(&set.expr);
                self.assign(&set.target, value);
            }
            Stmt::SetBlock(set) => {
                let value = self.captured(&set.body)?.at(&self.place(set.span()));
                self.assign(&set.target, value);
            }
            Stmt::WithBlock(with) => self.scoped(Entries::new(), |render| {
                for (target, value) in &with.assignments {
                    let value = render.eval(value);
                    render.assign(target, value);
                }
                render.run(&with.body)
            })?,
            Stmt::Do(call) => drop(self.call(&call.call, &self.place(call.span()))),
            Stmt::Macro(definition) => {
                self.limits.spend(definition.name.len(), &self.place(definition.span()));
                self.macros.insert(definition.name, (definition, self.source));
            }
            Stmt::Include(include) => {
                let name = self.eval_to_text(&include.name);
                self.file(&name)?;
            }
            Stmt::Import(import) => {
                let module = self.import(&import.expr)?;
                self.assign(&import.name, module);
            }
            Stmt::FromImport(import) => {
                let module = self.import(&import.expr)?;
                self.limits.spend_steps(import.names.len(), &module.place);
                for (name, alias) in &import.names {
                    if let Some(value) = module.get(self.place(name.span()).text()) {
                        self.assign(alias.as_ref().unwrap_or(name), value.clone());
                    }
                }
            }
            Stmt::Block(block) => self.run(&block.body)?,
            Stmt::AutoEscape(block) => self.run(&block.body)?,
            _ => return Err(fault(self.source, 0, "it uses `extends`, `call` or `filter`")),
        }
        Ok(())
    }

    fn emit(&mut self, text: Text, place: Place) -> Result<(), Unchecked> {
        let size = self.output.length + text.len();
        if !(self.limits.spend(text.len(), &place) && self.limits.fits(size, &place)) {
            return Err(out_of_budget(&place));
        }
        self.output.push(text, place);
        Ok(())
    }

    /// Runs another file for its macros and variables alone.
    fn import(&mut self, name: &'a Expr<'a>) -> Result<Value, Unchecked> {
        let place = self.place(name.span());
        let name = self.eval_to_text(name);
        let outer = std::mem::take(&mut self.output);
        let variables = self.scoped(Entries::new(), |render| {
            render.file(&name).map(|()| render.scopes.last().cloned().unwrap_or_default())
        });
        self.output = outer;
        Ok(Data::Map(variables?.into()).at(&place))
    }

    /// Over an unknown collection, a loop runs once with its item unknown.
    fn each(&mut self, each: &'a ForLoop<'a>) -> Result<(), Unchecked> {
        let collection = self.eval(&each.iter);
        let place = &collection.place;
        let mut items = match &collection.data {
            Data::Unknown(_) => vec![collection.clone()],
            Data::Map(map) => map.keys().map(|key| Data::text(key.clone()).at(place)).collect(),
            _ => collection.items().to_vec(),
        };
        self.limits.spend(collection.size, place);
        if let Some(filter) = &each.filter_expr {
            items.retain(|item| {
                self.scoped(Entries::new(), |render| {
                    render.assign(&each.target, item.clone());
                    render.holds(filter)
                })
            });
        }
        if items.is_empty() {
            return self.run(&each.else_body);
        }
        let length = items.len();
        items.into_iter().enumerate().try_for_each(|(at, item)| {
            let numbers = [("index", at + 1), ("index0", at), ("length", length)];
            let numbers = numbers.map(|(key, number)| (key, Data::Number(number as f64).at(place)));
            let ends = [("first", at == 0), ("last", at + 1 == length)];
            let state = Data::map(
                numbers.into_iter().chain(ends.map(|(key, is)| (key, Data::Bool(is).at(place)))),
            );
            self.scoped([("loop".into(), state.at(place))].into(), |render| {
                render.assign(&each.target, item);
                render.run(&each.body)
            })
        })
    }

    fn assign(&mut self, target: &'a Expr<'a>, value: Value) {
        let targets = match target {
            Expr::Var(name) => {
                self.limits.spend(name.id.len(), &value.place);
                if let Some(scope) = self.scopes.last_mut() {
                    scope.insert(name.id.into(), value);
                }
                return;
            }
            Expr::GetAttr(field) => {
                return self.update(&field.expr, |old| old.with(&[field.name], value));
            }
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            _ => return,
        };
        for (at, target) in targets.iter().enumerate() {
            let unknown = || Data::unknown(self.place(target.span()).text()).at(&value.place);
            let item = value.items().get(at).cloned().unwrap_or_else(unknown);
            self.assign(target, item);
        }
    }

    /// Changes a variable where it lives, as `list.append` and a namespace do. A change further
    /// down in one makes all of it unknown.
    pub fn update(&mut self, target: &'a Expr<'a>, change: impl FnOnce(&Value) -> Value) {
        let mut root = target;
        let name = loop {
            root = match root {
                Expr::Var(name) => break name.id,
                Expr::GetAttr(field) => &field.expr,
                Expr::GetItem(item) => &item.expr,
                _ => return,
            };
        };
        if let Some(slot) = self.scopes.iter_mut().rev().find_map(|scope| scope.get_mut(name)) {
            self.limits.spend(slot.size, &slot.place);
            let is_direct = matches!(target, Expr::Var(_));
            *slot = self.limits.admit(if is_direct {
                change(slot)
            } else {
                Data::unknown(name).at(&slot.place)
            });
        }
    }
}

/// Widens the place of an expression to the `{{ }}` around it.
fn with_braces(mut place: Place) -> Place {
    let text = &place.source.text;
    let start = text.get(..place.span.start).and_then(|before| before.rfind("{{"));
    let end = text.get(place.span.end..).and_then(|after| after.find("}}"));
    if let (Some(start), Some(end)) = (start, end) {
        place.span = start..place.span.end + end + 2;
    }
    place
}
