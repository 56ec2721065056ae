//! How steps, pools, Secrets and grants are joined.

use credhook_policy::Policy;

use super::{Environment, Settings};
use crate::testing::Check;

const IMAGE: &str = "us-docker.pkg.dev/acme/ml/train:1";
const GOOD: &str = "oauth_scopes = [\"storage-ro\"]";
const BAD: &str = "oauth_scopes = [\"logging-write\"]";

fn pool(name: &str, config: &str) -> String {
    format!(
        "resource \"google_container_node_pool\" \"{name}\" {{\nname = \"{name}\"\nnode_config {{\n{config}\n}}\n}}\n"
    )
}

fn object(kind: &str, name: &str, rest: &str) -> String {
    format!(
        "apiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: ml}}\n{rest}\n---\n"
    )
}

fn pod(spec: &str) -> String {
    object("Pod", "train", &format!("spec: {{containers: [{{image: '{IMAGE}'}}], {spec}}}"))
}

/// Each finding of a rule as `severity file`.
fn told(check: &Check, rule: &str) -> String {
    let findings = check.findings(rule).into_iter();
    let lines = findings.map(|it| format!("{} {}", it.severity, it.place.source.file()));
    lines.collect::<Vec<_>>().join(", ")
}

fn unpullable(check: &Check) -> String {
    told(check, "unpullable-image")
}

fn on_a_bad_pool(objects: String) -> Check {
    Check::new().file("main.tf", pool("work", BAD)).file("a.yaml", objects)
}

/// Each environment has the files whose path holds its name.
fn declaring(names: &[&'static str]) -> Settings {
    let environment = |&name: &&'static str| Environment {
        name: name.to_owned(),
        has_file: Box::new(move |path| path.to_string_lossy().contains(name)),
    };
    Settings { environments: names.iter().map(environment).collect(), ..Settings::default() }
}

#[test]
fn a_step_is_an_error_in_its_own_root_or_if_it_fails_in_all() {
    let roots = |dev: &str, step| {
        let check = Check::new().file("dev/main.tf", dev).file("prod/main.tf", pool("work", BAD));
        check.file(step, pod(""))
    };
    let (good, bad) = (pool("work", GOOD), pool("work", BAD));
    assert_eq!(unpullable(&roots(&good, "a.yaml")), "warning a.yaml");
    assert_eq!(told(&roots(&good, "a.yaml"), "missing-pull-scope"), "warning prod/main.tf");
    assert_eq!(unpullable(&roots(&bad, "a.yaml")), "error a.yaml");
    assert_eq!(unpullable(&roots(&good, "dev/apps/a.yaml")), "");
    assert_eq!(unpullable(&roots(&good, "prod/apps/a.yaml")), "error prod/apps/a.yaml");
    let unfollowed = "module \"m\" { source = \"acme/gke/google\" }";
    assert_eq!(unpullable(&roots(unfollowed, "a.yaml")), "warning a.yaml");
}

#[test]
fn each_file_of_variables_is_an_environment() {
    let check = |step| {
        Check::new()
            .file("main.tf", pool("work", "oauth_scopes = var.s") + "variable \"s\" {}")
            .file("dev.tfvars", "s = [\"storage-ro\"]")
            .file("prod.tfvars", "s = [\"sql\"]")
            .file(step, pod(""))
    };
    let declared = |step| unpullable(&check(step).settings(declaring(&["dev", "prod"])));
    assert_eq!(unpullable(&check("prod.yaml")), "warning prod.yaml");
    assert_eq!(declared("prod.yaml"), "error prod.yaml");
    assert_eq!(declared("dev.yaml"), "");
}

#[test]
fn an_environment_with_no_pools_borrows_none_of_another() {
    let check = Check::new().file("prod/main.tf", pool("work", BAD)).file("dev.yaml", pod(""));
    assert_eq!(unpullable(&check.settings(declaring(&["dev", "prod"]))), "");
}

fn connector_pool(scope: &str) -> String {
    format!(
        "apiVersion: container.cnrm.cloud.google.com/v1beta1\nkind: ContainerNodePool\nmetadata: {{name: work}}\nspec:\n  nodeConfig:\n    oauthScopes: [{scope}]"
    )
}

#[test]
fn a_kustomize_root_has_its_pools_as_it_patches_them() {
    let check = Check::new()
        .file("base/kustomization.yaml", "resources: [pool.yaml, shared.yaml]")
        .file("base/pool.yaml", connector_pool("storage-ro"))
        .file("base/shared.yaml", pod(""))
        .file("dev/kustomization.yaml", "resources: [../base, own.yaml]")
        .file("dev/own.yaml", pod("").replace("name: train", "name: own"))
        .file("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: narrow.yaml}]")
        .file("prod/narrow.yaml", connector_pool("sql"));
    assert_eq!(unpullable(&check), "error base/shared.yaml");
    assert_eq!(check.findings("missing-pull-scope")[0].place.to_string(), "prod/narrow.yaml:6:5");
}

