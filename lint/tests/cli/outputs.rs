//! The report formats.

use std::process::Stdio;

use serde_json::json;

use crate::project::{CRDLINT, Project, Run, broken_crd, example, fixed_crd, profile};

const FORMATS: [&str; 6] = ["text", "json", "sarif", "github", "junit", "markdown"];

#[test]
fn each_format_reads_as_its_snapshot() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd()).write("profile.yaml", profile());
    project.write("train.yaml", example("broken/pipelines/train.yaml"));
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots/formats");
    for format in FORMATS {
        let mut report = project.run(&format!("check --base main --format {format}")).out;
        if format == "sarif" {
            // The rules' pages are those of docs/rules.md, and the version changes by itself.
            let mut log: serde_json::Value = serde_json::from_str(&report).unwrap();
            let driver = &mut log["runs"][0]["tool"]["driver"];
            driver["rules"].as_array_mut().unwrap().truncate(1);
            assert_eq!(driver["semanticVersion"].take(), env!("CARGO_PKG_VERSION"));
            report = format!("{log:#}");
        }
        insta::with_settings!(
            {snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true},
            { insta::assert_snapshot!(format, report) }
        );
    }
}

/// A project whose key, object name and file name each try to be something other than text.
fn hostile() -> Project {
    let trick = "x\n::error::forged\r\u{1b}[2J\u{9b}\u{202e}##[error]</failure><img src=a>`\n```\n[link](https://example.com) @team %0A";
    let object = json!({
        "apiVersion": "kubeflow.org/v1", "kind": "Profile", "metadata": {"name": trick},
        "spec": {trick: 1},
    });
    let project = Project::new();
    project.write("crd.yaml", fixed_crd()).write("a,b\n::warning::forged.json", object.to_string());
    project.write("::notice::forged.yaml", "apiVersion: [");
    project
}

#[test]
fn file_content_cannot_forge_a_workflow_command_or_a_terminal_sequence() {
    let project = hostile();
    for format in FORMATS {
        let run = project.run(&format!("check --verbose --format {format}"));
        run.assert_prints(1, "pruned-field");
        assert!(
            !run.out.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']) && !run.out.contains("##["),
            "{format}: {}",
            run.out
        );
        for command in run
            .out
            .lines()
            .filter(|line| line.trim_start().starts_with("::") && !line.contains("::: "))
        {
            assert!(
                format == "github"
                    && command
                        .starts_with("::error file=a%2Cb%0A%3A%3Awarning%3A%3Aforged.json,line=1,"),
                "{format}: {command}"
            );
        }
    }
}

#[test]
fn file_content_cannot_forge_markup() {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    let project = hostile();
    let markdown = project.run("check --format markdown").out;
    for event in Parser::new_ext(&markdown, Options::all()) {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::InlineHtml(_) => {
                panic!("{event:?} in {markdown}")
            }
            Event::Html(html) => {
                assert!(html.contains("details>") && !html.contains("img"), "{html}")
            }
            _ => {}
        }
    }
    let junit = project.run("check --format junit").out;
    let document = roxmltree::Document::parse(&junit).unwrap();
    let failures: Vec<_> =
        document.descendants().filter(|node| node.has_tag_name("failure")).collect();
    assert_eq!(document.root_element().attribute("failures"), Some(&*failures.len().to_string()));
    assert!(
        failures.iter().all(|failure| failure.text().unwrap().contains("<img src=a>"))
            && !failures.is_empty()
    );
}

#[test]
fn sarif_has_help_related_places_fixes_and_fingerprints_that_survive_an_edit() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd()).write("my profile.yaml", profile());
    let regression = || {
        let run = project.run("check --base main --format sarif").json()["runs"][0].take();
        let mut results = run["results"].as_array().unwrap().iter();
        let result = results.find(|result| result["ruleId"] == "pruning-regression").unwrap();
        let index = result["ruleIndex"].as_u64().unwrap() as usize;
        (run["tool"]["driver"]["rules"][index].clone(), result.clone())
    };
    let (rule, before) = regression();
    assert!(
        rule["id"] == "pruning-regression"
            && rule["help"]["markdown"].as_str().unwrap().contains("**Fix.**")
    );
    assert!(before["relatedLocations"].to_string().contains("my%20profile.yaml"));
    let inserted =
        &before["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"];
    assert!(inserted.as_str().unwrap().contains("x-kubernetes-preserve-unknown-fields: true"));

    project.write("crds/profiles.yaml", format!("# moved down\n{}", broken_crd()));
    let (_, after) = regression();
    assert_eq!(before["partialFingerprints"], after["partialFingerprints"]);
    assert_ne!(before["locations"], after["locations"]);
}

#[test]
fn copies_merge_and_like_findings_fold() {
    let project = Project::with_history();
    project.write("chart/crds/profiles.yaml", crate::project::old_crd()).commit();
    project
        .write("crds/profiles.yaml", broken_crd())
        .write("chart/crds/profiles.yaml", broken_crd());
    (0..9).for_each(|n| _ = project.write(&format!("samples/{n}.yaml"), profile()));
    let text = project.run("check --base main").out;
    for once in ["error[pruning-regression]", "error[pruned-field]"] {
        assert_eq!(text.matches(once).count(), 1, "{text}");
    }
    for words in ["also in another copy: crds/profiles.yaml:", "the same at 8 more places"] {
        assert!(text.contains(words), "{text}");
    }
    assert_eq!(project.findings("check --base main").concat().matches("pruned-field").count(), 9);
    for format in FORMATS {
        let with_threads = |count| {
            let arguments = ["check", "-v", "--base=main", "--format", format];
            Run::of(project.command(CRDLINT).env("RAYON_NUM_THREADS", count).args(arguments), "")
                .out
        };
        assert_eq!(with_threads("1"), with_threads("7"));
    }
}

#[test]
fn a_report_stays_within_the_limits_of_github_and_says_what_it_left_out() {
    let keys: serde_json::Map<_, _> = (0..25_007).map(|n| (format!("k{n}"), json!(1))).collect();
    let object = json!({"apiVersion": "kubeflow.org/v1", "kind": "Profile", "metadata": {"name": "a"}, "spec": keys});
    let project = Project::new();
    project.write("crd.yaml", fixed_crd()).write("a.json", format!("{object:#}"));
    let markdown = project.run("check --format markdown").out;
    let left_out = 25_007 - markdown.matches("### error").count();
    assert!(
        markdown.len() < 1 << 20
            && markdown.contains(&format!("{left_out} more findings did not fit"))
    );
    let (open, _) = markdown.split_once("<details>").unwrap();
    assert!(open.lines().count() < 25 && open.contains("- and 24992 more"), "{open}");
    let sarif = project.run("check --format sarif").out;
    assert_eq!(sarif.matches("\"ruleId\"").count(), 25_000);
    assert!(sarif.contains("7 more findings did not fit"));
}

#[test]
fn colour_is_off_in_a_pipe_unless_forced_and_no_color_wins() {
    let project = Project::broken();
    let is_coloured = |variables: &[&str]| {
        Run::of(
            project.command(CRDLINT).arg("check").envs(variables.iter().map(|name| (name, "1"))),
            "",
        )
        .out
        .contains('\u{1b}')
    };
    assert_eq!(
        [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(is_coloured),
        [false, true, false]
    );
}

#[test]
fn a_closed_pipe_leaves_the_exit_status_as_it_was() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::broken();
    let output = project
        .command(CRDLINT)
        .arg("check")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}
