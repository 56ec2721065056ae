//! Reads steps from Python sources and notebooks, without running them.
//!
//! A small abstract interpreter walks the syntax tree. It knows strings, lists, dicts, functions,
//! classes, local imports and the kfp SDK; everything else is an unknown value that remembers why.
//! Where a condition is unknown, it takes each branch and keeps each value that a name may have.

mod attributes;
mod calls;
mod collections;
mod components;
mod conditions;
mod expressions;
mod files;
mod heap;
mod imports;
mod kfp;
mod machine;
mod magics;
mod notebook;
mod options;
mod platform;
mod recover;
mod report;
mod runs;
mod statements;
mod stdlib;
mod strings;
mod submissions;
mod syntax;
mod tasks;
#[cfg(test)]
mod tests;
mod value;
mod view;

use std::cell::OnceCell;
use std::path::Path;

use machine::{Machine, Module};
use notebook::{Notebook, Written};
use syntax::Block;

use crate::gke::facts::Facts;
use crate::input::{Input, Unreadable};

/// A file is parsed only if it has one of these: each defines, configures, compiles or submits a step.
const TELLTALES: &[&str] = &[
    "ContainerOp",
    "use_gcp_secret",
    "use_secret_as_volume",
    "dsl.pipeline",
    "kfp.dsl import",
    "kfp.v2.dsl import",
    "PipelineConf(",
    "get_pipeline_conf",
    "get_default_pipeline_operator_funcs",
    "PipelineJob",
    "create_run_from_pipeline_package",
];

/// How many files one reading may parse, its own included.
const MOST_MODULES: usize = 64;

pub(super) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    if !input.mentions_any(TELLTALES) {
        return Ok(());
    }
    let block = Block::parse(input.source()?);
    if let Some((place, cause)) = &block.fault {
        return Err(Unreadable::at(place, cause));
    }
    interpret(input, &[(input.path, vec![block])], &Written::new(), facts);
    Ok(())
}

pub(super) fn read_notebook(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    if !input.mentions_any(TELLTALES) {
        return Ok(());
    }
    let Notebook { code, written } = Notebook::read(&input.source()?, input.folder())?;
    let parse = |cells: &[_]| cells.iter().cloned().map(Block::parse).collect::<Vec<_>>();
    // A script that the notebook writes runs after it, in the environment that it has set.
    let mut programs = vec![(input.path, parse(&code))];
    for (path, cells) in &written {
        let mut texts = cells.iter().map(|cell| &cell.text);
        if path.extension().is_some_and(|extension| extension == "py")
            && texts.any(|text| TELLTALES.iter().any(|word| text.contains(word)))
        {
            programs.push((path, parse(cells)));
        }
    }
    let blocks = programs.iter().flat_map(|(_, blocks)| blocks);
    for (place, cause) in blocks.filter_map(|block| block.fault.clone()) {
        facts.unknown(place, format!("this cell is read only in part: {cause}"));
    }
    interpret(input, &programs, &written, facts);
    Ok(())
}

fn interpret(
    input: &Input<'_>,
    programs: &[(&Path, Vec<Block>)],
    written: &Written,
    facts: &mut Facts,
) {
    let shelf: [_; MOST_MODULES] = std::array::from_fn(|_| OnceCell::new());
    let blocks = programs.iter().flat_map(|(_, blocks)| blocks);
    let mut machine =
        Machine::new(input, written, &shelf, blocks.map(|block| block.source.text.len()).sum());
    for (path, blocks) in programs {
        machine.run_module(path, Module::MAIN, blocks);
    }
    machine.run_uncalled();
    machine.report(facts);
    // A step belongs where its pipeline is, and not with the helper that makes it.
    for origin in facts.steps.iter_mut().flat_map(|step| &mut step.origins) {
        input.path.clone_into(&mut origin.file);
    }
}
