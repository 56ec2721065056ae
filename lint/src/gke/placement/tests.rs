use super::scheduling::lands;
use super::{Answer, Fleet, Pull};
use crate::gke::facts::{Facts, Operator, Placement, Requirement, Toleration};
use crate::testing::Check;

const NARROW: &str = "--scopes=logging-write";

/// The severity of `gcp-secret-image-pull` for a pod with `spec`, given the flags of some pools.
fn verdict(pools: &[&str], spec: &str, gpu: bool) -> String {
    let script: String = pools.iter().map(|pool| format!("gcloud container {pool}\n")).collect();
    let limits = if gpu { "{nvidia.com/gpu: 1}" } else { "{}" };
    let workflow = format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Workflow
spec:
  volumes: [{{name: key, secret: {{secretName: user-gcp-sa}}}}]
  templates:
  - name: train
    {spec}
    container:
      image: gcr.io/acme-ml/train:1
      resources: {{limits: {limits}}}
      volumeMounts: [{{name: key, mountPath: /secret}}]
"
    );
    let check = Check::new().file("pools.sh", script).file("workflow.yaml", workflow);
    let findings = check.findings("gcp-secret-image-pull");
    findings.first().map_or("silent".to_owned(), |finding| finding.severity.to_string())
}

fn beside_a_good_pool(flags: &str, spec: &str, gpu: bool) -> String {
    let narrow = format!("node-pools create narrow {NARROW} {flags}");
    verdict(
        &["node-pools create good --scopes=storage-ro --node-labels=tier=good", &narrow],
        spec,
        gpu,
    )
}

#[test]
fn selectors_narrow_the_pools() {
    let selecting = |flags, selector| {
        beside_a_good_pool(flags, &format!("nodeSelector: {{{selector}}}"), false)
    };
    assert_eq!(selecting("", ""), "error");
    assert_eq!(selecting("", "cloud.google.com/gke-nodepool: good"), "silent");
    assert_eq!(selecting("", "cloud.google.com/gke-nodepool: narrow"), "error");
    assert_eq!(selecting("", "tier: good"), "silent");
    assert_eq!(selecting("--spot", "cloud.google.com/gke-spot: 'true'"), "error");
    assert_eq!(selecting("", "kubernetes.io/os: linux"), "error");
}

#[test]
fn a_label_that_cannot_be_seen_proves_nothing() {
    let selecting = |flags, selector| {
        beside_a_good_pool(flags, &format!("nodeSelector: {{{selector}}}"), false)
    };
    assert_eq!(selecting("", "topology.kubernetes.io/zone: a"), "warning");
    assert_eq!(selecting("--node-labels=$LABELS", "tier: good"), "warning");
    assert_eq!(selecting("--node-labels=tier=$TIER", "tier: good"), "warning");
}

#[test]
fn required_affinity_narrows_the_pools() {
    let affinity = |operator| {
        let term =
            format!("{{matchExpressions: [{{key: tier, operator: {operator}, values: [good]}}]}}");
        let required = format!(
            "requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}"
        );
        beside_a_good_pool("", &format!("affinity: {{nodeAffinity: {{{required}}}}}"), false)
    };
    assert_eq!(affinity("In"), "silent");
    assert_eq!(affinity("NotIn"), "error");
}

#[test]
fn taints_and_gpus_keep_other_pods_away() {
    let (taint, gpus) =
        ("--node-taints=team=ml:NoSchedule", "--accelerator type=nvidia-l4,count=1");
    assert_eq!(beside_a_good_pool(taint, "", false), "silent");
    assert_eq!(beside_a_good_pool(taint, "tolerations: [{key: team, value: ml}]", false), "error");
    assert_eq!(
        beside_a_good_pool(taint, "tolerations: [{key: team, value: web}]", false),
        "silent"
    );
    assert_eq!(beside_a_good_pool("--node-taints=a=b:PreferNoSchedule", "", false), "error");
    assert_eq!(beside_a_good_pool(gpus, "", false), "silent");
    assert_eq!(beside_a_good_pool(gpus, "", true), "error");
    assert_eq!(beside_a_good_pool("--machine-type=a2-highgpu-1g", "", true), "error");
    assert_eq!(beside_a_good_pool("", "", true), "warning", "no known pool has a GPU");
}

