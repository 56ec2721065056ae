//! Keyless credentials in stored pods, and whether Google's own library can use them.

use std::process::Command;
use std::sync::mpsc;

use cluster_tests::{Request, Scratch, pod, pod_with, serve, skip};
use serde_json::{Value, json};

use super::fixture::{CREDENTIALS, Stored, Tenant};

const PROVIDER: &str = "projects/123/locations/global/workloadIdentityPools/ml/providers/cluster";
const EMAIL: &str = "trainer@acme-ml.iam.gserviceaccount.com";
const TOKEN_DIRECTORY: &str = "/var/run/secrets/sts.googleapis.com/serviceaccount";
const CONFIG_DIRECTORY: &str = "/var/run/secrets/workload-identity";

fn policy(more: &str) -> String {
    format!("gcpCredentials: [{{federation: {{provider: {PROVIDER}, {more}}}}}]")
}

/// The file that the kubelet would write where the container's variable points.
fn credential_file(stored: &Stored) -> Value {
    assert_eq!(stored.env("main", CREDENTIALS), [format!("{CONFIG_DIRECTORY}/federation.json")]);
    let volume = &stored.volume_at("main", CONFIG_DIRECTORY)["downwardAPI"];
    let item = &volume["items"][0];
    assert_eq!((&item["path"], &volume["defaultMode"]), (&json!("federation.json"), &json!(0o644)));
    let annotation = item["fieldRef"]["fieldPath"].as_str().unwrap().split('\'').nth(1).unwrap();
    let text = stored.object["metadata"]["annotations"][annotation].as_str().unwrap();
    serde_json::from_str(text).unwrap()
}

fn token_projection(stored: &Stored) -> &Value {
    let volume = &stored.volume_at("main", TOKEN_DIRECTORY)["projected"];
    assert_eq!(volume["defaultMode"], 0o644);
    &volume["sources"][0]["serviceAccountToken"]
}

#[test]
fn a_pod_gets_a_token_and_a_credential_file() {
    let Some(tenant) = Tenant::new(&policy("")) else { return };
    let stored = tenant.admit(&pod_with("nginx", &json!({"automountServiceAccountToken": false})));
    let token =
        json!({"audience": "sts.googleapis.com", "expirationSeconds": 86400, "path": "token"});
    assert_eq!(*token_projection(&stored), token);
    let expected = json!({
        "type": "external_account",
        "audience": format!("//iam.googleapis.com/{PROVIDER}"),
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": "https://sts.googleapis.com/v1/token",
        "credential_source": {"file": format!("{TOKEN_DIRECTORY}/token")},
    });
    assert_eq!(credential_file(&stored), expected);

    // A copy with one more container shares the volumes, as the API server has stored them.
    let mut copy = stored.object.clone();
    copy["metadata"] = json!({"name": "copy", "annotations": copy["metadata"]["annotations"]});
    copy["spec"]["initContainers"] = json!([{"name": "init", "image": "nginx"}]);
    let copy = tenant.admit(&copy);
    assert_eq!(copy.object["spec"]["volumes"], stored.object["spec"]["volumes"]);
    assert_eq!(copy.volume_at("init", TOKEN_DIRECTORY)["name"], "gcp-iam-token");
}

#[test]
fn a_rule_can_opt_in_to_the_service_accounts_annotations() {
    let policy = "gcpCredentials: [{federation: {fromServiceAccount: true}}]";
    let Some(tenant) = Tenant::new(policy) else { return };
    let pod_as = |name: &str, annotations: Value| {
        let account = json!({"metadata": {"name": name, "annotations": annotations}});
        tenant.create("serviceaccounts", &account);
        pod_with("nginx", &json!({"serviceAccountName": name}))
    };
    let mut annotated = pod_as(
        "trainer",
        json!({
            "cloud.google.com/workload-identity-provider": PROVIDER,
            "cloud.google.com/service-account-email": EMAIL,
            "cloud.google.com/audience": "ours",
            "cloud.google.com/token-expiration": "60",
        }),
    );
    annotated["spec"]["initContainers"] = json!([{"name": "init", "image": "nginx"}]);
    annotated["metadata"]["annotations"] = json!({"cloud.google.com/skip-containers": "x, init"});
    let stored = tenant.admit(&annotated);
    let token = json!({"audience": "ours", "expirationSeconds": 3600, "path": "token"});
    assert_eq!(*token_projection(&stored), token);
    assert!(credential_file(&stored).to_string().contains(EMAIL));
    assert!(stored.env("init", CREDENTIALS).is_empty());

    let wrong = pod_as("wrong", json!({"cloud.google.com/workload-identity-provider": "ml"}));
    tenant.admit(&wrong).assert_warns("`ml` is not of the form projects/NUMBER");
    let plain = tenant.admit(&pod("nginx"));
    assert_eq!((plain.env("main", CREDENTIALS).len(), &*plain.warnings), (0, ""));
}

