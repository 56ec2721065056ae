//! What the findings about a step say: where the fault is, and advice with text to paste.

use credhook_policy::ImagePattern;

use super::NodePull;
use crate::gke::facts::{Answer, MountedKey, StepImage, StepLanguage};
use crate::gke::placement::{Fleet, Pull};
use crate::model::{Finding, Reason, Severity};

const SECRET: &str = "gcr-pull";

pub(crate) const OTHER_ENVIRONMENT: &str = "the step may be meant for another environment; an `[[environment]]` in .crdlint.toml can say so";

const ANY_POOL: &str =
    "let every pool that can run it pull, auto-provisioned ones too (a pool must be recreated):
  gcloud container node-pools create POOL --cluster=CLUSTER --scopes=gke-default";

/// A finding that points at a step's private images, and at its key if it has one.
pub(crate) fn at_fault(pull: &NodePull<'_>, severity: Severity, message: String) -> Finding {
    let NodePull { step, image, .. } = pull;
    let label = match pull.objections[..] {
        [] => "private, and there is no pull secret",
        _ => "private, and no pull secret is for it",
    };
    let mut ends = vec![(&image.place, label)];
    if let Some(key) = &step.key {
        // A component or a helper may serve many pipelines; the one that adds the key is at fault.
        let is_one_file = image.place.shares_file(&key.place);
        ends.insert(
            is_one_file.into(),
            (&key.place, "only code inside the container sees this key"),
        );
    }
    ends.extend(image.origin.iter().map(|origin| (origin, "the image comes from here")));
    let others = pull.more_images.iter().filter(|other| other.place != image.place);
    ends.extend(others.map(|other| (&other.place, "private too")));
    let (place, label) = ends.remove(0);
    let finding = Finding::new(severity, place.clone(), message).resource(&step.name).label(label);
    ends.into_iter().fold(finding, |finding, (place, label)| finding.related(place.clone(), label))
}

/// Adds the pool and both ways out, the second of which is `secret`. If a webhook would take that
/// one, that is a reason not to block.
pub(crate) fn explain(
    mut finding: Finding,
    pull: &NodePull<'_>,
    outcome: Pull<'_>,
    fleet: &Fleet<'_>,
    secret: &str,
) -> Finding {
    finding = pull.objections.iter().fold(finding, Finding::note);
    let mut scopes = ANY_POOL.to_owned();
    if let Pull::Doubtful(landing) | Pull::FailsInSome(landing) | Pull::Fails(landing) = outcome {
        let pool = landing.pool;
        finding = finding.related(pool.identity.place.clone(), fleet.why(pool));
        if fleet.can_pull(pool) == Answer::No {
            let place = finding.place.clone();
            finding = finding.culprit(pool.identity.culprit()).stops(&pull.step.name, &place);
        }
        let sentence = format!("let {} pull (a pool must be recreated):", pool.title());
        scopes = with_snippet(&sentence, &fleet.scopes_fix(pool));
        if let Some(title) = fleet.environments.title(landing.environment) {
            finding = finding.note(format!("the pool is in {title}"));
        }
    }
    if matches!(outcome, Pull::FailsInSome(_)) {
        finding = finding.note(OTHER_ENVIRONMENT);
    }
    match &pull.rescue {
        Some(why) => finding.with_reason(Reason::Rescued, why),
        None => finding.help(format!("{scopes}\n{secret}")),
    }
}

/// For a step with no key to make one from.
pub(crate) fn naming_a_secret(language: StepLanguage, image: &StepImage) -> String {
    let ((host, _), (place, naming)) = (registry(&image.reference), naming(language));
    let injected = if image.is_resolved_early { "" } else { ", or have credhook inject one" };
    format!("name a pull secret for {host} {place}{injected}:\n  {naming}")
}

/// A sentence, and below it something to paste.
pub(crate) fn with_snippet(sentence: &str, snippet: &str) -> String {
    format!("{sentence}\n  {}", snippet.replace('\n', "\n  "))
}

/// Makes a pull secret from `key` and names it; or has credhook do both.
pub(crate) fn pull_secret(language: StepLanguage, key: &MountedKey, image: Option<&str>) -> String {
    let (host, images) = registry(image.unwrap_or("gcr.io"));
    let file = key.file.as_deref().and_then(|file| file.rsplit('/').next()).unwrap_or("key.json");
    let [server, file] = [host, file].map(|word| shlex::try_quote(word).unwrap_or_default());
    let (place, naming) = naming(language);
    let is_name =
        key.secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let source = if is_name { &*key.secret } else { "user-gcp-sa" };
    format!(
        "  kubectl create secret docker-registry {SECRET} --docker-server={server} \\
    --docker-username=_json_key --docker-password=\"$(cat {file})\"
and name it {place}:
  {naming}
credhook does both, given this rule:
  pullSecrets:
  - secret: {SECRET}
    images: [{images}]
    namespaceSelector: {{matchLabels: {{app.kubernetes.io/part-of: kubeflow-profile}}}}
    source: {{gcpKey: {source}}}"
    )
}

/// The host of an image, and the narrowest pattern that its known parts give for its project.
fn registry(image: &str) -> (&str, String) {
    let mut segments = image.split('/');
    let host = match segments.next().unwrap_or_default() {
        host if host.parse::<ImagePattern>().is_ok() => host,
        host if host.ends_with(".pkg.dev") => "REGION-docker.pkg.dev",
        _ => "gcr.io",
    };
    let project = format!("{host}/{}", segments.next().unwrap_or_default());
    let is_pattern = !project.ends_with('/') && project.parse::<ImagePattern>().is_ok();
    (host, if is_pattern { project } else { host.to_owned() })
}

/// Where a pull secret is named, and how.
fn naming(language: StepLanguage) -> (&'static str, String) {
    let list = format!("imagePullSecrets: [{{name: {SECRET}}}]");
    match language {
        StepLanguage::Argo => ("in the workflow's `spec`", list),
        StepLanguage::Tekton => ("in the run's `podTemplate`", list),
        StepLanguage::PodSpec => ("in the pod's `spec`", list),
        StepLanguage::TrainJob => ("in the pod's `spec` in the runtime", list),
        StepLanguage::Spark => {
            ("in the application's `spec`", format!("imagePullSecrets: [{SECRET}]"))
        }
        StepLanguage::Kfp1 => (
            "in the pipeline function",
            format!(
                "from kubernetes.client import V1LocalObjectReference
  dsl.get_pipeline_conf().set_image_pull_secrets([V1LocalObjectReference(\"{SECRET}\")])"
            ),
        ),
        StepLanguage::Kfp2 => (
            "in the pipeline function",
            format!("kfp.kubernetes.set_image_pull_secrets(task, [\"{SECRET}\"])"),
        ),
    }
}
