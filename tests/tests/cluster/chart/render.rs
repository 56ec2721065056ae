//! What the chart renders. These need only Helm.

use std::collections::BTreeSet;

use cluster_tests::{Credhook, Helm, items};
use serde_json::{Value, json};

use super::fixture::decoded;

fn everything() -> Value {
    let selector = json!({"matchLabels": {"team": "ml", "stage": "prod"}});
    let policy = json!({
        "pullSecrets": [
            {"secret": "from-key", "images": ["gcr.io/a"], "namespaceSelector": selector,
             "source": {"gcpKey": "key"}},
            {"secret": "provided"},
        ],
        "gcpCredentials": [{"key": {"fromLabels": ["labelled"]}}, {"key": {"secret": "mounted"}}],
        "profiles": {},
    });
    let on = json!({"enabled": true});
    json!({
        "policy": policy, "restartOnPolicyChange": true,
        "serviceMonitor": on, "prometheusRule": on, "networkPolicy": on,
    })
}

fn all<'a>(objects: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    objects.iter().filter(move |object| object["kind"].as_str().unwrap().ends_with(kind))
}

fn webhooks(objects: &[Value]) -> impl Iterator<Item = &Value> {
    all(objects, "WebhookConfiguration").flat_map(|object| items(&object["webhooks"]))
}

fn pod_spec(objects: &[Value]) -> &Value {
    &all(objects, "Deployment").next().unwrap()["spec"]["template"]["spec"]
}

