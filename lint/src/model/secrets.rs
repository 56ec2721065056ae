//! What no output may quote, and the one place that takes it out.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use regex::regex;
use serde_json::Value;

use super::{Finding, Unchecked};

const MASK: &str = "***";
/// A shorter value may be a part of any word, so it counts only as a whole one.
const DISTINCTIVE: usize = 8;
/// A message may cut a value short, but shows at least this many characters.
const HEAD: usize = 24;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// What Secrets hold.
    pub data: HashSet<String>,
    /// Terraform's sensitive values.
    pub sensitive: HashSet<String>,
    /// The files that did not parse, any line of which may be secret.
    pub unread: HashSet<PathBuf>,
    by_resource: HashMap<String, HashSet<String>>,
    by_file: HashMap<PathBuf, HashSet<String>>,
    /// The values of all resources.
    fields: HashSet<String>,
}

impl Secrets {
    /// `value` is written in `file`.
    pub fn add_to_file(&mut self, file: &Path, value: &str) {
        self.by_file.entry(file.to_owned()).or_default().insert(value.to_owned());
    }

    /// `value` is in a field of the object or the CRD with this name.
    pub fn add_to_resource(&mut self, name: &str, value: &str) {
        self.by_resource.entry(name.to_owned()).or_default().insert(value.to_owned());
        self.fields.insert(value.to_owned());
    }

    pub fn has_in(&self, file: &Path) -> bool {
        self.by_file.contains_key(file)
    }

    pub fn extend(&mut self, other: &Self) {
        self.data.extend(other.data.iter().cloned());
        self.unread.extend(other.unread.iter().cloned());
        for (file, values) in &other.by_file {
            values.iter().for_each(|value| self.add_to_file(file, value));
        }
    }

    /// Whether a report may show these `lines` of `file`.
    pub fn may_quote(&self, file: &Path, lines: &str) -> bool {
        let sign = || {
            regex!(
                r#"kind\W+Secret\b|\bsensitive\s*[=(]|--(from-literal=?\s*\S*?=|docker-password[= ])["']?[^"'$]"#
            )
        };
        let own = self.by_file.get(file).into_iter().flatten();
        let mut values = own.chain(&self.sensitive).chain(self.distinctive_data());
        // One line may set every variable, also those that another file sets again.
        !file.to_string_lossy().ends_with(".tfvars.json")
            && !self.unread.contains(file)
            && !sign().is_match(lines)
            && !values.any(|value| forms(value).any(|form| find(lines, &form, 0).is_some()))
    }

    pub fn hide_in_finding(&self, finding: &mut Finding) {
        let in_file = self.by_file.get(&finding.place.source.path).into_iter().flatten();
        let Finding { message, label, help, notes, related, resource, witness, .. } = finding;
        let in_witness = witness.as_mut().map(|object| self.hide_in_object(object));
        let mut values: Vec<_> = match resource {
            Some(name) => self.of_resource(name).collect(),
            // It may pass on what Helm or kustomize says.
            None => self.distinctive_data().chain(in_file).collect(),
        };
        values.extend(&self.sensitive);
        let remarks = related.iter_mut().map(|related| &mut related.message);
        for text in [message].into_iter().chain(help).chain(notes).chain(remarks) {
            hide(text, values.iter().copied());
        }
        values.extend(in_witness.iter().flatten());
        label.iter_mut().for_each(|label| hide(label, values.iter().copied()));
        let step = finding.stopped.iter_mut().map(|(name, _)| name);
        resource.iter_mut().chain(step).for_each(|name| hide(name, &self.sensitive));
    }

    pub fn hide_in_unchecked(&self, unchecked: &mut Unchecked) {
        let own = self.by_file.get(unchecked.path()).into_iter().flatten();
        let own = own.filter(|value| self.fields.contains(*value));
        hide(&mut unchecked.message, own.chain(&self.sensitive).chain(self.distinctive_data()));
    }

    /// For a text about the resource `name`.
    pub fn hide_in_text(&self, text: &mut String, name: &str) {
        hide(text, self.of_resource(name));
    }

