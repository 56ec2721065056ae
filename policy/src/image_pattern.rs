//! The patterns that select images.

use std::fmt;
use std::str::FromStr;

use crate::image::{
    DOCKER_HUB, Image, OFFICIAL_IMAGES, is_google_registry, is_host, is_loopback, normal_host,
    without_port,
};

/// Selects images by whole host and leading path segments: `gcr.io/acme-ml`, `*.pkg.dev`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct ImagePattern {
    /// Starts with `*.` when it stands for every subdomain.
    host: String,
    /// Empty for the whole registry.
    path: String,
}

/// Why a text is not an [`ImagePattern`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{} is not an image pattern: {cause}", crate::names::quoted(pattern))]
pub struct ImagePatternError {
    pattern: String,
    cause: &'static str,
}

impl ImagePattern {
    /// Whether the image is in this registry, at or below this path.
    pub fn matches(&self, image: &Image<'_>) -> bool {
        let host_matches = match self.host.strip_prefix('*') {
            Some(domain) => image.host().ends_with(domain),
            None => image.host() == self.host,
        };
        host_matches && self.covers(image.path())
    }

    /// The one registry that this pattern names; `None` if it starts with `*.`.
    pub fn host(&self) -> Option<&str> {
        (!self.host.starts_with('*')).then_some(&self.host)
    }

    /// Whether its registry is Google's, or on the node itself.
    pub(crate) fn may_get_google_credentials(&self) -> bool {
        is_google_registry(without_port(&self.host)) || is_loopback(&self.host)
    }

    fn covers(&self, path: &str) -> bool {
        let is_below = |rest: &str| rest.is_empty() || rest.starts_with('/');
        self.path.is_empty()
            || path.strip_prefix(&self.path).is_some_and(is_below)
            // On Docker Hub one word is an organisation, and also an official image.
            || (self.host == DOCKER_HUB && path.strip_prefix(OFFICIAL_IMAGES) == Some(&self.path))
    }
}

impl FromStr for ImagePattern {
    type Err = ImagePatternError;

    fn from_str(pattern: &str) -> Result<Self, Self::Err> {
        let trimmed = pattern.strip_suffix('/').unwrap_or(pattern);
        let (first, rest) = trimmed.split_once('/').unwrap_or((trimmed, ""));
        let (host, path) =
            if is_host(first) { (normal_host(first), rest) } else { (DOCKER_HUB.into(), trimmed) };
        match pattern_fault(trimmed, &host, path) {
            Some(cause) => Err(ImagePatternError { pattern: pattern.to_owned(), cause }),
            None => Ok(Self { host: host.into_owned(), path: path.to_owned() }),
        }
    }
}

impl TryFrom<String> for ImagePattern {
    type Error = ImagePatternError;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        pattern.parse()
    }
}

impl fmt::Display for ImagePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { "/" };
        write!(f, "{}{separator}{}", self.host, self.path)
    }
}

fn pattern_fault(pattern: &str, host: &str, path: &str) -> Option<&'static str> {
    let host = host.strip_prefix("*.").unwrap_or(host);
    let is_segment = |segment: &str| {
        !segment.is_empty()
            && segment.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'))
    };
    if pattern.is_empty() {
        Some("it is empty")
    } else if pattern.contains("://") {
        Some("leave out the scheme")
    } else if host.contains('*') || path.contains('*') {
        Some("`*.` may only lead the host; a path already covers everything below it")
    } else if path.contains([':', '@']) {
        Some("leave out the tag or digest")
    } else if !is_valid_host(host) {
        Some("the registry must be a host name, with or without a port")
    } else if !path.is_empty() && !path.split('/').all(is_segment) {
        Some("a path is made of lower-case letters, digits, `.`, `_` and `-`")
    } else {
        None
    }
}

fn is_valid_host(host: &str) -> bool {
    let name = without_port(host);
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    match name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => name.split('.').all(is_label),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_segments() {
        for (pattern, image, expected) in [
            ("gcr.io/team", "gcr.io/team/x:v1", true),
            ("gcr.io/team/", "gcr.io/team:v1", true),
            ("gcr.io/team", "gcr.io.evil.example/team/x", false),
            ("gcr.io/team", "gcr.io/team-evil/x", false),
            ("gcr.io/team", "eu.gcr.io/team/x", false),
            ("gcr.io", "gcr.io/anything", true),
            ("*.gcr.io", "eu.gcr.io/team/x", true),
            ("*.gcr.io", "gcr.io/team/x", false),
            ("*.gcr.io", "evilgcr.io/team/x", false),
            ("reg:5050", "reg:5050/a:v1@sha256:0123", true),
            ("reg:5050", "reg:5051/a", false),
            ("docker.io/library/nginx", "index.docker.io/library/nginx", true),
            ("reg.example", "reg.example:5050/a", false),
            ("docker.io/library/nginx", "nginx", true),
            ("nginx", "index.docker.io/library/nginx", true),
            ("docker.io/acme", "acme/app", true),
            ("docker.io/acme", "nginx", false),
        ] {
            let pattern: ImagePattern = pattern.parse().unwrap();
            let matched = pattern.matches(&Image::parse(image).unwrap());
            assert_eq!(matched, expected, "{pattern} on {image}");
        }
    }

    #[test]
    fn bad_patterns_say_what_to_change() {
        for (pattern, cause) in [
            ("", "empty"),
            ("https://gcr.io/team", "scheme"),
            ("gcr.io/team/*", "only lead the host"),
            ("*", "only lead the host"),
            ("us-*.pkg.dev", "only lead the host"),
            ("gcr.io/team/app:v1", "tag or digest"),
            ("nginx:latest", "host name"),
            ("gcr.io/Team", "lower-case"),
            ("gcr.io//team", "lower-case"),
        ] {
            let error = pattern.parse::<ImagePattern>().unwrap_err().to_string();
            assert!(error.contains(cause), "{pattern}: {error}");
        }
    }

    #[test]
    fn a_one_word_registry_keeps_its_capital() {
        assert_eq!("Registry".parse::<ImagePattern>().unwrap().to_string(), "Registry");
    }
}
