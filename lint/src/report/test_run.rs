//! Renders what `crdlint test` found.

use serde_json::{Value, json};

use super::junit::{PROLOG, escape, failure, test_case};
use crate::model::test_run::{CaseRun, Coverage, Failure, TestRun};
use crate::terminal::{inert, inert_json, inert_lines, no_workflow_commands, plural};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    /// Each failure, then a count
    Text,
    /// One JSON document
    Json,
    /// JUnit XML
    Junit,
}

pub(crate) fn render(run: &TestRun, format: Format) -> String {
    match format {
        Format::Text => no_workflow_commands(&text(run)),
        Format::Json => inert_json(&json(run)),
        Format::Junit => junit(run),
    }
}

fn text(run: &TestRun) -> String {
    let mut out = String::new();
    for (case, failure) in run.failures() {
        let (name, place) = (inert(&case.name), inert(&case.place.to_string()));
        let reason = inert_lines(&reason(failure)).replace('\n', "\n  ");
        out += &format!("{}: {name}\n  --> {place}\n  {reason}\n\n", label(failure));
    }
    out.extend(run.coverage.iter().map(coverage));
    let (failed, undecided) = (run.failures().count(), undecided(run));
    let undecided = if undecided > 0 { format!(" ({undecided} undecided)") } else { String::new() };
    out + &format!("{} passed, {failed} failed{undecided}\n", run.cases().count() - failed)
}

fn coverage(Coverage { constraints, uncovered }: &Coverage) -> String {
    let lines = uncovered.iter().map(|demand| {
        inert(&format!("{}: no case violates: {}", demand.place, demand.message)) + "\n"
    });
    let (violated, all) = (constraints - uncovered.len(), plural(*constraints, "constraint"));
    lines.chain([format!("The cases violate {violated} of {all}\n")]).collect()
}

fn label(failure: &Failure) -> &'static str {
    if failure.is_undecided { "undecided" } else { "failed" }
}

fn reason(Failure { expected, actual, .. }: &Failure) -> String {
    let [expected, actual] = [expected, actual].map(|text| text.replace('\n', "\n          "));
    format!("expected: {expected}\n  actual: {actual}")
}

fn undecided(run: &TestRun) -> usize {
    run.failures().filter(|(_, failure)| failure.is_undecided).count()
}

/// Its fields are a public interface.
fn json(run: &TestRun) -> Value {
    let cases = run.suites.iter().flat_map(|suite| {
        suite.cases.iter().map(|CaseRun { name, place, failure, refusal }| {
            json!({
                "name": name, "passed": failure.is_none(),
                "reason": failure.as_ref().map(|failure| format!("{}\n{}", label(failure), reason(failure))),
                "undecided": failure.as_ref().is_some_and(|failure| failure.is_undecided), "refusal": refusal,
                "suite": suite.name, "file": place.source.file(), "line": place.position().line,
            })
        })
    });
    let failed = run.failures().count();
    let summary = json!({"passed": run.cases().count() - failed, "failed": failed, "undecided": undecided(run)});
    let mut document = json!({"cases": cases.collect::<Value>(), "summary": summary});
    if let Some(Coverage { constraints, uncovered }) = &run.coverage {
        let entries = uncovered.iter().map(|demand| {
            json!({
                "crd": demand.crd, "version": demand.version, "path": demand.path, "keyword": demand.keyword,
                "message": demand.message, "file": demand.place.source.file(),
                "line": demand.place.in_file().position().line,
            })
        });
        document["coverage"] =
            json!({"constraints": constraints, "uncovered": entries.collect::<Value>()});
    }
    document
}

fn junit(run: &TestRun) -> String {
    let (tests, failures) = (run.cases().count(), run.failures().count());
    let mut out = format!(
        "{PROLOG}\n<testsuites name=\"crdlint\" tests=\"{tests}\" failures=\"{failures}\">\n"
    );
    for (index, suite) in run.suites.iter().enumerate() {
        let (name, tests) = (escape(&suite.name), suite.cases.len());
        let failures = suite.cases.iter().filter(|case| case.failure.is_some()).count();
        out +=
            &format!("  <testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failures}\">\n");
        for case in &suite.cases {
            let outcome = case
                .failure
                .as_ref()
                .map(|fault| failure(label(fault), &fault.actual, &reason(fault)));
            let case =
                test_case(&suite.name, &case.name, &case.place, &outcome.unwrap_or_default());
            out += &format!("    {case}\n");
        }
        if let Some(all) = run.coverage.as_ref().filter(|_| index == 0) {
            out += &format!("    <system-out>{}</system-out>\n", escape(&coverage(all)));
        }
        out += "  </testsuite>\n";
    }
    out + "</testsuites>\n"
}
