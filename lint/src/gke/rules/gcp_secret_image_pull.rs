//! `gcp-secret-image-pull`: a step counts on a mounted key to pull its image.

use crate::finding::{Finding, Severity};
use crate::gke::Context;
use crate::gke::facts::MountedKey;
use crate::gke::placement::Pull;
use crate::gke::pulls::{Credentials, NodePull, advice};
use crate::rule::{Example, Rule, Sample};

pub(super) const RULE: Rule = Rule {
    name: "gcp-secret-image-pull",
    summary: "A step mounts a Google key and runs a private Google image, with no pull secret.",
    why: "The kubelet pulls an image before the pod's volumes matter, with the node's service account and
OAuth scopes. A key from `use_gcp_secret` serves only the code in the container, so the step works until it
lands on a node that cannot pull, and then stays in `ImagePullBackOff`.

It is an error if a pool that the step can land on cannot pull, and a warning if no pool is among the inputs
or one is in doubt. It is a note if `--policy` has a rule that would inject a pull secret. Nothing is reported
if every such pool can pull, or the step or its ServiceAccount has a pull secret.",
    fix: "Give the nodes the `devstorage.read_only` scope and a role that reads the registry, or give the step
a pull secret. If the image is public, add its project to the public registries in `.crdlint.toml`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File(
            "workflow.yaml",
            "
apiVersion: argoproj.io/v1alpha1
kind: Workflow
spec:
  volumes: [{name: key, secret: {secretName: user-gcp-sa}}]
  templates:
  - name: train
    container:
      image: gcr.io/acme-ml/train:1
      volumeMounts: [{name: key, mountPath: /secret}]
",
        )],
        good: &[Sample::File(
            "workflow.yaml",
            "
apiVersion: argoproj.io/v1alpha1
kind: Workflow
spec:
  imagePullSecrets: [{name: gcr-pull}]
  volumes: [{name: key, secret: {secretName: user-gcp-sa}}]
  templates:
  - name: train
    container:
      image: gcr.io/acme-ml/train:1
      volumeMounts: [{name: key, mountPath: /secret}]
",
        )],
    },
};

pub(super) fn check<'a>(context: &Context<'a>) -> Vec<Finding> {
    let credentials = Credentials::of(context.head);
    let examine = |pull: &NodePull<'a>| {
        // A key that is named as the pull secret is `key-as-pull-secret`'s to report.
        let key =
            pull.step.key.as_ref().filter(|_| credentials.pull_secrets(pull.step).is_empty())?;
        let (severity, pool) = match context.fleet().verdict(&pull.step.placement) {
            Pull::Works => return None,
            Pull::NoPool => (Severity::Warning, None),
            Pull::Doubtful(pool) => (Severity::Warning, Some(pool)),
            Pull::Fails(pool) => (Severity::Error, Some(pool)),
        };
        let mut finding = Finding { severity, ..both_ends(pull, key) };
        let mut scopes = ANY_POOL.to_owned();
        if let Some(pool) = pool {
            finding = finding.related(pool.identity.place.clone(), context.fleet().why(pool));
            let sentence = format!("let {} pull (a pool must be recreated):", pool.title());
            scopes = advice::with_snippet(&sentence, &context.fleet().scopes_fix(pool));
        }
        if let Some(rescue) = &pull.rescue {
            let (rule, assumed) = (rescue.rule.name(), rescue.assumptions.join(", and "));
            let note = format!(
                "credhook's rule `{rule}` would add a pull secret, provided that {assumed}"
            );
            return Some(Finding { severity: Severity::Note, ..finding }.note(note));
        }
        let secret = advice::pull_secret(pull.step.language, key, Some(&pull.image.reference));
        Some(finding.help(format!("{scopes}\nor make a pull secret from the key:\n{secret}")))
    };
    context.node_pulls().iter().filter_map(examine).collect()
}

const ANY_POOL: &str =
    "let every pool that can run it pull, auto-provisioned ones too (a pool must be recreated):
  gcloud container node-pools create POOL --cluster=CLUSTER --scopes=gke-default";

fn both_ends(pull: &NodePull<'_>, key: &MountedKey) -> Finding {
    let NodePull { step, image, .. } = pull;
    let message = format!(
        "step `{}` mounts a key, but the node pulls {} with its own identity",
        step.name, image.reference
    );
    let at_image = (image.place.clone(), "private, and there is no pull secret");
    let at_key = (key.place.clone(), "only code inside the container sees this key");
    // A component or a helper may serve many pipelines; the one that adds the key is at fault.
    let is_one_file = image.place.source.path == key.place.source.path;
    let ((place, label), (other_place, other_label)) =
        if is_one_file { (at_image, at_key) } else { (at_key, at_image) };
    let mut finding = Finding::new(Severity::Warning, place, message)
        .resource(&step.name)
        .theme(key.place.source.file())
        .label(label)
        .related(other_place, other_label);
    if let Some(origin) = &image.origin {
        finding = finding.related(origin.clone(), "the image comes from here");
    }
    for other in pull.more_images.iter().filter(|other| other.place != image.place) {
        finding = finding.related(other.place.clone(), "private too");
    }
    finding
}

#[cfg(test)]
mod tests {
    use credhook_policy::Policy;

    use super::*;
    use crate::gke::Settings;
    use crate::testing::Check;

    const PIPELINE: &str = "from kfp import dsl, gcp
IMAGE = 'gcr.io/acme-ml/train'
@dsl.pipeline()
def pipeline():
    train = dsl.ContainerOp('train', IMAGE)
    train.apply(gcp.use_gcp_secret('team-key'))
";

    fn pipeline() -> Check {
        Check::new().file("p.py", PIPELINE)
    }

    #[test]
    fn it_points_at_the_image_the_key_and_the_constant() {
        let found = pipeline().findings(RULE.name).remove(0);
        assert_eq!(
            (found.severity, found.place.to_string()),
            (Severity::Warning, "p.py:5:38".into())
        );
        let related: Vec<_> =
            found.related.iter().map(|related| related.place.to_string()).collect();
        assert_eq!(related, ["p.py:6:17", "p.py:2:9"]);
    }

    #[test]
    fn the_policy_in_the_advice_makes_it_a_note() {
        let help = pipeline().findings(RULE.name).remove(0).help.unwrap();
        let policy = Policy::parse(help.split_once("given this rule:\n").unwrap().1).unwrap();
        let settings = Settings { policy: Some(policy), ..Settings::default() };
        let found = pipeline().settings(settings).findings(RULE.name).remove(0);
        assert_eq!(found.severity, Severity::Note);
        assert!(
            found.notes[0].ends_with("the namespace has the key `team-key`"),
            "{:?}",
            found.notes
        );
    }

    #[test]
    fn only_the_steps_own_service_account_helps() {
        let is_reported = |account: &str| {
            let account = format!("apiVersion: v1\nkind: ServiceAccount\n{account}");
            !pipeline().file("account.yaml", account).findings(RULE.name).is_empty()
        };
        assert!(is_reported("metadata: {name: other}\nimagePullSecrets: [{name: s}]"));
        assert!(!is_reported("metadata: {name: default-editor}\nimagePullSecrets: [{name: s}]"));
        assert!(!is_reported(
            "metadata: {name: pipeline-runner, annotations: {iam.gke.io/enable-wi-image-pull: 'true'}}"
        ));
    }

    #[test]
    fn users_can_declare_a_registry_public() {
        let settings =
            Settings { public_registries: vec!["gcr.io/acme-ml".into()], ..Settings::default() };
        assert!(pipeline().settings(settings).findings(RULE.name).is_empty());
    }
}
