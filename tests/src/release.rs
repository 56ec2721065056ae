//! The chart on a control plane that has no node.
//!
//! Its objects are applied as Argo CD would apply them. Its replicas are local processes, with the
//! Deployment's arguments and the ServiceAccount's token, so RBAC and confinement hold for them.

use serde_json::{Value, json};

use crate::{Authority, Client, Credhook, Helm, Scratch, free_port, object_path, unique};

/// A release with a namespace of its own. Keep its rules to namespaces labelled by
/// [`selector`](Self::selector), and leave out `profiles`, which would catch other tests' Profiles.
pub struct Release {
    /// The name of the release, of its namespace and of most of its objects.
    pub name: String,
    admin: Client,
    helm: Helm,
    /// Where the API server calls the first replica.
    port: u16,
    objects: Vec<Value>,
    scratch: Scratch,
}

impl Release {
    /// Creates the namespace and nothing else yet; `None`, after saying so, without Helm.
    pub fn new(admin: &Client) -> Option<Self> {
        Self::named(admin, &unique("credhook"))
    }

    /// Like [`new`](Self::new), with a name that holds `credhook` and that no other test has.
    pub fn named(admin: &Client, name: &str) -> Option<Self> {
        let (helm, name) = (Helm::find()?, name.to_owned());
        admin.add_namespace(&name, &json!({}));
        let (admin, port, scratch) = (admin.clone(), free_port(), Scratch::create());
        Some(Self { name, admin, helm, port, objects: Vec::new(), scratch })
    }

    /// A client that may do anything.
    pub fn admin(&self) -> &Client {
        &self.admin
    }

    /// Labels that only this release selects.
    pub fn labels(&self) -> Value {
        json!({&self.name: "selected"})
    }

    /// The selector for [`labels`](Self::labels).
    pub fn selector(&self) -> Value {
        json!({"matchLabels": self.labels()})
    }

    /// Installs or upgrades it. Running replicas get the new policy.
    pub fn apply(&mut self, values: &Value) {
        self.objects = self.helm.render(&self.name, values);
        for object in &mut self.objects {
            point_at_loopback(object, self.port);
            self.admin.apply(&object_path(object), object).ok();
        }
        let policy = self.object("ConfigMap")["data"]["policy.yaml"].as_str();
        self.scratch.write("policy.yaml", policy.expect("a policy"));
    }

    /// The first object of a kind, as it was applied.
    pub fn object(&self, kind: &str) -> &Value {
        let found = self.objects.iter().find(|object| object["kind"] == kind);
        found.unwrap_or_else(|| panic!("the release has no {kind}"))
    }

    /// A client with the rights of a replica.
    pub fn service_account(&self) -> Client {
        self.admin.as_service_account(&self.name, &self.name)
    }

    /// Starts some replicas at once. The API server calls only the first.
    pub fn start<const N: usize>(&self) -> [Credhook; N] {
        let kubeconfig = self.service_account().kubeconfig();
        let mut kubeconfig: Value = serde_json::from_str(&kubeconfig).expect("JSON");
        kubeconfig["contexts"][0]["context"]["namespace"] = self.name.clone().into();
        self.scratch.write("kubeconfig", kubeconfig.to_string());
        std::array::from_fn(|index| self.start_on(if index == 0 { self.port } else { 0 }))
    }

    fn start_on(&self, port: u16) -> Credhook {
        let local = |argument: &Value| {
            let argument = argument.as_str().expect("a string");
            match argument.split('=').next() {
                Some("--policy") => {
                    format!("--policy={}", self.scratch.path("policy.yaml").display())
                }
                Some("--listen") => format!("--listen=127.0.0.1:{port}"),
                Some("--ops-listen") => "--ops-listen=127.0.0.1:0".to_owned(),
                _ => argument.to_owned(),
            }
        };
        let container = &self.object("Deployment")["spec"]["template"]["spec"]["containers"][0];
        let mut command = Credhook::command();
        command.args(container["args"].as_array().expect("arguments").iter().map(local));
        command.env("KUBECONFIG", self.scratch.path("kubeconfig"));
        Credhook::run(command, Scratch::create(), Authority::generate())
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        for object in self.objects.iter().rev() {
            let _ = self.admin.delete(&object_path(object));
        }
    }
}

/// The API server still checks the certificate against the Service's name.
fn point_at_loopback(object: &mut Value, port: u16) {
    if object["kind"] == "Service" {
        object["spec"] = json!({"type": "ExternalName", "externalName": "127.0.0.1"});
    }
    for webhook in object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        webhook["clientConfig"]["service"]["port"] = port.into();
    }
}