#[test]
fn a_kustomize_root_with_no_pools_is_sure_only_of_terraforms() {
    let apps = || {
        Check::new()
            .file("apps/kustomization.yaml", "resources: [a.yaml]")
            .file("apps/a.yaml", pod(""))
    };
    assert_eq!(unpullable(&apps().file("infra/main.tf", pool("work", BAD))), "error apps/a.yaml");
    let overlay = apps().file("prod/kustomization.yaml", "resources: [pool.yaml]");
    assert_eq!(
        unpullable(&overlay.file("prod/pool.yaml", connector_pool("sql"))),
        "warning apps/a.yaml"
    );
}

#[test]
fn a_service_account_helps_only_in_its_own_environment() {
    let account = object("ServiceAccount", "default", "imagePullSecrets: [{name: s}]");
    let check = |file| {
        let check =
            Check::new().file("prod/main.tf", pool("work", BAD)).file("prod/a.yaml", pod(""));
        unpullable(&check.file(file, account.clone()).settings(declaring(&["dev", "prod"])))
    };
    assert_eq!(check("dev/account.yaml"), "error prod/a.yaml");
    assert_eq!(check("prod/account.yaml"), "");
    assert_eq!(check("account.yaml"), "");
}

#[test]
fn a_pull_secret_counts_only_if_it_may_be_for_the_registry() {
    let objection = |list: &str, secret: &str| {
        let objects = pod(&format!("imagePullSecrets: [{list}]")) + &object("Secret", "s", secret);
        let found = on_a_bad_pool(objects).findings("unpullable-image");
        found.into_iter().flat_map(|it| it.notes).collect::<String>()
    };
    let config = |entry: &str| format!("type: kubernetes.io/dockerconfigjson\n{entry}");
    let login = |host: &str| {
        config(&format!(r#"stringData: {{.dockerconfigjson: '{{"auths": {{"{host}": {{}}}}}}'}}"#))
    };
    let elsewhere = "the pull secret `s` has no login for this registry";
    assert_eq!(objection("{name: s}", &login("ghcr.io")), elsewhere);
    // {"auths":{"gcr.io":{}}}
    let encoded = config("data: {.dockerconfigjson: eyJhdXRocyI6eyJnY3IuaW8iOnt9fX0=}");
    assert_eq!(objection("{name: s}", &encoded), elsewhere);
    assert_eq!(objection("{name: s}", &login("us-docker.pkg.dev")), "");
    assert_eq!(objection("{name: s}, {name: unseen}", &login("ghcr.io")), "");
    assert_eq!(objection("{name: s}", &config("data: {.dockerconfigjson: 'ENC[x]'}")), "");
    assert!(objection("{name: s}", "type: Opaque").contains("is not of type"));
    assert!(objection("s", &login("us-docker.pkg.dev")).ends_with("write `name: s`"));
}

#[test]
fn only_a_pod_that_asks_for_arm_lands_there() {
    let arm = pool("arm", &format!("{BAD}\nmachine_type = \"c4a-standard-4\""));
    let check =
        |spec| Check::new().file("main.tf", pool("x", GOOD) + &arm).file("a.yaml", pod(spec));
    assert_eq!(unpullable(&check("")), "");
    assert_eq!(unpullable(&check("nodeSelector: {kubernetes.io/arch: arm64}")), "error a.yaml");
}

#[test]
fn a_policy_rescues_only_a_step_that_its_rule_can_match() {
    let workflow = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {{namespace: ml}}\nspec:
  serviceAccountName: pipeline-runner
  templates: [{{name: t, container: {{image: '{IMAGE}'}}, sidecars: [{{image: redis}}]}}]
---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: ml, labels: {{team: ml}}}}"
    );
    for (scope, severity) in [
        ("podSelector: {matchLabels: {pipelines.kubeflow.org/v2_component: 'true'}}", "note"),
        ("podSelector: {matchLabels: {app: notebook}}", "error"),
        ("serviceAccounts: [default-editor]", "note"),
        ("serviceAccounts: [notebook]", "error"),
        ("namespaceSelector: {matchLabels: {team: ml}}", "note"),
        ("namespaceSelector: {matchLabels: {team: web}}", "error"),
        ("images: [docker.io]", "error"),
    ] {
        let policy = Policy::parse(format!("pullSecrets: [{{secret: s, {scope}}}]")).unwrap();
        let settings = Settings { policy: Some(policy), ..Settings::default() };
        let check = on_a_bad_pool(workflow.clone()).settings(settings);
        assert_eq!(unpullable(&check), format!("{severity} a.yaml"), "{scope}");
    }
}

