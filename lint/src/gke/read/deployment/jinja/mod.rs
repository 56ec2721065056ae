//! Renders Jinja over values that may be unknown, and traces the result back to the template.
//!
//! minijinja parses. Its own evaluator has no unknowns and no way back from output to source.

mod choices;
mod expression;
mod filters;
mod output;
mod statement;

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::machinery::{Token, ast, parse, tokenize};

pub(super) use self::choices::Choices;
use self::statement::{Parsed, Render};
use super::imports::Imports;
use crate::gke::read::evaluation::{Entries, Limits, Value};
use crate::model::{Cause, Hides, Place, Source, Unchecked};

/// The parser nests one level for each operator or `elif` in a row, and does not limit that.
const LONGEST_CHAIN: usize = 100;

pub(super) struct Template<'a> {
    pub globals: &'a Entries,
    /// If not, a property that is missing is unknown, and not undefined.
    pub has_all_properties: bool,
}

impl Template<'_> {
    /// The YAML that `source` renders to.
    pub fn render(
        &self,
        source: &Arc<Source>,
        imports: &mut Imports<'_>,
        choices: &mut Choices,
        limits: &mut Limits,
    ) -> Result<Value, Unchecked> {
        let sources = with_imports(source, imports, limits)?;
        let parsed = sources
            .iter()
            .map(|(name, source)| Ok((name.as_str(), Parsed { source, syntax: syntax(source)? })))
            .collect::<Result<_, _>>()?;
        let mut render = Render::new(self, source, &parsed, choices, limits);
        render.file("")?;
        let config = render.output.to_yaml(source)?;
        // Aliases can make much of a short text.
        limits.spend_on_reading(config.size, &config.place);
        Ok(config)
    }
}

/// The template, named `""`, and every file that it or they include or import.
fn with_imports(
    source: &Arc<Source>,
    imports: &mut Imports<'_>,
    limits: &mut Limits,
) -> Result<IndexMap<String, Arc<Source>>, Unchecked> {
    let mut sources = IndexMap::from([(String::new(), Arc::clone(source))]);
    let mut next = 0;
    while let Some(source) = sources.get_index(next).map(|(_, source)| Arc::clone(source)) {
        let place = source.place(0..0);
        if !limits.spend_on_call(source.text.len(), &place) {
            return Err(out_of_budget(&place));
        }
        for name in scan(&source)? {
            if !sources.contains_key(&name) && !limits.is_spent() {
                sources.extend(imports.open(&name, &place, limits).map(|file| (name, file)));
            }
        }
        next += 1;
    }
    Ok(sources)
}

/// Fails if no values could make `source` render.
pub(super) fn check_syntax(source: &Arc<Source>) -> Result<(), Unchecked> {
    scan(source)?;
    syntax(source).map(drop)
}

/// Refuses chains that would overflow the stack, and returns the names of the files that are used.
fn scan(source: &Arc<Source>) -> Result<Vec<String>, Unchecked> {
    let (mut names, mut wants_name) = (Vec::new(), false);
    let (mut elifs, mut operators) = (0, 0);
    // For each `if` block that is open, the `elif`s that were open around it.
    let (mut outer_elifs, mut starts_block) = (Vec::new(), false);
    for (token, span) in tokenize(&source.text, false, Default::default()).map_while(Result::ok) {
        match token {
            Token::Str(name) if wants_name => names.push(name.to_owned()),
            Token::BlockStart | Token::VariableStart => operators = 0,
            Token::Ident("if") if starts_block => outer_elifs.push(elifs),
            Token::Ident("endif") if starts_block => elifs = outer_elifs.pop().unwrap_or(elifs),
            Token::Ident("elif") => elifs += 1,
            Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Comma | Token::Colon => {}
            Token::BraceOpen | Token::BraceClose | Token::BracketClose | Token::ParenClose => {}
            _ => operators += 1,
        }
        starts_block = matches!(token, Token::BlockStart);
        wants_name = matches!(token, Token::Ident("include" | "import" | "from"));
        if elifs > LONGEST_CHAIN || operators > 2 * LONGEST_CHAIN {
            let most = format!("{LONGEST_CHAIN} `elif`s or {} operators", 2 * LONGEST_CHAIN);
            let why = format!("past the limit of {most}, it is nested too deeply");
            return Err(fault(source, span.start_offset as usize, &why));
        }
    }
    Ok(names)
}

fn syntax(source: &Arc<Source>) -> Result<ast::Stmt<'_>, Unchecked> {
    parse(&source.text, "", Default::default()).map_err(|error| {
        let line = source.lines().span(&source.text, error.line().unwrap_or(1));
        fault(source, line.start, error.detail().unwrap_or("it is not valid Jinja"))
    })
}

fn out_of_budget(place: &Place) -> Unchecked {
    Unchecked {
        cause: Cause::Budget,
        ..fault(&place.source, place.span.start, "the budget ran out")
    }
}

fn fault(source: &Arc<Source>, offset: usize, why: &str) -> Unchecked {
    let message = format!("the template is not rendered: {why}");
    Unchecked::new(source.place(offset..offset), Cause::Unreadable, Hides::Pool, message)
}
