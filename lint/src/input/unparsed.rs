//! Tells what a file that does not parse was meant to hold.

use regex::{bytes, regex};

use super::resource::is_custom_group;
use super::xrd;
use crate::model::{Cause, Hides, Place, Unchecked};

/// The manifest at `place` gave no documents.
pub(crate) fn manifest(place: Place, cause: Cause, message: impl Into<String>) -> Unchecked {
    let hides = holds(&place.source.text);
    Unchecked::new(place, cause, hides, message)
}

/// The chart or the kustomization at `place` gave no documents.
pub(crate) fn build(place: Place, message: String) -> Unchecked {
    Unchecked::new(place, Cause::Unreadable, Hides::Anything, message)
}

pub(crate) fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.starts_with(b"version https://git-lfs")
}

/// Whether the text of a program or a template defines a CRD.
pub(crate) fn defines_crd(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"plural").is_some() && has_crd_kind(bytes)
}

pub(super) fn has_crd_kind(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"ResourceDefinition").is_some()
        && bytes::regex!(r#"kind["']?\s*[:=]\s*["']?(Custom|Composite)ResourceDefinition"#)
            .is_match(bytes)
}

/// Whether a text in any language seems to make node pools.
pub(crate) fn defines_pool(text: &str) -> bool {
    const TELLTALES: [&str; 9] = [
        "google_container_cluster",
        "google_container_node_pool",
        "kubernetes-engine",
        "oauth_scopes",
        "oauthScopes",
        "kind: ContainerCluster",
        "kind: ContainerNodePool",
        "container clusters create",
        "container node-pools create",
    ];
    TELLTALES.iter().any(|word| text.contains(word))
}

fn holds(text: &str) -> Hides {
    // An indented one is that of a reference, or of a file within a ConfigMap.
    let api_version = regex!(
        r#"(?m)(?:^(?:- |[\x{feff}\x{fffd}]*)apiVersion|"apiVersion")\s*:\s*["']?([\w.-]+)/"#
    );
    let groups = api_version.captures_iter(text);
    let groups: Vec<_> = groups.filter_map(|found| Some(found.get(1)?.as_str())).collect();
    let has_kind = |kind| text.contains(&format!("\nkind: {kind}"));
    if groups.contains(&"apiextensions.k8s.io")
        || has_kind("CustomResourceDefinition")
        || has_kind(xrd::KIND)
    {
        Hides::Crd
    } else if defines_pool(text) {
        Hides::Pool
    } else if groups.into_iter().any(is_custom_group) {
        Hides::Object
    } else {
        Hides::Nothing
    }
}

/// For what is compared with: a CRD that is missing from it would let any change pass.
pub(crate) fn require_crds_parsed(files: &[Unchecked]) -> anyhow::Result<()> {
    let mut with_crds =
        files.iter().filter(|file| matches!(file.hides, Hides::Crd | Hides::Anything));
    match with_crds.find(|file| file.cause != Cause::OtherTemplate) {
        Some(file) => anyhow::bail!("cannot read {}: {}", file.place.source.file(), file.message),
        None => Ok(()),
    }
}
