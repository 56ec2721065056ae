//! What names suggest. Only `crdlint init` asks, and writes the answer where a person can see it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::crd::facts::{CrdCopy, Facts, Object};
use crate::input::files::Files;
use crate::input::shipped;
use crate::triage::config::{Config, Line};

const TESTS: &str = "looks like tests";
/// What a folder looks like, and the words that its name may end in.
const FOLDERS: [(&str, &str); 4] = [
    (TESTS, "conformance e2e test testing tests"),
    ("looks like test data", "fixture fixtures testdata"),
    ("looks like invalid examples", "bad broken incorrect invalid malformed negative rejected"),
    ("looks like design notes", "adr adrs design designs enhancements geps keps proposals rfcs"),
];
/// They add nothing to the word before them, as in `invalid-examples`.
const FILLERS: &str = "cases crds crs data docs examples files manifests resources samples suite";
/// In one of these, or beside a `prod`, `test` is a place that is deployed to.
const ENVIRONMENTS: &str = "clusters env environments envs overlays stages";

pub(crate) struct Guesses {
    pub exclude: Vec<Line>,
    pub soften: Vec<Line>,
}

impl Guesses {
    /// Leaves alone each folder that `config` has an override in.
    pub fn about(files: &Files, facts: &Facts, config: &Config) -> Self {
        let names = Names::of(files);
        let looks = |folder: &Path| names.looks(folder).into_iter();
        let shipped = shipped::among(files, |folder| looks(folder).next().is_some());
        let excluded = spare_crds(facts, &names, &shipped, config);
        let of_folder = |file: &Path| looks(file.parent()?).next();
        let objects = facts.objects.iter().map(|object| {
            let file = object.document.source.path.as_path();
            (file, of_folder(file).or_else(|| Some((file.to_owned(), unfinished(object)?))))
        });
        let unparsed = facts.unparsed.iter().map(|file| (file.path(), of_folder(file.path())));
        let guessed: BTreeMap<_, _> = (objects.chain(unparsed))
            .filter(|(file, _)| !shipped.contains(*file) && !excluded.contains_key(file))
            .filter_map(|(_, guess)| guess)
            .collect();

        let below = |folder| files_below(files, folder);
        let mut soften = BTreeSet::new();
        for (path, &why) in &guessed {
            if !below(path).any(|file| config.has_override_for(file)) {
                soften.insert(Line { is_exception: false, path: path.clone(), why });
                let exceptions = below(path).filter(|file| shipped.contains(*file));
                let why = "a chart or a kustomization includes it";
                soften.extend(exceptions.map(|file| Line {
                    is_exception: true,
                    path: file.to_owned(),
                    why,
                }));
            }
        }
        let line = |(&file, &why): (&&Path, _)| {
            let is_all_spare = |folder: &&Path| {
                looks(folder).next().is_some()
                    && files_below(files, folder).all(|file| excluded.contains_key(file))
            };
            let path = file.parent().filter(is_all_spare).unwrap_or(file).to_owned();
            Line { is_exception: false, path, why }
        };
        let exclude: BTreeSet<_> = excluded.iter().map(line).collect();
        Self { exclude: Vec::from_iter(exclude), soften: Vec::from_iter(soften) }
    }
}

fn files_below<'a>(files: &'a Files, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
    let first = files.entries.partition_point(|entry| entry.path.as_path() < folder);
    let rest = files.entries[first..].iter().map(|entry| entry.path.as_path());
    rest.take_while(move |file| file.starts_with(folder))
}

/// The files whose CRDs no user seems to install. A test's only copy of a CRD stays, since other
/// objects may be held to it, and so do all if the project has no other.
fn spare_crds<'a>(
    facts: &'a Facts,
    names: &Names<'_>,
    shipped: &HashSet<PathBuf>,
    config: &Config,
) -> BTreeMap<&'a Path, &'static str> {
    let guess = |copy: &CrdCopy| {
        let file = copy.file();
        let is_decided = shipped.contains(file) || config.has_override_for(file);
        Some(names.looks(file.parent().filter(|_| !is_decided)?).last()?.1)
    };
    let own = facts.crds.iter().filter(|copy| guess(copy).is_none());
    let own: HashSet<_> = own.map(|copy| &copy.crd.name).collect();
    let spare = |copy: &CrdCopy| {
        guess(copy).filter(|&why| own.contains(&copy.crd.name) || why != TESTS && !own.is_empty())
    };
    let needed = facts.crds.iter().filter(|copy| spare(copy).is_none());
    let needed: HashSet<_> = needed.map(CrdCopy::file).collect();
    let others = facts.crds.iter().filter(|copy| !needed.contains(copy.file()));
    others.filter_map(|copy| Some((copy.file(), spare(copy)?))).collect()
}

struct Names<'a> {
    /// The folders that hold one for each environment.
    deployments: HashSet<&'a Path>,
}

impl<'a> Names<'a> {
    fn of(files: &'a Files) -> Self {
        let folders = files.entries.iter().flat_map(|entry| entry.path.ancestors().skip(1));
        let folders: HashSet<_> = folders.collect();
        let deployments = folders.into_iter().filter_map(|folder| match words(folder).last()? {
            word if is_one_of(word, ENVIRONMENTS) => Some(folder),
            word if is_one_of(word, "prod production staging") => folder.parent(),
            _ => None,
        });
        Self { deployments: deployments.collect() }
    }

    /// `folder` and those above it that look like something, from the outermost in.
    fn looks(&self, folder: &Path) -> Vec<(PathBuf, &'static str)> {
        let mut found = Vec::from_iter(folder.ancestors().filter_map(|folder| {
            let last = words(folder).into_iter().rfind(|word| !is_one_of(word, FILLERS))?;
            let &(why, _) = FOLDERS.iter().find(|(_, endings)| is_one_of(&last, endings))?;
            let is_deployed = why == TESTS && self.deployments.contains(folder.parent()?);
            (!is_deployed).then(|| (folder.to_owned(), why))
        }));
        found.reverse();
        found
    }
}

/// Whether something seems to complete `object` before it is applied.
fn unfinished(object: &Object) -> Option<&'static str> {
    // No name may have capitals.
    let is_blank = |word: &str| {
        word.len() > 2 && word.contains(char::is_uppercase) && !word.contains(char::is_lowercase)
    };
    let names = ["name", "namespace"].map(|key| object.document.root().str_at(&["metadata", key]));
    let is_plain = |name: &&str| !name.contains(['$', '{', '<']);
    let mut parts = names.into_iter().flatten().filter(is_plain).flat_map(|name| name.split('-'));
    if parts.any(|part| is_blank(part) && (part.contains('_') || names.contains(&Some(part))))
        || object.document.source.text.contains("PLACEHOLDER")
    {
        return Some("looks like a template");
    }
    let mut nearest = object.document.source.path.ancestors().take(2).flat_map(words);
    nearest.any(|word| is_one_of(&word, "patch patches")).then_some("looks like a patch")
}

/// Those of the last name in `path`, in lower case.
fn words(path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
