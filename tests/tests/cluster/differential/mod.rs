//! Random CRDs, objects, strings and schema changes go to both the engine and a real API server,
//! which must agree.
//!
//! `DIFFERENTIAL_CASES` sets how many cases each test tries, and `DIFFERENTIAL_SEED` which ones.

mod changes;
mod crds;
mod faults;
mod objects;
mod random;
mod schemas;
mod server;
mod strings;
mod texts;
mod updates;
mod values;
mod versions;

use std::collections::BTreeMap;

use cluster_tests::Reply;
use crdlint_schema::{Admission, ApiServer, Crd};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn cases() -> u64 {
    setting("DIFFERENTIAL_CASES", 300)
}

/// Where both refuse and the model claims to know the words, they are the server's. The keys of a map
/// are reported in a random order, so the order is left to the tests of `suites`.
fn is_worded_alike(
    model: &ApiServer,
    crd: &Crd,
    ours: &Admission,
    reply: &Reply,
) -> Result<(), String> {
    let Some((rejection, said)) = model.rejection(crd, ours).zip(reply.body["message"].as_str())
    else {
        return Ok(());
    };
    let parts = |message: &str| {
        let mut parts: Vec<_> = message.split([' ', ',', '[', ']']).map(str::to_owned).collect();
        parts.sort();
        parts
    };
    let is_claimed = ours.unchecked.is_empty() && rejection.says(said).is_some();
    // Whether a comparison is false or has no overload may depend on the order of a Go map.
    if is_claimed && !said.contains("no such overload") && parts(said) != parts(&rejection.message)
    {
        return Err(format!("engine: {}\nserver: {said}", rejection.message));
    }
    Ok(())
}

/// The cases of one test so far.
#[derive(Default)]
struct Tally {
    outcomes: BTreeMap<&'static str, u64>,
    disagreements: Vec<String>,
}

impl Tally {
    fn wants_more(&self) -> bool {
        self.cases() < cases()
    }

    fn cases(&self) -> u64 {
        self.outcomes.values().sum::<u64>() + self.disagreements.len() as u64
    }

    /// Takes the outcome that both sides agree on, or else what each said.
    fn record(&mut self, case: Result<&'static str, String>) {
        match case {
            Ok(outcome) => *self.outcomes.entry(outcome).or_default() += 1,
            Err(disagreement) => self.disagreements.push(disagreement),
        }
    }

    /// Fails on any disagreement, shortest first, or if the cases never had one of the `expected`
    /// outcomes.
    fn finish(mut self, what: &str, expected: &[&str]) {
        const MOST_SHOWN: usize = 12;
        let count = self.disagreements.len();
        println!("{what}: {} cases, {count} disagreements, {:?}", self.cases(), self.outcomes);
        self.disagreements.sort_by_key(String::len);
        self.disagreements.truncate(MOST_SHOWN);
        assert!(
            count == 0,
            "{count} disagreements, such as:\n\n{}",
            self.disagreements.join("\n\n")
        );
        for outcome in expected {
            assert!(self.outcomes.contains_key(outcome), "no case was {outcome}");
        }
    }
}
