//! `--format sarif`: SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha1::{Digest as _, Sha1};

use super::{Style, advice, is_shown};
use crate::model::{Fix, Place, Reason, Rule};
use crate::terminal::{inert, inert_json, inert_lines, plural};
use crate::triage::{Judged, Verdict};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// GitHub refuses a run with more results than this, or a result with more places.
const MOST_RESULTS: usize = 25_000;
const MOST_RELATED: usize = 999;

pub(super) fn render(verdict: &Verdict, style: Style) -> String {
    let mut seen = HashMap::new();
    // An alert is closed once a run lacks it, so a fault that was merged stays, as a note.
    let lasts =
        |finding: &Judged| matches!(finding.reason(), Some(Reason::Preexisting | Reason::NoBase));
    let shown =
        || verdict.findings.iter().filter(|finding| is_shown(finding, style) || lasts(finding));
    let results: Vec<_> = shown()
        .take(MOST_RESULTS)
        .map(|finding| result(finding, &verdict.rules, &fingerprint(finding, &mut seen)))
        .collect();
    let notifications = verdict.skipped.iter().map(|file| {
        json!({
            "level": if file.is_fatal() { "error" } else { "warning" },
            "message": message(&format!("skipped: {}", inert(&file.message))),
            "locations": [
                {"physicalLocation": {"artifactLocation": artifact(&file.place.source.file())}},
            ],
        })
    });
    let left_out = Some(shown().count() - results.len()).filter(|&count| count > 0).map(|count| {
        let text =
            format!("{} did not fit in {MOST_RESULTS} results", plural(count, "more finding"));
        json!({"level": "warning", "message": message(&text)})
    });
    inert_json(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "crdlint",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": verdict.rules.iter().copied().map(descriptor).collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "results": results,
            "invocations": [{
                "executionSuccessful": !verdict.is_incomplete(),
                "toolExecutionNotifications": left_out.into_iter().chain(notifications).collect::<Value>(),
            }],
            "properties": {"coverage": verdict.coverage},
        }],
    }))
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.why.trim()},
        "help": {"text": rule.fix.trim(), "markdown": rule.manual()},
    })
}

/// Free of line numbers, so that an alert survives edits around it. Equal findings are numbered.
fn fingerprint(finding: &Judged, seen: &mut HashMap<String, usize>) -> String {
    let hash = format!(
        "{:x}",
        Sha1::digest(format!("{}\0{}", finding.place.source.file(), finding.identity()))
    );
    let count = seen.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(1);
    format!("{hash}:{count}")
}

fn result(finding: &Judged, rules: &[&Rule], fingerprint: &str) -> Value {
    let related = elsewhere(finding).take(MOST_RELATED).enumerate().map(|(index, (place, text))| {
        json!({
            "id": index + 1, "physicalLocation": location(place), "message": message(&inert(text)),
        })
    });
    let unlisted = finding
        .related
        .len()
        .checked_sub(MOST_RELATED + 1)
        .map(|more| format!("{} did not fit", plural(more + 1, "more place")));
    let text: Vec<_> =
        [inert(&finding.message)].into_iter().chain(advice(finding)).chain(unlisted).collect();
    let mut result = json!({
        "ruleId": finding.rule,
        "ruleIndex": rules.iter().position(|rule| rule.name == finding.rule),
        "level": finding.severity(),
        "message": message(&text.join("\n")),
        "locations": [{"physicalLocation": location(finding.edited_place())}],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": {"crdlint/v1": fingerprint},
        "fixes": finding.fix.iter().filter(|fix| !fix.edits.is_empty()).map(fix).collect::<Value>(),
    });
    if let Some(witness) = &finding.witness {
        result["properties"] = json!({"witness": witness});
    }
    result
}

/// The places to list beside an annotation, which may have left the finding's own.
fn elsewhere(finding: &Judged) -> impl Iterator<Item = (&Place, &str)> {
    finding.related.iter().map(|related| match finding.origin.as_ref() == Some(&related.place) {
        true => (&finding.place, "the CRD that is generated from related"),
        false => (&related.place, related.message.as_str()),
    })
}

fn fix(fix: &Fix) -> Value {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for edit in &fix.edits {
        let replacement = json!({
            "deletedRegion": region(&edit.place), "insertedContent": {"text": edit.replacement},
        });
        by_file.entry(edit.place.source.file()).or_default().push(replacement);
    }
    let changes = by_file
        .iter()
        .map(|(file, edits)| json!({"artifactLocation": artifact(file), "replacements": edits}));
    json!({"description": message(&fix.description), "artifactChanges": changes.collect::<Value>()})
}

/// In a SARIF message `[text](target)` is a link, and `{0}` an argument.
fn message(text: &str) -> Value {
    let mut text = inert_lines(text);
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn location(place: &Place) -> Value {
    json!({"artifactLocation": artifact(&place.source.file()), "region": region(place)})
}

fn region(place: &Place) -> Value {
    let place = place.in_file();
    let (start, end) =
        (place.position(), place.source.place(place.span.end..place.span.end).position());
    json!({
        "startLine": start.line, "startColumn": start.column, "endLine": end.line,
        "endColumn": end.column,
    })
}

fn artifact(file: &str) -> Value {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    json!({"uri": utf8_percent_encode(file, ESCAPED).to_string(), "uriBaseId": "%SRCROOT%"})
}
