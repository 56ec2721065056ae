//! credhook from its image and its chart, on a real node. `scripts/test-node` runs this.
//!
//! A cluster is slow to start and each step builds on the last, so a test is a list of steps.

mod change;
mod operate;
mod pull;
mod why;

use std::path::PathBuf;
use std::time::Instant;

use cluster_tests::{Client, Helm, items, pods_in, skip, wait_until};
use serde_json::{Value, json};

/// The name of the release, and of its namespace.
const RELEASE: &str = "credhook";
const CHART: &str = "charts/credhook";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/credhook/deployments/credhook";

macro_rules! steps {
    ($node:expr, $($step:path,)*) => {$(
        let start = Instant::now();
        println!("{}", stringify!($step));
        $step($node);
        println!("        {} s", start.elapsed().as_secs());
    )*};
}

fn install_and_pull(node: &Node) {
    steps! {
        node,
        pull::the_private_image_backs_off_before_the_install,
        why::each_stuck_pod_gets_its_cause,
        operate::the_released_chart_installs_under_the_restricted_profile_and_upgrades,
        pull::the_private_image_runs_by_copy_from_and_by_gcp_key,
        pull::a_non_root_container_reads_its_key_and_its_federated_token,
        why::it_finds_the_installed_policy,
        operate::its_service_account_is_confined,
    }
}

#[test]
#[ignore = "needs a node: run scripts/test-node"]
fn the_chart_installs_and_pods_pull() {
    let Some(node) = Node::current(&["0.1.0-3dbc597"]) else { return };
    install_and_pull(&node);
}

#[test]
#[ignore = "needs a node: run scripts/test-node --all"]
fn the_chart_from_install_to_uninstall() {
    let Some(node) = Node::current(&["0.1.0", "0.1.0-3dbc597"]) else { return };
    install_and_pull(&node);
    steps! {
        &node,
        operate::a_renewal_a_ca_rotation_and_a_rolling_restart_miss_no_pod,
        change::a_bad_policy_fails_the_upgrade_and_changes_nothing,
        change::pods_pull_throughout_a_rename_of_the_pull_secret,
        change::a_secret_whose_rule_was_rolled_back_can_still_be_withdrawn,
        operate::an_upgrade_changes_the_policy_without_a_restart,
        operate::an_outage_blocks_neither_its_own_pods_nor_a_profiles_deletion,
        operate::an_uninstall_leaves_pods_able_to_pull_until_the_roles_are_deleted,
    }
}

/// The cluster that `scripts/one-node` has started around this process.
struct Node {
    admin: Client,
    helm: Helm,
    directory: PathBuf,
    /// The charts to install in turn, before the current one.
    releases: &'static [&'static str],
}

impl Node {
    fn current(releases: &'static [&'static str]) -> Option<Self> {
        let Some(directory) = std::env::var_os("ONE_NODE").map(PathBuf::from) else {
            skip("it runs only inside scripts/one-node; run scripts/test-node");
            return None;
        };
        let read = |name| std::fs::read_to_string(directory.join(name)).unwrap();
        // The file holds the server's certificate, and then the CA that signed it.
        let chain = read("apiserver.crt");
        let authority = &chain[chain.rfind("-----BEGIN").unwrap()..];
        let admin = Client::new("https://10.96.0.1", authority, &read("token"));
        Some(Self { admin, helm: Helm::find()?, directory, releases })
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.directory.join(name)).unwrap()
    }

    /// Installs or upgrades the release, and waits until it is ready.
    fn install(&self, policy: &Value, failure_policy: &str) {
        self.try_install(CHART, policy, failure_policy).unwrap_or_else(|error| panic!("{error}"));
    }

    fn try_install(
        &self,
        chart: &str,
        policy: &Value,
        failure_policy: &str,
    ) -> Result<String, String> {
        let values = json!({
            "image": {"repository": "localhost/credhook", "tag": "test", "pullPolicy": "Never"},
            "policy": policy,
            // Patient, for a busy machine.
            "webhook": {"failurePolicy": failure_policy, "timeoutSeconds": 30},
            "extraArgs": ["--drain-delay=10"],
            "certificates": {"selfManaged": {"rotationPause": "3s"}},
        });
        let command = ["upgrade", "--install", "--wait", "--namespace", RELEASE, RELEASE];
        self.helm.run_on(chart, &command, &values)
    }

    /// credhook's pods, terminating ones included.
    fn replicas(&self) -> Vec<Value> {
        let path = format!("{}?labelSelector=app.kubernetes.io/instance", pods_in(RELEASE));
        items(&self.admin.get(&path).ok()["items"]).cloned().collect()
    }

    /// Waits until there are exactly two replicas, both ready and neither among `old`.
    fn wait_for_new_replicas(&self, old: &[Value]) {
        let is_new_and_ready = |pod: &Value| {
            old.iter().all(|old| old["metadata"]["uid"] != pod["metadata"]["uid"])
                && pod["status"]["containerStatuses"][0]["ready"] == true
        };
        wait_until("two new replicas are ready", || {
            let replicas = self.replicas();
            replicas.len() == 2 && replicas.iter().all(is_new_and_ready)
        });
    }

    /// Creates a pod, waits until its container's `state` is as wanted, and returns its path.
    #[track_caller]
    fn run(&self, namespace: &str, pod: &Value, is_wanted: impl Fn(&Value) -> bool) -> String {
        let created = self.admin.create(&pods_in(namespace), pod).ok();
        let path =
            format!("{}/{}", pods_in(namespace), created["metadata"]["name"].as_str().unwrap());
        wait_until(&format!("{path} is in the expected state"), || {
            let status = &self.admin.get(&path).ok()["status"];
            is_wanted(&status["containerStatuses"][0]["state"])
        });
        path
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for pod in items(&self.admin.get(&pods_in(RELEASE)).body["items"]) {
            let name = pod["metadata"]["name"].as_str().unwrap_or_default();
            let log = self.admin.get(&format!("{}/{name}/log?tailLines=30", pods_in(RELEASE))).body;
            eprintln!("{name}: {}\n{}", pod["status"], log.as_str().unwrap_or_default());
        }
    }
}

fn is_running(state: &Value) -> bool {
    state["running"].is_object()
}
