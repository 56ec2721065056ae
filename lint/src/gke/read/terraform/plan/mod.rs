//! Reads what `terraform show -json` prints for a plan or a state.
//!
//! It holds secrets, and is often one line. So no place is in its text: each is in a short stand-in
//! that names the resource, and that is all a report can quote.

mod resources;
mod settings;

use std::collections::HashSet;
use std::sync::Arc;

use crdlint_manifest::{Node, Tree};
use regex::regex;

use super::resources::{DIALECT, add_facts};
use crate::gke::facts::{Facts, Origin, PoolKind, Root};
use crate::gke::read::cluster::Gke;
use crate::gke::read::evaluation::{Value, spelt};
use crate::input::files::Entry;
use crate::input::{Input, Unreadable};
use crate::model::{Place, Source};

/// The first key of a plan, also after `jq --sort-keys`. The last two open a state file and the log
/// of `terraform plan -json`, which people mistake for one.
fn opening(text: &str) -> Option<&str> {
    let opening = regex!(
        r#"\A[\W_]*?\{\s*"(format_version|terraform_version|applyable|checks|complete|configuration|errored|planned_values|resource_changes|values|variables|version|@level)""#
    );
    Some(opening.captures(text)?.get(1)?.as_str())
}

/// Whether these bytes are a plan, or the start of one.
pub(crate) fn is_plan(file: &Entry, bytes: &[u8]) -> bool {
    const SEARCHED: usize = 1024;
    /// A file that is cut shorter than this may have nothing of Terraform's left in it.
    const SHORT: usize = 64;
    let start = &bytes[..bytes.len().min(SEARCHED)];
    let Entry { path, is_named } = file;
    if !start.contains(&b'{') {
        // What a failed `terraform show -json > plan.json` leaves.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        return *is_named && bytes.is_empty() && name.contains("plan") && name.ends_with(".json");
    }
    // PowerShell writes UTF-16.
    let start = String::from_utf8_lossy(start).replace('\0', "");
    let has =
        |word: &str| start.contains(word) || memchr::memmem::find(bytes, word.as_bytes()).is_some();
    match opening(&start) {
        // A wrapper may have printed something first.
        None => start.contains("\n{\"format_version\"") && has("\"terraform_version\""),
        Some("version") => *is_named && has("\"lineage\""),
        Some("@level") => *is_named && has(".ui\""),
        Some("format_version") if *is_named && bytes.len() < SHORT => true,
        Some(_) => {
            has("\"format_version\"") && (has("\"terraform_version\"") || has("\"root_module\""))
        }
    }
}

pub(crate) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    let source = input.source()?;
    // The parser's own words may repeat a part of the text.
    let tree = Tree::parse(Arc::clone(&source.text)).map_err(|error| match error.limit {
        Some(limit) => Unreadable(format!("this plan is {limit}")),
        None => Unreadable(format!(
            "line {}, column {}: this plan is cut short or damaged; run `terraform show -json` again",
            error.position.line, error.position.column
        )),
    })?;
    if tree.documents().next().is_none() {
        return Err(Unreadable("this plan is empty; run `terraform show -json` again".into()));
    }
    for (index, plan) in tree.documents().enumerate() {
        check_format(plan, input.is_named)?;
        let mut found = Facts::default();
        read_plan(plan, &source, &mut found);
        let root = Some(Arc::new(Root::Plan { file: input.path.to_owned(), index }));
        found.set_origin(&Origin { file: input.path.to_owned(), root });
        facts.extend(found);
    }
    Ok(())
}

fn check_format(plan: Node<'_>, is_named: bool) -> Result<(), Unreadable> {
    let Some(version) = plan.get("format_version") else {
        let why = "it has no `format_version`, so it is not the output of `terraform show -json`";
        return if is_named { Err(Unreadable(why.into())) } else { Ok(()) };
    };
    let numbers = version.as_str().and_then(|version| version.split_once('.'));
    let numbers =
        numbers.and_then(|(major, minor)| major.parse::<u32>().ok().zip(minor.parse::<u32>().ok()));
    // A new minor version only adds.
    let found = match numbers {
        Some((0 | 1, _)) => return Ok(()),
        Some((major, minor)) => format!("is {major}.{minor}"),
        None => "is not a version".to_owned(),
    };
    Err(Unreadable(format!("its `format_version` {found}, and crdlint reads only 0.x and 1.x")))
}

/// A place that lies at `node`, and shows only `text`.
fn stand_in(source: &Arc<Source>, node: Node<'_>, name: &str, text: String) -> Place {
    let span = 0..text.len();
    source.inner(Some(name.to_owned()), text, vec![node.span().start]).place(span)
}

fn read_plan(plan: Node<'_>, source: &Arc<Source>, facts: &mut Facts) {
    let flag = |key| plan.get(key).and_then(Node::as_bool);
    let mut gap = |why: &str| {
        let place = stand_in(source, plan, "plan", "terraform show -json".to_owned());
        facts.gap(place, format!("{why}, so pools may be missing; give crdlint a whole plan"));
    };
    let values = plan.get("planned_values").or(plan.get("values"));
    let Some(module) = values.and_then(|values| values.get("root_module")) else {
        return gap("this plan or state holds no resources");
    };
    if flag("errored") == Some(true) || flag("complete") == Some(false) {
        gap("planning failed, or left something out");
    }
    let mut inline = Vec::new();
    // A cluster lists all the pools that it had, also those that are resources of their own.
    let mut separate: HashSet<_> = resources::former_pools(plan).collect();
    for resource in resources::wanted(plan, module) {
        let (kind, body) = (resource.kind, resource.settings(source));
        let first = facts.pools.len();
        let mut gke = Gke::new(DIALECT, &source.path, facts);
        let quoted = |value: &Value| format!("{:?}", &*spelt(Some(value)));
        add_facts(kind, &format!("{kind}.{}", resource.name), &body, quoted, &mut gke);
        if kind == "google_container_cluster" {
            inline.extend(facts.pools.drain(first..));
        } else {
            separate.extend(
                facts.pools[first..]
                    .iter()
                    .map(|pool| (pool.cluster.name.clone(), pool.name.to_string())),
            );
        }
    }
    inline.retain(|pool| {
        pool.kind != PoolKind::Declared
            || !separate.contains(&(pool.cluster.name.clone(), pool.name.to_string()))
    });
    facts.pools.extend(inline);
}

#[cfg(test)]
mod tests;
