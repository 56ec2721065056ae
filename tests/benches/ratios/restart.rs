//! credhook's memory when it starts among many large Secrets.

use cluster_tests::{ControlPlane, Credhook, eventually, secrets_in};
use serde_json::json;

use crate::tenants::add_namespace;

const NAMESPACES: usize = 2000;
/// Every key is this large, and its pull secret is over twice that.
const KEY_BYTES: usize = 32 << 10;
/// So many of them, in a row, are as large as a pull secret's limit of 1 MiB allows.
const HUGE_KEYS: usize = 100;
const HUGE_KEY_BYTES: usize = 400 << 10;

const POLICY: &str = "
pullSecrets:
- secret: pull
  images: [gcr.io/a]
  namespaceSelector: {matchLabels: {served-by: credhook}}
  source: {gcpKey: user-gcp-sa}
gcpCredentials: [{key: {secret: user-gcp-sa}}]";

pub fn among_large_secrets() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin();
    for number in 0..NAMESPACES {
        let name = format!("tenant-{number:04}");
        add_namespace(admin, &name, "credhook");
        let size = if number >= NAMESPACES - HUGE_KEYS { HUGE_KEY_BYTES } else { KEY_BYTES };
        let key = json!({"type": "service_account", "private_key": "k".repeat(size)});
        let data = json!({"user-gcp-sa.json": key.to_string()});
        let secret = json!({"metadata": {"name": "user-gcp-sa"}, "stringData": data});
        admin.create(&secrets_in(&name), &secret).ok();
    }
    let peak_once_synced = || {
        let credhook = Credhook::start(POLICY, Some(admin));
        // In steps, since the whole may take longer than one wait allows.
        for goal in (0..=NAMESPACES).step_by(200) {
            let copies = || credhook.daemon.log().matches("pull secret created").count();
            let is_ready = || credhook.probe("/readyz").0 == 200;
            eventually("the sync goes on", || (is_ready() || copies() >= goal).then_some(()));
        }
        credhook.when_ready().daemon.peak_mebibytes()
    };
    let (first, again) = (peak_once_synced(), peak_once_synced());
    println!(
        "\nAmong {NAMESPACES} namespaces with large Secrets, credhook takes {first:.0} MiB to sync them \
         and {again:.0} MiB to restart. The target is under 64 MiB."
    );
}
