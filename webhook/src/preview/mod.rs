//! `credhook preview`: the policy's decisions about the objects in some files, with no cluster.

mod described;
mod inputs;
mod report;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use credhook_policy::{Decision, Policy, ProfileWrite};
use serde_json::Value;

use crate::policy_file::PolicyFile;
use inputs::{Inputs, Request, Subject};
use report::{Format, Verdict};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Pods, workloads, Profiles or AdmissionReviews, in YAML or JSON [default: standard input]
    ///
    /// Namespaces, ServiceAccounts, Secrets and the Profile CRD among them stand in for the
    /// cluster. A check that needs one that is not there is skipped.
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The policy
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// The namespace of objects that name none
    #[arg(long, short, default_value = "default")]
    namespace: String,
    /// How to print the decisions
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Exit status 1 means that a Profile would be refused.
pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let policy = PolicyFile { path: options.policy.clone(), is_standalone: false }.load()?;
    let mut inputs = Inputs::new(&options.namespace);
    if options.files.is_empty() && !io::stdin().is_terminal() {
        inputs.read("-".as_ref())?;
    }
    options.files.iter().try_for_each(|file| inputs.read(file))?;

    let judged = |subject| judge(&policy, &inputs, subject);
    let verdicts = inputs.subjects.iter().map(judged).collect::<Result<Vec<_>>>()?;
    match io::stdout().write_all(report::render(&verdicts, options.format).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ if verdicts.iter().any(|verdict| verdict.refusal().is_some()) => Ok(ExitCode::FAILURE),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn judge<'a>(policy: &Policy, inputs: &Inputs, subject: &'a Subject) -> Result<Verdict<'a>> {
    let mut verdict = Verdict { subject, object: subject.object.clone(), decisions: Vec::new() };
    let result = match &subject.request {
        Request::NewPod { namespace } => admit(&mut verdict, |pod| {
            Ok(policy.admit_pod(&serde_json::from_str(pod)?, &inputs.cluster.namespace(namespace)))
        }),
        Request::OldPod => Ok(()),
        Request::Profile { old, user } => {
            [Policy::default_profile, Policy::validate_profile].into_iter().try_for_each(|step| {
                let (old, pruning) = (old.to_string(), inputs.cluster.pruning(&subject.object));
                admit(&mut verdict, |new| {
                    let (new, old) = (serde_json::from_str(new)?, serde_json::from_str(&old)?);
                    let old = Option::as_ref(&old);
                    Ok(step(policy, &ProfileWrite { new: &new, old, user, pruning: &pruning }))
                })
            })
        }
    };
    result.with_context(|| format!("{}: {} is malformed", subject.place, subject.title))?;
    Ok(verdict)
}

/// One round of admission: decides about the object's JSON, and applies the patch.
fn admit(
    verdict: &mut Verdict<'_>,
    decide: impl FnOnce(&str) -> serde_json::Result<Decision>,
) -> Result<()> {
    // The position is in JSON of our making, and would mislead.
    let without_position = |error: serde_json::Error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        anyhow!("{cause}")
    };
    let decision = decide(&verdict.object.to_string()).map_err(without_position)?;
    let patch: Vec<Value> = serde_json::from_str(decision.patch.as_deref().unwrap_or("[]"))?;
    let operations: json_patch::Patch = serde_json::from_value(patch.clone().into())?;
    json_patch::patch(&mut verdict.object, &operations)?;
    verdict.decisions.push((decision, patch));
    Ok(())
}
