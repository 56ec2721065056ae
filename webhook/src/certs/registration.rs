//! The `caBundle` of credhook's webhook registrations.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::{Api, Client};
use serde_json::{Value, json};

use crate::cluster::{Written, ask, guarded};

/// One for each kind of registration.
pub(super) fn apis(client: &Client) -> [Api<DynamicObject>; 2] {
    let mutating = ApiResource::erase::<MutatingWebhookConfiguration>(&());
    let validating = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
    [mutating, validating].map(|kind| Api::all_with(client.clone(), &kind))
}

/// A webhook configuration, as it was read.
pub(super) struct Registration {
    api: Api<DynamicObject>,
    name: String,
    version: Option<String>,
    /// Only those that call this installation's Service.
    webhooks: Vec<Webhook>,
}

struct Webhook {
    name: Value,
    bundle: String,
}

impl Registration {
    /// Those that exist; an empty policy has none.
    pub(super) async fn read_all(client: &Client, name: &str) -> Result<Vec<Self>> {
        let is_ours = |webhook: &&Value| {
            let service = &webhook["clientConfig"]["service"];
            service["name"] == name && service["namespace"] == client.default_namespace()
        };
        let mut found = Vec::new();
        for api in apis(client) {
            let object = ask(api.get_opt(name)).await.context("cannot read the registration")?;
            let Some(DynamicObject { metadata, data, .. }) = object else { continue };
            let webhooks = data["webhooks"].as_array().into_iter().flatten();
            let webhooks = webhooks.filter(is_ours).map(Webhook::read).collect();
            let version = metadata.resource_version;
            found.push(Self { api, name: name.into(), version, webhooks });
        }
        Ok(found)
    }

    pub(super) fn holds(&self, bundle: &str) -> bool {
        self.webhooks.iter().all(|webhook| webhook.bundle == bundle)
    }

    pub(super) fn trusts(&self, authority_pem: &str) -> bool {
        self.webhooks.iter().all(|webhook| webhook.bundle.contains(authority_pem))
    }

    /// Sets the bundle, unless the registration has changed since it was read.
    pub(super) async fn publish(&self, bundle: &str) -> Result<Written> {
        let config = json!({"caBundle": BASE64_STANDARD.encode(bundle)});
        let entry = |webhook: &Webhook| json!({"name": webhook.name, "clientConfig": config});
        let webhooks: Vec<_> = self.webhooks.iter().map(entry).collect();
        let patch = json!({"metadata": {"resourceVersion": self.version}, "webhooks": webhooks});
        let params = PatchParams::apply("credhook");
        let written = guarded(self.api.patch(&self.name, &params, &Patch::Strategic(patch))).await;
        written.context("cannot set caBundle")
    }
}

impl Webhook {
    fn read(webhook: &Value) -> Self {
        let encoded = webhook["clientConfig"]["caBundle"].as_str().unwrap_or_default();
        let bundle = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        Self { name: webhook["name"].clone(), bundle: String::from_utf8_lossy(&bundle).into() }
    }
}
