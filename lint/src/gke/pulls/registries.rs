//! Tells the images that need a Google identity from the rest.

use credhook_policy::is_google_registry;

use crate::gke::facts::Text;

const BUILT_IN: &str = include_str!("public-registries.txt");

/// The places that are taken to be public.
pub(super) struct Registries<'a>(Vec<Public<'a>>);

/// Looser than credhook's `ImagePattern`: a path may end in `*`, and an image may be partly
/// unknown.
struct Public<'a> {
    /// May start with `*`.
    host: &'a str,
    /// Empty for the whole host.
    path: &'a str,
}

impl<'a> Registries<'a> {
    pub fn with(extra: &'a [String]) -> Self {
        let built_in = BUILT_IN.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let entries = built_in.chain(extra.iter().map(|entry| entry.trim_end_matches('/')));
        let public = |entry: &'a str| {
            let (host, path) = entry.split_once('/').unwrap_or((entry, ""));
            Public { host, path }
        };
        Self(entries.map(public).collect())
    }

    /// A project that is not known is the user's own, and so private.
    pub fn is_private(&self, reference: &Text) -> bool {
        let Some((host, path)) = reference.trim().split_once('/') else { return false };
        // Where the region is left open, the project decides.
        let is_any_region = !reference.part(host).is_known();
        let (host, path) = (host.to_ascii_lowercase(), reference.part(path));
        let is_google = is_google_registry(&host) || (is_any_region && host.ends_with("gcr.io"));
        let is_listed = |public: &Public<'_>| {
            let is_same_host = match public.host.strip_prefix('*') {
                Some(domain) => host.ends_with(domain),
                None => host == public.host,
            };
            (is_same_host || (is_any_region && !public.path.is_empty()))
                && covers(public.path, &path)
        };
        is_google && !self.0.iter().any(is_listed)
    }
}

fn covers(prefix: &str, path: &Text) -> bool {
    // A hole or a placeholder that comes next may well start with a slash.
    let ends_segment = |rest: &str| {
        rest.is_empty()
            || rest.starts_with(['/', ':', '@', '<', '$', '{'])
            || path.part(&rest[..rest.ceil_char_boundary(1)]).has_hole()
    };
    match prefix.strip_suffix('*') {
        Some(start) => path.starts_with(start),
        None => prefix.is_empty() || path.strip_prefix(prefix).is_some_and(ends_segment),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn host_and_project_must_match_whole() {
        let extra = ["gcr.io/acme/open".to_owned()];
        let registries = Registries::with(&extra);
        for (reference, is_private) in [
            ("gcr.io/acme/train", true),
            ("gcr.io/acme/open:1", false),
            ("gcr.io/acme/opener", true),
            ("gcr.io/ml-pipeline/x", false),
            ("gcr.io/ml-pipeline-test/x", true),
            ("eu.gcr.io/ml-pipeline/x", true),
            ("gcr.io/k8s-staging-csi/x", false),
            ("k8s.gcr.io/pause", false),
            ("gcr.io/<project>/x", true),
            ("gcr.io/ml-pipeline${PATH}", false),
            ("gcr.io//x", true),
            ("${REGION}-docker.pkg.dev/acme/images/x", true),
            ("${REGION}-docker.pkg.dev/vertex-ai/training/x", false),
            ("${REGISTRY}/x", false),
            ("evilgcr.io/acme/x", false),
            ("python:3.12", false),
        ] {
            assert_eq!(registries.is_private(&reference.into()), is_private, "{reference}");
        }
    }
}
