//! Is the CRD accepted?

use crdlint_schema::{ApiServer, Crd};

use super::random::Random;
use super::server::Server;
use super::{Tally, faults, schemas};

#[test]
fn v1_crds_are_accepted_alike() {
    Server::v1().into_iter().for_each(compare);
}

#[test]
fn v1beta1_crds_are_accepted_alike() {
    Server::v1beta1().into_iter().for_each(compare);
}

fn compare(server: Server) {
    let (mut random, mut tally) = (Random::seeded(), Tally::default());
    while tally.wants_more() {
        let mut crd = schemas::crd(&mut random, server.api);
        // Mostly start from a valid one, so that the edits decide the answer.
        while random.percent(90) && !ApiServer::default().problems(&Crd::from_json(&crd)).is_empty()
        {
            crd = schemas::crd(&mut random, server.api);
        }
        for _ in 0..=u8::from(random.percent(30)) {
            let edit = if random.percent(70) { faults::edit_schema } else { faults::edit_around };
            edit(&mut random, &mut crd);
        }
        let (problems, reply) =
            (ApiServer::default().problems(&Crd::from_json(&crd)), server.try_crd(&crd));
        tally.record(match (problems.is_empty(), reply.is_ok()) {
            (true, true) => Ok("accepted"),
            (false, false) => Ok("refused"),
            _ => Err(format!(
                "{crd}\nengine: {problems:?}\nserver: {}",
                reply.body.get("message").unwrap_or(&reply.body)
            )),
        });
    }
    tally.finish(&format!("{:?} CRDs", server.api), &["accepted", "refused"]);
}
