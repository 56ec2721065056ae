use crate::testing::Check;

const AUTH: &str = "https://www.googleapis.com/auth";

fn yaml(text: impl Into<Vec<u8>>) -> Check {
    Check::new().file("a.yaml", text)
}

fn config_connector(kind: &str, metadata: &str, spec: &str) -> String {
    format!(
        "apiVersion: container.cnrm.cloud.google.com/v1beta1\nkind: {kind}\nmetadata: {{{metadata}}}\nspec: {{{spec}}}\n---\n"
    )
}

fn node_pool(scopes: &str) -> String {
    config_connector(
        "ContainerNodePool",
        "name: p",
        &format!("nodeConfig: {{oauthScopes: [{scopes}]}}"),
    )
}

#[test]
fn a_removed_default_pool_and_autopilot_have_no_scopes_to_judge() {
    let pools = |metadata: &str, more: &str| {
        let spec = format!("nodeConfig: {{oauthScopes: [sql]}}, {more}");
        yaml(config_connector("ContainerCluster", &format!("name: c, {metadata}"), &spec)).pools()
    };
    assert_eq!(pools("", ""), ["default-pool: sqlservice"]);
    assert!(
        pools("annotations: {cnrm.cloud.google.com/remove-default-node-pool: 'true'}", "")
            .is_empty()
    );
    assert_eq!(pools("", "enableAutopilot: true"), ["c (auto): default"]);
    let off = "clusterAutoscaling: {enabled: false, autoProvisioningDefaults: {oauthScopes: [x]}}";
    assert_eq!(pools("", off), ["default-pool: sqlservice"]);
}

#[test]
fn reads_both_crossplane_providers() {
    let pool = |version: &str, spec: &str| {
        yaml(format!("apiVersion: {version}\nkind: NodePool\nmetadata: {{name: p}}\nspec: {{forProvider: {{{spec}}}}}")).pools()
    };
    assert_eq!(
        pool("container.gcp.upbound.io/v1beta1", "nodeConfig: [{oauthScopes: [sql]}]"),
        ["p: sqlservice"]
    );
    assert_eq!(
        pool("container.gcp.m.upbound.io/v1beta1", "nodeConfig: {oauthScopes: [sql]}"),
        ["p: sqlservice"]
    );
    assert_eq!(
        pool("container.gcp.crossplane.io/v1beta1", "config: {oauthScopes: [sql]}"),
        ["p: sql"]
    );
}

#[test]
fn what_a_composition_patches_is_unknown() {
    let pools = |target: &str| {
        yaml(format!(
            "apiVersion: apiextensions.crossplane.io/v1
kind: Composition
spec:
  pipeline:
  - input:
      resources:
      - name: p
        base:
          apiVersion: container.gcp.upbound.io/v1beta1
          kind: NodePool
          spec: {{forProvider: {{nodeConfig: [{{oauthScopes: [sql]}}]}}}}
        patches: [{{fromFieldPath: spec.x, toFieldPath: 'spec.forProvider.nodeConfig[0].{target}'}}]"
        ))
        .pools()
    };
    assert_eq!(pools("machineType"), ["p: sqlservice"]);
    assert_eq!(pools("oauthScopes[1]"), ["p: ?"]);
}

#[test]
fn a_machine_is_a_pool_unless_it_is_a_control_plane() {
    let check = |plane: &str| {
        let template = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: GCPMachineTemplate\nmetadata: {name: m}\nspec: {template: {spec: {}}}";
        let plane = format!(
            "apiVersion: controlplane.cluster.x-k8s.io/v1beta2\nkind: KubeadmControlPlane\nspec: {{machineTemplate: {{spec: {{infrastructureRef: {{kind: GCPMachineTemplate, name: {plane}}}}}}}}}"
        );
        yaml(template).file("b.yaml", plane)
    };
    assert!(check("m").pools().is_empty());
    assert_eq!(check("other").pools(), ["m: cloud-platform"]);
}

#[test]
fn reads_descriptions_in_json_and_ignores_other_machines() {
    let pool = format!(
        r#"[{{"name": "p", "config": {{"oauthScopes": ["{AUTH}/pubsub"]}}, "selfLink": "https://container.googleapis.com/v1/x/clusters/c/nodePools/p"}}]"#
    );
    assert_eq!(Check::new().file("pools.json", pool).pools(), ["p: pubsub"]);
    let instance = |name| {
        yaml(format!(
            "kind: compute#instance\nname: {name}\ncanIpForward: false\nserviceAccounts: [{{scopes: [{AUTH}/pubsub]}}]"
        ))
    };
    assert_eq!(instance("gke-c-p-1").pools(), ["gke-c-p-1: pubsub"]);
    assert!(instance("gke-c-p-1").findings("ip-forwarding-disabled").is_empty());
    assert!(instance("database").pools().is_empty());
}

#[test]
fn init_provider_sets_only_what_for_provider_does_not() {
    let pools = |own: &str| {
        yaml(format!(
            "apiVersion: container.gcp.upbound.io/v1beta1\nkind: NodePool\nmetadata: {{name: p}}\nspec: {{forProvider: {{{own}}}, initProvider: {{nodeConfig: {{oauthScopes: [sql]}}}}}}"
        ))
        .pools()
    };
    assert_eq!(pools("nodeConfig: null"), ["p: sqlservice"]);
    assert_eq!(pools("nodeConfig: {oauthScopes: [pubsub]}"), ["p: pubsub"]);
}

#[test]
fn a_binding_that_multiplies_too_far_is_not_read() {
    let unknowns = |roles: usize, members: &str| {
        let roles = "roles/iam.serviceAccountActor,".repeat(roles);
        yaml(format!("bindings: [{{role: [{roles}], members: [{members}]}}]")).unknowns()
    };
    assert_eq!(unknowns(101, &"a,".repeat(100)), ["more than 10000 grants are not read"]);
    assert_eq!(unknowns(5000, &"a".repeat(5000)), ["more than 16 MB of grants are not read"]);
}

#[test]
fn a_list_of_scopes_past_the_limit_is_unknown() {
    assert_eq!(
        yaml(node_pool(&"sql,".repeat(1001))).unknowns(),
        ["the scopes of pool `p` are not known: they rest on a list of more than 1000"]
    );
}