#[test]
fn auto_provisioning_takes_any_step_that_is_not_pinned() {
    let cluster = ["clusters create ml --scopes=storage-ro --enable-autoprovisioning"];
    assert_eq!(verdict(&cluster, "", false), "warning");
    assert_eq!(
        verdict(&cluster, "nodeSelector: {cloud.google.com/gke-nodepool: default-pool}", false),
        "silent"
    );
    assert_eq!(verdict(&["clusters create ml --enable-autoprovisioning"], "", true), "silent");
    assert_eq!(verdict(&["clusters create-auto ml --scopes=logging-write"], "", true), "silent");
}

fn assorted_pools() -> Facts {
    let taints = ["a=1", "a=2", "a=$V", "b=1", "a=1:NoExecute,b=1", "nvidia.com/gpu=present"];
    let tainted = taints.map(|taints| format!("--node-taints={taints}:NoSchedule"));
    let others =
        ["--node-taints=$TAINTS", "--accelerator type=t4,count=1", "--node-labels=tier=x", ""];
    let mut script = "gcloud container clusters create-auto c\n".to_owned();
    for scopes in ["storage-ro", "$SCOPES", "sql"] {
        for flags in tainted.iter().map(String::as_str).chain(others) {
            script += &format!("gcloud container node-pools create p --scopes={scopes} {flags}\n");
        }
    }
    Check::new().file("pools.sh", script).facts().gke
}

fn assorted_placements() -> Vec<Placement> {
    let parts =
        |texts: [&str; 3]| texts.map(|text| Some(text.to_owned())).into_iter().chain([None]);
    let tolerations = parts(["a", "b", "${K}"]).flat_map(|key| {
        parts(["1", "2", "${V}"]).map(move |value| Toleration {
            key: key.clone(),
            value,
            effect: None,
        })
    });
    let tolerations: Vec<_> = tolerations.collect();
    let not_in_tier =
        Requirement { key: "tier".into(), operator: Operator::NotIn, values: vec!["x".into()] };
    let lists = tolerations
        .iter()
        .flat_map(|one| [vec![one.clone()], vec![one.clone(), tolerations[4].clone()]]);
    let variants = |tolerations| {
        let plain = Placement { tolerations, ..Placement::default() };
        [
            Placement { partial: true, ..plain.clone() },
            Placement { selector: vec![not_in_tier.clone()], ..plain.clone() },
            Placement { gpu: true, ..plain.clone() },
            plain,
        ]
    };
    std::iter::once(Vec::new()).chain(lists).flat_map(variants).collect()
}

#[test]
fn the_index_agrees_with_trying_every_pool() {
    let (facts, placements) = (assorted_pools(), assorted_placements());
    let (pools, fleet) = (&facts.pools, Fleet::new(&facts, &[]));
    let site = fleet.environments.sites(&pools[0].origin).remove(0);
    for placement in &placements {
        let expected = pools.iter().filter(|pool| lands(placement, pool) != Answer::No);
        let worst = expected
            .min_by_key(|pool| (fleet.can_pull(pool), lands(placement, pool) != Answer::Yes));
        let named = match fleet.outcome(placement, &site) {
            Pull::Doubtful(it) | Pull::FailsInSome(it) | Pull::Fails(it) => Some(it.pool),
            Pull::Works | Pull::NoPool => None,
        };
        assert_eq!(
            named,
            worst.filter(|pool| fleet.can_pull(pool) != Answer::Yes),
            "{placement:?}"
        );
    }
    for pods in placements.chunks(1).chain(placements.chunks(7)) {
        let surest = |pool| {
            let landings = pods.iter().map(|placement| lands(placement, pool)).enumerate();
            landings.rev().max_by_key(|&(_, lands)| lands).filter(|&(_, lands)| lands != Answer::No)
        };
        let expected: Vec<_> = pools.iter().map(surest).collect();
        let numbered = pods.iter().zip(0..).map(|(placement, at)| (placement, &site, at));
        assert_eq!(fleet.pods_by_pool(numbered), expected, "{pods:?}");
    }
}
