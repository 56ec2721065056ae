//! A mock on loopback of Google's metadata server, and of the service that impersonates accounts.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::proxy::start_tunnels;
use crate::{Authority, Request, Scratch, serve};

/// The mock, which runs until the test process ends.
pub struct Google {
    metadata: SocketAddr,
    proxy: String,
    scratch: Scratch,
    state: Arc<Mutex<State>>,
}

/// What the mock does, and what it was asked.
pub struct State {
    /// Whether impersonation is denied.
    pub refuses: bool,
    /// Whether it is granted, with no token in the answer.
    pub is_empty: bool,
    /// When the tokens end, in RFC 3339.
    pub expiry: String,
    /// Each request that was granted. The first got `token-1`.
    pub granted: Vec<Request>,
}

impl Google {
    /// What the metadata server hands out.
    pub const OWN_TOKEN: &str = "credhooks-own";

    /// Starts it.
    pub fn start() -> Self {
        let metadata = serve(None, |request| {
            let token = json!({"access_token": Self::OWN_TOKEN, "token_type": "Bearer", "expires_in": 3600});
            if request.target.contains("universe") { "googleapis.com".into() } else { token }
        });
        let expiry = "2999-01-01T00:00:00Z".into();
        let state = State { refuses: false, is_empty: false, expiry, granted: Vec::new() };
        let state = Arc::new(Mutex::new(state));
        let (authority, scratch, shared) =
            (Authority::generate(), Scratch::create(), state.clone());
        scratch.write("ca.crt", authority.pem());
        let identity = authority.issue_for(&["iamcredentials.googleapis.com"]);
        let iam =
            serve(Some(identity), move |request| shared.lock().expect("no panic").answer(request));
        Self { metadata, proxy: start_tunnels(Some(iam), |_| ()), scratch, state }
    }

    /// Leads all of a program's calls to Google here.
    pub fn stand_in(&self, command: &mut Command) {
        command.env("GCE_METADATA_HOST", self.metadata.to_string()).env("HTTPS_PROXY", &self.proxy);
        command.env("SSL_CERT_FILE", self.scratch.path("ca.crt"));
    }

    /// To read or change.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic")
    }
}

impl State {
    fn answer(&mut self, request: Request) -> Value {
        if self.refuses {
            let message = "Permission 'iam.serviceAccounts.getAccessToken' denied";
            return json!({"error": {"code": 403, "message": message, "status": "PERMISSION_DENIED"}});
        }
        if self.is_empty {
            return json!({"accessToken": "", "expireTime": self.expiry});
        }
        self.granted.push(request);
        json!({"accessToken": format!("token-{}", self.granted.len()), "expireTime": self.expiry})
    }
}
