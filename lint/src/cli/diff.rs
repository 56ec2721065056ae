//! `crdlint diff`.

use std::path::Path;

use super::Outcome;
use super::subject::{Sides, Subject};
use crate::check::Settings;
use crate::report::diff::{self, Format};
use crate::{crd, terminal};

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
    let Settings { server, kubernetes, .. } = Settings::for_range(subject.range(&config));
    let base = base.as_ref().map(|base| &base.facts.crd);
    let context = crd::Context::new(&head.facts.crd, base, &[], &server, kubernetes);
    terminal::print(&diff::render(&crd::diff::of(&context), *format))?;
    Ok(Outcome::Clean)
}
