//! `crdlint accept`, `crdlint diff`, and the report of a large change.

use crate::project::{Project, widgets};

const CONFIG: &str = ".crdlint.toml";

/// `count` fields of one type, whose `port` has these keywords.
fn probes(count: usize, keywords: &str) -> String {
    let probe =
        |n| format!("p{n}: {{type: object, properties: {{port: {{type: integer, {keywords}}}}}}}");
    widgets(&(0..count).map(probe).collect::<Vec<_>>().join(", "))
}

fn change(old: &str, new: &str) -> Project {
    let project = Project::in_git();
    project.write("crd.yaml", old).commit();
    project.write("crd.yaml", new);
    project
}

#[test]
fn one_cause_is_one_entry_in_a_report_and_one_acceptance() {
    let project = change(&probes(40, ""), &probes(40, "maximum: 9"));
    let run = project.run("check --base HEAD");
    run.assert_prints(1, "the same at 39 more places");
    assert!(run.out.lines().count() <= 40 && run.out.matches("[[accept]]").count() == 1);
    assert_eq!(project.findings("check --base HEAD").len(), 40);
    for (format, entry) in [("github", "::error"), ("markdown", "### error")] {
        let out = project.run(&format!("check --base HEAD --format {format}")).out;
        assert_eq!(out.matches(entry).count(), 1, "{out}");
    }

    project.run("accept --base HEAD --reason \"x\"\u{7f}").assert_prints(0, "Accepted 40 findings");
    assert_eq!(project.read(CONFIG).matches("[[accept]]").count(), 1);
    project.run("check --base HEAD").assert_prints(0, "40 accepted");
    project.commit();
    let run = project.run("check --base HEAD");
    run.assert_prints(0, "and 39 more places); run `crdlint accept --prune`");
    assert_eq!(run.out.lines().count(), 4, "{}", run.out);
    project.run("accept --base HEAD --prune").assert_prints(0, "Removed 40 stale acceptances");
    assert_eq!(project.read(CONFIG), "");
}

#[test]
fn a_large_change_fits_a_few_screens() {
    let many = |keywords: &str| {
        let one = |n| {
            widgets(&format!("f{n}: {{type: integer, {keywords}}}"))
                .replace("idget", &format!("idget{n}"))
        };
        (0..60).map(one).collect::<Vec<_>>().join("---\n")
    };
    let run = change(&many(""), &many("maximum: 9")).run("check --base HEAD");
    run.assert_prints(1, "If all are intended, run `crdlint accept");
    assert!(run.out.lines().count() < 200, "{}", run.out);
}

#[test]
fn an_acceptance_hides_nothing_below_it_and_no_other_version() {
    let closed =
        |crd: String| crd.replace("spec: {type: object,", "spec: {type: object, maxProperties: 1,");
    let project = change(&probes(2, ""), &closed(probes(2, "")));
    project.run("accept --base HEAD --reason meant").assert_prints(0, "Accepted 1 finding");
    assert!(project.read(CONFIG).contains("version = \"v1\"\npath = \"spec\"\nexact = true"));
    project.write("crd.yaml", closed(probes(2, "minimum: 1")));
    project.run("check --base HEAD").assert_prints(1, "2 errors, 1 accepted");
    project.write(CONFIG, project.read(CONFIG).replace("exact = true", ""));
    project.run("check --base HEAD").assert_prints(0, "3 accepted");
}

#[test]
fn runs_at_the_same_time_lose_no_entry() {
    let crd = |n, keywords| {
        widgets(&format!("f: {{type: integer, {keywords}}}")).replace("idget", &format!("idget{n}"))
    };
    let project = change("", "");
    for (keywords, is_base) in [("", true), ("maximum: 9", false)] {
        (0..6).for_each(|n| _ = project.write(&format!("{n}.yaml"), crd(n, keywords)));
        is_base.then(|| project.commit());
    }
    std::thread::scope(|scope| {
        for n in 0..6 {
            let (project, arguments) =
                (&project, format!("accept {n}.yaml --base HEAD --reason x"));
            scope.spawn(move || project.run(&arguments).assert_prints(0, "Accepted 1 finding"));
        }
    });
    project.run("check --base HEAD").assert_prints(0, "6 accepted");
}

