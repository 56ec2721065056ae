//! Holds what crdlint says to what a scene expects.

use anyhow::{Context as _, ensure};
use serde_json::{Value, json};

use crate::repository::{Repository, Run};
use crate::scene::{Scene, Text};

const WILDCARD: &str = "...";

pub fn verdict(scene: &Scene, repository: &Repository) -> anyhow::Result<()> {
    let run = repository.crdlint(scene, &scene.command_line(), "json")?;
    report(scene, &run).map_err(|fault| anyhow::anyhow!("{fault}\n{}{}", run.out, run.err))?;
    if let Some(rule) = scene.rule.as_ref().filter(|_| scene.gives == Some(Vec::new())) {
        // A misspelt rule gives nothing too.
        repository.shell(&format!("\"$CRDLINT\" explain {rule}"))?;
    }
    if let Some(expected) = &scene.text {
        let out = repository.crdlint(scene, &scene.command_line(), "text")?.out;
        text(expected, &out).map_err(|fault| anyhow::anyhow!("{fault}\n{out}"))?;
    }
    Ok(())
}

/// A change that changes nothing has no finding, so each scene guards every rule.
pub fn unchanged(scene: &Scene, repository: &Repository) -> anyhow::Result<()> {
    repository.shell("git add -A; git commit --allow-empty -qm unchanged")?;
    let run = repository.crdlint(scene, &["check", "--base", "HEAD", "--only-new"], "json")?;
    let report: Value = serde_json::from_str(&run.out).unwrap_or_default();
    // The acceptance of a break is rightly stale once the base has the break.
    let stale = json!({"rule": "stale-acceptance", "severity": "note"});
    let is_quiet = findings(&report).iter().all(|finding| matches(&stale, finding));
    // What makes the scene stop may stop this check too.
    let may_stop = scene.exit.as_ref().is_some_and(|exit| exit.all().contains(&2));
    ensure!(
        is_quiet && (run.status == Some(0) || run.status == Some(2) && may_stop),
        "checked against itself, it does not pass:\n{}{}",
        run.out,
        run.err
    );
    Ok(())
}

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().map_or(&[], Vec::as_slice)
}

fn report(scene: &Scene, run: &Run) -> anyhow::Result<()> {
    let report: Value = serde_json::from_str(&run.out).unwrap_or_default();
    let findings = findings(&report);
    let blocking = findings.iter().filter(|finding| finding["severity"] != "note").count();
    let status = run.status.context("it was killed")?;
    let by_findings = [i32::from(blocking > 0)];
    let allowed = scene.exit.as_ref().map_or(&by_findings[..], |exit| exit.all());
    ensure!(allowed.contains(&status), "the exit status is {status}, not {allowed:?}");
    ensure!(allowed != [2] || scene.stderr.is_some(), "a scene that stops needs `stderr`");
    ensure!(blocking <= scene.most.unwrap_or(blocking), "it has {blocking} errors and warnings");

    if let Some(expected) = &scene.gives {
        let rule = scene.rule.as_deref().context("`gives` needs a `rule`")?;
        let found = findings.iter().filter(|finding| finding["rule"] == rule);
        ensure!(
            all_match(expected, &found.cloned().collect::<Vec<_>>(), is_finding),
            "{rule} does not give {}",
            json!(expected)
        );
    }
    let is_found = |pattern| findings.iter().any(|finding| is_finding(pattern, finding));
    for pattern in &scene.finds {
        ensure!(is_found(pattern), "it does not find {pattern}");
    }
    for pattern in &scene.none {
        ensure!(!is_found(pattern), "it finds {pattern}");
    }

    // A rule that gives nothing because its file was not read has shown nothing.
    let skipped = scene.skipped.clone().or(scene.gives.as_ref().map(|_| json!([])));
    for (key, pattern) in [("summary", &scene.summary), ("skipped", &skipped)] {
        let Some(pattern) = pattern else { continue };
        ensure!(matches(pattern, &report[key]), "`{key}` is not {pattern}");
    }
    let unknown = report["unknown"].to_string();
    for (key, words, text) in
        [("unknown", &scene.unknown, &unknown), ("stderr", &scene.stderr, &run.err)]
    {
        let words = words.as_deref().unwrap_or_default();
        ensure!(text.contains(words), "`{key}` does not say {words:?}");
    }
    Ok(())
}

fn text(Text { has, lacks, lines }: &Text, text: &str) -> anyhow::Result<()> {
    let lower = text.to_lowercase();
    for words in has {
        ensure!(text.contains(words) || lower.contains(words), "the text lacks {words:?}");
    }
    for words in lacks {
        ensure!(!lower.contains(&words.to_lowercase()), "the text has {words:?}");
    }
    let count = text.lines().count();
    ensure!(count <= lines.unwrap_or(count), "the text has {count} lines");
    Ok(())
}

fn is_finding(pattern: &Value, finding: &Value) -> bool {
    let Some(fields) = pattern.as_object() else {
        let field = |key: &str| finding[key].as_str().unwrap_or_default();
        let file = format!("{} {}", field("severity"), field("file"));
        let place = format!("{file}:{}:{}", finding["line"], finding["column"]);
        let whole = format!("{place} {}", field("message"));
        let forms = [field("severity"), &file, &place, &whole];
        return forms.iter().any(|form| matches(pattern, &json!(form)));
    };
    fields.iter().all(|(key, pattern)| match key.as_str() {
        "is" => is_finding(pattern, finding),
        // With a space after each colon.
        "says" => pattern.as_str().is_some_and(|words| format!("{finding:#}").contains(words)),
        _ => matches(pattern, &finding[key]),
    })
}

fn matches(pattern: &Value, value: &Value) -> bool {
    match (pattern, value) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(key, pattern)| matches(pattern, &value[key]))
        }
        (Value::Array(patterns), Value::Array(values)) => all_match(patterns, values, matches),
        (Value::String(pattern), Value::String(text)) => {
            let parts: Vec<_> = pattern.split(WILDCARD).map(regex::escape).collect();
            regex::Regex::new(&format!("(?s)^{}$", parts.join(".*")))
                .is_ok_and(|pattern| pattern.is_match(text))
        }
        _ => pattern == value,
    }
}

fn all_match(patterns: &[Value], values: &[Value], matches: fn(&Value, &Value) -> bool) -> bool {
    match (patterns, values) {
        ([rest], _) if rest == WILDCARD => true,
        ([pattern, patterns @ ..], [value, values @ ..]) => {
            matches(pattern, value) && all_match(patterns, values, matches)
        }
        _ => patterns.is_empty() && values.is_empty(),
    }
}
