use super::scheduling::lands;
use super::{Fleet, Pull};
use crate::gke::facts::{Answer, Facts, Operator, Placement, Requirement, Toleration};
use crate::testing::Check;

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
    let tolerations = parts(["a", "b", "c"]).flat_map(|key| {
        parts(["1", "2", "3"]).map(move |value| Toleration {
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
            Pull::Doubtful(landing) | Pull::FailsInSome(landing) | Pull::Fails(landing) => {
                Some(landing.pool)
            }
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
