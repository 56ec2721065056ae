//! Renders Jinja over values that may be unknown, and traces the result back to the template.
//!
//! minijinja parses. Its own evaluator has no unknowns and no way back from output to source.

mod choices;
mod expression;
mod filters;
mod output;
mod statement;

use std::sync::Arc;

use minijinja::machinery::{Token, ast, parse, tokenize};

pub(super) use self::choices::Choices;
use self::output::Output;
use self::statement::Render;
use crate::facts::Unknown;
use crate::read::evaluation::{Budget, Entries, Value};
use crate::source::Source;

/// The parser nests one level for each operator or `elif` in a row, and does not limit that.
const LONGEST_CHAIN: usize = 100;

pub(super) struct Template<'a> {
    pub globals: &'a Entries,
    /// If not, a property that is missing is unknown, and not undefined.
    pub has_all_properties: bool,
    /// Opens the file that a template names.
    pub load: &'a dyn Fn(&str, &Source) -> Option<Arc<Source>>,
}

impl Template<'_> {
    /// The YAML that `source` renders to.
    pub fn render(
        &self,
        source: &Arc<Source>,
        choices: &mut Choices,
        budget: &mut Budget,
    ) -> Result<Value, Unknown> {
        let sources = self.with_imports(source, budget)?;
        let parsed: Vec<_> = sources
            .iter()
            .map(|(name, source)| Ok((&**name, source, syntax(source)?)))
            .collect::<Result<_, _>>()?;
        let mut render = Render::new(self, source, &parsed, choices, budget);
        render.file("")?;
        let output: Output = render.output;
        output.to_yaml(source)
    }

    /// The template, named `""`, and every file that it or they include or import.
    fn with_imports(
        &self,
        source: &Arc<Source>,
        budget: &mut Budget,
    ) -> Result<Vec<(String, Arc<Source>)>, Unknown> {
        let mut sources = vec![(String::new(), Arc::clone(source))];
        let mut next = 0;
        while let Some((_, source)) = sources.get(next).cloned() {
            if !budget.spend_on_call(source.text.len(), &source.place(0..0)) {
                return Err(fault(&source, 0, "the budget ran out"));
            }
            for name in scan(&source)? {
                if sources.iter().all(|(known, _)| *known != name) {
                    sources.extend((self.load)(&name, &source).map(|loaded| (name, loaded)));
                }
            }
            next += 1;
        }
        Ok(sources)
    }
}

/// Fails if no values could make `source` render.
pub(super) fn check_syntax(source: &Arc<Source>) -> Result<(), Unknown> {
    scan(source)?;
    syntax(source).map(drop)
}

/// Refuses chains that would overflow the stack, and returns the names of the files that are used.
fn scan(source: &Arc<Source>) -> Result<Vec<String>, Unknown> {
    let (mut names, mut wants_name) = (Vec::new(), false);
    let (mut elifs, mut operators) = (0, 0);
    for (token, span) in tokenize(&source.text, false, Default::default()).map_while(Result::ok) {
        match token {
            Token::Str(name) if wants_name => names.push(name.to_owned()),
            Token::BlockStart | Token::VariableStart => operators = 0,
            Token::Ident("elif") => elifs += 1,
            Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Comma | Token::Colon => {}
            Token::BraceOpen | Token::BraceClose | Token::BracketClose | Token::ParenClose => {}
            _ => operators += 1,
        }
        wants_name = matches!(token, Token::Ident("include" | "import" | "from"));
        if elifs > LONGEST_CHAIN || operators > 2 * LONGEST_CHAIN {
            let most = format!("{LONGEST_CHAIN} `elif`s or {} operators", 2 * LONGEST_CHAIN);
            let why = format!("past the limit of {most}, it is nested too deeply");
            return Err(fault(source, span.start_offset as usize, &why));
        }
    }
    Ok(names)
}

fn syntax(source: &Arc<Source>) -> Result<ast::Stmt<'_>, Unknown> {
    parse(&source.text, "", Default::default()).map_err(|error| {
        let line = source.lines().span(&source.text, error.line().unwrap_or(1));
        fault(source, line.start, error.detail().unwrap_or("it is not valid Jinja"))
    })
}

fn fault(source: &Arc<Source>, offset: usize, why: &str) -> Unknown {
    Unknown {
        place: source.place(offset..offset),
        message: format!("the template is not rendered: {why}"),
    }
}
