//! Applies fixes to a file's text, and checks that they did only what they meant to.

use std::collections::HashSet;
use std::sync::Arc;

use crdlint_schema::{ApiServer, Crd};
use serde_json::Value;

use super::{Splice, Text};
use crate::input::manifest;
use crate::model::{Document, Fix, Source};

/// When fixes fail together, this many are tried one by one.
const MOST_RETRIES: usize = 200;

pub(crate) struct Applied {
    /// With as many of the fixes as are safe; `None` if none is.
    pub text: Option<String>,
    /// For each fix that was tried, in order, why it was left out.
    pub refusals: Vec<Option<&'static str>>,
}

/// Every edit of `fixes` must be in `source`. None may make one of `servers` refuse a CRD.
pub(crate) fn apply(source: &Arc<Source>, fixes: &[&Fix], servers: &[ApiServer]) -> Applied {
    let before = manifest::documents(source).unwrap_or_default();
    if let Ok(text) = attempt(source, &before, fixes, servers) {
        return Applied { text: Some(text), refusals: vec![None; fixes.len()] };
    }
    let (mut text, mut safe, mut refusals) = (None, Vec::new(), Vec::new());
    for &fix in fixes.iter().take(MOST_RETRIES) {
        let outcome = attempt(source, &before, &[&safe[..], &[fix]].concat(), servers);
        refusals.push(outcome.as_ref().err().copied());
        if let Ok(fixed) = outcome {
            text = Some(fixed);
            safe.push(fix);
        }
    }
    Applied { text, refusals }
}

fn attempt(
    source: &Arc<Source>,
    before: &[Document],
    fixes: &[&Fix],
    servers: &[ApiServer],
) -> Result<String, &'static str> {
    const UNSAFE: &str = "the edit would change more than it should";
    let edits = fixes.iter().flat_map(|fix| &fix.edits);
    let splices =
        edits.map(|edit| Splice { span: edit.place.span.clone(), text: edit.replacement.clone() });
    let text = Text(&source.text).spliced(splices.collect()).ok_or("it overlaps another fix")?;
    let after = manifest::documents(&source.with_text(&text)).or(Err(UNSAFE))?;
    if after.len() != before.len() {
        return Err(UNSAFE);
    }
    let keys: HashSet<_> = fixes.iter().flat_map(|fix| &fix.keys).collect();
    let may_change = |key: &String| keys.contains(key);
    let mut has_changed = false;
    for (before, after) in before.iter().zip(&after) {
        let (old, new) = (before.root().to_json(), after.root().to_json());
        if old == new {
            continue;
        }
        has_changed = true;
        if !differs_only_in(&old, &new, &may_change) {
            return Err(UNSAFE);
        }
        let [before, after] = [before, after].map(|document| Crd::read(document.root()));
        let newly_refuses = |server: &ApiServer| {
            !server.problems(&after).is_empty() && server.problems(&before).is_empty()
        };
        if servers.iter().any(newly_refuses) {
            return Err("the server would then refuse the CRD");
        }
    }
    if has_changed { Ok(text) } else { Err("the edit would have no effect") }
}

/// Whether `new` is `old` but for added, removed or flipped entries whose keys `may_change`.
fn differs_only_in(old: &Value, new: &Value, may_change: &impl Fn(&String) -> bool) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            old.keys().chain(added).all(|key| match (old.get(key), new.get(key)) {
                (Some(old), Some(new)) if !new.is_boolean() => {
                    differs_only_in(old, new, may_change)
                }
                (old, new) => old == new || may_change(key),
            })
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len()
                && old.iter().zip(new).all(|(old, new)| differs_only_in(old, new, may_change))
        }
        _ => old == new,
    }
}
