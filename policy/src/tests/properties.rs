//! For any pod, policy and cluster, the patch applies, only adds, and is empty the second time.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{admit_pod, patched};
use crate::{Cluster, Fact, Labels, Policy, SecretShape, ServiceAccount};

const PROVIDER: &str = "projects/1/locations/global/workloadIdentityPools/p/providers/c";

/// Draws from few values, which are those that credhook uses, so that they collide.
struct Dice(Rng);

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn text(&mut self, choices: &[&str]) -> Value {
        self.pick(choices).into()
    }

    /// Up to three items, each different in the key given.
    fn list(&mut self, distinct: &str, mut item: impl FnMut(&mut Self) -> Value) -> Value {
        let mut seen = BTreeSet::new();
        let items = (0..self.0.usize(..4)).map(|_| item(self));
        items
            .filter(|item| distinct.is_empty() || seen.insert(item[distinct].to_string()))
            .collect()
    }

    /// Leaves out some of a map's entries and makes others null.
    fn thin(&mut self, mut map: Value) -> Value {
        map.as_object_mut().unwrap().retain(|_, value| {
            if self.0.usize(..12) == 0 {
                *value = Value::Null;
            }
            self.0.usize(..6) > 0
        });
        map
    }

    /// Keeps each of a map's entries once in `odds` times.
    fn few(&mut self, odds: usize, mut map: Value) -> Value {
        map.as_object_mut().unwrap().retain(|_, _| self.0.usize(..odds) == 0);
        map
    }

    fn volume_name(&mut self) -> Value {
        self.text(&["data", "gcp-credentials-key", "gcp-credentials-key-2", "gcp-iam-token"])
    }

    fn container(&mut self) -> Value {
        let variables =
            ["A", "B", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"];
        let paths = [
            "/a",
            "/b",
            "/c",
            "/secret",
            "/secret/gcp-credentials",
            "/var/run/secrets/workload-identity",
        ];
        let mount = |dice: &mut Self| {
            json!({
                "name": dice.volume_name(), "mountPath": dice.text(&paths),
                "readOnly": dice.0.bool(),
            })
        };
        let container = json!({
            "image": self.text(&["nginx", "gcr.io/team/app:v1", "eu.gcr.io/x/y", "", "a//\"b"]),
            "env": self.list("name", |dice| json!({"name": dice.text(&variables), "value": "\n"})),
            "volumeMounts": self.list("mountPath", mount),
            "future": {"env": [1]},
        });
        let mut container = self.thin(container);
        container["name"] = self.text(&["main", "wait", "istio-proxy", ""]);
        container
    }

    fn volume(&mut self) -> Value {
        let mut volume = self.pick(&[
            json!({"emptyDir": {}}),
            json!({"secret": {"secretName": "key"}}),
            json!({"secret": {"secretName": "other"}}),
            json!({"image": {"reference": "gcr.io/team/model"}}),
        ]);
        volume["name"] = self.volume_name();
        volume
    }

    fn pod(&mut self) -> Value {
        let annotations = json!({
            "credhook.io/inject": self.text(&["true", "false"]),
            "credhook.io/rule.pullSecrets-0": "forged",
            "credhook.io/credential-config": "{}",
            "cloud.google.com/skip-containers": "wait",
            "cloud.google.com/token-expiration": self.text(&["1", "soon"]),
        });
        let labels = json!({"app": "train", "gcp-cred-secret": self.text(&["key", "other"])});
        let metadata =
            json!({"labels": self.few(2, labels), "annotations": self.few(6, annotations)});
        let spec = json!({
            "serviceAccountName": self.text(&["default", "runner"]),
            "imagePullSecrets": self.list("name", |dice| json!({"name": dice.text(&["a", "own"])})),
            "initContainers": self.list("name", Self::container),
            "containers": self.list("name", Self::container),
            "volumes": self.list("name", Self::volume),
        });
        let pod = json!({"metadata": self.thin(metadata), "spec": self.thin(spec)});
        self.thin(pod)
    }

    fn selectors(&mut self) -> Value {
        let selectors = json!({
            "podSelector": {"matchLabels": {"app": "train"}},
            "namespaceSelector": {"matchLabels": {"team": "ml"}},
            "serviceAccounts": ["runner"],
        });
        self.few(5, selectors)
    }

    fn policy(&mut self) -> Value {
        let pull_secret = |dice: &mut Self| {
            let mut rule = dice.selectors();
            rule["secret"] = dice.text(&["a", "b"]);
            if let Some(pattern) = dice.pick(&[None, Some("gcr.io/team"), Some("*.gcr.io")]) {
                rule["images"] = json!([pattern]);
            }
            rule
        };
        let credentials = |dice: &mut Self| {
            let mut rule = dice.selectors();
            let (kind, settings) = dice.pick(&[
                ("key", json!({"secret": "key"})),
                ("key", json!({"fromLabels": ["key"]})),
                ("federation", json!({"provider": PROVIDER})),
                ("federation", json!({"fromServiceAccount": true})),
            ]);
            rule[kind] = settings;
            rule["skipContainers"] = dice.pick(&[json!([]), json!(["istio-proxy"])]);
            rule
        };
        json!({
            "pullSecrets": self.list("", pull_secret), "gcpCredentials": self.list("", credentials),
        })
    }

    fn fact<T>(&mut self, known: T) -> Fact<T> {
        match self.0.usize(..10) {
            0 => Fact::Absent,
            1 => Fact::Unavailable,
            2 => Fact::Unchecked,
            _ => Fact::Known(known),
        }
    }

    fn cluster(&mut self) -> Fixed {
        let annotations = json!({
            "kubernetes.io/enforce-mountable-secrets": "true",
            "cloud.google.com/workload-identity-provider": PROVIDER,
        });
        let annotations = self.few(2, annotations);
        let account =
            ServiceAccount::new(|key| annotations[key].as_str(), ["key".into()], ["a".into()]);
        let labels = Labels::from_iter([("team", self.pick(&["ml", "web"]))]);
        let secret = Arc::new(SecretShape::new("Opaque", ["key.json".into()]));
        Fixed(self.fact(labels), self.fact(account), self.fact(secret))
    }
}

