//! `invalid-profile-plugin`: a Profile's plugin would break its controller.

use credhook_policy::{Effect, PluginProblem, plugin_problems};

use crate::crd::Context;
use crate::crd::checks::Check;
use crate::crd::facts::Object;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "invalid-profile-plugin",
    about: About::Object,
    summary: "A Kubeflow Profile has a plugin that would crash the profile controller, or be skipped by it.",
    why: "The CRD does not validate plugin specs. The controller cuts `.iam.gserviceaccount.com` off
`gcpServiceAccount` by length, so an empty or short value panics it, for every user of the cluster. One wrongly
typed field makes it skip all of the Profile's plugins. It is a warning where only the cloud provider
would refuse the value, and for a key that the controller ignores or takes in another letter case.
This rule needs no CRD among the inputs.",
    fix: "Give the plugin a known `kind` and a complete `spec`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File(
            "profile.yaml",
            "
apiVersion: kubeflow.org/v1
kind: Profile
metadata: {name: ml}
spec:
  plugins:
  - kind: WorkloadIdentity
    spec: {gcpServiceAccount: ml@example.com}
",
        )],
        good: &[Sample::File(
            "profile.yaml",
            "
apiVersion: kubeflow.org/v1
kind: Profile
metadata: {name: ml}
spec:
  plugins:
  - kind: WorkloadIdentity
    spec: {gcpServiceAccount: ml-team@acme-ml.iam.gserviceaccount.com}
",
        )],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Inputs(check)];

fn check(context: &Context<'_>) -> Vec<Finding> {
    let is_profile = |object: &&Object| {
        object.document.kind() == "Profile" && object.document.group() == "kubeflow.org"
    };
    let check_one = |profile: &Object| {
        let root = profile.document.root();
        let is_known = |problem: &PluginProblem| !profile.unknowns.at(&problem.path).is_value();
        plugin_problems(&root.to_json())
            .into_iter()
            .filter(is_known)
            .map(|problem| finding(profile, problem))
            .collect::<Vec<_>>()
    };
    context.head.objects.iter().filter(is_profile).flat_map(check_one).collect()
}

fn finding(profile: &Object, problem: PluginProblem) -> Finding {
    let severity = match problem.effect {
        Effect::Stall | Effect::Misread => Severity::Warning,
        _ => Severity::Error,
    };
    Finding::new(
        severity,
        profile.document.place(&problem.path),
        format!("Profile {}: {}", profile.name(), problem.message),
    )
    .resource(profile.name())
    .version(profile.document.group_version().1)
    .path(problem.path)
    .help(problem.help)
    .unless_patched(profile)
}
