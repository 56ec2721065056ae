//! Pull secrets that credhook copies or builds.

use cluster_tests::{Client, ControlPlane, Credhook, Release, eventually, secrets_in, unique};
use serde_json::{Value, json};

use super::fixture::{decoded, login, wait_until_gone};

/// Two replicas that sync one Secret.
struct Synced {
    replicas: [Credhook; 2],
    release: Release,
    admin: Client,
    secret: String,
}

impl Synced {
    fn start(source: impl Fn(&str) -> Value) -> Option<Self> {
        let admin = ControlPlane::shared()?.admin().clone();
        let (mut release, secret) = (Release::new(&admin)?, unique("pull"));
        let rule = json!({
            "secret": secret, "images": ["gcr.io/team", "us-docker.pkg.dev/team"],
            "namespaceSelector": release.selector(), "source": source(&release.name),
        });
        release.apply(&json!({"policy": {"pullSecrets": [rule]}}));
        Some(Self { replicas: release.start().map(Credhook::when_ready), release, admin, secret })
    }

    fn by_copy() -> Option<Self> {
        let synced = Self::start(|namespace| json!({"copyFrom": namespace}))?;
        synced.put_login(&synced.release.name, "first-password");
        Some(synced)
    }

    fn path(&self, namespace: &str) -> String {
        format!("{}/{}", secrets_in(namespace), self.secret)
    }

    fn put_login(&self, namespace: &str, password: &str) -> Value {
        self.admin.apply(&self.path(namespace), &login(&self.secret, password)).ok()
    }

    fn add_namespace(&self, is_selected: bool) -> String {
        let name = unique("team");
        self.admin
            .add_namespace(&name, &if is_selected { self.release.labels() } else { json!({}) });
        name
    }

    fn select(&self, namespace: &str, value: Option<&str>) {
        let patch = json!({"metadata": {"labels": {&self.release.name: value}}});
        self.admin.patch(&format!("/api/v1/namespaces/{namespace}"), &patch).ok();
    }

    /// Waits until a namespace's pull secret holds this text, and returns its whole config.
    #[track_caller]
    fn wait_for(&self, namespace: &str, text: &str) -> Value {
        eventually(&format!("{namespace} has {text}"), || {
            let config =
                decoded(&self.admin.get(&self.path(namespace)).body["data"][".dockerconfigjson"]);
            config.contains(text).then(|| serde_json::from_str(&config).unwrap())
        })
    }

    /// Waits until each replica has logged these words.
    #[track_caller]
    fn wait_for_log(&self, words: &str) {
        let has_logged = |replica: &Credhook| replica.daemon.log().contains(words);
        eventually(words, || self.replicas.iter().all(has_logged).then_some(()));
    }
}

#[test]
fn a_copy_follows_its_source_and_its_namespaces_labels() {
    let Some(synced) = Synced::by_copy() else { return };
    let (other, team) = (synced.add_namespace(false), synced.add_namespace(true));
    synced.wait_for(&team, "first-password");
    synced.put_login(&synced.release.name, "second-password");
    synced.wait_for(&team, "second-password");
    assert_eq!(synced.admin.get(&synced.path(&other)).status, 404);

    synced.select(&other, Some("selected"));
    synced.select(&team, None);
    synced.wait_for(&other, "second-password");
    wait_until_gone(&synced.admin, &synced.path(&team));

    synced.admin.delete(&synced.path(&synced.release.name)).ok();
    wait_until_gone(&synced.admin, &synced.path(&other));
    synced.wait_for_log("it does not exist");
    assert!(synced.replicas.iter().all(|replica| !replica.daemon.log().contains("-password")));
}

#[test]
fn a_copy_that_is_changed_frozen_or_deleted_is_restored() {
    let Some(synced) = Synced::by_copy() else { return };
    let team = synced.add_namespace(true);
    let emptied = json!({".dockerconfigjson": "e30="});
    for damage in [json!({"data": emptied}), json!({"data": emptied, "immutable": true})] {
        synced.wait_for(&team, "first-password");
        synced.admin.patch(&synced.path(&team), &damage).ok();
    }
    synced.wait_for(&team, "first-password");
    synced.admin.delete(&synced.path(&team)).ok();
    synced.wait_for(&team, "first-password");
}

