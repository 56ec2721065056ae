//! What a document is for. Every guess from the name of a file or a folder is made here.

use std::path::Path;

use rayon::prelude::*;

use super::fixtures::{self, TestUse};
use super::resource::Resource;

#[derive(Clone, Debug, Default)]
pub(crate) struct Role {
    pub test_use: Option<TestUse>,
    pub is_in_test_folder: bool,
    /// A record of one release, such as `releases/1.25.yaml`.
    pub is_snapshot: bool,
    /// The numbers in its path, so that `v1.10` comes after `v1.9`.
    pub numbers: Vec<u64>,
    /// An edition of a CRD that is meant to differ, and that has users of its own.
    pub channel: Option<&'static str>,
    /// It is merged into an object, or matched against one, so what it lacks proves nothing.
    pub is_patch: bool,
}

/// Gives each CRD and each custom object its role.
pub(crate) fn assign(resources: &mut [Resource]) {
    let uses = fixtures::uses(resources);
    resources.par_iter_mut().filter(|resource| resource.is_crd_or_custom()).for_each(|resource| {
        resource.role = role(resource, uses.get(&resource.document.id()).copied());
    });
}

fn role(resource: &Resource, test_use: Option<TestUse>) -> Role {
    const CHANNELS: [&str; 3] = ["experimental", "minimal", "standard"];
    const TESTS: [&str; 7] =
        ["conformance", "e2e", "fixtures", "test", "testdata", "testing", "tests"];
    const FAULTS: [&str; 8] =
        ["bad", "broken", "incorrect", "invalid", "malformed", "negative", "rejected", "wrong"];
    let Resource { document, install, is_named, .. } = resource;
    let file = document.source.path.as_path();
    let folder = file.parent().unwrap_or(Path::new(""));
    let is_in_test_folder = has_word(folder, &TESTS);
    if document.is_crd() {
        let path = file.to_string_lossy();
        let numbers = path.split(|c: char| !c.is_ascii_digit());
        return Role {
            is_in_test_folder,
            is_snapshot: has_version_number(file),
            numbers: numbers.filter_map(|digits| digits.parse().ok()).collect(),
            channel: CHANNELS.into_iter().find(|channel| has_word(file, &[channel])),
            ..Role::default()
        };
    }
    // A test in any language may use it, so only its name can tell.
    let names = [file, Path::new(document.name().unwrap_or_default())];
    let is_called_invalid = has_word(folder, &["invalid"])
        || is_in_test_folder && names.iter().any(|name| has_word(name, &FAULTS));
    let test_use = if is_called_invalid { Some(TestUse::Refused) } else { test_use };
    // No kustomization names it, because its line is commented out or a script applies it.
    let is_called_a_patch =
        file.iter().rev().take(2).any(|name| has_word(name.as_ref(), &["patch", "patches"]));
    Role {
        test_use,
        is_in_test_folder,
        is_snapshot: install.roots.is_empty() && has_version_number(folder),
        is_patch: matches!(test_use, Some(TestUse::Assertion | TestUse::Patch))
            || !is_named && install.roots.is_empty() && is_called_a_patch,
        ..Role::default()
    }
}

/// `1.25` or `v0.3.1`, and not `v1beta1`.
fn has_version_number(path: &Path) -> bool {
    let mut windows = path.as_os_str().as_encoded_bytes().windows(3);
    windows.any(|bytes| matches!(bytes, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// Whether one of `words` stands between punctuation in `path`, in any case.
fn has_word(path: &Path, words: &[&str]) -> bool {
    let path = path.to_string_lossy();
    let mut parts = path.split(|c: char| !c.is_alphanumeric());
    parts.any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}
