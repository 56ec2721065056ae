//! The volumes, the variables and the file that make up each kind of credentials.

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Federation;
use crate::names::FileName;

/// The pod annotation that carries a federated identity's credential file.
pub(crate) const CREDENTIAL_CONFIG: &str = "credhook.io/credential-config";

/// Where Google's libraries look for credentials.
pub(crate) const LIBRARY_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
/// The variables that name a credential file, for Google's libraries and for gcloud.
pub const CREDENTIAL_VARIABLES: [&str; 2] =
    [LIBRARY_VARIABLE, "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"];

const TOKEN_DIRECTORY: &str = "/var/run/secrets/sts.googleapis.com/serviceaccount";
const CONFIG_DIRECTORY: &str = "/var/run/secrets/workload-identity";
const CONFIG_FILE: &str = "federation.json";

/// What a container needs in order to have one identity.
#[derive(Debug, Clone)]
pub(crate) struct Injection {
    pub(crate) mounts: Vec<Mount>,
    /// They point at the file. Every container gets the same, so they are JSON already.
    pub(crate) variables: Vec<Variable>,
    pub(crate) key: Option<Key>,
    /// The value of the [`CREDENTIAL_CONFIG`] annotation.
    pub(crate) config: Option<String>,
    /// A few words for the pod's record of the rule.
    pub(crate) summary: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Variable {
    pub(crate) name: &'static str,
    /// Its entry in `env`.
    pub(crate) entry: Box<RawValue>,
}

#[derive(Debug, Clone)]
pub(crate) struct Key {
    pub(crate) secret: String,
    pub(crate) file: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Mount {
    /// The name that the volume gets, unless the pod already uses it for something else.
    pub(crate) volume: String,
    pub(crate) directory: &'static str,
    /// The volume's field, such as `secret`.
    pub(crate) kind: &'static str,
    /// That field's value, with every default spelt out, so that it comes back unchanged.
    pub(crate) source: Value,
}

impl Mount {
    /// 0644, the API server's default. Less would lock out a non-root user with no `fsGroup`.
    pub(crate) const MODE: u32 = 0o644;
}

impl Injection {
    /// A key, where kfp's `use_gcp_secret` puts it.
    pub(crate) fn pipelines_key(secret: &str, file: Option<FileName>) -> Self {
        Self::key("/secret/gcp-credentials", secret, file)
    }

    /// A key, where Kubeflow's retired GCP webhook put it.
    pub(crate) fn labelled_key(secret: &str, file: Option<FileName>) -> Self {
        Self::key("/secrets/gcp-service-account-credentials", secret, file)
    }

    fn key(directory: &'static str, secret: &str, file: Option<FileName>) -> Self {
        let file = file.map_or_else(|| format!("{secret}.json"), |file| file.0);
        let source = json!({"secretName": secret, "defaultMode": Mount::MODE});
        Self {
            mounts: vec![Mount { volume: key_volume(secret), directory, kind: "secret", source }],
            variables: variables(&format!("{directory}/{file}")),
            key: Some(Key { secret: secret.to_owned(), file }),
            config: None,
            summary: format!("key {secret}"),
        }
    }

    /// A projected token, and the file that tells Google's libraries how to exchange it.
    pub(crate) fn federation(identity: Federation) -> Self {
        let principal = identity.email.as_ref().map_or(&identity.provider.0, |email| &email.0);
        Self {
            mounts: vec![token_mount(&identity), config_mount()],
            variables: variables(&format!("{CONFIG_DIRECTORY}/{CONFIG_FILE}")),
            key: None,
            config: Some(credential_config(&identity).to_string()),
            summary: format!("federation {principal}"),
        }
    }
}

fn variables(file: &str) -> Vec<Variable> {
    let variable = |name| {
        Some(Variable { name, entry: to_raw_value(&json!({"name": name, "value": file})).ok()? })
    };
    CREDENTIAL_VARIABLES.into_iter().filter_map(variable).collect()
}

/// A volume's name has no dots and at most 63 characters.
fn key_volume(secret: &str) -> String {
    let name = format!("{:.63}", format!("gcp-credentials-{}", secret.replace('.', "-")));
    name.trim_end_matches('-').to_owned()
}

fn token_mount(identity: &Federation) -> Mount {
    let token = json!({
        "audience": identity.audience.as_ref().map_or("sts.googleapis.com", |audience| &audience.0),
        "expirationSeconds": identity.token_seconds.unwrap_or(86400),
        "path": "token",
    });
    Mount {
        volume: "gcp-iam-token".into(),
        directory: TOKEN_DIRECTORY,
        kind: "projected",
        source: json!({"sources": [{"serviceAccountToken": token}], "defaultMode": Mount::MODE}),
    }
}

fn config_mount() -> Mount {
    let field = format!("metadata.annotations['{CREDENTIAL_CONFIG}']");
    let item = json!({"path": CONFIG_FILE, "fieldRef": {"apiVersion": "v1", "fieldPath": field}});
    Mount {
        volume: "external-credential-config".into(),
        directory: CONFIG_DIRECTORY,
        kind: "downwardAPI",
        source: json!({"items": [item], "defaultMode": Mount::MODE}),
    }
}

/// Google's `external_account` format.
fn credential_config(identity: &Federation) -> Value {
    let mut config = json!({
        "type": "external_account",
        "audience": format!("//iam.googleapis.com/{}", identity.provider.0),
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": "https://sts.googleapis.com/v1/token",
        "credential_source": {"file": format!("{TOKEN_DIRECTORY}/token")},
    });
    if let Some(email) = &identity.email {
        let accounts = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts";
        config["service_account_impersonation_url"] =
            format!("{accounts}/{}:generateAccessToken", email.0).into();
    }
    config
}