#[test]
fn annotations_alone_give_nothing() {
    let Some(tenant) = Tenant::new("pullSecrets: [{secret: any}]") else { return };
    let annotations = json!({"cloud.google.com/workload-identity-provider": PROVIDER});
    tenant
        .create("serviceaccounts", &json!({"metadata": {"name": "a", "annotations": annotations}}));
    let stored = tenant.admit(&pod_with("nginx", &json!({"serviceAccountName": "a"})));
    assert!(stored.env("main", CREDENTIALS).is_empty());
}

/// Prints the access token that google-auth gets with a credential file. Whatever URL the library
/// asks for goes to the test's port, and any other connection is an error.
const GET_ACCESS_TOKEN: &str = r#"
import http.client, sys, types
path, port = sys.argv[1], int(sys.argv[2])

def only_loopback(event, args):
    if (event == "socket.getaddrinfo" and args[0] != "127.0.0.1"
            or event == "socket.connect" and args[1] != ("127.0.0.1", port)):
        raise RuntimeError(f"not the test's endpoint: {args}")
sys.addaudithook(only_loopback)

def transport(url, method="GET", body=None, headers=None, **_):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, url, body, headers or {})
    reply = connection.getresponse()
    return types.SimpleNamespace(status=reply.status, headers=reply.headers, data=reply.read())

import google.auth
credentials, _ = google.auth.load_credentials_from_file(path, request=transport)
credentials = credentials.with_scopes(["https://www.googleapis.com/auth/cloud-platform"])
credentials.refresh(transport)
print(credentials.token, end="")
"#;

/// The access token, and the requests that it took.
fn use_with_google_auth(mut file: Value) -> Option<(String, Vec<Request>)> {
    let Some(python) = std::env::var_os("CREDHOOK_TEST_PYTHON") else {
        skip("CREDHOOK_TEST_PYTHON names no Python with google-auth; scripts/test installs one");
        return None;
    };
    let (seen, requests) = mpsc::channel();
    let endpoint = serve(None, move |request| {
        seen.send(request).unwrap();
        json!({
            "access_token": "federated", "token_type": "Bearer", "expires_in": 3600,
            "accessToken": "impersonated", "expireTime": "2099-01-01T00:00:00Z",
        })
    });
    // The one change to the file: here the token is not at the container's path.
    let scratch = Scratch::create();
    file["credential_source"]["file"] = json!(scratch.write("token", "projected-token"));
    let mut command = Command::new(python);
    command.env_clear().env("NO_GCE_CHECK", "true").args(["-c", GET_ACCESS_TOKEN]);
    command
        .arg(scratch.write("federation.json", file.to_string()))
        .arg(endpoint.port().to_string());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some((String::from_utf8(output.stdout).unwrap(), requests.try_iter().collect()))
}

#[test]
fn google_auth_exchanges_the_token() {
    let Some(tenant) = Tenant::new(&policy("")) else { return };
    let file = credential_file(&tenant.admit(&pod("nginx")));
    let Some((token, requests)) = use_with_google_auth(file) else { return };
    assert_eq!(
        (&*token, &*requests[0].target),
        ("federated", "https://sts.googleapis.com/v1/token")
    );
    let audience = format!("audience=//iam.googleapis.com/{PROVIDER}").replace('/', "%2F");
    for field in ["subject_token=projected-token", &audience] {
        assert!(requests[0].body.split('&').any(|sent| sent == field), "{requests:?}");
    }
}

#[test]
fn google_auth_impersonates_the_named_account() {
    let Some(tenant) = Tenant::new(&policy(&format!("serviceAccount: {EMAIL}"))) else { return };
    let file = credential_file(&tenant.admit(&pod("nginx")));
    let Some((token, requests)) = use_with_google_auth(file) else { return };
    assert_eq!(token, "impersonated");
    let accounts = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts";
    assert_eq!(requests[1].target, format!("{accounts}/{EMAIL}:generateAccessToken"));
    assert_eq!(requests[1].headers["authorization"], "Bearer federated");
}
