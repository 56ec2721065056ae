//! credhook's CPU for a request, beside nginx's. All load goes to servers started here, on
//! loopback.

use std::process::Command;
use std::time::Duration;

use cluster_tests::{ControlPlane, Credhook, Daemon, Scratch, free_port, http_agent};

use crate::measure::{Cost, brief, median, tool};
use crate::tenants::{NAMESPACE, REVIEW, add_namespace_with_secrets, patching_credhook};

const CONNECTIONS: usize = 16;
const REQUESTS_A_ROUND: usize = 16_000;
const ROUNDS: usize = 7;

pub fn against_nginx() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    add_namespace_with_secrets(cluster.admin(), NAMESPACE, "credhook");
    let (credhook, answer) = patching_credhook(cluster.admin());
    let (scratch, authority) = (Scratch::create(), credhook.authority.pem());
    let (nginx, nginx_address) = start_nginx(&scratch, &credhook, &answer);
    let round =
        |_| (cpu_per_review(&credhook), cpu_per_request(&nginx, &nginx_address, &authority));
    let (ours, theirs) = (0..ROUNDS).map(round).unzip();
    let (ours, theirs) = (Cost::of(&credhook.daemon, median(ours)), median(theirs));
    println!(
        "| credhook adding a pull secret and a key, CPU a request | {ours} \
         | nginx answering a constant | {} | {:.2}× the CPU | at most 2.5×, under 25 MiB |",
        brief(theirs),
        ours.time.div_duration_f64(theirs),
    );
}

pub fn cpu_per_review(credhook: &Credhook) -> Duration {
    cpu_per_request(&credhook.daemon, &credhook.address, &credhook.authority.pem())
}

/// The CPU time that `server` spends on each request of one round.
fn cpu_per_request(server: &Daemon, address: &str, authority_pem: &str) -> Duration {
    let (url, before) = (format!("https://{address}/mutate?timeout=5s"), server.cpu_time());
    let connection = || {
        let agent = http_agent(authority_pem);
        for _ in 0..REQUESTS_A_ROUND / CONNECTIONS {
            let request = agent.post(&url).content_type("application/json");
            let answer = request.send(REVIEW).unwrap().body_mut().read_to_string().unwrap();
            assert!(answer.contains("JSONPatch"));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..CONNECTIONS {
            scope.spawn(connection);
        }
    });
    (server.cpu_time() - before) / REQUESTS_A_ROUND as u32
}

/// One process with the default access log, which gives every request `answer`.
fn start_nginx(scratch: &Scratch, credhook: &Credhook, answer: &str) -> (Daemon, String) {
    let (address, identity) = (format!("127.0.0.1:{}", free_port()), credhook.authority.issue());
    scratch.write("tls.crt", identity.certificate);
    scratch.write("tls.key", identity.key);
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|module| format!("{module}_temp_path tmp;"))
        .concat();
    let config = format!(
        "daemon off; master_process off; user root; pid nginx.pid; events {{}}
        http {{
          access_log access.log; {temporary} keepalive_requests 1000000;
          server {{
            listen {address} ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key;
            return 200 '{answer}';
          }}
        }}"
    );
    let mut command = Command::new(tool("nginx"));
    command.args(["-e", "stderr", "-p"]).arg(scratch.path(""));
    command.arg("-c").arg(scratch.write("nginx.conf", config));
    let mut nginx = Daemon::start(&mut command, &scratch.path("log"));
    nginx.wait_until("nginx listens", |_| std::net::TcpStream::connect(&address).ok());
    (nginx, address)
}
