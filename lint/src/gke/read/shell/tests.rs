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
