//! Hashes all that decides a step which was not followed, so that a change to it can be seen.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher as _, Hash};
use std::path::{Path, PathBuf};

use foldhash::quality::FixedState;
use globset::GlobBuilder;

use super::files::{Files, normalize};
use super::helm::{Charts, References};
use super::kustomize::is_kustomization;
use crate::model::{Cause, Hides, Unchecked};

/// The texts that give each name its meaning.
pub(crate) type Definitions = HashMap<String, Vec<String>>;

/// How much of its line counts with an action, since an undecided one swallows the rest.
const MOST_OF_LINE: usize = 200;

pub(crate) struct Digests<'a> {
    files: &'a Files,
    charts: &'a Charts,
    /// The files whose CRDs are compared in their own right.
    compared: HashSet<PathBuf>,
    references: HashMap<PathBuf, References<'a>>,
}

impl<'a> Digests<'a> {
    pub fn new(files: &'a Files, charts: &'a Charts, compared: HashSet<PathBuf>) -> Self {
        Self { files, charts, compared, references: HashMap::new() }
    }

    /// Gives `step` its digest, unless it is a condition that nothing in the project decides.
    pub fn add_to(&mut self, step: &mut Unchecked) {
        self.add_if_it_uses("", step);
    }

    /// The same, for a step that matters only if it may print `word`.
    pub fn add_if_it_uses(&mut self, word: &str, step: &mut Unchecked) {
        let (source, span) = (&step.place.source, &step.place.span);
        let path = step.place.source.member_path();
        if step.cause == Cause::Unreadable {
            // What is too large to read is not known to be the same.
            let bytes = self.files.bytes(&path).map_err(|_| self.files.revision_name());
            return step.digest = Some(hash(bytes));
        }
        let is_whole =
            span.is_empty() || !matches!(step.cause, Cause::Unfollowed | Cause::Undecided);
        let is_action = step.place.text().starts_with("{{") || step.place.text().starts_with("{%");
        let code = match step.hides {
            _ if is_whole => &source.text,
            // A plugin, with its settings.
            Hides::Anything if !is_kustomization(&path) || !source.is_file() => &source.text,
            _ if is_action => {
                let end = source.text.floor_char_boundary(span.end + MOST_OF_LINE);
                let rest = source.text.get(span.end..end).and_then(|rest| rest.lines().next());
                source.text.get(span.start..span.end + rest.map_or(0, str::len)).unwrap_or_default()
            }
            _ => step.place.text(),
        };
        let (mut folder, mut inputs) = (path.with_file_name(""), Vec::new());
        if is_whole || is_action {
            let references = (self.references.entry(path.clone()))
                .or_insert_with(|| References::of(source, &path, self.files, self.charts));
            inputs = references.inputs(code, (!is_whole).then_some(span.start));
            folder.clone_from(&references.folder);
        }
        let texts = inputs.iter().map(String::as_str).chain([code]);
        let named = self
            .named_files(texts, &folder)
            .into_keys()
            .filter(|file| !self.compared.contains(file));
        let ignored = code.contains(".Files.").then(|| folder.join(".helmignore"));
        let named = named.chain(ignored).filter_map(|file| self.files.open_for_build(&file).ok());
        inputs.extend(named.map(|file| file.text.to_string()));
        let is_checked = step.cause == Cause::Undecided && inputs.is_empty();
        let matters = code.contains(word) || inputs.iter().any(|input| input.contains(word));
        step.digest =
            (matters && !is_checked).then(|| hash((Vec::from_iter(code.lines()), inputs)));
    }

    /// The files with CRDs that the template of `step` may name, and whether it surely does.
    pub fn named_crds(&self, step: &Unchecked) -> BTreeMap<PathBuf, bool> {
        let path = step.place.source.member_path();
        let folder = References::of(&step.place.source, &path, self.files, self.charts).folder;
        let mut named = self.named_files([&*step.place.source.text].into_iter(), &folder);
        named.retain(|file, _| self.compared.contains(file));
        named
    }

    /// What `texts` may name from `folder`, in full or by the folder of a pattern. Each says whether
    /// it fits the whole pattern.
    fn named_files<'t>(
        &self,
        texts: impl Iterator<Item = &'t str>,
        folder: &Path,
    ) -> BTreeMap<PathBuf, bool> {
        let words = texts
            .flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"'`,()[]{}".contains(c)));
        let names: BTreeSet<_> =
            words.filter(|word| word.contains(['.', '/']) && !word.starts_with('/')).collect();
        let mut found = BTreeMap::new();
        for name in names {
            match name.split_once(['*', '%']).and_then(|(start, _)| start.rsplit_once('/')) {
                Some((start, _)) => {
                    let fits = pattern(&name[start.len() + 1..]);
                    let start = normalize(&folder.join(start));
                    for path in self.files.entries.iter().map(|entry| &entry.path) {
                        if let Ok(below) = path.strip_prefix(&start) {
                            *found.entry(path.clone()).or_default() |= fits(below);
                        }
                    }
                }
                None => {
                    let path = normalize(&folder.join(name));
                    found.extend(self.files.is_file(&path).then_some((path, true)));
                }
            }
        }
        found
    }
}

/// Of Helm's `Glob`, or of `printf`. One that ends in a dot went on with a choice in braces.
fn pattern(text: &str) -> impl Fn(&Path) -> bool {
    let glob = text.replace("**/", "").replace("**", "*").replace("%s", "*")
        + if text.ends_with('.') { "*" } else { "" };
    let glob = GlobBuilder::new(&glob).literal_separator(!text.contains("**")).build();
    let matcher = glob.map(|glob| glob.compile_matcher());
    move |path| matcher.as_ref().is_ok_and(|matcher| matcher.is_match(path))
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Those of a template. A variable is cut off before its first field.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"$_./-".contains(c));
    let words = words
        .filter_map(|word| if word.starts_with('$') { word.split('.').next() } else { Some(word) });
    words.filter(|word| !word.is_empty())
}

/// The definitions that `texts` lead to, through the `names` that each uses.
pub(crate) fn reachable<'t>(
    mut texts: Vec<&'t str>,
    definitions: &'t Definitions,
    names: impl Fn(&'t str) -> Vec<&'t str>,
) -> BTreeSet<&'t str> {
    let (mut found, mut seen) = (BTreeSet::new(), HashSet::new());
    while let Some(text) = texts.pop() {
        let new = names(text).into_iter().filter(|name| seen.insert(*name));
        let defined = new.filter_map(|name| definitions.get(name)).flatten().map(String::as_str);
        texts.extend(defined.filter(|text| found.insert(*text)));
    }
    found
}
