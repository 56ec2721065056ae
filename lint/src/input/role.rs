//! What a document is for, as far as the other inputs and a version number in its path show.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use regex::regex;

use super::fixtures::{self, TestUse};
use super::resource::Resource;

#[derive(Clone, Debug, Default)]
pub(crate) struct Role {
    /// For an object.
    pub test_use: Option<TestUse>,
    /// For a CRD.
    pub numbered: Option<Numbered>,
}

/// A path with a version number, such as `releases/1.25/crds.yaml`.
#[derive(Clone, Debug)]
pub(crate) struct Numbered {
    /// The text before the number.
    pub series: String,
    /// In the order of releases: the numbers, whether it is final, and else which preview.
    pub version: (Vec<u64>, bool, String, u64),
    /// The folder or the file that has the number.
    pub home: PathBuf,
}

/// Gives each CRD and each custom object its role.
pub(crate) fn assign(resources: &mut [Resource]) {
    let uses = fixtures::uses(resources);
    resources.par_iter_mut().filter(|resource| resource.is_crd_or_custom()).for_each(|resource| {
        let Resource { document, install, role, .. } = resource;
        if document.is_crd() {
            role.numbered = numbered(&document.source.path);
        } else if install.is_plain() {
            // What an install has is sent, whatever a test does with it.
            role.test_use = uses.get(&document.id()).copied();
        }
    });
}

fn numbered(file: &Path) -> Option<Numbered> {
    // `1.25` or `0.3.1-rc.2`, and not `v1beta1`.
    let version = regex!(r"(?-u)(\d+(?:\.\d+)+)(?:[-.]?(alpha|beta|dev|pre|rc)[-.]?(\d*))?");
    let text = file.to_str()?;
    let found = version.captures_iter(text).last()?;
    let part = |group| found.get(group).map_or("", |part| part.as_str());
    let numbers = part(1).split('.').map(|number| number.parse().unwrap_or(u64::MAX)).collect();
    let start = found.get(0)?.start();
    // `1.2/widgets-1.2.yaml` has one number twice.
    let first = version.find_iter(text).find(|other| other.as_str() == part(0));
    let start = first.map_or(start, |first| first.start());
    Some(Numbered {
        series: text[..start].trim_end_matches('v').to_owned(),
        version: (numbers, part(2).is_empty(), part(2).to_owned(), part(3).parse().unwrap_or(0)),
        home: file.ancestors().take_while(|above| above.as_os_str().len() > start).last()?.into(),
    })
}
