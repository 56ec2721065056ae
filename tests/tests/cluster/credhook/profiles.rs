//! Stored Profiles, and the writes that are refused.

use cluster_tests::{
    Client, ControlPlane, Credhook, Reply, crd_of, object_of, open_object, served, unique,
    wait_until,
};
use serde_json::{Value, json};

use super::fixture::Stored;

const POLICY: &str = r#"
profiles:
  defaults:
    - kind: WorkloadIdentity
      spec: {gcpServiceAccount: "kf-{profile}@acme-ml.iam.gserviceaccount.com"}
  allow: ["kf-{profile}-*@acme-ml.iam.gserviceaccount.com"]
  trustedUsers: [controller]
"#;
pub const PROFILES: &str = "/apis/kubeflow.org/v1/profiles";
const OLD_PROFILES: &str = "/apis/kubeflow.org/v1beta1/profiles";
pub const CRD: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/profiles.kubeflow.org";

/// The Profile CRD, in which the versions listed keep plugin specs. `v1` is the storage version.
pub fn crd(keeping: &[&str]) -> Value {
    let version = |name: &str| {
        let spec = if keeping.contains(&name) { open_object() } else { json!({"type": "object"}) };
        let plugin = object_of(json!({"kind": {"type": "string"}, "spec": spec}));
        let spec = object_of(json!({"plugins": {"type": "array", "items": plugin}}));
        served(name, name == "v1", &object_of(json!({"spec": spec})))
    };
    crd_of("Profile", "kubeflow.org", "Cluster", &["v1", "v1beta1"].map(version))
}

pub fn google(account: &str) -> Value {
    json!({"kind": "WorkloadIdentity", "spec": {"gcpServiceAccount": account}})
}

fn account(id: &str) -> String {
    format!("{id}@acme-ml.iam.gserviceaccount.com")
}

/// Profiles with the label `suite: NAME` reach this credhook.
struct Suite {
    admin: Client,
    credhook: Credhook,
    name: String,
}

impl Suite {
    /// With the CRD installed, and credhook not yet registered.
    fn prepare(cluster: &ControlPlane) -> Self {
        Self::under(POLICY, cluster)
    }

    fn under(policy: &str, cluster: &ControlPlane) -> Self {
        let admin = cluster.admin().clone();
        wait_until("Profiles are served", || {
            let _ = admin.install_crd(&crd(&["v1", "v1beta1"]));
            admin.get(PROFILES).is_ok()
        });
        let credhook = Credhook::start(policy, Some(&admin)).when_ready();
        Self { admin, credhook, name: unique("ada") }
    }

    fn registered() -> Option<Self> {
        let suite = Self::prepare(ControlPlane::shared()?);
        suite.register();
        Some(suite)
    }

