//! Tells what a file that does not parse was meant to hold.

use std::sync::LazyLock;

use regex::Regex;

use super::resource::is_custom_group;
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

fn holds(text: &str) -> Hides {
    // An indented one is that of a reference, or of a file within a ConfigMap.
    static API_VERSION: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(
            r#"(?m)(?:^(?:- |[\x{feff}\x{fffd}]*)apiVersion|"apiVersion")\s*:\s*["']?([\w.-]+)/"#,
        )
    });
    let groups = API_VERSION.iter().flat_map(|it| it.captures_iter(text));
    let groups: Vec<_> = groups.filter_map(|it| Some(it.get(1)?.as_str())).collect();
    if groups.contains(&"apiextensions.k8s.io") || text.contains("\nkind: CustomResourceDefinition")
    {
        Hides::Crd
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
