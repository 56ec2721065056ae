//! A small blocking client for the API server. Objects are JSON values and places are URL paths.

use serde_json::{Value, json};

use crate::{http_agent, items, unique, wait_until};

const JSON: &str = "application/json";

/// One identity's connection to an API server.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    server: String,
    authority_pem: String,
    token: String,
    impersonated: Option<String>,
}

/// The API server's answer.
#[derive(Debug)]
#[must_use = "call `ok` or `refusal`, so that the test asserts the outcome"]
pub struct Reply {
    /// The HTTP status; 0 if the server could not be reached.
    pub status: u16,
    /// The object, or a `Status`. A body that is not JSON is a string.
    pub body: Value,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
}

impl Reply {
    /// Whether the request succeeded.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The object; fails the test if the request did not succeed.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "the server answered {}: {}", self.status, self.body);
        self.body
    }

    /// The server's reason; fails the test unless the request was refused.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert!(self.status >= 400, "expected a refusal, got {}: {}", self.status, self.body);
        self.body["message"].as_str().map_or_else(|| self.body.to_string(), str::to_owned)
    }
}

impl Client {
    /// A client of the server at this URL.
    pub fn new(server: &str, authority_pem: &str, token: &str) -> Self {
        Self {
            agent: http_agent(authority_pem),
            server: server.to_owned(),
            authority_pem: authority_pem.to_owned(),
            token: token.to_owned(),
            impersonated: None,
        }
    }

    /// Acts as another user, who may do only what RBAC grants that name.
    pub fn as_user(&self, name: &str) -> Self {
        Self { impersonated: Some(name.to_owned()), ..self.clone() }
    }

    /// Acts as an existing ServiceAccount, with a real token.
    pub fn as_service_account(&self, namespace: &str, name: &str) -> Self {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let issued = self.create(&path, &json!({"spec": {}})).ok();
        let token = issued["status"]["token"].as_str().expect("a token").to_owned();
        Self { token, impersonated: None, ..self.clone() }
    }

    /// The text of a kubeconfig for this identity.
    pub fn kubeconfig(&self) -> String {
        use base64::prelude::{BASE64_STANDARD, Engine};
        let authority = BASE64_STANDARD.encode(&self.authority_pem);
        let cluster = json!({"server": self.server, "certificate-authority-data": authority});
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token, "as": self.impersonated}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        })
        .to_string()
    }

    /// Reads an object or a list.
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, JSON, "")
    }

    /// Creates an object in a collection, such as `/api/v1/namespaces`.
    pub fn create(&self, collection: &str, object: &Value) -> Reply {
        self.send("POST", collection, JSON, &object.to_string())
    }

    /// What a create would store, without storing it.
    pub fn dry_run(&self, collection: &str, object: &Value) -> Reply {
        let separator = if collection.contains('?') { '&' } else { '?' };
        self.create(&format!("{collection}{separator}dryRun=All"), object)
    }

    /// Replaces an object.
    pub fn replace(&self, path: &str, object: &Value) -> Reply {
        self.send("PUT", path, JSON, &object.to_string())
    }

    /// Changes an object: by JSON Patch if `patch` is an array, else by merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> Reply {
        let kind = if patch.is_array() { "json-patch" } else { "merge-patch" };
        self.send("PATCH", path, &format!("application/{kind}+json"), &patch.to_string())
    }

    /// Creates or changes an object by server-side apply.
    pub fn apply(&self, path: &str, object: &Value) -> Reply {
        let path = format!("{path}?fieldManager=tests&force=true");
        self.send("PATCH", &path, "application/apply-patch+yaml", &object.to_string())
    }

    /// Deletes an object.
    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, JSON, "")
    }

    /// Creates a namespace, with the ServiceAccount that a controller would add.
    pub fn add_namespace(&self, name: &str, labels: &Value) {
        self.create("/api/v1/namespaces", &json!({"metadata": {"name": name, "labels": labels}}))
            .ok();
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
        self.apply(&format!("/api/v1/namespaces/{name}/serviceaccounts/default"), &account).ok();
    }

    /// Sets labels of a namespace. Null removes one.
    pub fn label_namespace(&self, name: &str, labels: &Value) {
        self.patch(&format!("/api/v1/namespaces/{name}"), &json!({"metadata": {"labels": labels}}))
            .ok();
    }

    /// Gives a user these RBAC rules in every namespace. They take a moment to hold.
    pub fn grant(&self, user: &str, rules: &Value) {
        let (api, name) = ("/apis/rbac.authorization.k8s.io/v1", unique("granted"));
        let role = json!({"metadata": {"name": name}, "rules": rules});
        self.create(&format!("{api}/clusterroles"), &role).ok();
        let binding = json!({
            "metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "User", "name": user}],
        });
        self.create(&format!("{api}/clusterrolebindings"), &binding).ok();
    }

    /// Creates a CRD of either API version and, if the server takes it, waits until it is served.
    pub fn install_crd(&self, crd: &Value) -> Reply {
        let api_version = crd["apiVersion"].as_str().unwrap_or("apiextensions.k8s.io/v1");
        let collection = format!("/apis/{api_version}/customresourcedefinitions");
        let reply = self.create(&collection, crd);
        if let (true, Some(name)) = (reply.is_ok(), crd["metadata"]["name"].as_str()) {
            wait_until(&format!("{name} is established"), || {
                let live = self.get(&format!("{collection}/{name}")).body;
                items(&live["status"]["conditions"])
                    .any(|state| state["type"] == "Established" && state["status"] == "True")
            });
        }
        reply
    }

    /// Sends any request.
    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> Reply {
        self.try_send(method, path, content_type, body).unwrap_or_else(|error| Reply {
            status: 0,
            body: format!("{method} {path}: {error}").into(),
            warnings: Vec::new(),
        })
    }

    fn try_send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &str,
    ) -> Result<Reply, ureq::Error> {
        let mut request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.server))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", content_type);
        if let Some(user) = &self.impersonated {
            request = request.header("Impersonate-User", user);
        }
        let mut response = if body.is_empty() {
            self.agent.run(request.body(())?)?
        } else {
            self.agent.run(request.body(body)?)?
        };
        let warnings = response.headers().get_all("warning").iter();
        let warnings =
            warnings.map(|text| String::from_utf8_lossy(text.as_bytes()).into()).collect();
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string()?;
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Ok(Reply { status: response.status().as_u16(), body, warnings })
    }
}