    fn register(&self) {
        let rule = json!({
            "apiGroups": ["kubeflow.org"], "apiVersions": ["v1"], "resources": ["profiles"],
            "operations": ["CREATE", "UPDATE", "DELETE"],
        });
        let webhook =
            json!({"rules": [rule], "objectSelector": {"matchLabels": {"suite": self.name}}});
        for endpoint in ["mutate", "validate"] {
            let path = format!("/{endpoint}");
            self.credhook.register(&self.admin, &self.name, &path, webhook.clone());
            wait_until("the API server calls credhook", || {
                let _ = self.admin.dry_run(PROFILES, &self.profile("probe", &json!([])));
                let calls = format!(r#"credhook_requests_total{{endpoint="{endpoint}""#);
                self.credhook.metric(&calls) > 0.0
            });
        }
    }

    fn profile(&self, name: &str, plugins: &Value) -> Value {
        let metadata = json!({
            "name": name, "labels": {"suite": self.name}, "finalizers": ["profile-finalizer"],
        });
        json!({"apiVersion": "kubeflow.org/v1", "kind": "Profile",
               "metadata": metadata, "spec": {"plugins": plugins}})
    }

    fn write(&self, name: &str, plugins: &Value) -> Reply {
        self.admin.create(PROFILES, &self.profile(name, plugins))
    }

    #[track_caller]
    fn create(&self, name: &str, plugins: &Value) -> Stored {
        Stored::read(&self.admin, PROFILES, self.write(name, plugins))
    }

    fn write_v1beta1(&self, name: &str, plugins: &Value) -> Reply {
        let mut profile = self.profile(name, plugins);
        profile["apiVersion"] = "kubeflow.org/v1beta1".into();
        self.admin.create(OLD_PROFILES, &profile)
    }

    /// Changes the CRD, and waits until the API server and credhook both go by it.
    fn keep_specs_in(&self, keeping: &[&str]) {
        self.admin.patch(CRD, &crd(keeping)).ok();
        let probe = |version: &str| {
            let profile = json!({
                "apiVersion": format!("kubeflow.org/{version}"), "kind": "Profile",
                "metadata": {"name": "probe"}, "spec": {"plugins": [google("x")]},
            });
            self.admin.dry_run(&format!("/apis/kubeflow.org/{version}/profiles"), &profile)
        };
        let is_current = |version| probe(version).warnings.is_empty() == keeping.contains(&version);
        let prunes = f64::from(keeping.len() < 2);
        wait_until("the new CRD is in force", || {
            let is_seen = self.credhook.metric("credhook_profile_crd_prunes") == prunes;
            is_current("v1") && is_current("v1beta1") && is_seen
        });
    }
}

fn plugins(stored: &Stored) -> &Value {
    &stored.object["spec"]["plugins"]
}

#[track_caller]
fn assert_refused(reply: Reply, reasons: &[&str]) {
    let refusal = reply.refusal();
    assert!(reasons.iter().all(|reason| refusal.contains(reason)), "{refusal}");
}

#[test]
fn a_missing_plugin_is_added_and_an_empty_one_is_filled() {
    let Some(suite) = Suite::registered() else { return };
    let bare = json!({"kind": "WorkloadIdentity"});
    let empty = json!({"kind": "WorkloadIdentity", "spec": {}});
    for written in [json!(null), json!([]), json!([bare]), json!([empty]), json!([google("")])] {
        let name = unique("ada");
        let expected = json!([google(&account(&format!("kf-{name}")))]);
        assert_eq!(*plugins(&suite.create(&name, &written)), expected, "{written}");
    }
    let name = unique("ada");
    let old = Stored::read(&suite.admin, PROFILES, suite.write_v1beta1(&name, &json!([empty])));
    assert_eq!(*plugins(&old), json!([google(&account(&format!("kf-{name}")))]));
}

#[test]
fn a_default_that_cannot_exist_is_left_out_and_never_cut_to_fit() {
    let Some(suite) = Suite::registered() else { return };
    let stored = suite.create(&unique("a-name-too-long-for-an-account"), &json!([]));
    assert_eq!(*plugins(&stored), json!([]));
    stored.assert_warns("6 to 30");

    let empty = json!([{"kind": "WorkloadIdentity", "spec": {}}]);
    assert_refused(
        suite.write(&unique("a-name-too-long-for-an-account"), &empty),
        &["spec.plugins[0].spec.gcpServiceAccount", "is missing, which crashes the profile"],
    );
}

#[test]
fn plugins_that_would_harm_the_controller_are_refused() {
    let Some(suite) = Suite::registered() else { return };
    let (name, own) = (&suite.name, google(&account(&format!("kf-{}", suite.name))));
    assert_refused(
        suite.write(name, &json!([google("ml@example.com")])),
        &["spec.plugins[0].spec.gcpServiceAccount", "NAME@PROJECT.iam.gserviceaccount.com"],
    );
    let mut respelt = own.clone();
    respelt["spec"]["gcpserviceaccount"] = account("admin").into();
    assert_refused(suite.write(name, &json!([respelt])), &["reads `gcpserviceaccount` as"]);
    let role = json!({"awsIamRole": "arn:aws:iam::123456789012:role/ml", "annotateOnly": "yes"});
    assert_refused(
        suite.write(name, &json!([own, {"kind": "AwsIamForServiceAccount", "spec": role}])),
        &["spec.plugins[1].spec.annotateOnly", "skips all"],
    );
    suite.create(name, &json!([own, {"kind": "Custom"}])).assert_warns("`Custom` is not a kind");
}

#[test]
fn only_a_trusted_user_may_name_an_account_outside_allow() {
    let Some(suite) = Suite::registered() else { return };
    let (name, admin) = (&suite.name, google(&account("admin")));
    let gpu = google(&account(&format!("kf-{name}-gpu")));
    let reasons = ["spec.plugins[1].spec.gcpServiceAccount", "`admin@acme-ml", "profiles.allow"];
    assert_refused(suite.write(name, &json!([gpu, admin])), &reasons);

    let stored = suite.create(name, &json!([gpu]));
    assert_eq!(*plugins(&stored), json!([gpu]));
    let escalate = json!({"spec": {"plugins": [gpu, admin]}});
    assert_refused(suite.admin.patch(&stored.path, &escalate), &reasons);

    let rule = json!({"apiGroups": ["kubeflow.org"], "resources": ["profiles"], "verbs": ["*"]});
    suite.admin.grant("controller", &json!([rule]));
    let controller = suite.admin.as_user("controller");
    wait_until("the binding is in force", || controller.get(&stored.path).is_ok());
    controller.patch(&stored.path, &escalate).ok();
    assert_eq!(suite.admin.get(&stored.path).ok()["spec"], escalate["spec"]);
}

#[test]
fn a_default_with_no_allow_leaves_no_other_identity_of_either_cloud() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let only_defaults = POLICY.split("  allow").next().unwrap();
    let suite = Suite::under(only_defaults, cluster);
    suite.register();
    let (theirs, role) = (account("kf-another-team"), "arn:aws:iam::123456789012:role/admin");
    let amazon = json!({"kind": "AwsIamForServiceAccount", "spec": {"awsIamRole": role}});
    let both = json!([google(&theirs), amazon]);
    let lines = [theirs.as_str(), role].map(|identity| format!("add the line `- {identity}`"));
    assert_refused(suite.write(&suite.name, &both), &["`profiles.allow`", &lines[0], &lines[1]]);

