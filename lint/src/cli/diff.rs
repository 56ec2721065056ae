//! `crdlint diff`.

use std::path::Path;

use super::Outcome;
use super::subject::{Sides, Subject};
use crate::check::{self, Settings};
use crate::report::diff::{self, Format};
use crate::terminal;

#[derive(clap::Args)]
#[command(mut_arg("base", |it| it.required(true)))]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// How to print the changes
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub(super) fn run(
    Arguments { subject, format }: &Arguments,
    cwd: &Path,
) -> anyhow::Result<Outcome> {
    let config = subject.config(cwd)?;
    let Sides { head, base, .. } = subject.read(&config, cwd)?;
    head.require_complete()?;
    let settings = Settings::for_range(subject.range(&config));
    terminal::print(&diff::render(&check::differences(&settings, &head, base.as_ref()), *format))?;
    Ok(Outcome::Clean)
}
