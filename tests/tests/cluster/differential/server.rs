//! The real side of the comparison.

use std::sync::OnceLock;

use cluster_tests::{CRDS, Client, ControlPlane, Reply, eventually};
use crdlint_schema::{Api, ApiServer, Crd, Kubernetes};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Server {
    pub api: Api,
    pub client: &'static Client,
}

impl Server {
    /// Odd schemas can spoil a server's OpenAPI document, so other tests' kubectl and helm never
    /// see these.
    pub fn v1() -> Option<Self> {
        static OWN: OnceLock<Option<ControlPlane>> = OnceLock::new();
        let plane = OWN.get_or_init(|| ControlPlane::private(&[])).as_ref()?;
        Some(Self { api: Api::V1, client: plane.admin() })
    }

    pub fn v1beta1() -> Option<Self> {
        Some(Self { api: Api::V1beta1, client: ControlPlane::shared_v1beta1()?.admin() })
    }

    /// The model of its version.
    pub fn model(self) -> ApiServer {
        let about = self.client.get("/version").ok();
        let minor = about["minor"].as_str().unwrap().trim_end_matches('+').parse().unwrap();
        ApiServer::default().with_version(Kubernetes::standing_for(minor).unwrap())
    }

    pub fn crds(self) -> &'static str {
        match self.api {
            Api::V1 => CRDS,
            Api::V1beta1 => "/apis/apiextensions.k8s.io/v1beta1/customresourcedefinitions",
        }
    }

    /// Whether it would take a CRD from kubectl, which asks for strict field validation.
    pub fn try_crd(self, crd: &Value) -> Reply {
        self.answered(self.client.dry_run(&format!("{}?fieldValidation=Strict", self.crds()), crd))
    }

    /// A server that is down or busy has refused nothing. A healthy one does fail on some bad
    /// input, with a 500 or by hanging up.
    fn answered(self, reply: Reply) -> Reply {
        let hung_up = reply.status == 0 && self.client.get("/livez").is_ok();
        assert!(hung_up || matches!(reply.status, 201 | 400 | 422 | 500), "no verdict: {reply:?}");
        reply
    }

    /// Creates a CRD without waiting: the server holds back writes under a new one for 2 s, so
    /// install in batches.
    pub fn install(self, crd: &Value) -> Installed {
        let reply = self.client.create(self.crds(), crd);
        assert!(
            reply.is_ok(),
            "the engine accepts {crd}, but the server says {}",
            reply.body["message"]
        );
        Installed { server: self, document: crd.clone(), model: Crd::from_json(crd) }
    }
}

/// A CRD on a server, until it is dropped.
pub struct Installed {
    server: Server,
    pub document: Value,
    pub model: Crd,
}

impl Installed {
    /// What a create would store. Unknown fields are pruned, with a warning each.
    pub fn try_object(&self, object: &Value) -> Reply {
        let scope =
            if self.document["spec"]["scope"] == "Cluster" { "" } else { "/namespaces/default" };
        let collection = format!("/apis/{}{scope}/widgets", object["apiVersion"].as_str().unwrap());
        self.server.answered(eventually("the CRD is served", || {
            Some(self.server.client.dry_run(&collection, object))
                .filter(|reply| reply.status != 404)
        }))
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        // A server that holds hundreds of CRDs is slow, but a failure to tidy up changes no answer.
        let name = self.document["metadata"]["name"].as_str().unwrap();
        let _ = self.server.client.delete(&format!("{}/{name}", self.server.crds()));
    }
}
