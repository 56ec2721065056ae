//! What a `go.mod` says: the module's path, and its versions of Kubernetes' modules.

use std::collections::BTreeMap;

use semver::Version;

#[derive(Clone, Default)]
pub(super) struct Module {
    pub path: String,
    /// `None` for one that a fork or a folder replaces.
    kubernetes: BTreeMap<String, Option<Version>>,
}

impl Module {
    pub fn read(text: &str) -> Self {
        let (mut module, mut replaced, mut block) = (Self::default(), Vec::new(), None);
        for line in text.lines() {
            let code = line.split("//").next().unwrap_or_default().split_whitespace();
            let words: Vec<_> =
                block.into_iter().chain(code.map(|word| word.trim_matches('"'))).collect();
            let version = |text: &str| Version::parse(text.strip_prefix('v')?).ok();
            match words[..] {
                [verb, "("] => block = Some(verb),
                [_, ")"] => block = None,
                ["module", path] => module.path = path.to_owned(),
                ["require", path, at] => module.kubernetes.extend([(path.to_owned(), version(at))]),
                ["replace", path, .., "=>", by, at] => {
                    replaced.push((path.to_owned(), version(at).filter(|_| by == path)));
                }
                ["replace", path, ..] => replaced.push((path.to_owned(), None)),
                _ => {}
            }
        }
        module.kubernetes.extend(replaced);
        module.kubernetes.retain(|path, _| path.starts_with("k8s.io/"));
        module
    }

    /// The module of Kubernetes' own that has the package `import`, and its version.
    pub fn of_kubernetes(&self, import: &str) -> Option<(&str, &Version)> {
        let has_it =
            |path: &str| import.strip_prefix(path).is_some_and(|rest| rest.starts_with('/'));
        let (path, version) = self.kubernetes.iter().rfind(|(path, _)| has_it(path))?;
        Some((path, version.as_ref()?))
    }
}
