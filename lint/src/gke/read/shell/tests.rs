use crate::testing::Check;

fn script(text: &str) -> Check {
    Check::new().file("a.sh", text)
}

fn scopes(before: &str, flags: &str) -> String {
    let text = format!("{before}\ngcloud container node-pools create p --cluster c {flags}\n");
    script(&text).pools().join("; ").replace("p: ", "")
}

#[test]
fn expands_words_as_a_shell_does() {
    assert_eq!(scopes("", "--scopes 'sql',\"trace\""), "sqlservice trace.append");
    assert_eq!(scopes("", "--scopes=sql,\\\ntrace"), "sqlservice trace.append");
    assert_eq!(scopes("", "\\\r\n  --scopes=sql\r"), "sqlservice");
    assert_eq!(scopes("export A=sql; B=\"$A,trace\"", "--scopes=${B}"), "sqlservice trace.append");
    assert_eq!(scopes("A=sql; A+=,trace", "--scopes \"$A\""), "sqlservice trace.append");
    assert_eq!(scopes("A=\"${A:-sql}\"", "--scopes $A"), "sqlservice");
    assert_eq!(scopes("F='--spot --scopes sql'", "$F"), "sqlservice");
    assert_eq!(scopes("F=(--spot); F+=(--scopes sql)", "\"${F[@]}\""), "sqlservice");
}

#[test]
fn what_cannot_be_seen_is_unknown() {
    assert_eq!(scopes("", "--scopes=sql,$MORE"), "sqlservice ?");
    assert_eq!(scopes("", "--scopes=$(cat scopes)"), "?");
    assert_eq!(scopes("", "--spot $EXTRA"), "?");
    assert_eq!(scopes("", "\"$@\""), "?");
    assert_eq!(scopes("A=sql; if x; then A=$A,storage-ro; fi", "--scopes=$A"), "?");
    assert_eq!(scopes("", "--zone $ZONE"), "default");
    let unknowns = script("gcloud container clusters create c --scopes=$S").unknowns();
    assert_eq!(unknowns, ["the scopes of pool `default-pool` are not known: they rest on ${S}"]);
}

#[test]
fn finds_commands_in_functions_and_loops_but_not_in_text() {
    let text = "
make() { retry 3 $GCLOUD beta container clusters create c --scopes=$S; }
S=sql
for name in a b; do gcloud container node-pools create $name; done
echo gcloud container clusters create said
cat <<EOF
gcloud container clusters create quoted
EOF
";
    assert_eq!(script(text).pools(), ["a: default", "b: default", "default-pool: sqlservice"]);
}

#[test]
fn later_commands_change_what_earlier_ones_made() {
    let create = "gcloud container clusters create c --scopes=sql --enable-autoprovisioning\n";
    let after = |command: &str| script(&format!("{create}gcloud container {command}")).pools();
    assert_eq!(after("node-pools delete default-pool --cluster c"), ["c (auto): default"]);
    assert_eq!(
        after("clusters update c --no-enable-autoprovisioning"),
        ["default-pool: sqlservice"]
    );
    assert_eq!(after("clusters update c --autoprovisioning-scopes=sql")[1], "c (auto): sql");
    assert_eq!(
        after("clusters update c --enable-autoprovisioning --autoprovisioning-config-file f")[1],
        "c (auto): ?"
    );
}

