//! `validation-regression`: an object that the base accepted is now refused.

use crdlint_manifest::Path;
use crdlint_schema::{ApiServer, Evidence, Refusal};
use serde_json::Value;

use crate::crd::Context;
use crate::crd::analysis::breaks::overlaps;
use crate::crd::analysis::changes::{as_shown, declaration, named, with_evidence};
use crate::crd::analysis::kubernetes::Refusers;
use crate::crd::analysis::pairing::Pair;
use crate::crd::analysis::ratcheting::fate_of_stored;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::crd::go::sent::always_sent;
use crate::model::{About, Example, Finding, Reason, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "validation-regression",
    about: About::Change,
    summary: "An object that the base accepted is now refused.",
    why: "Manifests that applied yesterday stop applying, and a stored object may no longer be edited. Schemas
are compared by meaning, so descriptions, reordering, widening and equivalent patterns are silent.

It is an error when there is a witness: an object that the base accepts and keeps whole, and that this
CRD refuses. It is a warning when none was found and the change was not shown to be safe, when only updates or writes
to the status are refused, and when only some of the [default range of Kubernetes](api-server-model.md#versions) refuse it.
Each finding says what becomes of the objects that a cluster already has.",
    fix: "Relax the constraint, or add it in a new version. A newly required field needs a `default`. If no
object in use breaks it, which `--cluster` can check, accept the finding.",
    overlaps: None,
    example: Example {
        base: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer, maximum: 10}")],
        bad: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer, maximum: 9}")],
        good: &[Sample::Schema("type: object\nproperties:\n  size: {type: number, maximum: 11}")],
    },
};

const UNDECLARED: &str = "newly declared";

pub(super) const CHECKS: &[Check] = &[Check::Refusals(is_same, check)];

/// One line of the head asks it, or one of two old copies had no such place to ask it of.
fn is_same(found: &Finding, other: &Finding) -> bool {
    let stands_for_all =
        |finding: &Finding| [UNDECLARED, "type"].map(Some).contains(&finding.cause.as_deref());
    found.place == other.place && found.path == other.path
        || stands_for_all(other) && overlaps(found, other)
        || stands_for_all(found)
            && found
                .path
                .as_ref()
                .zip(other.path.as_ref())
                .is_some_and(|(above, below)| above.covers(below))
}

fn check(context: &Context<'_>, pair: Pair<'_>) -> Vec<Finding> {
    let objects = context.whole_objects().objects(&pair.base.crd);
    let report = |(refusal, on): (Refusal, Refusers)| {
        let mut finding = objects.show(
            finding(pair, &refusal, on),
            &refusal.hits,
            "this object would be refused",
        );
        finding.notes.extend(rule_message(pair.head, &refusal));
        finding.notes.extend(fate_of_stored(context, pair.head, &refusal, on.versions.oldest));
        finding.reasons.extend(reason(context, pair.head, &refusal));
        with_evidence(finding, Some(refusal.evidence))
    };
    let refusals = |server: &ApiServer| {
        server.compare(&pair.base.crd, &pair.head.crd).refusals(&objects.values)
    };
    let key = |Refusal { version, path, source, evidence, .. }: &Refusal| {
        (version.clone(), path.clone(), source.clone(), *evidence == Evidence::Agrees)
    };
    context.across(pair.head, refusals, key).into_iter().map(report).collect()
}

/// Why a refusal is not worth stopping for.
fn reason(context: &Context<'_>, head: &CrdCopy, refusal: &Refusal) -> Option<(Reason, String)> {
    let Refusal { version, path, keyword, evidence, hits, .. } = refusal;
    if *evidence == Evidence::Agrees {
        let why = "it refused nothing new on either side of each of its comparisons";
        return Some((Reason::NoWitness, why.to_owned()));
    }
    let is_in_status = Path::from(["status"]).covers(&path.parent());
    // The first refusal in a place that had no schema stands for all the others there.
    if !is_in_status || *keyword != "required" || refusal.was_undeclared || !hits.is_empty() {
        return None;
    }
    let zero = always_sent(&context.head.go, head, version, path)?;
    let audit = context.server.audit(&head.crd, head.crd.version(version)?);
    audit.first_accepted(path, &[zero])?;
    Some((
        Reason::NeverWorked,
        format!("the Go type always sends {path}, and the schema takes its zero value"),
    ))
}