#[test]
fn pruning_leaves_comments_line_ends_and_live_paths() {
    let project = change(&probes(2, ""), &probes(2, "maximum: 9"));
    let entry = |paths: &str| {
        format!("[[accept]]\nrule = 'validation-regression'\n{paths}\nreason = 'x'\n")
    };
    let file = |parts: &[&str]| {
        format!("\u{feff}# Ours.\n{}# End.\n", parts.concat()).replace('\n', "\r\n")
    };
    let mixed =
        entry("paths = [\n  'spec.a',\n  'spec.b', 'spec.p0', # kept\n  'spec.p1', 'spec.c'\n]");
    project.write(CONFIG, file(&["\n", &entry("path = 'spec.d'"), "\n", &mixed]));
    project.run("accept --base HEAD --prune --rule crd-removed").assert_prints(0, "Removed 0");
    project.run("accept --prune").assert_prints(0, "Removed 0");
    project.run("accept --base HEAD --prune").assert_prints(0, "Removed 4");
    assert_eq!(
        project.read(CONFIG),
        file(&["\n", &entry("paths = [\n  'spec.p0', # kept\n  'spec.p1',\n]")])
    );
}

#[test]
fn on_any_error_the_file_is_as_it_was() {
    let project = change(&probes(1, ""), &probes(1, "maximum: 9"));
    let inline = "accept = [{rule = 'crd-removed', reason = 'x'}]\n";
    project.write(CONFIG, inline);
    for (arguments, reason) in [
        ("--base HEAD", "--reason"),
        ("--base HEAD --reason=", "needs a reason"),
        ("--base gone --reason x", "the base `gone`"),
        ("--base HEAD --reason x --rule valdation-regression", "did you mean"),
        ("--base HEAD --reason x --fix", "run `check --fix` first"),
        (
            "--base HEAD --reason x",
            ".crdlint.toml is as it was: with the change it would not be valid",
        ),
    ] {
        project.run(&format!("accept {arguments}")).assert_stops(reason);
        assert_eq!(project.read(CONFIG), inline);
    }
    project.run("accept --base HEAD --prune").assert_prints(0, "Removed 1");
    assert_eq!(project.read(CONFIG), "accept = []\n");
    for (paths, reason) in
        [("paths = []", "`paths` is empty"), ("path = 'a'\npaths = ['b']", "not both")]
    {
        project.write(CONFIG, format!("[[accept]]\nrule = 'crd-removed'\nreason = 'x'\n{paths}"));
        project.run("check").assert_stops(reason);
    }
}

#[test]
fn diff_lists_changes_by_meaning_and_the_breaking_first() {
    let old = widgets(
        "a: {type: string, enum: [k, m]}, b: {type: string}, c: {type: array, items: {type: string}}",
    );
    let new = widgets(
        "a: {type: string, enum: [z, m, k]}, d: {type: integer}, \
         c: {type: array, x-kubernetes-list-type: atomic, description: New., items: {type: string, maxLength: 3}}",
    );
    let project = change(&old, &new);
    let expected = "widgets.example.com in crd.yaml
  BREAKING removed spec.b in v1
  BREAKING changed spec.c[*] in v1: new maxLength 3
  changed spec.a in v1: new value \"z\"
  added spec.d in v1: integer

4 changes, 2 breaking.
";
    let run = project.run("diff --base HEAD");
    assert_eq!((run.status, &*run.out), (0, expected));
    let markdown = project.run("diff --base HEAD --format markdown");
    markdown.assert_prints(0, "- **Breaking:** removed `spec.b` in v1\n");
    let json = project.run("diff --base HEAD --format json").json();
    assert_eq!(json["crds"][0]["changes"][0]["rules"][0], "pruning-regression");

    project.write("crd.yaml", new.replace("idget", "adget"));
    project.run("diff --base HEAD").assert_prints(0, "BREAKING removed the CRD\n\nwadgets");
    project.write("crd.yaml", old).run("diff --base HEAD").assert_prints(0, "No changes");
    project.run("diff").assert_stops("--base");
}
