//! A real etcd and kube-apiserver on loopback. There are no controllers, scheduler or nodes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::{Authority, Client, Daemon, Scratch, find_tool, free_port, skip};

/// A running control plane, which stops when dropped or when the test process ends.
pub struct ControlPlane {
    admin: Client,
    api_server_command: Command,
    api_server: Option<Daemon>,
    _etcd: Daemon,
    scratch: Scratch,
}

struct Binaries {
    etcd: PathBuf,
    api_server: PathBuf,
}

impl Binaries {
    fn current() -> Option<Self> {
        let found = find_tool("etcd").zip(find_tool("kube-apiserver"));
        Self::or_skip(found, "etcd and kube-apiserver are in neither KUBEBUILDER_ASSETS nor PATH")
    }

    fn v1beta1() -> Option<Self> {
        let directory = std::env::var_os("KUBEBUILDER_ASSETS_V1BETA1").map(PathBuf::from);
        let find = |name| Some(directory.as_ref()?.join(name)).filter(|path| path.is_file());
        let found = find("etcd").zip(find("kube-apiserver"));
        Self::or_skip(found, "KUBEBUILDER_ASSETS_V1BETA1 holds no etcd and kube-apiserver 1.21")
    }

    fn or_skip(found: Option<(PathBuf, PathBuf)>, missing: &str) -> Option<Self> {
        if found.is_none() {
            skip(&format!("{missing}; scripts/test installs them"));
        }
        found.map(|(etcd, api_server)| Self { etcd, api_server })
    }
}

impl ControlPlane {
    /// The control plane that tests share; `None`, after saying so, where it cannot run.
    ///
    /// Keep to names of your own (see [`unique`](crate::unique)), and scope any webhook to them.
    pub fn shared() -> Option<&'static Self> {
        static SHARED: OnceLock<ControlPlane> = OnceLock::new();
        Binaries::current().map(|binaries| SHARED.get_or_init(|| Self::launch(&binaries, &[])))
    }

    /// Like [`shared`](Self::shared), but Kubernetes 1.21, the last to serve v1beta1 CRDs.
    pub fn shared_v1beta1() -> Option<&'static Self> {
        static SHARED: OnceLock<ControlPlane> = OnceLock::new();
        Binaries::v1beta1().map(|binaries| SHARED.get_or_init(|| Self::launch(&binaries, &[])))
    }

    /// A control plane for one test alone, with more kube-apiserver flags. Slow to start.
    pub fn private(flags: &[&str]) -> Option<Self> {
        Binaries::current().map(|binaries| Self::launch(&binaries, flags))
    }

    /// A client that may do anything.
    pub fn admin(&self) -> &Client {
        &self.admin
    }

    /// The path of the administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.scratch.path("kubeconfig")
    }

    /// Kills the API server; etcd keeps the data.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Starts the API server, on the same port every time, and waits until it is ready.
    pub fn start_api_server(&mut self) {
        let log = self.scratch.path("kube-apiserver.log");
        let mut daemon = Daemon::start(&mut self.api_server_command, &log);
        let is_up = |path| self.admin.get(path).is_ok();
        daemon.wait_until("the API server is ready", |_| {
            (is_up("/readyz") && is_up("/api/v1/namespaces/default")).then_some(())
        });
        self.api_server = Some(daemon);
    }

    fn launch(binaries: &Binaries, flags: &[&str]) -> Self {
        let scratch = Scratch::create();
        let (etcd, etcd_url) = start_etcd(&binaries.etcd, &scratch);
        let (authority, port) = (Authority::generate(), free_port());
        // Any unguessable text serves as a token, and a key is one.
        let token = authority.issue().key.lines().nth(2).expect("PEM has lines").to_owned();
        let admin = Client::new(&format!("https://127.0.0.1:{port}"), &authority.pem(), &token);
        scratch.write("kubeconfig", admin.kubeconfig());

        let mut command = Command::new(&binaries.api_server);
        command.args([format!("--etcd-servers={etcd_url}"), format!("--secure-port={port}")]);
        for (flag, contents) in credential_files(&authority, &token) {
            command.arg(format!("--{flag}")).arg(scratch.write(flag, contents));
        }
        command.args(API_SERVER_FLAGS).args(flags);

        let mut plane =
            Self { admin, api_server_command: command, api_server: None, _etcd: etcd, scratch };
        plane.start_api_server();
        plane
    }
}

const API_SERVER_FLAGS: [&str; 7] = [
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/24",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--authorization-mode=RBAC",
    "--allow-privileged",
];

/// The files that kube-apiserver needs, by the flag that names each.
fn credential_files(authority: &Authority, token: &str) -> [(&'static str, String); 5] {
    let serving = authority.issue();
    let signing = rcgen::KeyPair::generate().expect("a key");
    [
        ("tls-cert-file", serving.certificate),
        ("tls-private-key-file", serving.key),
        ("token-auth-file", format!("{token},admin,admin,system:masters\n")),
        ("service-account-key-file", signing.public_key_pem()),
        ("service-account-signing-key-file", signing.serialize_pem()),
    ]
}

fn start_etcd(binary: &Path, scratch: &Scratch) -> (Daemon, String) {
    let address = format!("127.0.0.1:{}", free_port());
    let url = format!("http://{address}");
    let mut command = Command::new(binary);
    command.arg("--data-dir").arg(scratch.path("etcd")).arg("--unsafe-no-fsync");
    command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
    command.args(["--listen-peer-urls", "http://127.0.0.1:0"]);
    let mut daemon = Daemon::start(&mut command, &scratch.path("etcd.log"));
    daemon.wait_until("etcd listens", |_| std::net::TcpStream::connect(&address).ok());
    (daemon, url)
}