struct Fixed(Fact<Labels>, Fact<ServiceAccount>, Fact<Arc<SecretShape>>);

impl Cluster for Fixed {
    fn namespace_labels(&self) -> Fact<Labels> {
        self.0.clone()
    }

    fn service_account(&self, _: &str) -> Fact<ServiceAccount> {
        self.1.clone()
    }

    fn secret(&self, _: &str) -> Fact<Arc<SecretShape>> {
        self.2.clone()
    }
}

/// Whether everything in `before` is in the same place in `after`. A null stands for nothing.
fn is_kept(before: &Value, after: &Value) -> bool {
    match before {
        Value::Null => true,
        Value::Object(map) => map.iter().all(|(key, value)| is_kept(value, &after[key])),
        Value::Array(list) => list.iter().enumerate().all(|(i, item)| is_kept(item, &after[i])),
        _ => before == after,
    }
}

fn values<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().filter_map(|item| item[key].as_str()).collect()
}

/// What the API server would refuse, or what would override the user: a repeat, or a new mount
/// with no volume.
fn assert_consistent(before: &Value, after: &Value) {
    let assert_distinct = |list: &Value, key| {
        let values = values(list, key);
        assert_eq!(values.len(), BTreeSet::from_iter(&values).len(), "{list}");
    };
    assert_distinct(&after["volumes"], "name");
    assert_distinct(&after["imagePullSecrets"], "name");
    for list in ["initContainers", "containers"] {
        for (index, container) in after[list].as_array().into_iter().flatten().enumerate() {
            assert_distinct(&container["env"], "name");
            assert_distinct(&container["volumeMounts"], "mountPath");
            let own = values(&before[list][index]["volumeMounts"], "name").len();
            for name in &values(&container["volumeMounts"], "name")[own..] {
                assert!(values(&after["volumes"], "name").contains(name), "{name} in {after}");
            }
        }
    }
}

#[test]
fn a_patch_applies_only_adds_and_is_empty_the_second_time() {
    let mut with_credentials = 0;
    for seed in 0..2000 {
        let mut dice = Dice(Rng::with_seed(seed));
        let (text, pod, cluster) = (dice.policy().to_string(), dice.pod(), dice.cluster());
        let policy = Policy::parse(&text).unwrap();
        let decision = admit_pod(&policy, &pod, &cluster);
        let after = patched(&pod, &decision);
        let case = || format!("seed {seed}\n{text}\n{pod}\n{after}");
        assert!(decision.refusal.is_none() && is_kept(&pod, &after), "{}", case());
        assert_eq!(decision.patch.is_some(), after != pod, "{}", case());
        assert_consistent(&pod["spec"], &after["spec"]);
        assert_eq!(admit_pod(&policy, &after, &cluster).patch, None, "{}", case());
        with_credentials += usize::from(decision.patch.is_some_and(|patch| patch.contains("/env")));
    }
    assert!(with_credentials > 200, "only {with_credentials} cases got as far as credentials");
}