    for allow in [json!([theirs, role]), json!(["*"]), json!([])] {
        suite.credhook.scratch.write("policy.yaml", format!("{only_defaults}  allow: {allow}"));
        let is_allowed =
            || suite.admin.dry_run(PROFILES, &suite.profile(&suite.name, &both)).is_ok();
        wait_until("the policy applies", || is_allowed() == (allow != json!([])));
    }
}

#[test]
fn a_default_stays_through_each_apply_until_it_is_declined() {
    let Some(suite) = Suite::registered() else { return };
    for written in [json!([]), json!([{"kind": "Custom"}])] {
        let name = unique("ada");
        let (path, mut manifest) = (format!("{PROFILES}/{name}"), suite.profile(&name, &written));
        let first = suite.admin.apply(&path, &manifest).ok();
        let default = google(&account(&format!("kf-{name}")));
        assert_eq!(first["spec"]["plugins"].as_array().unwrap().last(), Some(&default));
        assert_eq!(suite.admin.apply(&path, &manifest).ok()["spec"], first["spec"]);
        // As `kubectl apply` sends it without --server-side.
        assert_eq!(suite.admin.patch(&path, &manifest).ok()["spec"], first["spec"]);

        manifest["metadata"]["annotations"] = json!({"credhook.io/inject": "false"});
        assert_eq!(suite.admin.apply(&path, &manifest).ok()["spec"]["plugins"], written);
        manifest["metadata"]["name"] = unique("ada").into();
        assert_eq!(suite.admin.create(PROFILES, &manifest).ok()["spec"]["plugins"], written);
    }
}

