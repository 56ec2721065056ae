//! Measures both programs beside their baselines, in one run, and prints the tables of
//! docs/measurements.md. `scripts/bench` builds and starts it.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark fails by panicking")]

mod bump;
mod guard;
mod inputs;
mod latency;
mod linter;
mod measure;
mod namespaces;
mod pull_request;
mod restart;
mod tenants;
mod throughput;
mod why;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(name = "scripts/bench")]
struct Arguments {
    /// Run only these parts
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// Use this CRD as the base, not a generated one; may be repeated
    #[arg(long, value_name = "FILE")]
    crd: Vec<PathBuf>,
    /// Gateway API's CRD of HTTPRoutes, for the row about those
    #[arg(long, value_name = "FILE")]
    routes_crd: Option<PathBuf>,
    /// Check this git checkout, not a generated one
    #[arg(long, value_name = "FOLDER")]
    repository: Option<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Crdlint,
    Bump,
    Credhook,
    Scale,
    Memory,
    Guard,
    Why,
}

fn main() {
    let arguments = Arguments::parse();
    let wants = |part| arguments.parts.is_empty() || arguments.parts.contains(&part);
    if wants(Part::Crdlint) || wants(Part::Bump) || wants(Part::Credhook) {
        println!("| work | ours | baseline | theirs | ratio | target |\n|---|---|---|---|---|---|");
    }
    if wants(Part::Crdlint) {
        linter::routes(arguments.routes_crd.as_deref());
        linter::large_crds(&arguments.crd);
        linter::repository(arguments.repository.as_deref());
        pull_request::against_plain_check(arguments.repository.as_deref());
    }
    if wants(Part::Bump) {
        bump::among_charts();
    }
    if wants(Part::Credhook) {
        throughput::against_nginx();
        latency::against_built_in_policy();
    }
    if wants(Part::Scale) {
        println!("\n| what grows | size | ten times that | time | memory |\n|---|---|---|---|---|");
        linter::scale();
        namespaces::scale();
    }
    if wants(Part::Memory) {
        restart::among_large_secrets();
    }
    if wants(Part::Guard) {
        guard::among_stored_objects();
    }
    if wants(Part::Why) {
        why::among_many_pods();
    }
}
