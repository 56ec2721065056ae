//! `credhook why`: why pods cannot pull their images.
//!
//! `read`, `installed` and `probe` gather `facts`. From those, `diagnosis` names a cause and a fix,
//! with no I/O.

mod answer;
mod case;
mod diagnosis;
mod facts;
mod fixes;
mod installed;
mod keyring;
mod probe;
mod read;
mod report;
mod rules;
mod stuck;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use credhook_policy::is_subdomain;

use crate::{cluster, output, policy_file};
use facts::KnownPolicy;
use read::Reader;
use report::Format;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The pod, as NAME, pod/NAME or NAMESPACE/NAME [default: every pod that cannot pull]
    #[arg(value_parser = pod_name)]
    pod: Option<(Option<String>, String)>,
    /// The namespace to look in [default: that of the kubeconfig's context]
    #[arg(long, short, value_parser = name)]
    namespace: Option<String>,
    /// Look in every namespace
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The policy, or the chart's values file [default: that of the cluster's credhook, if any]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Ask each image's registry for the manifest, from this machine, with the pod's logins for it
    #[arg(long)]
    probe: bool,
    /// How to print the causes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Exit status 1 means that a pod cannot pull.
pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let load = |path: &PathBuf| -> Result<KnownPolicy> {
        let policy = policy_file::load(path)?;
        let excluded = [policy.excluded(), &["kube-system".into()]].concat();
        Ok(KnownPolicy { policy, excluded, place: path.display().to_string() })
    };
    let policy = options.policy.as_ref().map(load).transpose()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(explain(options, policy));
    // A lookup of a registry's name may still hang.
    runtime.shutdown_background();
    status
}

async fn explain(options: &Options, policy: Option<KnownPolicy>) -> Result<ExitCode> {
    let client = cluster::connect(cluster::NO_CLUSTER).await?;
    let (its_namespace, pod) = options.pod.clone().unzip();
    let namespace = its_namespace.flatten().or_else(|| options.namespace.clone());
    let namespace = namespace
        .or_else(|| (!options.all_namespaces).then(|| client.default_namespace().to_owned()));
    let reader = Reader { client, namespace };
    let (mut pods, if_none) = reader.stuck_pods(pod.as_deref()).await?;
    let mut facts = reader.facts(&mut pods, policy).await;
    if options.probe {
        facts.probes = probe::probe_all(&pods, &facts).await;
    }
    output::finish(&report::render(options.format, &pods, &facts, if_none), !pods.is_empty())
}

fn name(text: &str) -> Result<String, &'static str> {
    is_subdomain(text).then(|| text.into()).ok_or("use lower-case letters, digits, `-` and `.`")
}

fn pod_name(text: &str) -> Result<(Option<String>, String), &'static str> {
    match text.split_once('/') {
        Some(("pod" | "pods", pod)) => Ok((None, name(pod)?)),
        Some((namespace, pod)) => Ok((Some(name(namespace)?), name(pod)?)),
        None => Ok((None, name(text)?)),
    }
}
