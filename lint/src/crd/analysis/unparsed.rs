//! Tells what a file that does not parse was meant to hold.

use std::sync::LazyLock;

use regex::Regex;

use crate::input::resource::{Form, Unparsed, is_custom_group};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holds {
    Crd,
    Object,
    /// It is a whole chart or kustomization.
    Anything,
}

/// `None` if it is none of our business.
pub(crate) fn holds(Unparsed { place, form, .. }: &Unparsed) -> Option<Holds> {
    // An indented one is that of a reference, or of a file within a ConfigMap.
    static API_VERSION: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(
            r#"(?m)(?:^(?:- |[\x{feff}\x{fffd}]*)apiVersion|"apiVersion")\s*:\s*["']?([\w.-]+)/"#,
        )
    });
    let text = &place.source.text;
    let groups = API_VERSION.iter().flat_map(|it| it.captures_iter(text));
    let groups: Vec<_> = groups.filter_map(|it| Some(it.get(1)?.as_str())).collect();
    if *form == Form::Build {
        Some(Holds::Anything)
    } else if groups.contains(&"apiextensions.k8s.io")
        || text.contains("\nkind: CustomResourceDefinition")
    {
        Some(Holds::Crd)
    } else {
        groups.into_iter().any(is_custom_group).then_some(Holds::Object)
    }
}

/// For what is compared with: a CRD that is missing from it would let any change pass.
pub(crate) fn require_crds_parsed(files: &[Unparsed]) -> anyhow::Result<()> {
    let is_crd = |it: &&Unparsed| holds(it).is_some_and(|holds| holds != Holds::Object);
    match files.iter().filter(is_crd).find(|it| it.form != Form::OtherTemplate) {
        Some(it) => anyhow::bail!("cannot read {}: {}", it.place.source.file(), it.reason),
        None => Ok(()),
    }
}
