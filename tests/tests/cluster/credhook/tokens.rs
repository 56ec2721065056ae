//! `source.accessToken`, against a mock of Google on loopback.

use cluster_tests::{
    Client, ControlPlane, Credhook, Google, Scratch, eventually, secrets_in, serve, unique,
    wait_until,
};
use serde_json::{Value, json};

use super::fixture::{wait_for_event, wait_for_secret};
use crate::chart::fixture::decoded;

const ACCOUNT: &str = "puller@acme-ml.iam.gserviceaccount.com";

/// A namespace, and a pull secret of the same name that it is to get.
struct Team {
    admin: Client,
    google: Google,
    name: String,
}

impl Team {
    fn new() -> Option<Self> {
        let (admin, name) = (ControlPlane::shared()?.admin().clone(), unique("keyless"));
        admin.add_namespace(&name, &json!({&name: "yes"}));
        Some(Self { admin, google: Google::start(), name })
    }

    fn policy(&self) -> String {
        let rule = json!({
            "secret": self.name, "images": ["us-docker.pkg.dev/acme-ml"],
            "namespaceSelector": {"matchLabels": {&self.name: "yes"}},
            "source": {"accessToken": {"serviceAccount": ACCOUNT}},
        });
        json!({"pullSecrets": [rule]}).to_string()
    }

    fn start(&self, renewal: &str) -> Credhook {
        Credhook::start_with(&self.policy(), Some(&self.admin), |command| {
            self.google.stand_in(command.args(["--token-renewal", renewal]));
        })
    }

    /// `USER:PASSWORD`.
    fn login(&self) -> String {
        let secret = wait_for_secret(&self.admin, &self.name, &self.name);
        let config: Value =
            serde_json::from_str(&decoded(&secret["data"][".dockerconfigjson"])).unwrap();
        decoded(&config["auths"]["us-docker.pkg.dev"]["auth"])
    }

    #[track_caller]
    fn wait_for_latest_token(&self) -> String {
        eventually("the Secret has the latest token", || {
            let latest = format!("oauth2accesstoken:token-{}", self.google.state().granted.len());
            (self.login() == latest).then_some(latest)
        })
    }

    #[track_caller]
    fn wait_for_another_login(&self, than: &str) {
        wait_until("the token is renewed", || self.login() != than);
    }
}

#[test]
fn a_token_is_renewed_and_a_failure_keeps_the_secret() {
    let Some(team) = Team::new() else { return };
    let credhook = team.start("2s");
    team.wait_for_another_login(&team.login());
    {
        let mut google = team.google.state();
        let request = &google.granted[0];
        assert_eq!(
            request.target,
            format!("/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken")
        );
        assert_eq!(request.headers["authorization"], format!("Bearer {}", Google::OWN_TOKEN));
        assert!(request.body.contains("/auth/devstorage.read_only"), "{request:?}");
        google.refuses = true;
    }
    let event = wait_for_event(&team.admin, "default", "getAccessToken' denied");
    assert_eq!(
        (&event["reason"], &event["involvedObject"]["name"]),
        (&json!("TokenRenewalFailed"), &json!(team.name))
    );
    let failures = || credhook.metric("credhook_token_renewal_failures_total");
    wait_until("it tries again", || failures() >= 2.0);
    let last = team.wait_for_latest_token();

    team.google.state().refuses = false;
    team.wait_for_another_login(&last);
    let log = credhook.daemon.log();
    assert!(!log.contains(Google::OWN_TOKEN) && !log.contains("token-1"), "{log}");
}

#[test]
fn replicas_agree_on_the_newest_token_and_restore_one_that_is_edited() {
    let Some(team) = Team::new() else { return };
    let first = team.start("50m").when_ready();
    let _second = team.start("50m");
    team.wait_for_another_login("oauth2accesstoken:token-1");

    let path = format!("{}/{}", secrets_in(&team.name), team.name);
    let config = decoded(&team.admin.get(&path).ok()["data"][".dockerconfigjson"]);
    assert!(!first.daemon.log().contains("pull secret updated"), "the older token gave way");
    let edited = json!({"stringData": {".dockerconfigjson": config.replace("token-2", "edited")}});
    team.admin.patch(&path, &edited).ok();
    wait_until("the edit is undone", || {
        !decoded(&team.admin.get(&path).body["data"][".dockerconfigjson"]).contains("edited")
    });
    assert_eq!(team.wait_for_latest_token(), "oauth2accesstoken:token-2");
}

#[test]
fn a_token_that_ends_sooner_than_asked_is_renewed_sooner() {
    let Some(team) = Team::new() else { return };
    team.google.state().expiry = "2001-01-01T00:00:00Z".into();
    let _credhook = team.start("50m");
    team.wait_for_another_login(&team.login());
}

#[test]
fn with_no_ca_certificate_it_says_so_and_serves_on() {
    let Some(team) = Team::new() else { return };
    let credhook = Credhook::start_with(&team.policy(), Some(&team.admin), |command| {
        team.google.stand_in(command);
        command.env("SSL_CERT_FILE", "/nonexistent");
    })
    .when_ready();
    let line = credhook.wait_for_log("cannot renew a token; trying again");
    assert!(line["error"].as_str().unwrap().contains("no CA certificate"), "{line}");
}

#[test]
fn an_empty_token_is_a_failure_and_keeps_the_secret() {
    let Some(team) = Team::new() else { return };
    let credhook = team.start("1s");
    team.login();
    team.google.state().is_empty = true;
    let line = credhook.wait_for_log("cannot renew a token; trying again");
    assert!(line["error"].as_str().unwrap().contains("an empty token"), "{line}");
    assert!(credhook.metric("credhook_token_renewal_failures_total") >= 1.0);
    team.wait_for_latest_token();
}

#[test]
fn its_own_identity_can_come_from_a_federation_file() {
    let Some(team) = Team::new() else { return };
    let exchange = serve(None, |request| {
        let token = if request.body.contains("projected") { "federated" } else { "wrong" };
        json!({
            "access_token": token, "token_type": "Bearer", "expires_in": 3600,
            "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
        })
    });
    let scratch = Scratch::create();
    let file = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("http://{exchange}/v1/token"),
        "credential_source": {"file": scratch.write("token", "projected")},
    });
    let _credhook = Credhook::start_with(&team.policy(), Some(&team.admin), |command| {
        team.google.stand_in(command);
        command.env("GOOGLE_APPLICATION_CREDENTIALS", scratch.write("file.json", file.to_string()));
    });
    assert_eq!(team.login(), "oauth2accesstoken:token-1");
    assert_eq!(team.google.state().granted[0].headers["authorization"], "Bearer federated");
}
