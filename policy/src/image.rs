//! Image references.

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;

pub(crate) const DOCKER_HUB: &str = "docker.io";
pub(crate) const OFFICIAL_IMAGES: &str = "library/";

/// An image reference, completed as a container runtime completes it.
///
/// `nginx` and `index.docker.io/library/nginx` are equal. Characters are not judged, so a
/// reference that holds a placeholder, such as `gcr.io/<project>/app`, still has a host and a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Image<'a> {
    host: Cow<'a, str>,
    path: Cow<'a, str>,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    /// Splits a reference into its parts; `None` if it names no repository.
    pub fn parse(reference: &'a str) -> Option<Self> {
        let (name, digest) = split_suffix(reference, '@');
        let (host, rest) = match name.split_once('/') {
            Some((first, rest)) if is_host(first) => (normal_host(first), rest),
            _ => (Cow::Borrowed(DOCKER_HUB), name),
        };
        let (path, tag) = split_suffix(rest, ':');
        if path.split('/').any(str::is_empty) {
            return None;
        }
        let is_official = host == DOCKER_HUB && !path.contains('/');
        let path =
            if is_official { format!("{OFFICIAL_IMAGES}{path}").into() } else { path.into() };
        Some(Self { host, path, tag, digest })
    }

    /// The registry with its port, in lower case unless it would then read as an organisation.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The repository within the registry, such as `acme-ml/trainer`.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)?;
        if let Some(tag) = self.tag {
            write!(f, ":{tag}")?;
        }
        self.digest.map_or(Ok(()), |digest| write!(f, "@{digest}"))
    }
}

/// Whether Google runs this registry. These are the hosts that GKE's kubelet logs in to.
pub fn is_google_registry(host: &str) -> bool {
    matches!(host, "gcr.io" | "container.cloud.google.com")
        || host.ends_with(".gcr.io")
        || host.ends_with(".pkg.dev")
}

/// Whether a host, with or without a port, is the machine itself.
pub fn is_loopback(host: &str) -> bool {
    let name = without_port(host).trim_matches(['[', ']']);
    name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// A host's name or address alone.
pub fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    }
}

/// Whether a reference's first segment is a registry rather than a Docker Hub organisation.
pub(crate) fn is_host(segment: &str) -> bool {
    segment == "localhost" || segment.bytes().any(|b| matches!(b, b'.' | b':' | b'A'..=b'Z'))
}

pub(crate) fn normal_host(host: &str) -> Cow<'_, str> {
    if host.eq_ignore_ascii_case("index.docker.io") {
        DOCKER_HUB.into()
    } else if host.bytes().any(|b| b.is_ascii_uppercase()) {
        // Only its capital makes one word a registry.
        Some(host.to_ascii_lowercase())
            .filter(|lower| is_host(lower))
            .map_or(host.into(), Cow::from)
    } else {
        host.into()
    }
}

/// Splits off a tag or a digest, neither of which can hold a slash.
fn split_suffix(text: &str, separator: char) -> (&str, Option<&str>) {
    match text.rsplit_once(separator) {
        Some((name, suffix)) if !suffix.contains('/') => (name, Some(suffix)),
        _ => (text, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_completed() {
        for (reference, complete) in [
            ("nginx", "docker.io/library/nginx"),
            ("nginx:1.27", "docker.io/library/nginx:1.27"),
            ("index.docker.io/library/nginx", "docker.io/library/nginx"),
            ("docker.io/nginx", "docker.io/library/nginx"),
            ("acme/app", "docker.io/acme/app"),
            ("localhost/app", "localhost/app"),
            ("Registry/app", "Registry/app"),
            ("GCR.io/acme/app", "gcr.io/acme/app"),
            ("gcr.io/<project>/app", "gcr.io/<project>/app"),
            ("[::1]:5000/app:v1", "[::1]:5000/app:v1"),
        ] {
            assert_eq!(Image::parse(reference).unwrap().to_string(), complete);
        }
    }

    #[test]
    fn the_host_keeps_its_port_and_the_path_loses_tag_and_digest() {
        let image = Image::parse("reg:5050/a:v1@sha256:0123").unwrap();
        assert_eq!((image.host(), image.path()), ("reg:5050", "a"));
    }

    #[test]
    fn a_reference_needs_a_repository() {
        for reference in ["", "gcr.io/", ":tag", "gcr.io//app", "@sha256:0123"] {
            assert_eq!(Image::parse(reference), None, "{reference}");
        }
    }
}