#[test]
fn an_already_invalid_profile_can_be_labelled_and_deleted_but_not_made_worse() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let suite = Suite::prepare(cluster);
    let invalid = json!([{"kind": "WorkloadIdentity", "spec": {}}, google("ml@example.com")]);
    let path = suite.create(&suite.name, &invalid).path;
    suite.register();

    suite.admin.patch(&path, &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    assert_eq!(suite.admin.get(&path).ok()["spec"]["plugins"], invalid);

    let add = |plugin| json!([{"op": "add", "path": "/spec/plugins/0", "value": plugin}]);
    suite.admin.patch(&path, &add(json!({"kind": "WorkloadIdentity"}))).ok();
    let filled = json!([google(&account(&format!("kf-{}", suite.name))), invalid[0], invalid[1]]);
    assert_eq!(suite.admin.get(&path).ok()["spec"]["plugins"], filled);

    suite.admin.delete(&path).ok();
    assert_refused(suite.admin.patch(&path, &add(google(&account("admin")))), &["profiles.allow"]);
    suite.admin.patch(&path, &json!({"metadata": {"finalizers": null}})).ok();
    assert_eq!(suite.admin.get(&path).status, 404);
}

#[test]
fn while_the_crd_prunes_nothing_is_defaulted_and_no_value_is_lost() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let suite = Suite::prepare(&cluster);
    suite.register();
    let own = |name: &str| json!([google(&account(&format!("kf-{name}-gpu")))]);
    let (kept, doomed) =
        (suite.create("kept", &own("kept")), suite.create("doomed", &own("doomed")));
    let fix = |version| [version, "x-kubernetes-preserve-unknown-fields: true"];

    suite.keep_specs_in(&[]);
    assert_refused(suite.write("new", &own("new")), &fix("version v1 "));
    let relabel = json!({"metadata": {"labels": {"a": "b"}}});
    assert_refused(suite.admin.patch(&kept.path, &relabel), &fix("version v1 "));
    let plain = suite.create("plain", &json!([]));
    plain.assert_warns("the Profile CRD prunes");
    suite.admin.delete(&doomed.path).ok();
    let released = suite.admin.patch(&doomed.path, &json!({"metadata": {"finalizers": null}}));
    assert!(released.warnings.concat().contains("the Profile CRD prunes"), "{released:?}");
    assert_eq!(suite.admin.get(&doomed.path).status, 404);

    suite.keep_specs_in(&["v1", "v1beta1"]);
    assert_eq!(suite.admin.get(&kept.path).ok()["spec"]["plugins"], own("kept"));
    assert_eq!(suite.admin.get(&plain.path).ok()["spec"]["plugins"], json!([]));

    suite.keep_specs_in(&["v1"]);
    assert_refused(suite.write_v1beta1("old", &own("old")), &fix("version v1beta1 "));
    assert_eq!(*plugins(&suite.create("new", &own("new"))), own("new"));

    suite.keep_specs_in(&["v1", "v1beta1"]);
    suite.keep_specs_in(&["v1beta1"]);
    assert_refused(suite.write_v1beta1("old", &own("old")), &fix("version v1 "));
}

#[test]
fn a_crd_installed_as_v1beta1_prunes_nothing_so_defaults_apply() {
    let Some(cluster) = ControlPlane::shared_v1beta1() else { return };
    let mut legacy = crd(&[]);
    legacy["apiVersion"] = "apiextensions.k8s.io/v1beta1".into();
    let schema = legacy["spec"]["versions"][0]["schema"].take();
    legacy["spec"]["validation"] = schema;
    legacy["spec"]["versions"] = json!([{"name": "v1", "served": true, "storage": true}]);
    cluster.admin().install_crd(&legacy).ok();

    let suite = Suite::prepare(cluster);
    suite.register();
    let stored = suite.create(&suite.name, &json!([{"kind": "WorkloadIdentity", "spec": {}}]));
    assert_eq!(*plugins(&stored), json!([google(&account(&format!("kf-{}", suite.name)))]));
    assert_eq!(suite.credhook.metric("credhook_profile_crd_prunes"), 0.0);
}
