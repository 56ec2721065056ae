//! Prints the diagnoses: grouped for a person, or one for each container as JSON.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use crdlint_manifest::text::{inert_json, plural};
use serde_json::json;

use super::answer::redacted;
use super::diagnosis::{Diagnosis, diagnose};
use super::facts::Facts;
use super::stuck::{Pull, StuckPod};
use crate::output;

/// The text shows this many faults of each cause, and this many containers of each fault.
const MOST_FAULTS: usize = 10;
const MOST_CONTAINERS: usize = 5;
const LONGEST_ERROR: usize = 400;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(super) enum Format {
    /// Grouped by cause
    #[default]
    Text,
    /// One entry for each container that waits
    Json,
}

type Waiting<'a> = (&'a StuckPod, &'a Pull);

pub(super) fn render(format: Format, pods: &[StuckPod], facts: &Facts, if_none: String) -> String {
    let waiting = pods.iter().flat_map(|pod| pod.pulls.iter().map(move |pull| (pod, pull)));
    match format {
        Format::Text if pods.is_empty() => output::lines(&[if_none]),
        Format::Text => output::lines(&text(waiting, facts)),
        Format::Json => {
            let entries = waiting.map(|waiting| data(waiting, facts));
            output::json("pods", entries, &json!({"unseen": facts.unseen}))
        }
    }
}

fn text<'a>(waiting: impl Iterator<Item = Waiting<'a>>, facts: &Facts) -> Vec<String> {
    let mut faults = BTreeMap::<Diagnosis, Vec<Waiting<'_>>>::new();
    for (pod, pull) in waiting {
        faults.entry(diagnose(pod, pull, facts)).or_default().push((pod, pull));
    }
    let mut faults: Vec<_> = faults.into_iter().collect();
    faults.sort_by_key(|(diagnosis, stopped)| (diagnosis.cause, std::cmp::Reverse(stopped.len())));
    let (mut lines, mut totals) = (Vec::new(), Vec::new());
    for of_cause in faults.chunk_by(|one, next| one.0.cause == next.0.cause) {
        let cause = of_cause[0].0.cause.name();
        totals.push(format!("{} {cause}", count_pods(of_cause)));
        let (shown, rest) = of_cause.split_at(of_cause.len().min(MOST_FAULTS));
        lines.push(format!("{cause}: {}", plural(count_pods(of_cause), "pod")));
        for (diagnosis, stopped) in shown {
            lines.extend(entry(diagnosis, stopped, facts));
            lines.push(String::new());
        }
        if !rest.is_empty() {
            let more = plural(count_pods(rest), "more pod");
            lines.extend([format!("  and {more}, which -n or --format json shows"), String::new()]);
        }
    }
    lines.extend(facts.policy.iter().map(|policy| format!("The policy is from {}.", policy.place)));
    lines.extend(facts.unseen.iter().map(|unseen| format!("Could not read {unseen}")));
    let pods = plural(count_pods(&faults), "pod");
    lines.push(format!("{pods} cannot pull: {}.", totals.join(", ")));
    lines
}

fn count_pods(faults: &[(Diagnosis, Vec<Waiting<'_>>)]) -> usize {
    let pods = faults.iter().flat_map(|(_, stopped)| stopped).map(|(pod, _)| &pod.uid);
    pods.collect::<BTreeSet<_>>().len()
}

fn entry(diagnosis: &Diagnosis, stopped: &[Waiting<'_>], facts: &Facts) -> Vec<String> {
    let row = |(pod, pull): &Waiting<'_>| {
        format!("{}/{} ({}) {}", pod.namespace, pod.name, pull.container, redacted(&pull.image, []))
    };
    let mut rows: Vec<_> = stopped.iter().take(MOST_CONTAINERS).map(row).collect();
    let more = stopped.len() - rows.len();
    rows.extend((more > 0).then(|| format!("and {more} more")));
    let error = Vec::from_iter(stopped.iter().find_map(|waiting| error(*waiting, facts)));
    let Diagnosis { why, probe, policy, fix, .. } = diagnosis;
    let parts = [
        ("pod", &rows),
        ("error", &error),
        ("why", why),
        ("probe", probe),
        ("policy", policy),
        ("fix", fix),
    ];
    let mut lines = Vec::new();
    for (label, part) in parts {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        lines.extend(labels.zip(part).map(|(label, line)| format!("  {label:<7}{line}")));
    }
    lines
}

/// The node's own words. A registry may echo what it was sent.
fn error((pod, pull): Waiting<'_>, facts: &Facts) -> Option<String> {
    let logins =
        facts.logins(pod).into_iter().map(|(_, login)| login).filter(|login| !login.is_blank());
    let passwords: Vec<_> = logins
        .flat_map(|login| {
            let header =
                BASE64_STANDARD_NO_PAD.encode(format!("{}:{}", login.user, login.password));
            [header, login.password.clone()]
        })
        .collect();
    let text = redacted(&pull.answer.as_ref()?.text, passwords.iter().map(String::as_str));
    Some(match text.char_indices().nth_back(LONGEST_ERROR) {
        Some((start, _)) => format!("...{}", &text[start..]),
        None => text,
    })
}

fn data((pod, pull): Waiting<'_>, facts: &Facts) -> String {
    let Diagnosis { cause, why, probe, policy, fix } = diagnose(pod, pull, facts);
    inert_json(&json!({
        "namespace": pod.namespace, "name": pod.name, "container": pull.container,
        "image": redacted(&pull.image, []), "node": pod.node, "cause": cause.name(),
        "error": error((pod, pull), facts),
        "help": ([why, probe, policy, fix].concat().join("\n")),
    }))
}
