//! `credhook preview`: the policy's decisions about the objects in some files, or in a cluster.

mod described;
mod inputs;
mod judge;
mod live;
mod report;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use crdlint_manifest::Node;
use credhook_policy::Policy;

use crate::{output, policy_file};
use inputs::Inputs;
use judge::judge;
use report::{Format, Report};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Pods, workloads, Profiles or AdmissionReviews, in YAML or JSON [default: standard input]
    ///
    /// Namespaces, ServiceAccounts, Secrets, PodDefaults and the Profile CRD among them stand in
    /// for the cluster. A check that needs one that is not there is skipped.
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The policy, or the chart's values file
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// List the running pods that lack a patch, and the Profiles that would be refused; only reads
    #[arg(long, conflicts_with = "files")]
    cluster: bool,
    /// With --cluster, a namespace whose pods never reach credhook
    #[arg(long, value_name = "NAMESPACE", requires = "cluster", default_values = ["kube-system", "credhook"])]
    exclude: Vec<String>,
    /// The namespace of objects that name none [default: default]; with --cluster, the one to read
    /// [default: all]
    #[arg(long, short)]
    namespace: Option<String>,
    /// How to print the decisions
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Exit status 1 means that a Profile would be refused, or that `--cluster` listed something.
pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let policy = policy_file::load(&options.policy)?;
    let mut inputs = Inputs::new(options.namespace.as_deref().unwrap_or("default"));
    let mut report = Report::new(options.format);
    let if_none = if options.cluster {
        judge_cluster(&policy, &mut inputs, options, &mut report)?;
        "No running pod lacks a patch, and no Profile would be refused."
    } else {
        judge_files(&policy, &mut inputs, &options.files, &mut report)?;
        "The policy is valid. No pod, workload or Profile was given."
    };
    report.passed_over = inputs.passed_over;
    if matches!(options.format, Format::Yaml) {
        eprint!("{}", report.remarks());
    }
    let has_failed = report.has_failed;
    output::finish(&report.render(if_none), has_failed)
}

fn judge_files(
    policy: &Policy,
    inputs: &mut Inputs,
    files: &[PathBuf],
    report: &mut Report,
) -> Result<()> {
    let piped = [PathBuf::from("-")];
    let files = if files.is_empty() && !io::stdin().is_terminal() { &piped } else { files };
    let trees = files.iter().map(|file| inputs::parse(file)).collect::<Result<Vec<_>>>()?;
    // The last file may describe the namespace of the first.
    let mut subjects = Vec::new();
    for (file, tree) in files.iter().zip(&trees) {
        subjects.extend(inputs.add_file(file, tree)?);
    }
    for subject in &subjects {
        let preview = judge(policy, &inputs.cluster, subject)?;
        report.has_failed |= preview.refusal().is_some();
        report.add(&preview);
    }
    Ok(())
}

/// Judges each object as it comes, so that a large cluster's pods are never all in memory.
fn judge_cluster(
    policy: &Policy,
    inputs: &mut Inputs,
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    inputs.cluster.is_complete = true;
    let is_excluded = |namespace: &String| options.exclude.contains(namespace);
    let each = |node: Node<'_>| {
        let subject =
            inputs.add(node, || "cluster".into()).map_err(|error| anyhow!(error.cause))?;
        if let Some(subject) = subject.filter(|found| !found.namespace().is_some_and(is_excluded)) {
            let preview = judge(policy, &inputs.cluster, &subject)?;
            report.unusable_secrets.extend(preview.unusable_secrets());
            if preview.is_amiss() {
                report.has_failed = true;
                report.add(&preview);
            }
        }
        Ok(())
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(live::read(policy, options.namespace.as_deref(), each))
}