fn finding(Pair { base, head }: Pair<'_>, refusal: &Refusal, on: Refusers) -> Finding {
    let Refusal { version, path, requirement, keyword, .. } = refusal;
    let (verb, what) = match refusal.evidence {
        Evidence::Witness(_) | Evidence::Withheld => ("now refuses", "objects"),
        Evidence::OnUpdate => ("may now refuse", "updates"),
        Evidence::OnStatusWrite(_) => ("now refuses", "status updates"),
        _ => ("may now refuse", "objects"),
    };
    let kind = &head.crd.names.kind;
    let message = format!(
        "{kind} {version} {verb} {what} that it accepted{on}: {} {requirement}",
        named(path)
    );
    // Two rules or branches on one node are two faults.
    let cause = match *keyword {
        _ if refusal.was_undeclared => UNDECLARED.to_owned(),
        "" | "allOf" | "x-kubernetes-validations" => {
            format!("{requirement} {:?}", refusal.source.parent().pop())
        }
        keyword => keyword.to_owned(),
    };
    let severity = as_shown(Severity::Error, Some(&refusal.evidence));
    let finding = on
        .finding(severity, head.document.place(&refusal.source), message)
        .version(version)
        .path(path.clone())
        .cause(cause)
        .detail(detail(head, refusal))
        .label(label(refusal))
        .help(help(refusal));
    let before = base.crd.version(version).and_then(|version| version.locate(path));
    match before.map(|(_, at)| at.child(*keyword)) {
        Some(at) if is_single(keyword) && base.document.root().locate(&at).exact => {
            finding.related(base.document.place(&at), "the base had this")
        }
        _ if *keyword == "required" && declaration(base, version, path).is_none() => {
            finding.note("the field is new, so no existing object has it")
        }
        _ => finding,
    }
}

/// The constraint, if the requirement cuts it short or only names it.
fn detail(
    head: &CrdCopy,
    Refusal { requirement, keyword, source, .. }: &Refusal,
) -> Option<String> {
    let is_partial = ["allOf", "anyOf", "oneOf", "not"].contains(keyword)
        || requirement.contains('…')
        || requirement.ends_with(" more");
    is_partial.then(|| head.document.root().locate(source).value.to_json().to_string())
}

fn rule_message(head: &CrdCopy, refusal: &Refusal) -> Option<String> {
    let rule = head.document.root().locate(&refusal.source.parent()).value;
    let text = ["message", "messageExpression"].iter().find_map(|key| rule.str_at(&[key]));
    text.filter(|_| refusal.keyword == "x-kubernetes-validations")
        .map(|text| format!("the rule says: {text}"))
}

/// Whether a keyword has one short value, which is worth showing beside its predecessor.
fn is_single(keyword: &str) -> bool {
    ["type", "format", "pattern", "multipleOf", "x-kubernetes-list-type"].contains(&keyword)
        || keyword.starts_with("min")
        || keyword.starts_with("max")
}

fn label(refusal: &Refusal) -> String {
    const LONGEST: usize = 70;
    let Some(value) = &refusal.value else {
        let is_missing = refusal.keyword == "required" && refusal.evidence.object().is_some();
        return if is_missing { "could be left out before" } else { "stricter than the base" }
            .to_owned();
    };
    let shown = match value {
        _ if value.to_string().chars().count() <= LONGEST => value.to_string(),
        Value::String(text) => format!("a string of {} characters", text.chars().count()),
        Value::Array(items) if refusal.keyword.ends_with("Items") => {
            format!("a list of {} items", items.len())
        }
        Value::Object(fields) if refusal.keyword.ends_with("Properties") => {
            format!("an object of {} keys", fields.len())
        }
        _ => "the object that --verbose shows".to_owned(),
    };
    format!("refuses {shown}, which the base accepted")
}

fn help(refusal: &Refusal) -> &'static str {
    match refusal.keyword {
        _ if refusal.evidence == Evidence::OnUpdate => {
            "if such updates never worked, accept this finding"
        }
        "required" => "give it a `default`, or leave it optional",
        _ if refusal.was_undeclared => {
            "the base took any value here; if none in use differs (--cluster checks), accept this finding"
        }
        _ => {
            "relax it, or add it in a new version; if no object in use breaks it\n(--cluster checks), accept this finding"
        }
    }
}
