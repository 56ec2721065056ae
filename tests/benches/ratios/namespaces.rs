//! credhook in a cluster of 1,000 namespaces, and of 10,000.

use std::ops::Range;
use std::time::Instant;

use cluster_tests::{Client, ControlPlane, Credhook, eventually, pull_secret, secrets_in, unique};
use serde_json::json;

use crate::measure::{Cost, median, print_growth};
use crate::tenants::{NAMESPACE, add_namespace, add_namespace_with_secrets, patching_credhook};
use crate::throughput::cpu_per_review;

struct Costs {
    start: Cost,
    review: Cost,
    sync: Cost,
}

pub fn scale() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin();
    add_namespace_with_secrets(admin, NAMESPACE, "credhook");
    let (small, large) = (after_adding(admin, 0..1000), after_adding(admin, 1000..10_000));
    print_growth("namespaces, from 1,000: time until credhook is ready", small.start, large.start);
    print_growth("the same: CPU a request", small.review, large.review);
    print_growth("the same: CPU to copy a Secret into each", small.sync, large.sync);
}

fn after_adding(admin: &Client, tenants: Range<usize>) -> Costs {
    for number in tenants.clone() {
        add_namespace(admin, &format!("tenant-{number}"), "credhook");
    }
    let began = Instant::now();
    let (credhook, _) = patching_credhook(admin);
    let start = Cost::of(&credhook.daemon, began.elapsed());
    let per_review = median((0..3).map(|_| cpu_per_review(&credhook)).collect());
    let review = Cost::of(&credhook.daemon, per_review);
    drop(credhook);
    Costs { start, review, sync: copy_a_secret(admin, tenants.end) }
}

fn copy_a_secret(admin: &Client, tenants: usize) -> Cost {
    let secret = unique("copied");
    admin.create(&secrets_in(NAMESPACE), &pull_secret(&secret)).ok();
    let rule = json!({
        "secret": secret, "source": {"copyFrom": NAMESPACE},
        "namespaceSelector": {"matchLabels": {"served-by": "credhook"}},
    });
    let credhook = Credhook::start(&json!({"pullSecrets": [rule]}).to_string(), Some(admin));
    let copies = || credhook.daemon.log().matches("pull secret created").count();
    eventually("each namespace has its copy", || (copies() == tenants).then_some(()));
    Cost::of(&credhook.daemon, credhook.daemon.cpu_time())
}
