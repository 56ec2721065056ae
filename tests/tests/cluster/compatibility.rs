//! What was written against a release of credhook, or stored by it, still works. See `tests/released/`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use cluster_tests::{
    Client, ControlPlane, Credhook, Helm, Release, documents, items, object_path, pod, program,
    repository, run, secrets_in, wait_until,
};
use serde_json::{Value, json};

use crate::chart::fixture::{Certificates, decoded, login};
use crate::credhook::fixture::{patch_of, review};

/// Each release's folder, and the word that its objects' names start with.
const RELEASES: [Released; 2] =
    [Released("0.1.0", "released"), Released("0.1.0-3dbc597", "second")];

#[derive(Clone, Copy)]
struct Released(&'static str, &'static str);

impl Released {
    fn path(self, name: &str) -> PathBuf {
        repository().join("tests/released").join(self.0).join(name)
    }

    fn read(self, name: &str) -> Value {
        documents(&std::fs::read_to_string(self.path(name)).unwrap()).remove(0)
    }

    /// The exit status and output of a command line, which is split at spaces.
    fn run(self, line: &str) -> (i32, String) {
        let mut words = line.split(' ');
        run(Command::new(program(words.next().unwrap())).args(words).current_dir(self.path("")))
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).map(|item| item.as_str().unwrap())
}

/// Each scalar with its path, in which `[]` stands for any index.
fn leaves<'a>(path: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    match value {
        Value::Object(map) => {
            map.iter().flat_map(|(key, value)| leaves(&format!("{path}.{key}"), value)).collect()
        }
        Value::Array(list) => {
            list.iter().flat_map(|item| leaves(&format!("{path}[]"), item)).collect()
        }
        scalar => vec![(path.to_owned(), scalar)],
    }
}

#[track_caller]
fn assert_keeps_fields(old: &Value, new: &Value) {
    let fields = |report: &Value| -> BTreeSet<_> {
        let typed = |(path, value): (String, &Value)| (path, value.is_string(), value.is_number());
        leaves("", report).into_iter().map(typed).collect()
    };
    let lost: Vec<_> = fields(old).difference(&fields(new)).cloned().collect();
    assert!(lost.is_empty(), "gone, or of another type: {lost:?}");
}

/// These fields of each item.
fn columns<'a>(rows: impl Iterator<Item = &'a Value>, keys: &[&str]) -> Vec<Value> {
    rows.map(|row| keys.iter().map(|&key| row[key].clone()).collect()).collect()
}

#[test]
fn every_command_and_flag_is_still_there() {
    for released in RELEASES {
        let interface = released.read("interface.yaml");
        let commands = interface["commands"].as_object().unwrap();
        for (command, words) in commands.iter().filter(|(name, _)| name.starts_with("credhook")) {
            let (status, help) = released.run(&format!("{command} --help"));
            let offered: BTreeSet<_> = help.split(|c: char| " \n,:=[]".contains(c)).collect();
            let lost: Vec<_> = texts(words).filter(|word| !offered.contains(word)).collect();
            assert!(status == 0 && lost.is_empty(), "`{command}` has lost {lost:?}");
        }
    }
}

#[test]
fn every_route_and_metric_is_still_there() {
    let credhook = Credhook::standalone("pullSecrets: [{secret: pull}]");
    for interface in RELEASES.map(|released| released.read("interface.yaml")) {
        for route in texts(&interface["routes"]["reviews"]) {
            patch_of(credhook.post(route, review("any", &pod("nginx"))));
        }
        for route in texts(&interface["routes"]["operations"]) {
            assert_eq!(credhook.probe(route).0, 200, "{route}");
        }
        let metrics = credhook.probe("/metrics").1;
        for start in texts(&interface["metrics"]) {
            assert!(metrics.lines().any(|line| line.starts_with(start)), "{start} is gone");
        }
    }
}

#[test]
fn a_policy_decides_the_same_and_the_preview_keeps_its_fields() {
    for released in RELEASES {
        let (status, printed) =
            released.run("credhook preview objects.yaml --policy policy.yaml --format json");
        let (old, new) = (released.read("preview.json"), serde_json::from_str(&printed).unwrap());
        assert_keeps_fields(&old, &new);
        let decisions =
            |preview: &Value| columns(items(&preview["objects"]), &["result", "object"]);
        assert_eq!((status, decisions(&new)), (1, decisions(&old)));
    }
}