/// The names of the objects on which some role grants a verb; `*` for all.
fn granted(objects: &[Value], verb: &str, resource: &str) -> Vec<String> {
    let has = |list: &Value, word: &str| items(list).any(|item| item == word);
    let rules = all(objects, "Role").flat_map(|role| items(&role["rules"]));
    let rules = rules.filter(|rule| has(&rule["verbs"], verb) && has(&rule["resources"], resource));
    let names = |rule: &Value| match &rule["resourceNames"] {
        Value::Array(names) if !names.is_empty() => names.clone(),
        _ => vec!["*".into()],
    };
    let names = rules.flat_map(names).map(|name| name.as_str().unwrap().into());
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn it_passes_helm_lint() {
    let Some(helm) = Helm::find() else { return };
    for values in [json!({}), everything(), json!({"certificates": {"mode": "certManager"}})] {
        helm.run_on_chart(&["lint", "--strict"], &values).unwrap();
    }
}

#[test]
fn it_renders_the_same_bytes_twice_with_no_secret_and_no_ca_bundle() {
    let Some(helm) = Helm::find() else { return };
    let [first, second] =
        [(); 2].map(|()| helm.run_on_chart(&["template"], &everything()).unwrap());
    assert_eq!(first, second);
    assert!(!first.contains("caBundle:") && !first.contains("kind: Secret"), "{first}");
}

#[test]
fn an_empty_policy_registers_nothing_and_reads_nothing() {
    let Some(helm) = Helm::find() else { return };
    let objects = helm.render("credhook", &json!({}));
    assert_eq!(webhooks(&objects).count(), 0);
    assert_eq!(granted(&objects, "get", "secrets"), ["credhook-tls"]);
    for resource in ["namespaces", "serviceaccounts", "customresourcedefinitions"] {
        assert_eq!(granted(&objects, "list", resource), [""; 0], "{resource}");
    }
}

#[test]
fn rbac_covers_only_the_named_secrets_and_writes_only_those_with_a_source() {
    let Some(helm) = Helm::find() else { return };
    let objects = helm.render("credhook", &everything());
    let readable = ["credhook-tls", "from-key", "key", "labelled", "mounted", "provided"];
    assert_eq!(granted(&objects, "list", "secrets"), readable);
    assert_eq!(granted(&objects, "patch", "secrets"), ["credhook-tls", "from-key"]);
    assert_eq!(granted(&objects, "delete", "secrets"), ["from-key"]);
}

#[test]
fn the_webhook_is_on_a_port_that_a_private_gke_control_plane_reaches() {
    let Some(helm) = Helm::find() else { return };
    let objects = helm.render("credhook", &everything());
    let service_port = &all(&objects, "Service").next().unwrap()["spec"]["ports"][0];
    assert!(
        webhooks(&objects).all(|w| w["clientConfig"]["service"]["port"] == service_port["port"])
    );
    let container = &pod_spec(&objects)["containers"][0];
    let target = json!({"name": service_port["targetPort"], "containerPort": 10250});
    assert_eq!(container["ports"][0], target);
    assert!(items(&container["args"]).any(|argument| argument == "--listen=0.0.0.0:10250"));
}

#[test]
fn with_a_mounted_certificate_credhook_may_write_nothing() {
    let Some(helm) = Helm::find() else { return };
    let render = |certificates: Value| {
        let objects =
            helm.render("hook", &json!({"certificates": certificates, "policy": {"profiles": {}}}));
        assert_eq!(granted(&objects, "patch", "secrets"), [""; 0]);
        assert_eq!(granted(&objects, "patch", "mutatingwebhookconfigurations"), [""; 0]);
        (pod_spec(&objects)["volumes"][1]["secret"]["secretName"].clone(), objects)
    };

    let (mounted, objects) =
        render(json!({"mode": "secret", "secret": {"name": "mine", "caBundle": "the CA"}}));
    assert_eq!(mounted, "mine");
    let bundles = webhooks(&objects).map(|webhook| decoded(&webhook["clientConfig"]["caBundle"]));
    assert_eq!(bundles.collect::<Vec<_>>(), ["the CA"; 5]);

    let (mounted, objects) = render(json!({"mode": "certManager"}));
    let serving =
        all(&objects, "Certificate").find(|c| c["spec"]["secretName"] == mounted).unwrap();
    assert_eq!(serving["spec"]["dnsNames"], json!(["hook-credhook.hook.svc"]));
    for registration in all(&objects, "WebhookConfiguration") {
        let from = &registration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"];
        assert_eq!(*from, format!("hook/{}", serving["metadata"]["name"].as_str().unwrap()));
    }
}

#[test]
fn mistakes_in_the_values_are_refused_by_name() {
    let Some(helm) = Helm::find() else { return };
    let rule = |rule: Value| json!({"policy": {"pullSecrets": [rule]}});
    for (values, words) in [
        (json!({"replicas": 3}), "replicas"),
        (rule(json!({"secret": "a", "image": ["gcr.io"]})), "image"),
        (rule(json!({"secret": "a", "source": {"copyFrom": "b"}})), "namespaceSelector"),
        (rule(json!({"secret": "a", "images": null})), "images"),
        (json!({"policy": {"profiles": {"allow": null}}}), "allow"),
        (json!({"webhook": {"failurePolicy": "fail"}}), "failurePolicy"),
        (json!({"webhook": {"port": 8080}}), "webhook.opsPort"),
        (json!({"policy": {"crdGuard": {"crds": ["profiles"]}}}), "crds"),
        (json!({"certificates": {"mode": "secret"}}), "certificates.secret.name"),
    ] {
        let complaint = helm.run_on_chart(&["template"], &values).unwrap_err();
        assert!(complaint.contains(words), "{complaint}");
    }
}

#[test]
fn each_further_right_comes_only_with_its_feature() {
    let Some(helm) = Helm::find() else { return };
    let rights = |values: Value| {
        let objects = helm.render("credhook", &values);
        [
            ("list", "pods"),
            ("patch", "leases"),
            ("list", "poddefaults"),
            ("create", "events"),
            ("delete", "clusterroles"),
        ]
        .map(|(verb, resource)| granted(&objects, verb, resource).join(" "))
    };
    assert_eq!(rights(json!({"policy": {"crdGuard": {"crds": ["a.b"]}}})), [""; 5]);
    let plain = json!({"pullSecrets": [{"secret": "a"}]});
    assert_eq!(rights(json!({"policy": plain, "events": {"enabled": false}})), [""; 5]);
    let mut values = everything();
    assert_eq!(rights(values.clone()), ["*", "credhook", "*", "*", ""]);
    values["policy"]["pullSecrets"][0]["retired"] = true.into();
    assert_eq!(rights(values)[4], "credhook:sync:from-key");
}

#[test]
fn the_guard_may_list_only_what_it_guards() {
    let Some(helm) = Helm::find() else { return };
    let crds = ["widgets.example.com", "*.acme.io", "*.apps", "deployments.apps", "secrets.v1"];
    let policy = json!({"profiles": {}, "crdGuard": {"crds": crds}});
    let objects = helm.render("credhook", &json!({"policy": policy}));
    let rules = all(&objects, "Role").flat_map(|role| items(&role["rules"]));
    let unnamed = rules.filter(|rule| rule["resourceNames"].is_null());
    let listed = [("example.com", "widgets"), ("acme.io", "*"), ("kubeflow.org", "profiles")]
        .map(|(group, kind)| json!({"apiGroups": [group], "resources": [kind], "verbs": ["list"]}));
    assert_eq!(unnamed.cloned().collect::<Vec<_>>(), listed);
}

#[test]
fn a_federation_file_can_be_mounted() {
    let Some(helm) = Helm::find() else { return };
    let volume = json!({"name": "google", "configMap": {"name": "federation"}});
    let mount = json!({"name": "google", "mountPath": "/etc/google"});
    let objects =
        helm.render("a", &json!({"extraVolumes": [volume], "extraVolumeMounts": [mount]}));
    let spec = pod_spec(&objects);
    assert_eq!([&spec["volumes"][1], &spec["containers"][0]["volumeMounts"][1]], [&volume, &mount]);
}

#[test]
fn under_audit_an_outage_refuses_nothing() {
    let Some(helm) = Helm::find() else { return };
    let mut values = everything();
    values["policy"]["mode"] = "audit".into();
    values["webhook"] = json!({"failurePolicy": "Fail"});
    let objects = helm.render("credhook", &values);
    let policies: Vec<_> = webhooks(&objects).map(|webhook| &webhook["failurePolicy"]).collect();
    assert_eq!(policies, ["Ignore"; 7]);
}

#[test]
fn a_numeric_tag_the_host_network_and_aks_are_provided_for() {
    let Some(helm) = Helm::find() else { return };
    let values =
        json!({"image": {"tag": 20_261_229}, "hostNetwork": true, "policy": {"profiles": {}}});
    let objects = helm.render("credhook", &values);
    let (spec, container) = (pod_spec(&objects), &pod_spec(&objects)["containers"][0]);
    assert_eq!(container["image"], "credhook:20261229");
    assert_eq!(
        (&spec["hostNetwork"], &container["ports"][0]["containerPort"]),
        (&json!(true), &json!(10260))
    );
    let left_alone =
        |one: &&Value| one["metadata"]["annotations"]["admissions.enforcer/disabled"] == "true";
    assert_eq!(all(&objects, "WebhookConfiguration").filter(left_alone).count(), 2);
}

#[test]
fn every_alert_is_on_a_metric_that_exists() {
    let Some(helm) = Helm::find() else { return };
    let objects = helm.render("credhook", &everything());
    let credhook = Credhook::standalone("pullSecrets: [{secret: a}]");
    credhook.post("/mutate", crate::credhook::fixture::review("any", &cluster_tests::pod("a")));
    let metrics = credhook.probe("/metrics").1;
    let rules = all(&objects, "PrometheusRule").next().unwrap()["spec"].to_string();
    let names: Vec<_> =
        rules.split(['"', '(', '{']).filter(|word| word.starts_with("credhook_")).collect();
    assert_eq!(names.len(), 9);
    for name in names {
        assert!(metrics.lines().any(|line| line.split([' ', '{']).next() == Some(name)), "{name}");
    }
}