#[test]
fn secrets_that_credhook_did_not_create_are_never_touched() {
    let Some(synced) = Synced::by_copy() else { return };
    let (admin, origin) = (&synced.admin, &synced.release.name);
    let [team, own, imitator] = [true, false, false].map(|selected| synced.add_namespace(selected));
    synced.wait_for(&team, "first-password");
    let mut imitation = admin.get(&synced.path(&team)).ok();
    let marks = &imitation["metadata"];
    imitation["metadata"] = json!({
        "name": synced.secret, "labels": marks["labels"], "annotations": marks["annotations"],
    });
    let theirs = [
        (&own, synced.put_login(&own, "their-password")),
        (&imitator, admin.create(&secrets_in(&imitator), &imitation).ok()),
    ];
    synced.select(&own, Some("selected"));
    synced.select(origin, Some("selected"));
    synced.wait_for_log("leaving alone a Secret that credhook did not create");

    let source = synced.put_login(origin, "second-password");
    synced.wait_for(&team, "second-password");
    // Once the last of these has lost its copy, the others have had their turn.
    [&own, origin, &team].into_iter().for_each(|namespace| synced.select(namespace, None));
    wait_until_gone(admin, &synced.path(&team));
    for (namespace, secret) in theirs.into_iter().chain([(origin, source)]) {
        assert_eq!(admin.get(&synced.path(namespace)).ok(), secret);
    }
}

#[test]
fn a_source_that_is_no_pull_secret_is_not_copied() {
    let Some(synced) = Synced::start(|namespace| json!({"copyFrom": namespace})) else { return };
    let opaque = json!({"metadata": {"name": synced.secret}, "stringData": {"password": "x"}});
    synced.admin.create(&secrets_in(&synced.release.name), &opaque).ok();
    let team = synced.add_namespace(true);
    synced.wait_for_log("its type is not kubernetes.io/dockerconfigjson");
    assert!(synced.replicas[0].metric("credhook_secret_sync_failures_total") >= 1.0);
    assert_eq!(synced.admin.get(&synced.path(&team)).status, 404);
}

#[test]
fn each_namespace_gets_a_pull_secret_built_from_its_own_key() {
    let Some(synced) = Synced::start(|_| json!({"gcpKey": "user-gcp-sa"})) else { return };
    let key_path = |namespace: &str| format!("{}/user-gcp-sa", secrets_in(namespace));
    let key = |id: &str| format!("{}\n", json!({"type": "service_account", "private_key": id}));
    let put_key = |namespace: &str, text: &str| {
        let data = json!({"user-gcp-sa.json": text});
        let secret = json!({
            "apiVersion": "v1", "kind": "Secret",
            "metadata": {"name": "user-gcp-sa"}, "stringData": data,
        });
        synced.admin.apply(&key_path(namespace), &secret).ok();
    };
    let [ada, bob] = [true; 2].map(|selected| synced.add_namespace(selected));
    put_key(&ada, &key("adas-key"));
    put_key(&bob, &key("bobs-key"));
    synced.wait_for(&bob, "bobs-key");
    let config = synced.wait_for(&ada, "adas-key");
    let hosts: Vec<_> = config["auths"].as_object().unwrap().keys().collect();
    assert_eq!(hosts, ["gcr.io", "us-docker.pkg.dev"]);
    let auth = decoded(&config["auths"]["gcr.io"]["auth"]);
    assert_eq!(auth, format!("_json_key:{}", key("adas-key")));

    put_key(&ada, &key("rotated-key"));
    synced.wait_for(&ada, "rotated-key");
    put_key(&ada, "half-a-key");
    synced.wait_for_log("is not a service account key");
    synced.admin.delete(&key_path(&bob)).ok();
    wait_until_gone(&synced.admin, &synced.path(&bob));
    synced.wait_for(&ada, "rotated-key");
    assert!(synced.replicas.iter().all(|replica| !replica.daemon.log().contains("-key")));
}

#[test]
fn without_the_chart_credhook_itself_removes_the_copies_of_a_rule_that_is_gone() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let [origin, team, secret] = ["origin", "team", "pull"].map(unique);
    admin.add_namespace(&origin, &json!({}));
    admin.add_namespace(&team, &json!({&secret: "yes"}));
    admin.create(&secrets_in(&origin), &login(&secret, "password")).ok();
    let selector = json!({"matchLabels": {&secret: "yes"}});
    let rule =
        json!({"secret": secret, "namespaceSelector": selector, "source": {"copyFrom": origin}});
    let credhook = Credhook::start(&json!({"pullSecrets": [rule]}).to_string(), Some(admin));
    let copy = format!("{}/{secret}", secrets_in(&team));
    eventually("the copy is made", || admin.get(&copy).is_ok().then_some(()));

    credhook.scratch.write("policy.yaml", "{}");
    wait_until_gone(admin, &copy);
    admin.get(&format!("{}/{secret}", secrets_in(&origin))).ok();
}
