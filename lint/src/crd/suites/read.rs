//! Reads the suites of a file.

use std::sync::Arc;

use anyhow::{Context as _, anyhow, bail, ensure};
use crdlint_manifest::{Growth, Node, Tree, suggest};
use serde_json::Value;

use super::steps::{Expectation, Steps};
use crate::input::manifest::place_of;
use crate::model::{Place, Source};

const SUITE_KEYS: &[&str] =
    &["apiVersion", "kind", "name", "crdName", "version", "featureGates", "tests"];
const LISTS: &[&str] = &["onCreate", "onUpdate"];
const CREATE_KEYS: &[&str] = &["name", "initial", "expected", "expectedError"];
const UPDATE_KEYS: &[&str] = &[
    "name",
    "initialCRDPatches",
    "initial",
    "updated",
    "expected",
    "expectedError",
    "expectedStatusError",
];

pub(crate) struct Suite {
    pub name: String,
    /// That of its `crdName`, or else its start.
    pub place: Place,
    pub crd_name: Option<String>,
    pub version: Option<String>,
    /// What is passed over, each with its place.
    pub remarks: Vec<String>,
    pub(super) cases: Vec<Case>,
}

pub(super) struct Case {
    pub name: String,
    pub place: Place,
    pub steps: Steps,
}

/// One for each document. Unless the file `is_named`, documents of other kinds are passed over.
pub(crate) fn read(source: &Arc<Source>, is_named: bool) -> anyhow::Result<Vec<Suite>> {
    let tree = parse(source)?;
    let mut reader = Reader { source, growth: Growth::default() };
    let documents = tree.documents().filter(|root| is_named || root.get("crdName").is_some());
    let mut suites = documents.map(|root| reader.suite(root)).collect::<Result<Vec<_>, _>>()?;
    ensure!(
        !is_named || !suites.is_empty(),
        "{}: the file is empty, so it has no cases",
        source.file()
    );
    if let Some(suite) = suites.first_mut() {
        suite.remarks.extend(tree.overridden_entries().map(|(key, _)| {
            format!("{}: this key comes again, and only the last one counts", reader.place(key))
        }));
    }
    Ok(suites)
}

fn parse(source: &Arc<Source>) -> anyhow::Result<Tree> {
    Tree::parse(Arc::clone(&source.text))
        .map_err(|error| anyhow!("{}: {}", place_of(&error, source), error.cause))
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    /// Of the objects of all cases, since each may expand its aliases up to the limit of a file.
    growth: Growth,
}

impl Reader<'_> {
    fn suite(&mut self, root: Node<'_>) -> anyhow::Result<Suite> {
        let tests = root.get("tests").with_context(|| {
            format!("{}: this is no suite, since it has no `tests`", self.place(root))
        })?;
        self.require_keys(tests, "`tests`", LISTS)?;
        let mut cases = Vec::new();
        for &key in LISTS {
            let Some(list) = tests.get(key) else { continue };
            ensure!(
                list.is_list() || list.is_null(),
                "{}: `{key}` must be a list of cases",
                self.place(list)
            );
            for (number, case) in (1..).zip(list.items()) {
                let name = || format!("{key} {number}");
                let steps = self.steps(case, key == "onUpdate")?;
                let name = self.text(case, "name")?.map_or_else(name, str::to_owned);
                cases.push(Case { name, place: self.place(case), steps });
            }
        }
        ensure!(!cases.is_empty(), "{}: the suite has no cases", self.place(tests));
        let owned = |key| anyhow::Ok(self.text(root, key)?.map(str::to_owned));
        Ok(Suite {
            name: owned("name")?.unwrap_or_else(|| self.source.file()),
            place: self.place(root.get("crdName").unwrap_or(root)),
            crd_name: owned("crdName")?,
            version: owned("version")?,
            // Real suites have such keys, and the format's own runner ignores them.
            remarks: self
                .unknown_keys(root, SUITE_KEYS)
                .map(|fault| fault + " It is ignored.")
                .collect(),
            cases,
        })
    }

    fn steps(&mut self, case: Node<'_>, is_update: bool) -> anyhow::Result<Steps> {
        self.require_keys(case, "a case", if is_update { UPDATE_KEYS } else { CREATE_KEYS })?;
        let place = self.place(case);
        let mut required = |key| {
            self.object(case, key)?.with_context(|| format!("{place}: the case has no `{key}`"))
        };
        let (initial, updated) =
            (required("initial")?, is_update.then(|| required("updated")).transpose()?);
        let expectation =
            match (self.text(case, "expectedError")?, self.text(case, "expectedStatusError")?) {
                (Some(error), _) => Expectation::Error(error.to_owned()),
                (_, Some(error)) => Expectation::StatusError(error.to_owned()),
                _ => Expectation::Stored(self.object(case, "expected")?),
            };
        let patches = case.get("initialCRDPatches").filter(|node| !node.is_null()).map(|patches| {
            serde_json::from_value(patches.to_json()).map_err(|error| {
                anyhow!("{}: `initialCRDPatches` is no JSON Patch: {error}", self.place(patches))
            })
        });
        Ok(Steps {
            patches: patches.transpose()?.unwrap_or_default(),
            initial,
            updated,
            expectation,
        })
    }

    /// The object that the string under `key` spells.
    fn object(&mut self, case: Node<'_>, key: &str) -> anyhow::Result<Option<Value>> {
        let Some((node, text)) = case.get(key).zip(self.text(case, key)?) else { return Ok(None) };
        // Tracing the lines of the string to the file is worth its cost only for an error.
        let tree = Tree::parse(text).or_else(|_| parse(&self.source.string(node, text)))?;
        let object = match tree.documents().collect::<Vec<_>>()[..] {
            [only] if only.is_map() => only.to_json(),
            _ => bail!("{}: `{key}` must hold one object", self.place(node)),
        };
        let grown = self.growth.add(&object, 0);
        grown.map_err(|limit| {
            anyhow!("{}: the objects of this file are {limit}", self.place(node))
        })?;
        Ok(Some(object))
    }

    /// An empty string is the same as none.
    fn text<'t>(&self, map: Node<'t>, key: &str) -> anyhow::Result<Option<&'t str>> {
        let Some(node) = map.get(key).filter(|node| !node.is_null()) else { return Ok(None) };
        let text = node.as_str().with_context(|| {
            format!(
                "{}: `{key}` must be a string; quote it, or write it below `{key}: |`",
                self.place(node)
            )
        })?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// A misspelt key would leave a case that passes without its expectation.
    fn require_keys(&self, map: Node<'_>, what: &str, known: &[&str]) -> anyhow::Result<()> {
        ensure!(map.is_map() || map.is_null(), "{}: {what} must be a map", self.place(map));
        self.unknown_keys(map, known).next().map_or(Ok(()), |fault| Err(anyhow!(fault)))
    }

    fn unknown_keys(&self, map: Node<'_>, known: &[&str]) -> impl Iterator<Item = String> {
        map.pairs().filter_map(move |(key, _)| {
            let name = key.as_str().filter(|name| !known.contains(name))?;
            let advice = match suggest(name, known.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("expected one of `{}`.", known.join("`, `")),
            };
            Some(format!("{}: unknown key `{name}`; {advice}", self.place(key)))
        })
    }

    fn place(&self, node: Node<'_>) -> Place {
        self.source.place(node.span())
    }
}