#[test]
fn a_port_is_picked_by_position_in_any_query_language() {
    let help = |query: &str| {
        let findings =
            script(&format!("P=$(kubectl get svc/web {query})")).findings("port-by-index");
        findings.into_iter().filter_map(|finding| finding.help).collect::<String>()
    };
    assert!(
        help("-o jsonpath='{.spec.ports[1].nodePort}'")
            .ends_with(r#"[?(@.name=="NAME")].nodePort}"#)
    );
    assert!(
        help("-o json | jq -r '.spec.ports[0].port'")
            .ends_with(r#"select(.name == "NAME") | .port"#)
    );
    assert!(
        help("--template '{{(index .spec.ports 0).nodePort}}'").contains("{{range .spec.ports}}")
    );
    assert_eq!(help("-o jsonpath='{.spec.ports[*].port}'"), "");
}

#[test]
fn a_port_pick_is_as_severe_as_the_evidence() {
    let pick = "kubectl -n edge get service web -o jsonpath='{.spec.ports[0].port}'\n";
    let severity = |more: &str, namespace: &str, ports: &str| {
        let service = format!(
            "apiVersion: v1\nkind: Service\nmetadata: {{name: web, namespace: {namespace}}}\nspec: {{ports: [{ports}]}}"
        );
        let findings =
            script(&format!("{pick}{more}")).file("s.yaml", service).findings("port-by-index");
        findings.iter().map(|finding| finding.severity.to_string()).collect::<String>()
    };
    let by_name = |service| {
        format!("kubectl get svc {service} -o jsonpath='{{.spec.ports[?(@.name==\"a\")].port}}'")
    };
    assert_eq!(severity("", "edge", "{name: a}, {name: b}"), "error");
    assert_eq!(severity("", "edge", "{name: a}"), "");
    assert_eq!(severity("", "other", "{name: a}, {name: b}"), "note");
    assert_eq!(severity(&by_name("web"), "other", ""), "warning");
    assert_eq!(severity(&by_name("db"), "other", ""), "note");
}

#[test]
fn a_script_in_a_config_map_is_reported_at_its_own_line() {
    let map = "apiVersion: v1
kind: ConfigMap
data:
  README: gcloud container clusters create prose --scopes=sql
  run: |
    #!/usr/bin/env bash

    if true; then
      gcloud container clusters create é --scopes=sql
    fi
";
    let lines = Check::new().file("map.yaml", map).lines("missing-pull-scope");
    assert!(
        matches!(&lines[..], [line] if line.starts_with("warning map.yaml:9:51 ")),
        "{lines:?}"
    );
}

#[test]
fn runaway_scripts_run_out_of_budget() {
    let doubling = "A=aaaaaaaa\n".to_owned() + &"A=$A$A\n".repeat(60);
    let nested = "$(".repeat(2000) + &")".repeat(2000);
    let doubled = |text| format!("A='{text}'\n{}", "A=$A$A\n".repeat(17));
    let blanks = doubled(" ") + &": $A\n".repeat(10);
    let items = doubled("a,") + "gcloud container clusters create d --scopes=$A";
    for (text, limit) in
        [(doubling, "steps"), (nested, "levels"), (blanks, "steps"), (items, "steps")]
    {
        let unknowns = script(&format!("{text}\ngcloud container clusters create c")).unknowns();
        assert!(
            unknowns.iter().any(|why| why.contains("budget") && why.ends_with(limit)),
            "{unknowns:?}"
        );
    }
}

#[test]
fn reads_what_a_container_gives_to_a_shell() {
    let pools = |command: &str| {
        let container =
            format!("{{command: [{command}], args: ['gcloud container clusters create c']}}");
        Check::new()
            .file(
                "a.yaml",
                format!("apiVersion: v1\nkind: Pod\nspec: {{containers: [{container}]}}"),
            )
            .pools()
    };
    assert_eq!(pools("/bin/bash, -ec"), ["default-pool: default"]);
    assert!(pools("echo").is_empty());
}

#[test]
fn other_products_and_stand_ins_are_not_judged() {
    assert!(script("gcloud edge-cloud container clusters create c").pools().is_empty());
    assert_eq!(scopes("", "--scopes=SCOPES"), "?");
    assert_eq!(scopes("", "--scopes=sql,%scope%"), "sqlservice ?");
}

#[test]
fn comments_between_flags_and_blanks_to_fill_in_lose_no_command() {
    let commented = "\\\n  \\\n  `# Who` \\\n  --spot \\\n  \\\n  `# What` \\\n  --scopes=sql";
    assert_eq!(scopes("", commented), "sqlservice");
    assert_eq!(scopes("zone=<Your Zone>\nname=<x y>", "--zone <zone> --scopes=sql"), "sqlservice");
    assert_eq!(scopes("sort <in >out", "--scopes=<scopes>"), "?");
}

#[test]
fn a_makefile_that_makes_pools_is_listed() {
    let unknowns =
        |recipe: &str| Check::new().file("Makefile", format!("up:\n\t{recipe}\n")).unknowns();
    let listed = unknowns("@$(GCLOUD) beta container \\\r\n\t  node-pools create gpu").concat();
    assert!(listed.starts_with("`gcloud` in a Makefile is not followed"), "{listed}");
    assert!(unknowns("# gcloud container clusters create ml").is_empty());
    assert!(unknowns("gcloud container clusters get-credentials ml").is_empty());
}
