use crate::testing::Check;

fn pool(name: &str, settings: &str, scopes: &str) -> String {
    format!(
        "resource \"google_container_node_pool\" \"p\" {{\n  name = {name}\n  {settings}\n  node_config {{\n    oauth_scopes = {scopes}\n  }}\n}}\n"
    )
}

fn main(text: impl Into<Vec<u8>>) -> Check {
    Check::new().file("main.tf", text)
}

fn scopes(declarations: &str, expression: &str) -> String {
    let check = main(pool("\"p\"", "", expression)).file("a.tf", declarations);
    check.pools().concat().replace("p: ", "")
}

fn gke_module(variant: &str, arguments: &str) -> String {
    format!(
        "module \"gke\" {{\n  source = \"terraform-google-modules/kubernetes-engine/google{variant}\"\n  name = \"ml\"\n{arguments}\n}}\n"
    )
}

#[test]
fn evaluates_expressions_and_common_functions() {
    for (expression, expected) in [
        (r#"distinct(compact(concat(["sql", ""], ["sql"])))"#, "sqlservice"),
        (r#"[for name in ["a", "b"] : "https://x/${name}" if name != "a"]"#, "b"),
        (r#"formatlist("https://x/%s", split(",", "a,b"))"#, "a b"),
        (r#"lookup(merge({ a = ["x"] }, { a = ["sql"] }), "a", [])"#, "sqlservice"),
        (r#"try({ a = 1 }.b, ["sql"])"#, "sqlservice"),
        (r#"1 + 1 == 2 && !false ? ["sql"] : []"#, "sqlservice"),
        (r#"[{ s = "sql" }][*].s"#, "sqlservice"),
        (r#"["${list("sql")}"]"#, "sqlservice"),
        (r#"["x${chomp(" a\n")}${length("é")}"]"#, "x a1"),
        ("null", "default"),
        ("[]", "default"),
    ] {
        assert_eq!(scopes("", expression), expected, "{expression}");
    }
}

#[test]
fn what_cannot_be_worked_out_is_unknown() {
    let declarations = "variable \"v\" {}\nlocals {\n  a = local.b\n  b = local.a\n}";
    for expression in [
        "var.v",
        "local.a",
        "data.x.y.z",
        "file(\"f\")",
        "var.v ? [] : [\"sql\"]",
        "try(var.v.x, [\"sql\"])",
    ] {
        assert_eq!(scopes(declarations, expression), "?", "{expression}");
    }
    assert_eq!(scopes(declarations, "[\"sql\", var.v]"), "sqlservice ?");
    let unknowns = main(pool("\"p\"", "", "var.v")).unknowns();
    assert_eq!(unknowns, ["the scopes of pool `p` are not known: they rest on $(var.v)"]);
}

#[test]
fn variables_come_from_tfvars_then_defaults() {
    let check = || {
        main(pool("\"p\"", "", "var.s"))
            .file("variables.tf", "variable \"s\" { default = [\"sql\"] }")
    };
    assert_eq!(check().pools(), ["p: sqlservice"]);
    let automatic = || check().file("terraform.tfvars", "s = [\"trace\"]");
    assert_eq!(automatic().pools(), ["p: trace.append"]);
    assert_eq!(
        automatic().file("a.auto.tfvars.json", r#"{"s": ["pubsub"]}"#).pools(),
        ["p: pubsub"]
    );
    let chosen =
        automatic().file("dev.tfvars", "other = 1").file("envs/prod.tfvars", "s = [\"pubsub\"]");
    assert_eq!(chosen.pools(), ["p: trace.append", "p: pubsub"]);
}

#[test]
fn follows_count_for_each_and_optional_attributes() {
    let variable = r#"variable "pools" {
  type    = map(object({ scopes = optional(list(string), ["sql"]) }))
  default = { a = {}, b = { scopes = ["trace"] } }
}"#;
    let each = main(pool("each.key", "for_each = var.pools", "each.value.scopes") + variable);
    assert_eq!(each.pools(), ["a: sqlservice", "b: trace.append"]);
    assert_eq!(
        main(pool("\"p${count.index}\"", "count = 2", "[]")).pools(),
        ["p0: default", "p1: default"]
    );
    assert!(main(pool("\"p\"", "count = 0", "[]")).pools().is_empty());
    assert!(main(pool("\"p\"", "count = var.n", "[]")).facts().gke.pools[0].is_conditional);
}

#[test]
fn a_local_module_is_judged_by_what_its_caller_passes() {
    let module = pool("\"p\"", "", "var.s") + "variable \"s\" { default = [\"sql\"] }";
    let alone = || Check::new().file("modules/pool/main.tf", module.clone());
    assert_eq!(alone().pools(), ["p: sqlservice"]);
    let caller = "module \"m\" {\n  source = \"../modules/pool\"\n  s = [\"storage-ro\"]\n}";
    assert_eq!(alone().file("prod/main.tf", caller).pools(), ["p: devstorage.read_only"]);
}

#[test]
fn the_gke_module_gives_a_pool_the_shared_scopes_and_its_own() {
    let pools = |arguments| main(gke_module("//modules/private-cluster", arguments)).pools();
    assert_eq!(pools(""), ["default-node-pool: cloud-platform"]);
    let arguments = r#"
node_pools              = [{ name = "a" }, { name = "b" }]
node_pools_oauth_scopes = { all = ["sql"], a = ["trace"] }
cluster_autoscaling     = { enabled = true }"#;
    assert_eq!(pools(arguments), ["ml (auto): sql", "a: sqlservice trace.append", "b: sqlservice"]);
    let unnamed = "node_pools = var.pools\nnode_pools_oauth_scopes = { all = [\"sql\"], a = [] }";
    assert_eq!(pools(unnamed), ["$(node_pools): sqlservice ?"]);
    assert!(main(gke_module("//modules/workload-identity", "")).pools().is_empty());
}

#[test]
fn a_terragrunt_unit_is_listed_if_its_module_may_make_pools() {
    let is_listed = |unit: &str| {
        let check = Check::new().file("modules/platform/main.tf", pool("\"p\"", "", "[]"));
        check
            .file("prod/main/terragrunt.hcl", unit)
            .unknowns()
            .concat()
            .contains("terragrunt show -json")
    };
    assert!(is_listed("terraform {\r\n  source = \"../../modules//platform\"\r\n}"));
    assert!(is_listed("include \"a\" {\n  path = \"${find(\"x\")}/common/gke.hcl\"\n}"));
    assert!(!is_listed(
        "terraform { source = \"tfr:///terraform-google-modules/network/google\" }"
    ));
    assert!(!is_listed("# source = \"../gke\"\nremote_state {}"));
}

#[test]
fn a_broken_file_costs_only_itself_and_an_unrelated_one_is_not_parsed() {
    let broken = "resource \"google_container_cluster\" \"x\" {";
    let inventory = main(pool("\"p\"", "", "[]"))
        .file("a.tf", broken)
        .file("aws/b.tf", "resource {{")
        .inventory();
    assert_eq!(inventory.facts.gke.pools.len(), 1);
    assert!(
        matches!(&inventory.skipped[..], [only] if only.message.starts_with("line 1, column")),
        "{:?}",
        inventory.skipped
    );
}

#[test]
fn runaway_evaluation_runs_out_of_budget() {
    let chain = |step: &dyn Fn(usize) -> String| {
        let locals: String = (1..200).map(|at| format!("l{at} = {}\n", step(at - 1))).collect();
        format!("locals {{\nl0 = [\"sql\"]\n{locals}}}\n")
    };
    let doubling =
        chain(&|last| format!("[local.l{last}, local.l{last}]")) + &pool("\"p\"", "", "local.l30");
    let deep = chain(&|last| format!("local.l{last}")) + &pool("\"p\"", "", "local.l199");
    let recursive = pool("\"p\"", "", "[]") + "module \"m\" { source = \"./\" }";
    for (text, limit) in [
        (doubling, "one value"),
        (deep, "levels"),
        (recursive.clone() + "\nmodule \"n\" { source = \"./\" }", "levels"),
        (recursive, "levels"),
        (pool("\"p\"", "count = 1e12", "[]"), "steps"),
    ] {
        let check = main(text);
        assert!(
            check.unknowns().iter().any(|why| why.ends_with(limit)),
            "{limit}: {:?}",
            check.unknowns()
        );
        assert!(check.findings("missing-pull-scope").is_empty());
    }
}

#[test]
fn runaway_work_on_a_shared_value_is_paid_for_each_time() {
    let doubled = |name: &str, first: &str, step: &str| {
        let line = |at| {
            format!("{name}{} = {}\n", at + 1, step.replace('@', &format!("local.{name}{at}")))
        };
        format!("locals {{\n{name}0 = {first}\n{}}}\n", (0..13).map(line).collect::<String>())
    };
    let locals =
        doubled("list", "[\"sql\"]", "concat(@, @)") + &doubled("text", "\",\"", "\"${@}${@}\"");
    let each = |work| pool("\"p\"", "", &format!("[for item in local.list13 : length({work})]"));
    let grants = "resource \"google_project_iam_binding\" \"b\" {\ncount = 50\nrole = local.list6\nmembers = local.list7\n}";
    let pools = "node_pools = [for name in local.list10 : { name = name }]\nnode_pools_oauth_scopes = { all = local.list13 }";
    for text in [
        each("coalesce(local.list13...)"),
        each("split(\",\", local.text13)"),
        pool("\"p\"", "count = 1000", "[]").replace("count", "other = local.list13\ncount"),
        grants.to_owned(),
        gke_module("", &pools.replace("oauth_scopes", "taints")),
    ] {
        let unknowns = main(text.clone()).file("locals.tf", locals.clone()).unknowns();
        assert!(unknowns.iter().any(|why| why.ends_with("budget of 1000000 steps")), "{text}");
    }
}

#[test]
fn roots_that_share_a_module_each_get_their_own_instance() {
    let module = pool("\"p\"", "", "var.s") + "variable \"s\" {}";
    let root =
        |folder, scope| format!("module \"m\" {{\nsource = \"../{folder}\"\ns = [\"{scope}\"]\n}}");
    let check = Check::new()
        .file("a/main.tf", root("m", "sql"))
        .file("b/main.tf", root("m", "trace"))
        .file("c/main.tf", root("twin", "pubsub"))
        .file("m/main.tf", module.clone())
        .file("twin/main.tf", module);
    assert_eq!(check.pools(), ["p: sqlservice", "p: trace.append", "p: pubsub"]);
    let files: Vec<_> =
        check.facts().gke.pools.iter().map(|pool| pool.place.source.file()).collect();
    assert_eq!(files, ["m/main.tf", "m/main.tf", "twin/main.tf"]);
}

#[test]
fn modules_past_the_limit_are_not_passed_over_in_silence() {
    let calls: String =
        (0..501).map(|at| format!("module \"m{at}\" {{ source = \"./m{at}\" }}\n")).collect();
    assert_eq!(main(calls).unknowns(), ["only the first 500 local modules are followed"]);
}
