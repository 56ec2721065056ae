//! Is the object accepted, what is pruned, and what is stored?

use std::collections::BTreeSet;

use cluster_tests::Reply;
use crdlint_manifest::{Path, Segment};
use crdlint_schema::{Admission, Api, ApiServer, Crd, PrunedBy};
use serde_json::{Value, json};

use super::random::{Random, merge};
use super::server::{Installed, Server};
use super::{Tally, faults, is_worded_alike, schemas, values};

const CRDS_A_BATCH: usize = 10;
const OBJECTS_A_CRD: usize = 30;

#[test]
fn v1_objects_are_stored_alike() {
    Server::v1().into_iter().for_each(compare);
}

#[test]
fn v1beta1_objects_are_stored_alike() {
    Server::v1beta1().into_iter().for_each(compare);
}

fn compare(server: Server) {
    let (mut random, mut tally) = (Random::seeded(), Tally::default());
    while tally.wants_more() {
        let batch: Vec<_> = (0..CRDS_A_BATCH)
            .map(|_| server.install(&valid_crd(&mut random, server.api)))
            .collect();
        for installed in &batch {
            for _ in 0..OBJECTS_A_CRD {
                tally.record(judge(installed, &values::object(&mut random, &installed.document)));
            }
        }
    }
    tally.finish(&format!("{:?} objects", server.api), &["kept", "pruned", "refused"]);
}

/// Half have had an edit that leaves them valid, for the odd schemas that nobody would generate on
/// purpose.
pub fn valid_crd(random: &mut Random, api: Api) -> Value {
    loop {
        let mut crd = schemas::crd(random, api);
        if random.percent(60) {
            faults::edit_schema(random, &mut crd);
        }
        if ApiServer::default().problems(&Crd::from_json(&crd)).is_empty() {
            return crd;
        }
    }
}

fn judge(installed: &Installed, object: &Value) -> Result<&'static str, String> {
    let (model, crd) = (ApiServer::default(), &installed.model);
    let ours = model.admit(crd, object);
    let (reply, api) = (installed.try_object(object), installed.model.api);
    // The words of 1.21 are not modelled.
    let words = if api == Api::V1 { is_worded_alike(&model, crd, &ours, &reply) } else { Ok(()) };
    words
        .and_then(|()| outcome(&ours, reply, api))
        .map_err(|difference| format!("{}\n{object}\n{difference}", installed.document["spec"]))
}

fn outcome(ours: &Admission, reply: Reply, api: Api) -> Result<&'static str, String> {
    match (ours.violations.is_empty(), reply.is_ok()) {
        (true, true) => {}
        (false, false) => return Ok("refused"),
        (true, false) if !ours.unchecked.is_empty() => return Ok("not checked"),
        _ => {
            return Err(format!(
                "engine: {:?}\nserver: {}",
                ours.violations, reply.body["message"]
            ));
        }
    }
    let unknown = ours.pruned.iter().filter(|pruned| pruned.by == PrunedBy::Request);
    let unknown: BTreeSet<_> = unknown.map(|pruned| dotted(&pruned.path)).collect();
    // 1.21 does not warn.
    if api == Api::V1 && unknown != warned(&reply) {
        return Err(format!("engine prunes {unknown:?}\nserver prunes {:?}", warned(&reply)));
    }
    let mut stored = reply.body;
    merge(
        &mut stored["metadata"],
        json!({"uid": null, "creationTimestamp": null, "generation": null, "managedFields": null}),
    );
    if stored != ours.stored {
        return Err(format!("engine stores {}\nserver stores {stored}", ours.stored));
    }
    Ok(if ours.pruned.is_empty() { "kept" } else { "pruned" })
}

/// The fields that the server warns are unknown. It writes a map's key as `.key` or as `[key]`.
pub fn warned(reply: &Reply) -> BTreeSet<String> {
    let paths =
        reply.warnings.iter().filter_map(|warning| warning.split_once(r#"unknown field \""#));
    paths.map(|(_, path)| path.replace('[', ".").replace([']', '\\', '"'], "")).collect()
}

fn dotted(path: &Path) -> String {
    let steps = path.segments().iter().map(|segment| match segment {
        Segment::Key(key) => key.clone(),
        Segment::Index(index) => index.to_string(),
        Segment::AnyItem | Segment::AnyValue => "*".to_owned(),
    });
    steps.collect::<Vec<_>>().join(".")
}
