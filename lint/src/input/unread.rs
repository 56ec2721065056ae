//! Looks through files that were not read as CRDs, for those that could hold one.

use std::path::Path;

use crdlint_schema::Crd;
use rayon::prelude::*;
use regex::regex;

use super::files::{Entry, Files};
use super::manifest::{has_template_line, is_manifest};
use super::unparsed::{has_crd_kind, is_lfs_pointer};

/// In a file's name, for what may be made into a manifest.
const SOURCES: [&str; 16] = [
    "cue",
    "erb",
    "gotmpl",
    "j2",
    "java",
    "jinja",
    "json",
    "jsonnet",
    "libsonnet",
    "rs",
    "tmpl",
    "tpl",
    "ts",
    "txt",
    "yaml",
    "yml",
];

/// Whether a file that no reader takes is worth a look.
pub(crate) fn may_be_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').skip(1).any(|extension| SOURCES.contains(&extension))
}

/// Each file that could hold one of `crds`, with that CRD.
pub(crate) fn holders<'f, 'c>(files: &'f Files, crds: &[&'c Crd]) -> Vec<(&'f Path, &'c Crd)> {
    let held_by = |Entry { path, .. }: &'f Entry| {
        let text = text_of(files, path);
        let is_held = |crd: &&&Crd| match &text {
            Some(text) => could_hold(text, crd, is_manifest(path)),
            None => is_manifest(path),
        };
        let file = files.package_of(path).unwrap_or(path);
        crds.iter().filter(is_held).map(|crd| (file, *crd)).collect::<Vec<_>>()
    };
    files.entries.par_iter().chain(&files.go).flat_map_iter(held_by).collect()
}

/// Whether the path or the text of some file could have one of `words`.
pub(crate) fn may_name(files: &Files, words: &[&str]) -> bool {
    let has_one = |text: &str| words.iter().any(|word| text.contains(word));
    files.entries.par_iter().chain(&files.go).any(|Entry { path, .. }| {
        has_one(&path.to_string_lossy()) || text_of(files, path).is_none_or(|text| has_one(&text))
    })
}

fn text_of(files: &Files, path: &Path) -> Option<String> {
    let bytes = files.bytes(path).ok().filter(|bytes| !is_lfs_pointer(bytes));
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).replace('\0', ""))
}

fn could_hold(text: &str, crd: &Crd, is_manifest: bool) -> bool {
    if !text.contains("ResourceDefinition") {
        return false;
    }
    let is_literal =
        |value: &str| value.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-'));
    // A placeholder for one value, as in a patch of annotations, brings no `spec` of its own.
    let has_spec = text.contains("spec");
    let may_print_spec = |line: &str| {
        let is_entry = line.trim_start_matches([' ', '\t', '-']).starts_with(char::is_alphanumeric);
        has_template_line(line) && (has_spec || !is_entry)
    };
    let may_be = |key: &str, wanted: &str| {
        let names =
            regex!(r#"(plural|group)["']?[ \t]*[:=][ \t]*["']?((?:[^\s"',{]|\{[{%])[^\s"',}]*)"#);
        let entries = names.captures_iter(text);
        let entries = entries.map(|entry| entry.extract().1).filter(|[name, _]| *name == key);
        let mut values = entries.map(|[_, value]| value).peekable();
        match values.peek() {
            Some(_) => values.any(|value| value == wanted || !is_literal(value)),
            None => text.lines().any(may_print_spec),
        }
    };
    let plural = &crd.names.plural;
    let is_built_by_code = || {
        let spellings = [format!("\"{plural}\""), format!("'{plural}'"), crd.name.clone()];
        text.contains("lural") && spellings.iter().any(|spelling| text.contains(spelling))
    };
    has_crd_kind(text.as_bytes()) && may_be("plural", plural) && may_be("group", &crd.group)
        || !is_manifest && is_built_by_code()
}