#[test]
fn every_chart_value_still_reaches_what_is_rendered() {
    let Some(helm) = Helm::find() else { return };
    RELEASES.into_iter().for_each(|released| assert_values_have_effect(&helm, released));
}

fn assert_values_have_effect(helm: &Helm, released: Released) {
    let mut values = released.read("values.yaml");
    values["policy"] = released.read("policy.yaml");
    let mut rendered = Vec::new();
    for mode in ["selfManaged", "certManager", "secret"] {
        let mut values = values.clone();
        values["certificates"]["mode"] = mode.into();
        if mode == "secret" {
            // It takes the place of the tag.
            values["image"]["digest"] = "".into();
        }
        rendered.extend(helm.render("old", &values));
    }
    let rendered = Value::from(rendered);
    let shown = |(path, value): (String, &Value)| match value.as_str() {
        _ if path.ends_with(".caBundle") => decoded(value),
        text => text.map_or_else(|| value.to_string(), str::to_owned),
    };
    let shown: Vec<_> = leaves("", &rendered).into_iter().map(shown).collect();
    for (path, value) in leaves("", &values) {
        let is_shown = match value {
            Value::String(text) => shown.iter().any(|leaf| leaf.contains(text)),
            Value::Number(number) => shown.iter().any(|leaf| leaf.contains(&number.to_string())),
            _ => true,
        };
        assert!(is_shown || path == ".certificates.mode", "{path} has no effect");
    }
    let kinds: BTreeSet<_> =
        items(&rendered).filter_map(|object| object["kind"].as_str()).collect();
    for switched_on in ["PodDisruptionBudget", "ServiceMonitor", "ValidatingAdmissionPolicy"] {
        assert!(kinds.contains(switched_on), "{switched_on}");
    }
    assert!(rendered.to_string().contains("credhook.io/policy-checksum"));
}

#[test]
fn the_secrets_of_a_release_are_taken_over_as_they_are() {
    let Some(cluster) = ControlPlane::shared() else { return };
    RELEASES.into_iter().for_each(|released| assert_taken_over(cluster.admin(), released));
}

fn assert_taken_over(admin: &Client, released @ Released(_, word): Released) {
    let [own, team, later, copied, from_key] =
        ["credhook", "team", "later", "copy", "from-key"].map(|name| format!("{word}-{name}"));
    let Some(mut release) = Release::named(admin, &own) else { return };
    admin.add_namespace(&team, &json!({word: "selected"}));
    let secrets = released.read("secrets.json");
    let lease = released.path("lease.json").exists().then(|| released.read("lease.json"));
    let stored = |secret: &Value| admin.get(&object_path(secret)).ok();
    for object in items(&secrets).chain(&lease) {
        admin.create(object_path(object).rsplit_once('/').unwrap().0, object).ok();
    }
    let before: Vec<_> = items(&secrets).map(stored).collect();

    release.apply(&json!({
        "policy": {"pullSecrets": released.read("policy.yaml")["pullSecrets"]},
        "certificates": {"selfManaged": {"certLifetime": "36500d", "caLifetime": "36500d"}},
    }));
    let [replica] = release.start().map(Credhook::when_ready);
    let certificates = Certificates { admin, release: &release.name };
    certificates.served_by(std::slice::from_ref(&replica.address), "");
    if let Some(lease) = lease {
        let has_rules = || stored(&lease).to_string().contains("credhook.rules");
        wait_until("the Lease is taken over", has_rules);
    }

    // A namespace that is selected later gets its copy after the first has had its turn.
    admin.add_namespace(&later, &json!({word: "selected"}));
    let copy = |namespace: &str| format!("{}/{copied}", secrets_in(namespace));
    wait_until("Secrets are synced", || admin.get(&copy(&later)).is_ok());
    assert_eq!(items(&secrets).map(stored).collect::<Vec<_>>(), before);

    admin.apply(&copy(&own), &login(&copied, "changed")).ok();
    admin.delete(&format!("{}/user-gcp-sa", secrets_in(&team))).ok();
    wait_until("the old copies still follow their sources", || {
        let config = decoded(&admin.get(&copy(&team)).body["data"][".dockerconfigjson"]);
        let built = admin.get(&format!("{}/{from_key}", secrets_in(&team)));
        config.contains("changed") && built.status == 404
    });
}
