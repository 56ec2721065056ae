//! OAuth scopes: which exist, which can pull, and the short names that some tools accept.

use crdlint_manifest::suggest;

use crate::model::Place;

const PREFIX: &str = "https://www.googleapis.com/auth/";

const PULLING: &[&str] = &[
    "devstorage.read_only",
    "devstorage.read_write",
    "devstorage.full_control",
    "cloud-platform",
    "cloud-platform.read-only",
];

/// Real scopes with no alias. Google has hundreds more, so only a near miss of a known one is a
/// fault.
const OTHERS: &[&str] = &[
    "bigquery.insertdata",
    "bigquery.readonly",
    "cloud-platform.read-only",
    "cloud_debugger",
    "cloudkms",
    "cloudplatformprojects",
    "logging.admin",
    "logging.read",
    "ndev.clouddns.readonly",
    "ndev.clouddns.readwrite",
    "service.management",
    "source.read_write",
    "trace.readonly",
    "userinfo.profile",
];

/// The OpenID scopes, which are not URLs.
const BARE: &[&str] = &["email", "openid", "profile"];

type Alias = (&'static str, &'static [&'static str]);

const SHARED_ALIASES: &[Alias] = &[
    ("bigquery", &["bigquery"]),
    ("cloud-platform", &["cloud-platform"]),
    ("cloud-source-repos", &["source.full_control"]),
    ("cloud-source-repos-ro", &["source.read_only"]),
    ("compute-ro", &["compute.readonly"]),
    ("compute-rw", &["compute"]),
    ("datastore", &["datastore"]),
    ("logging-write", &["logging.write"]),
    ("monitoring", &["monitoring"]),
    ("monitoring-read", &["monitoring.read"]),
    ("monitoring-write", &["monitoring.write"]),
    ("pubsub", &["pubsub"]),
    ("service-control", &["servicecontrol"]),
    ("service-management", &["service.management.readonly"]),
    ("sql", &["sqlservice"]),
    ("sql-admin", &["sqlservice.admin"]),
    ("storage-full", &["devstorage.full_control"]),
    ("storage-ro", &["devstorage.read_only"]),
    ("storage-rw", &["devstorage.read_write"]),
    ("taskqueue", &["taskqueue"]),
    ("trace", &["trace.append"]),
    ("userinfo-email", &["userinfo.email"]),
];

const GKE_DEFAULT: &[&str] = &[
    "devstorage.read_only",
    "logging.write",
    "monitoring",
    "service.management.readonly",
    "servicecontrol",
    "trace.append",
];

const GCLOUD_ALIASES: &[Alias] = &[
    ("gke-default", GKE_DEFAULT),
    (
        "default",
        &[
            "devstorage.read_only",
            "logging.write",
            "monitoring.write",
            "pubsub",
            "service.management.readonly",
            "servicecontrol",
            "trace.append",
        ],
    ),
];

const TERRAFORM_ALIASES: &[Alias] = &[
    ("useraccounts-ro", &["cloud.useraccounts.readonly"]),
    ("useraccounts-rw", &["cloud.useraccounts"]),
];

/// Whose short names a list of scopes may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Aliases {
    None,
    Gcloud,
    /// Also the tools built on Terraform's provider.
    Terraform,
}

impl Aliases {
    fn table(self) -> impl Iterator<Item = &'static Alias> {
        let (shared, own): (&[Alias], &[Alias]) = match self {
            Self::None => (&[], &[]),
            Self::Gcloud => (SHARED_ALIASES, GCLOUD_ALIASES),
            Self::Terraform => (SHARED_ALIASES, TERRAFORM_ALIASES),
        };
        shared.iter().chain(own)
    }

    /// What the tool sends to Google for `written`.
    pub fn expand(self, written: &str) -> Vec<String> {
        match self.table().find(|(alias, _)| *alias == written) {
            Some((_, names)) => urls(names),
            None => vec![written.to_owned()],
        }
    }
}

/// One scope as Google receives it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scope {
    pub url: String,
    pub place: Place,
}

/// Why Google would refuse a scope.
#[derive(Debug, PartialEq)]
pub(crate) struct BadScope {
    /// It is a short name that works elsewhere.
    pub is_alias: bool,
    /// The URLs that were probably meant.
    pub meant: Vec<String>,
}

impl Scope {
    pub fn url_of(name: &str) -> String {
        format!("{PREFIX}{name}")
    }

    /// What gcloud gives nodes when it is told nothing.
    pub fn defaults() -> Vec<String> {
        urls(GKE_DEFAULT)
    }

    pub fn can_pull(&self) -> bool {
        is_among(&self.url, PULLING)
    }

    /// Whether it is a mistake for a scope that can pull.
    pub fn is_meant_to_pull(&self) -> bool {
        self.fault().is_some_and(|bad| bad.meant.iter().any(|url| is_among(url, PULLING)))
    }

    pub fn can_manage_compute(&self) -> bool {
        is_among(&self.url, &["compute", "cloud-platform"])
    }

    /// Whether it is one of those listed here. Any other takes a search for what was meant.
    pub fn is_familiar(&self) -> bool {
        let name = self.url.strip_prefix(PREFIX);
        name.is_some_and(|name| known().any(|known| known == name))
            || BARE.contains(&self.url.as_str())
    }

    pub fn fault(&self) -> Option<BadScope> {
        if self.is_familiar() {
            return None;
        }
        let word = self.url.trim().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let meant = intended(word);
        let is_url = self.url.starts_with("https://");
        (!is_url || !meant.is_empty()).then(|| BadScope {
            is_alias: every_alias().any(|(alias, _)| *alias == self.url),
            meant,
        })
    }
}

fn intended(word: &str) -> Vec<String> {
    let words = || every_alias().map(|(alias, _)| *alias).chain(known());
    let Some(word) = words().find(|known| *known == word).or_else(|| suggest(word, words())) else {
        return Vec::new();
    };
    let alias = every_alias().find(|(alias, _)| *alias == word);
    alias.map_or_else(|| urls(&[word]), |(_, names)| urls(names))
}

fn every_alias() -> impl Iterator<Item = &'static Alias> {
    Aliases::Gcloud.table().chain(TERRAFORM_ALIASES)
}

fn known() -> impl Iterator<Item = &'static str> {
    every_alias().flat_map(|(_, names)| *names).chain(OTHERS).copied()
}

fn urls(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| Scope::url_of(name)).collect()
}

fn is_among(url: &str, names: &[&str]) -> bool {
    url.strip_prefix(PREFIX).is_some_and(|name| names.contains(&name))
}
