//! Looks at one file in every release, reading each of its forms once.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::git::Git;
use super::store::Store;
use super::{Files, display, series, tags};

/// A release, with the id of what a file holds there.
type Form<'a> = (&'a str, Option<String>);

impl Files {
    /// A release in which `file` passes `test`. Where a release lacks the file, the wanted YAML and
    /// JSON files that have all of `words` stand in for it.
    pub fn release_where(
        &self,
        file: &Path,
        words: &[&str],
        is_wanted: impl Fn(&Path) -> bool,
        test: impl Fn(&[u8]) -> bool + Sync,
    ) -> Option<String> {
        let git = self.git().ok()?;
        let listing = tags::listing(&git)?;
        let releases = series::newest_first(&listing);
        let store = Store::new(git.clone(), "");
        let search = |forms: &[Form<'_>]| {
            let mut seen = HashSet::new();
            let oldest_first =
                forms.iter().rev().filter_map(|(tag, id)| Some((*tag, id.as_ref()?)));
            let distinct: Vec<_> = oldest_first.filter(|&(_, id)| seen.insert(id)).collect();
            // In small batches, so that an early find spares the rest.
            let found = distinct.chunks(rayon::current_num_threads()).find_map(|batch| {
                batch
                    .par_iter()
                    .find_first(|(_, id)| store.blob(id).is_ok_and(|bytes| test(&bytes)))
            });
            found.map(|(tag, _)| (*tag).to_owned())
        };
        let name = display(self.on_disk_at(file).strip_prefix(&git.folder).ok()?);
        let in_place = forms(&git, &releases, &[&name])?;
        search(&in_place).or_else(|| {
            let lacking = in_place.iter().filter(|(_, id)| id.is_none());
            let lacking: Vec<_> = lacking.map(|&(tag, _)| tag).collect();
            let names = names_with(&git, &lacking, words)?;
            let names = names.iter().map(String::as_str).filter(|name| {
                pathdiff::diff_paths(git.folder.join(name), &self.cwd)
                    .is_some_and(|path| is_wanted(&path))
            });
            search(&forms(&git, &lacking, &Vec::from_iter(names))?)
        })
    }
}

fn forms<'a>(git: &Git, tags: &[&'a str], names: &[&str]) -> Option<Vec<Form<'a>>> {
    let names = names.iter().filter(|name| !name.contains('\n'));
    let asked = tags.iter().flat_map(|&tag| names.clone().map(move |&name| (tag, name)));
    let lines: String =
        asked.clone().map(|(tag, name)| format!("refs/tags/{tag}:{name}\n")).collect();
    let answers = git.answer(&["cat-file", "--batch-check=%(objecttype) %(objectname)"], &lines)?;
    let ids = answers.lines().map(|answer| answer.strip_prefix("blob ").map(str::to_owned));
    Some(asked.zip(ids).map(|((tag, _), id)| (tag, id)).collect())
}

/// Files move seldom, so only the first, second, fourth, eighth and so on of `tags` are searched,
/// and the last.
fn names_with(git: &Git, tags: &[&str], words: &[&str]) -> Option<BTreeSet<String>> {
    tags.first()?;
    let sample = (1..).zip(tags).filter(|&(at, _)| at == tags.len() || usize::is_power_of_two(at));
    let sample: Vec<_> = sample.map(|(_, tag)| format!("refs/tags/{tag}")).collect();
    let mut grep = vec!["grep", "--no-color", "-l", "-z", "-F", "--all-match"];
    grep.extend(words.iter().flat_map(|&word| ["-e", word]));
    grep.extend(sample.iter().map(String::as_str).chain(["--", "*.yaml", "*.yml", "*.json"]));
    let found = git.line(&grep)?;
    Some(found.split('\0').filter_map(|line| Some(line.split_once(':')?.1.to_owned())).collect())
}