fn nodes(project: &str) -> String {
    let account = format!(
        "resource \"google_service_account\" \"n\" {{\naccount_id = \"nodes\"\nproject = {project}\n}}\n"
    );
    account + &pool("work", &format!("{GOOD}\nservice_account = google_service_account.n.email"))
}

fn reader(holder: &str, settings: &str, member: &str) -> String {
    format!(
        "resource \"google_{holder}_iam_member\" \"r\" {{\n{settings}\nrole = \"roles/artifactregistry.reader\"\nmember = {member}\n}}\n"
    )
}

#[test]
fn a_role_counts_only_for_its_own_account_and_images() {
    let lacks = |more: String| {
        let check = Check::new().file("main.tf", nodes("\"gke\"") + &more).file("a.yaml", pod(""));
        let found = check.findings("missing-registry-role").into_iter();
        found.map(|it| it.message.split_once(" reads ").unwrap().1.to_owned()).collect::<String>()
    };
    let (ours, this) = ("google_service_account.n.member", "the repository `ml` of project `acme`");
    let repository = |id: &str| {
        let made = format!(
            "resource \"google_artifact_registry_repository\" \"a\" {{ repository_id = \"{id}\" }}\n"
        );
        made + &reader(
            "artifact_registry_repository",
            "repository = google_artifact_registry_repository.a.name",
            ours,
        )
    };
    assert_eq!(lacks(String::new()), "the registry");
    assert_eq!(lacks(reader("project", "project = \"acme\"", ours)), "");
    assert_eq!(lacks(reader("project", "project = var.unknown", ours)), "");
    assert_eq!(lacks(reader("project", "project = \"gke\"", ours)), this);
    assert_eq!(lacks(reader("folder", "folder = \"1\"", ours)), "");
    assert_eq!(lacks(reader("storage_bucket", "", ours)), "the registry");
    assert_eq!(
        (lacks(repository("ml")), lacks(repository("web"))),
        (String::new(), this.to_owned())
    );
    let namesake = "\"serviceAccount:nodes@other.iam.gserviceaccount.com\"";
    assert_eq!(lacks(reader("project", "project = \"acme\"", namesake)), "the registry");
    assert_eq!(
        lacks(format!("module \"m\" {{\nsource = \"acme/roles/google\"\nwho = {ours}\n}}")),
        ""
    );
}

#[test]
fn the_advice_grants_the_role_on_the_images_project() {
    let check = Check::new().file("main.tf", nodes("\"gke\"")).file("a.yaml", pod(""));
    let help = check.findings("missing-registry-role").remove(0).help.unwrap();
    let advised = check.file("iam.tf", help.split_once('\n').unwrap().1);
    assert!(help.contains("project = \"acme\""), "{help}");
    assert_eq!(told(&advised, "missing-registry-role"), "");
}

#[test]
fn two_roots_that_each_create_an_account_do_not_share_its_roles() {
    let grant = reader("project", "project = \"acme\"", "google_service_account.n.member");
    let check = Check::new()
        .file("dev/main.tf", nodes("var.project") + &grant)
        .file("prod/main.tf", nodes("var.project"))
        .file("a.yaml", pod(""));
    assert_eq!(told(&check, "missing-registry-role"), "warning prod/main.tf");
}

#[test]
fn gcloud_grants_count_where_they_are_given() {
    let email = "nodes@gke.iam.gserviceaccount.com";
    for (target, expected) in [
        ("projects add-iam-policy-binding acme", ""),
        ("projects add-iam-policy-binding gke", "warning a.sh"),
        ("artifacts repositories add-iam-policy-binding ml --location=us", ""),
        ("artifacts repositories add-iam-policy-binding ml --location=europe", "warning a.sh"),
        ("storage buckets add-iam-policy-binding gs://acme", "warning a.sh"),
    ] {
        let script = format!(
            "gcloud iam service-accounts create nodes --project=gke
gcloud container clusters create-auto ml --service-account={email}
gcloud {target} --member=serviceAccount:{email} --role=roles/artifactregistry.reader"
        );
        let check = Check::new().file("a.sh", script).file("a.yaml", pod(""));
        assert_eq!(told(&check, "missing-registry-role"), expected, "{target}");
    }
}

#[test]
fn autopilot_ignores_node_config() {
    let check = |block: &str| {
        let cluster = format!(
            "resource \"google_container_cluster\" \"c\" {{\nenable_autopilot = true\n{block}\n}}\n"
        );
        let account = "resource \"google_service_account\" \"n\" { account_id = \"nodes\" }";
        told(&Check::new().file("main.tf", cluster + account), "missing-registry-role")
    };
    let account = "{ service_account = google_service_account.n.email }";
    assert_eq!(check(&format!("node_config {account}")), "");
    let scaling = format!("cluster_autoscaling {{\nauto_provisioning_defaults {account}\n}}");
    assert_eq!(check(&scaling), "note main.tf");
}