    /// Returns the values that it took out.
    pub fn hide_in_object(&self, object: &mut Value) -> Vec<String> {
        match object {
            _ if self.fields.is_empty() => Vec::new(),
            Value::Array(items) => {
                items.iter_mut().flat_map(|item| self.hide_in_object(item)).collect()
            }
            Value::Object(fields) => {
                fields.values_mut().flat_map(|field| self.hide_in_object(field)).collect()
            }
            Value::String(_) | Value::Number(_) if self.fields.contains(&spelling(object)) => {
                vec![spelling(&std::mem::replace(object, MASK.into()))]
            }
            _ => Vec::new(),
        }
    }

    fn of_resource(&self, name: &str) -> impl Iterator<Item = &String> + use<'_> {
        self.by_resource.get(name).into_iter().flatten()
    }

    fn distinctive_data(&self) -> impl Iterator<Item = &String> {
        self.data.iter().filter(|value| value.len() >= DISTINCTIVE)
    }
}

/// A scalar without quotes.
pub(crate) fn spelling(scalar: &Value) -> String {
    scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned)
}

/// Masks each of `values` in `text`.
pub(crate) fn hide<'a>(text: &mut String, values: impl IntoIterator<Item = &'a String>) {
    let mut found = Vec::new();
    for form in values.into_iter().flat_map(|value| forms(value)) {
        let mut from = 0;
        while let Some(span) = find(text, &form, from) {
            from = span.end;
            found.push(span);
        }
    }
    found.sort_by_key(|span| span.start);
    let (mut masked, mut kept) = (String::new(), 0);
    for span in found {
        if let Some(before) = text.get(kept..span.start) {
            masked.extend([before, MASK]);
        }
        kept = kept.max(span.end);
    }
    text.replace_range(..kept, &masked);
}

/// As it may be shown: line by line, or escaped.
fn forms(value: &str) -> impl Iterator<Item = String> {
    let json = Value::from(value).to_string();
    let escaped = Some(json[1..json.len() - 1].to_owned()).filter(|escaped| escaped != value);
    let is_one_line = !value.trim().contains('\n');
    let lines = value.lines().map(str::trim);
    let lines = lines.filter(move |line| is_one_line || line.contains(char::is_alphanumeric));
    lines.map(str::to_owned).chain(escaped).filter(|form| !form.is_empty())
}

/// The next place in `text` that has `form`, or a long start of it.
fn find(text: &str, form: &str, from: usize) -> Option<std::ops::Range<usize>> {
    let is_whole = |at: usize| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + form.len()..].starts_with(char::is_alphanumeric)
    };
    let head = &form[..form.floor_char_boundary(HEAD)];
    let mut starts = text[from..].match_indices(head).map(|(at, _)| from + at);
    let start = starts.find(|&at| form.len() >= DISTINCTIVE || is_whole(at))?;
    let shared = text[start..].chars().zip(form.chars()).take_while(|(shown, own)| shown == own);
    Some(start..start + shared.map(|(shown, _)| shown.len_utf8()).sum::<usize>())
}

#[cfg(test)]
mod tests {
    fn hidden(text: &str, values: &[&str]) -> String {
        let mut text = text.to_owned();
        super::hide(&mut text, &Vec::from_iter(values.iter().map(ToString::to_string)));
        text
    }

    #[test]
    fn a_value_is_hidden_when_escaped_cut_short_or_overlapping() {
        assert_eq!(hidden(r#"not "é\"b\nc""#, &["é\"b\nc"]), r#"not "***""#);
        assert_eq!(hidden(&format!("not {}…", "xy".repeat(20)), &[&"xy".repeat(50)]), "not ***…");
        assert_eq!(hidden("not 0123456789.", &["01234567", "23456789", ""]), "not ***.");
    }

    #[test]
    fn a_short_value_is_hidden_only_as_a_word() {
        assert_eq!(hidden("pin must not be \"in\"", &["in"]), "pin must not be \"***\"");
    }
}
