//! `crdlint explain`.

use super::Outcome;
use crate::check::registry;
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The rule to explain; without it, the list of rules
    rule: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let text = match &arguments.rule {
        Some(name) => {
            format!("# {name}\n\n{}", registry::find(name).map_err(anyhow::Error::msg)?.manual())
        }
        None => list(),
    };
    terminal::print(&text)?;
    Ok(Outcome::Clean)
}

fn list() -> String {
    let width = registry::rules().map(|rule| rule.name.len()).max().unwrap_or_default();
    let lines: String =
        registry::rules().map(|rule| format!("{:width$}  {}\n", rule.name, rule.summary)).collect();
    lines + "\n`crdlint explain RULE` shows why a rule matters, with examples and the fix.\n"
}
