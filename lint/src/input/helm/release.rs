//! A chart that is elsewhere, and what it is installed with. All of it is a stranger's text.

use std::fmt;

use regex::regex;

use crate::input::cluster::is_loopback;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Release {
    pub address: Address,
    pub name: Option<String>,
    pub namespace: Option<String>,
    /// A later one wins, and any `Set` wins over any file.
    pub values: Vec<Values>,
    /// Which values are not known.
    pub unknown: Vec<String>,
    /// The chart's `crds/` is left out.
    pub skips_crds: bool,
    /// What else decides what is installed, so that a change to it shows.
    pub rest: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Values {
    Text(String),
    /// The path of one of the chart's own files.
    InChart(String),
    /// `key=value`.
    Set(String),
    SetString(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub repository: String,
    pub name: String,
    /// Or a range, a tag or a digest.
    pub version: String,
    /// Why Helm cannot pull it.
    pub obstacle: Option<String>,
}

/// An address that Helm may be given.
#[derive(Debug, PartialEq)]
pub(super) struct Pullable<'a> {
    pub is_registry: bool,
    pub is_on_loopback: bool,
    pub revision: Revision<'a>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Revision<'a> {
    Version(&'a str),
    Digest(&'a str),
}

/// Whether Helm takes it for a release or a namespace.
pub(super) fn is_label(text: &str) -> bool {
    regex!("^[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?$").is_match(text)
}

impl Address {
    pub fn new(repository: &str, name: &str, version: &str) -> Self {
        let [repository, name, version] =
            [repository.trim_end_matches('/'), name, version.trim()].map(str::to_owned);
        Self { repository, name, version, obstacle: None }
    }

    /// From a URL that ends in the chart's name.
    pub fn whole(url: &str, version: &str) -> Self {
        let (repository, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or(("", url));
        Self::new(repository, name, version)
    }

    pub fn beyond_reach(self, why: String) -> Self {
        Self { obstacle: Some(why), ..self }
    }

    /// Whether Helm would choose among versions.
    pub fn is_range(&self) -> bool {
        self.exact_revision().is_none()
            && regex!(r"^([v0-9xX*^~<>=!][[:word:] .,*^~<>=!|+-]*)?$").is_match(&self.version)
    }

    fn exact_revision(&self) -> Option<Revision<'_>> {
        let version = self.version.rsplit('@').next().unwrap_or_default().trim_start_matches('=');
        let is_digest = self.repository.starts_with("oci:")
            && regex!("^sha256:[0-9a-f]{64}$").is_match(version);
        (is_digest.then_some(Revision::Digest(version))).or(regex!(
            r"^v?[0-9]+\.[0-9]+\.[0-9]+([-+_][[:word:].+-]+)?$"
        )
        .is_match(version)
        .then_some(Revision::Version(version)))
    }

    /// Any other scheme would start a plugin of Helm's, or read this machine's files.
    pub(super) fn pullable(&self, takes_range: bool) -> Result<Pullable<'_>, String> {
        self.obstacle.clone().map_or(Ok(()), Err)?;
        let url = self.repository.parse::<http::Uri>().unwrap_or_default();
        let (Some(scheme @ ("http" | "https" | "oci")), Some(host)) =
            (url.scheme_str(), url.host())
        else {
            return Err("its repository is no http, https or oci address".into());
        };
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("its address has a login in it; give that to Helm instead".into());
        }
        let is_registry = scheme == "oci";
        if !regex!(r"^[[:alnum:]][[:word:].-]*(/[[:alnum:]][[:word:].-]*)*$").is_match(&self.name)
            || !is_registry && self.name.contains('/')
        {
            return Err("that is no name of a chart".into());
        }
        let range = (takes_range && self.is_range()).then_some(Revision::Version(&self.version));
        let revision = self
            .exact_revision()
            .or(range)
            .ok_or("its version is a range, or otherwise not exact")?;
        Ok(Pullable { is_registry, is_on_loopback: is_loopback(host), revision })
    }
}

/// Without the repository, which may hold a token.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.name, self.version).trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::{Address, Revision};

    #[test]
    fn only_a_plain_name_at_an_exact_version_is_pulled() {
        let web = "https://charts.example.com";
        for (repository, name, version, why) in [
            ("file:///srv/charts", "a", "1.0.0", "no http, https or oci"),
            ("s3://bucket", "a", "1.0.0", "no http, https or oci"),
            ("--help", "a", "1.0.0", "no http, https or oci"),
            ("https://me:pass@example.com", "a", "1.0.0", "a login"),
            (web, "--untar", "1.0.0", "no name"),
            (web, "a/b", "1.0.0", "no name"),
            ("oci://example.com", "a/../b", "1.0.0", "no name"),
            (web, "a", "", "not exact"),
            (web, "a", "1.2", "not exact"),
            (web, "a", "1.2.x", "not exact"),
            (web, "a", ">=1.2.3", "not exact"),
            (web, "a", "1.2.3 - 2.0.0", "not exact"),
            (web, "a", "1.0.0-../../x", "not exact"),
            ("oci://example.com", "a", "latest", "not exact"),
        ] {
            let refusal = Address::new(repository, name, version).pullable(false).unwrap_err();
            assert!(refusal.contains(why), "{repository} {name} {version}: {refusal}");
        }
    }

    #[test]
    fn a_digest_wins_over_the_tag_before_it() {
        let digest = format!("sha256:{}", "0".repeat(64));
        let address = Address::whole("oci://127.example.com/a", &format!("1.0.0@{digest}"));
        let pullable = address.pullable(false).unwrap();
        assert_eq!(
            (pullable.revision, pullable.is_on_loopback),
            (Revision::Digest(&digest), false)
        );
    }
}
