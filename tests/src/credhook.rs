//! A running `credhook serve`, on loopback.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Command;

use serde_json::Value;

use crate::{Authority, Client, Daemon, Scratch, eventually, http_agent, program, wait_until};

/// One credhook process, with a certificate in files.
pub struct Credhook {
    /// The process.
    pub daemon: Daemon,
    /// Its files: `policy.yaml`, and `tls.crt` and `tls.key` behind the symlink `tls`.
    pub scratch: Scratch,
    /// What signed its first certificate.
    pub authority: Authority,
    /// Where it takes reviews, as `IP:PORT`.
    pub address: String,
    ops_address: String,
    agent: ureq::Agent,
}

impl Credhook {
    /// Starts it with no cluster, and waits until it is ready.
    pub fn standalone(policy: &str) -> Self {
        Self::start(policy, None).when_ready()
    }

    /// Starts it as this identity, or else standalone, and waits only until it listens.
    pub fn start(policy: &str, identity: Option<&Client>) -> Self {
        Self::start_with(policy, identity, |_| ())
    }

    /// Like [`start`](Self::start), with more flags or variables.
    pub fn start_with(
        policy: &str,
        identity: Option<&Client>,
        adjust: impl FnOnce(&mut Command),
    ) -> Self {
        let (scratch, authority) = (Scratch::create(), Authority::generate());
        let serving = authority.issue();
        swap_certificate(&scratch, &serving.certificate, &serving.key);
        let mut command = Self::command();
        command.args(["serve", "--listen=127.0.0.1:0", "--ops-listen=127.0.0.1:0"]);
        command.arg("--drain-delay=3").arg("--policy").arg(scratch.write("policy.yaml", policy));
        command.arg("--tls-cert").arg(scratch.path("tls/tls.crt"));
        command.arg("--tls-key").arg(scratch.path("tls/tls.key"));
        command.arg("--name").arg(Self::installation());
        match identity {
            Some(client) => command.env("KUBECONFIG", scratch.write("config", client.kubeconfig())),
            None => command.arg("--standalone"),
        };
        adjust(&mut command);
        Self::run(command, scratch, authority)
    }

    /// The `--name` of those that this test starts. Replicas of one name share their Secrets.
    pub fn installation() -> String {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        format!("credhook-{:x}", hasher.hash_one(std::thread::current().id()))
    }

    /// The program, with no way to Google or to a metadata server.
    pub fn command() -> Command {
        let mut command = Command::new(program("credhook"));
        // Nothing listens there, and an API server on loopback must not need the proxy.
        command.env_clear().env("HTTPS_PROXY", "http://127.0.0.1:1");
        command.env("GCE_METADATA_HOST", "127.0.0.1:1");
        command
    }

    /// Runs a `serve` command, and waits only until it listens.
    pub(crate) fn run(mut command: Command, scratch: Scratch, authority: Authority) -> Self {
        let mut daemon = Daemon::start(&mut command, &scratch.path("log"));
        let line =
            daemon.wait_until("credhook listens", |daemon| logged(daemon, "listening").pop());
        let field = |key: &str| line[key].as_str().expect("an address").to_owned();
        let (address, ops_address) = (field("listen"), field("ops_listen"));
        Self {
            daemon,
            agent: http_agent(&authority.pem()),
            scratch,
            authority,
            address,
            ops_address,
        }
    }

    /// Waits until `/readyz` says so.
    #[must_use]
    pub fn when_ready(self) -> Self {
        wait_until("credhook is ready", || self.probe("/readyz").0 == 200);
        self
    }

    /// Replaces the certificate as the kubelet does, by moving a symlink.
    pub fn swap_certificate(&self, certificate: &str, key: &str) {
        swap_certificate(&self.scratch, certificate, key);
    }

    /// The status and text of one of its plain HTTP endpoints.
    pub fn probe(&self, path: &str) -> (u16, String) {
        status_and_text(self.agent.get(format!("http://{}{path}", self.ops_address)).call())
    }

    /// Posts a body to `/mutate` or `/validate`.
    pub fn post(&self, path: &str, body: impl ureq::AsSendBody) -> (u16, String) {
        status_and_text(self.agent.post(format!("https://{}{path}", self.address)).send(body))
    }

    /// The sum of the series that start with `prefix`, such as `credhook_requests_total{`.
    pub fn metric(&self, prefix: &str) -> f64 {
        let text = self.probe("/metrics").1;
        let series = text.lines().filter(|line| line.starts_with(prefix));
        series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    }

    /// Waits for a log line with this message, and returns the latest.
    pub fn wait_for_log(&self, message: &str) -> Value {
        eventually(&format!("credhook logs {message:?}"), || logged(&self.daemon, message).pop())
    }

    /// Registers `/mutate` or `/validate`. `webhook` has the `rules` and the selectors.
    pub fn register(&self, admin: &Client, name: &str, path: &str, webhook: Value) {
        let url = format!("https://{}{path}", self.address);
        crate::webhooks::register(admin, name, &url, &self.authority, webhook);
    }
}

impl Drop for Credhook {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.daemon.log();
            let last: Vec<_> = log.lines().rev().take(20).collect();
            eprintln!("credhook's log, latest first:\n{}", last.join("\n"));
        }
    }
}

fn logged(daemon: &Daemon, message: &str) -> Vec<Value> {
    let log = daemon.log();
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines.filter(|line| line["message"] == message).collect()
}

fn swap_certificate(scratch: &Scratch, certificate: &str, key: &str) {
    let version = crate::unique("version");
    scratch.write(&format!("{version}/tls.crt"), certificate);
    scratch.write(&format!("{version}/tls.key"), key);
    std::os::unix::fs::symlink(&version, scratch.path("next")).expect("a new symlink");
    std::fs::rename(scratch.path("next"), scratch.path("tls")).expect("the symlink moves");
}

/// The status is 0 if there was no answer.
fn status_and_text(result: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> (u16, String) {
    let read = |mut response: ureq::http::Response<ureq::Body>| {
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    };
    result.and_then(read).unwrap_or_else(|error: ureq::Error| (0, error.to_string()))
}
