//! Reads Terraform. A folder is one module, so one of its files reads them all.

mod eval;
mod functions;
mod gke_module;
mod iam;
mod iam_modules;
mod module;
mod network;
pub(super) mod plan;
mod resources;
mod scope;
mod syntax;
pub(super) mod unfollowed;
mod variables;
mod version;

use std::sync::Arc;

use self::module::Modules;
use self::scope::{Run, Scope};
use super::evaluation::Limits;
use crate::gke::facts::{Facts, Origin, Root};
use crate::input::{Input, Unreadable};

pub(super) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    let mut modules = Modules::new(input);
    let source = input.source()?;
    if !modules.is_relevant(&source) {
        modules.report(&source, facts);
        return Ok(());
    }
    let own = syntax::definitions(&source)?;
    let mut earlier = input.earlier_siblings().filter(|path| module::is_terraform(path));
    let leads_instead = |path| {
        let source = input.open(path);
        source.is_ok_and(|source| modules.is_relevant(&source) && syntax::parse(&source).is_ok())
    };
    if earlier.any(leads_instead) {
        return Ok(());
    }
    let root = modules.load_root(&source, &own);
    let home = input.folder().to_owned();
    let (origin, limits) = (Origin::at(&source.place(0..0)), Limits::new());
    let mut run = Run { home, origin, source, modules, limits, facts: Facts::default() };
    for (variables, inputs) in variables::assignments(input, &mut run) {
        run.origin.root = Some(Arc::new(Root::Terraform { folder: run.home.clone(), variables }));
        Scope::new(&mut run, &root, inputs).read();
    }
    run.modules.report(&run.source, &mut run.facts);
    run.limits.report(&mut run.facts);
    facts.unless_called.push((run.home, run.facts));
    Ok(())
}

#[cfg(test)]
mod tests;
