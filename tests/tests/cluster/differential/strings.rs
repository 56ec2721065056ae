//! Formats and patterns. The server names each fault in a request, so one request holds many cases.

use cluster_tests::{Reply, object_of};
use crdlint_schema::{Api, ApiServer, Crd};
use serde_json::{Value, json};

use super::random::Random;
use super::server::{Installed, Server};
use super::{Tally, schemas, texts};

const PATTERNS_A_CRD: usize = 300;
const STRINGS_A_FIELD: usize = 12;

#[test]
fn formats_accept_the_same_strings() {
    let Some(server) = Server::v1() else { return };
    let (mut random, mut tally) = (Random::seeded(), Tally::default());
    let installed =
        server.install(&string_lists("format", texts::FORMATS.iter().map(|(name, _)| *name)));
    while tally.wants_more() {
        for (field, (_, samples)) in texts::FORMATS.iter().enumerate() {
            compare_strings(&installed, field, || texts::mutated(&mut random, samples), &mut tally);
        }
    }
    tally.finish("formats", &["accepted", "refused"]);
}

#[test]
fn patterns_parse_and_match_alike() {
    let Some(server) = Server::v1() else { return };
    let (mut random, mut parsing, mut matching) =
        (Random::seeded(), Tally::default(), Tally::default());
    while parsing.wants_more() {
        let patterns: Vec<_> = (0..PATTERNS_A_CRD).map(|_| texts::pattern(&mut random)).collect();
        let valid = compare_syntax(server, &patterns, &mut parsing);
        let installed = server.install(&string_lists("pattern", valid.iter().copied()));
        for field in 0..valid.len() {
            compare_strings(&installed, field, || texts::subject(&mut random), &mut matching);
        }
    }
    matching.finish("pattern matches", &["accepted", "refused"]);
    parsing.finish("pattern syntax", &["accepted", "refused"]);
}

/// A CRD whose fields `f0`, `f1`… are lists of strings, each with one value of `keyword`.
fn string_lists<'a>(keyword: &str, values: impl Iterator<Item = &'a str>) -> Value {
    let list = |(field, value)| {
        (format!("f{field}"), json!({"type": "array", "items": {"type": "string", keyword: value}}))
    };
    schemas::crd_with(Api::V1, vec![object_of(values.enumerate().map(list).collect())])
}

/// Returns the patterns that both sides accept.
fn compare_syntax<'a>(server: Server, patterns: &'a [String], tally: &mut Tally) -> Vec<&'a str> {
    let crd = string_lists("pattern", patterns.iter().map(String::as_str));
    let (problems, reply) =
        (ApiServer::default().problems(&Crd::from_json(&crd)), server.try_crd(&crd));
    let mut valid = Vec::new();
    for (field, pattern) in patterns.iter().enumerate() {
        let ours = problems
            .iter()
            .any(|problem| problem.path.to_string().contains(&format!(".f{field}.")));
        let outcome = agree(ours, blames(&reply, &format!("[f{field}]")), pattern);
        if outcome == Ok("accepted") {
            valid.push(pattern.as_str());
        }
        tally.record(outcome);
    }
    valid
}

fn compare_strings(
    installed: &Installed,
    field: usize,
    mut text: impl FnMut() -> String,
    tally: &mut Tally,
) {
    let (spec, key) = (&installed.document["spec"], format!("f{field}"));
    let texts: Vec<_> = (0..STRINGS_A_FIELD).map(|_| text()).collect();
    let api_version = format!("{}/v1", spec["group"].as_str().unwrap());
    let object = json!({
        "apiVersion": api_version, "kind": "Widget", "metadata": {"name": "w"}, &key: texts,
    });
    let (ours, reply) =
        (ApiServer::default().admit(&installed.model, &object), installed.try_object(&object));
    let schema = &spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"][&key]["items"];
    for (index, text) in texts.iter().enumerate() {
        let place = format!("{key}[{index}]");
        let refused = ours.violations.iter().any(|violation| violation.path.to_string() == place);
        let outcome = agree(refused, blames(&reply, &place), &format!("{text:?} as {schema}"));
        tally.record(if ours.unchecked.is_empty() { outcome } else { Ok("not checked") });
    }
}

fn blames(reply: &Reply, place: &str) -> bool {
    let mut causes = reply.body["details"]["causes"].as_array().into_iter().flatten();
    causes.any(|cause| cause["field"].as_str().is_some_and(|field| field.contains(place)))
}

fn agree(engine_refuses: bool, server_refuses: bool, case: &str) -> Result<&'static str, String> {
    match (engine_refuses, server_refuses) {
        (false, false) => Ok("accepted"),
        (true, true) => Ok("refused"),
        (true, false) => Err(format!("only the engine refuses {case}")),
        (false, true) => Err(format!("only the server refuses {case}")),
    }
}
