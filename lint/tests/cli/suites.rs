//! `crdlint test`.

use serde_json::{Value, json};

use crate::project::{Project, example};

const SIZE: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size";

fn widget(rest: &str) -> String {
    format!("{{apiVersion: acme.io/v1, kind: Widget, {rest}}}")
}

fn project() -> Project {
    let project = Project::new();
    project.write("crds/widgets.yaml", example("widgets/crd.yaml"));
    project
}

fn suite(tests: Value) -> String {
    crdlint_manifest::to_yaml(&json!({"crdName": "widgets.acme.io", "tests": tests}))
}

/// The reason of each case; empty for one that passes.
fn reasons(project: &Project, tests: Value, more: &str) -> Vec<String> {
    let run = project.pipe(&suite(tests), &format!("test - --format json{more}"));
    let cases = run.json()["cases"].as_array().unwrap().clone();
    assert!(cases.iter().all(|case| case["passed"] == case["reason"].is_null()));
    assert_eq!(run.status, i32::from(cases.iter().any(|case| case["passed"] == false)));
    let reason = |case: &Value| case["reason"].as_str().unwrap_or_default().to_owned();
    cases.iter().map(|case| reason(case).split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_create_passes_only_if_it_ends_as_expected() {
    let (valid, large) = (widget("spec: {zone: a}"), widget("spec: {zone: a, size: 11}"));
    let named = widget("metadata: {name: w}, spec: {zone: a, size: 1}");
    let cases = json!([
        {"initial": valid},
        {"initial": valid, "expected": named},
        {"initial": valid, "expected": valid},
        {"initial": valid, "expectedError": "too large"},
        {"initial": large, "expectedError": "less than or equal to 10"},
        {"initial": large, "expectedError": "too large"},
        {"initial": large},
    ]);
    let refusal = "actual: refused with: Widget.acme.io \"test-x7k2p\" is invalid: spec.size: \
        Invalid value: 11: spec.size in body should be less than or equal to 10";
    assert_eq!(
        reasons(&project(), json!({"onCreate": cases}), ""),
        [
            "",
            "",
            "failed expected: spec.size is absent actual: spec.size is 1",
            "failed expected: refused with: too large actual: accepted",
            "",
            &format!("failed expected: refused with: too large {refusal}"),
            &format!("failed expected: accepted {refusal}"),
        ]
    );
}

#[test]
fn an_update_writes_the_object_and_then_its_status() {
    let with = |zone, phase| {
        widget(&format!("spec: {{zone: {zone}, size: 1}}, status: {{phase: {phase}}}"))
    };
    let (first, moved, odd) = (with("a", "Pending"), with("b", "Pending"), with("a", "Odd"));
    let cases = json!([
        {"initial": first, "updated": with("a", "Ready"), "expected": with("a", "Ready")},
        {"initial": first, "updated": widget("spec: {zone: a}"), "expected": first},
        {"initial": first, "updated": moved, "expectedError": "zone is immutable"},
        {"initial": first, "updated": odd, "expectedStatusError": "Unsupported value"},
        {"initial": first, "updated": odd, "expectedError": "Unsupported value"},
        {"initial": first, "updated": moved, "expectedStatusError": "zone is immutable"},
        {"initial": odd, "updated": odd, "expectedStatusError": "Unsupported value"},
    ]);
    let found = reasons(&project(), json!({"onUpdate": cases}), "");
    assert_eq!(found[..4], [""; 4]);
    for (reason, actual) in
        found[4..].iter().zip(["accepted", "refused with", "`initial` is refused"])
    {
        assert!(reason.contains(&format!("actual: {actual}")), "{reason}");
    }
}

#[test]
fn patches_let_an_invalid_object_be_stored_and_ratcheting_keeps_it() {
    let (large, larger) =
        (widget("spec: {zone: a, size: 11}"), widget("spec: {zone: a, size: 12}"));
    let patch = |op, key| json!([{"op": op, "path": format!("{SIZE}/{key}"), "value": "x"}]);
    let lax = patch("remove", "maximum");
    let tests = json!({"onUpdate": [
        {"initialCRDPatches": lax, "initial": large, "updated": large},
        {"initialCRDPatches": lax, "initial": large, "updated": larger, "expectedError": "12"},
        {"initialCRDPatches": patch("remove", "minimum"), "initial": large, "updated": large},
        {"initialCRDPatches": patch("replace", "type"), "initial": large, "updated": large},
    ]});
    let found = reasons(&project(), tests.clone(), "");
    assert_eq!(found[..2], ["", ""]);
    assert!(found[2].contains(&format!("patch 1 fails at {SIZE}/minimum")), "{}", found[2]);
    assert!(found[3].contains("the patched CRD is refused at"), "{}", found[3]);
    assert!(reasons(&project(), tests, " --kubernetes 1.29")[0].contains("Invalid value: 11"));
}

#[test]
fn the_words_are_those_of_the_chosen_version() {
    let case = |error| json!({"initial": widget("spec: {}"), "expectedError": error});
    let error =
        |null| format!("[spec.zone: Required value, <nil>: Invalid value: {null}: some validation");
    let tests = json!({"onCreate": [case(error("\"null\"")), case(error("null"))]});
    for (more, passed) in [(" --kubernetes 1.33", [true, false]), ("", [false, true])] {
        let found = reasons(&project(), tests.clone(), more);
        assert_eq!(found.iter().map(String::is_empty).collect::<Vec<_>>(), passed);
    }
}

#[test]
fn what_the_model_cannot_decide_never_passes() {
    let project = Project::new();
    let crd =
        example("widgets/crd.yaml").replace("self == oldSelf", "\"url(self).getHost() != ''\"");
    project.write("crd.yaml", crd);
    let (unusual, malformed) = (widget("spec: {zone: //a}"), widget("spec: {zone: 'http://a:b'}"));
    let cases = json!([
        {"initial": unusual},
        {"initial": malformed, "expectedError": "is not a URL"},
        {"initial": widget("metadata: {labels: 1}, spec: {}"), "expectedError": "Required value"},
        {"initial": malformed, "expectedError": "evaluating rule: zone is immutable"},
    ]);
    let found = reasons(&project, json!({"onCreate": cases}), "");
    assert!(found[..3].iter().all(|reason| reason.starts_with("undecided")), "{found:?}");
    assert!(found[0].contains("not checked: spec.zone: the rule"), "{}", found[0]);
    assert_eq!(found[3], "");
}

#[test]
fn every_format_shows_the_line_and_keeps_a_name_as_text() {
    let project = project();
    let case = json!({"name": "<a>\n::error::\u{1b}", "initial": widget("spec: {}")});
    project.write("tests/suite.yaml", suite(json!({"onCreate": [case]})));
    let text = project.run("test tests");
    text.assert_prints(
        1,
        "failed: <a>\\n::error::\\u{1b}\n  --> tests/suite.yaml:4:5\n  expected: accepted\n",
    );
    text.assert_prints(1, "\n0 passed, 1 failed\n");
    let report = project.run("test tests --format json").json();
    assert_eq!(report["summary"], json!({"passed": 0, "failed": 1, "undecided": 0}));
    assert_eq!(
        (&report["cases"][0]["name"], &report["cases"][0]["line"]),
        (&case["name"], &json!(4))
    );
    let xml = project.run("test tests --format junit --coverage").out;
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let failure = xml.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_eq!(failure.parent().unwrap().attribute("name"), Some("<a>\n::error::\\u{1b}"));
    assert!(failure.text().unwrap().contains("spec.zone: Required value"));
}

#[test]
fn a_file_saved_another_way_gives_the_same_result() {
    let (project, clean) = (project(), project().run("test --generate --crd crds").out);
    for text in [clean.clone(), format!("\u{feff}---\n---\n{}---\n", clean.replace('\n', "\r\n"))] {
        project.write("suite.yaml", text);
        let run = project.run("test suite.yaml --coverage");
        run.assert_prints(0, "The cases violate 4 of 4 constraints\n5 passed, 0 failed\n");
    }
}

#[test]
fn a_generated_suite_reads_well() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots/suites");
    insta::with_settings!(
        {snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true},
        { insta::assert_snapshot!("generated", project().run("test --generate --crd crds").out) }
    );
}

#[test]
fn a_rule_that_the_server_never_ran_is_not_covered() {
    let (initial, updated) = (widget("spec: {zone: a}"), widget("spec: {zone: b, size: x}"));
    let tests =
        json!({"onUpdate": [{"initial": initial, "updated": updated, "expectedError": "size"}]});
    let run = project().pipe(&suite(tests), "test - --coverage --format json");
    let rule = json!({
        "crd": "widgets.acme.io", "version": "v1", "path": "spec.zone", "keyword": "x-kubernetes-validations",
        "message": "spec.zone must satisfy `self == oldSelf`", "file": "crds/widgets.yaml", "line": 26,
    });
    assert_eq!((run.status, &run.json()["coverage"]["uncovered"][2]), (0, &rule));
}

#[test]
fn generate_names_what_it_has_no_case_for() {
    let project = Project::new();
    project
        .write("crd.yaml", example("widgets/crd.yaml").replace("self == oldSelf", "self == self"));
    let run = project.run("test --generate --crd crd.yaml");
    run.assert_prints(0, "name: spec.size must be at most 10");
    assert!(
        run.err.contains("crd.yaml:26:19: no case was found for: spec.zone must"),
        "{}",
        run.err
    );
}

#[test]
fn a_bad_suite_stops_the_run_with_its_place_and_cause() {
    let project = project();
    let start = "crdName: widgets.acme.io\ntests:\n  onCreate:\n";
    for (rest, reason) in [
        ("", "s.yaml:3:3: the suite has no cases"),
        ("  - name: a\n", "s.yaml:4:5: the case has no `initial`"),
        ("  - initial: {a: 1}\n", "s.yaml:4:14: `initial` must be a string"),
        ("  - initial: a\n", "s.yaml:4:14: `initial` must hold one object"),
        ("  - initial: |\n      a: 1\n      b: ]\n", "s.yaml:6:10: "),
        (
            "  - expectedErorr: a\n",
            "s.yaml:4:5: unknown key `expectedErorr`; did you mean `expectedError`?",
        ),
        ("  onDelete: []\n", "s.yaml:4:3: unknown key `onDelete`"),
        ("  - initial: 'a: 1'\nversion: v2\n", "widgets.acme.io has no version v2"),
        ("  - ]\n", "s.yaml:4:5: "),
    ] {
        project.write("s.yaml", format!("{start}{rest}")).run("test s.yaml").assert_stops(reason);
    }
    project.write("s.yaml", "# nothing\n").run("test s.yaml").assert_stops("it has no cases");
    project.run("test crds").assert_stops("crds holds no suite");
    project.run("test crds/widgets.yaml").assert_stops("it has no `tests`");
}

#[test]
fn the_crd_is_the_nearest_and_must_be_one_that_installs() {
    let (project, crd) = (Project::new(), example("widgets/crd.yaml"));
    let test = |more: &str| project.run(&format!("test api/tests/suite.yaml{more}"));
    project.write("api/tests/suite.yaml", example("widgets/suite.yaml") + "onUpdate: []\n");
    test("").assert_stops("suite.yaml:1:10: there is no CRD named widgets.acme.io");
    project.write("a.yaml", &crd).write("b.yaml", crd.replace("maximum: 10", "maximum: 20"));
    test("").assert_stops("its copies at a.yaml:4:3 and b.yaml:4:3 differ");
    test(" --crd b.yaml").assert_prints(1, "actual: accepted");
    project.write("api/a.yaml", &crd).write("api/b.yaml", &crd);
    test("").assert_prints(0, "1 passed");
    assert!(test("").err.contains("suite.yaml:6:1: unknown key `onUpdate`"));
    project
        .write("c.yaml", crd.replace("oldSelf", "other"))
        .write("d.yaml", crd.replace("widgets", "gadgets"));
    test(" --crd c.yaml").assert_stops("Kubernetes 1.34 would refuse the CRD: c.yaml:26");
    test(" --crd d.yaml").assert_stops("--crd has no CRD named widgets.acme.io");
}
