//! The pools and grants that could not be judged, each with a digest of the statements that decide it.

use std::collections::HashMap;
use std::path::Path;

use regex::regex;

use crate::gke::facts::{Answer, Facts, Grant, Origin, Root};
use crate::input::digest::{Definitions, hash, reachable};
use crate::input::files::Files;
use crate::model::{Place, Unchecked};

pub(crate) fn unjudged_pools(facts: &Facts, files: &Files) -> Vec<Unchecked> {
    let gaps = facts.gaps.iter().map(|gap| (gap.unchecked.clone(), &gap.origin, true));
    let open = facts
        .pools
        .iter()
        .filter(|pool| !pool.identity.scopes.known().iter().any(|scope| scope.can_pull()));
    let open = open.filter_map(|pool| Some((pool.unknown_scopes()?, &pool.origin, false)));
    let mut known = HashMap::new();
    let with_digest = |(mut step, origin, is_gap): (Unchecked, &Origin, bool)| {
        let place = step.place.in_file();
        let (path, text) = (&place.source.path, &*place.source.text);
        let before = text.get(..place.span.start).unwrap_or_default();
        let own = match is_terraform(path) {
            true if is_gap => block_at(&place),
            false if is_gap => text,
            _ => statement_at(&place),
        };
        let definitions = (known.entry((path.clone(), origin.clone())))
            .or_insert_with(|| definitions(path, origin, files));
        let inputs = reachable(vec![own, place.text()], definitions, references);
        let inputs: Vec<_> = [own, place.text()].into_iter().chain(inputs).map(words).collect();
        step.digest = Some(hash((&step.message, inputs)));
        // Its line may hold a password, so only the number is kept.
        let blank = "\n".repeat(before.matches('\n').count());
        step.place = place.source.with_text(&blank).place(blank.len()..blank.len());
        step
    };
    let unread = facts.unknowns.iter().filter(|file| file.digest.is_some()).cloned();
    gaps.chain(open).map(with_digest).chain(unread).collect()
}

/// Gives a digest to each grant in Terraform whose role, member or existence is not known.
pub(crate) fn digest_grants(facts: &mut Facts, files: &Files) {
    let (mut known, mut digests) = (HashMap::new(), HashMap::new());
    let grants = facts.grants.iter_mut().filter(|_| !facts.pools.is_empty());
    for grant in grants.filter(|grant| grant.may_read().is_some()) {
        let Grant { member, role, place, root, .. } = &*grant;
        let path = &place.source.path;
        let id = member.part(member.split('@').next().unwrap_or_default());
        let is_plain = grant.pulls == Answer::Yes && !grant.is_conditional && id.is_known();
        let Some(folder) = root.as_deref().map(Root::folder) else { continue };
        if is_plain || !is_terraform(path) {
            continue;
        }
        let origin = Origin { file: folder.join("main.tf"), root: root.clone() };
        let open = [role, &id].map(|part| Some(part.clone()).filter(|part| part.has_hole()));
        let key = (path.clone(), origin.clone(), place.span.start, open.clone());
        grant.digest = Some(*digests.entry(key).or_insert_with(|| {
            let (line, block) = (statement_at(place), block_at(place));
            let starts = block.match_indices('\n').map(|(at, _)| &block[at + 1..]);
            let switches = starts.filter(|rest| {
                ["condition", "count", "for_each"]
                    .iter()
                    .any(|key| rest.trim_start().starts_with(key))
            });
            let own: Vec<_> =
                switches.map(statement).chain(open.iter().flatten().map(|part| &**part)).collect();
            let definitions = (known.entry((path.clone(), origin.clone())))
                .or_insert_with(|| definitions(path, &origin, files));
            let inputs = reachable(own.clone(), definitions, references);
            hash(Vec::from_iter(own.into_iter().chain([line]).chain(inputs).map(words)))
        }));
    }
}

/// The one that starts on the line of `place`.
fn statement_at(place: &Place) -> &str {
    statement(after_last("\n", place))
}

/// The outermost one around `place`.
fn block_at(place: &Place) -> &str {
    statement(after_last("\n}", place))
}

fn after_last<'a>(mark: &str, Place { source, span, .. }: &'a Place) -> &'a str {
    let before = source.text.get(..span.start).unwrap_or_default();
    &source.text[before.rfind(mark).map_or(0, |at| at + mark.len())..]
}

fn words(text: &str) -> u64 {
    hash(text.split_whitespace().collect::<Vec<_>>())
}

fn is_terraform(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tf" || extension == "tfvars")
}

/// The variables of a script, or those of a Terraform module and of the root that calls it.
fn definitions(path: &Path, origin: &Origin, files: &Files) -> Definitions {
    let name = regex!(
        r#"(?m)^([ \t]*)(?:(?:export +)?([\w-]+) *[:?+]?=|(\w+) +(?:"\S+" +)?"?([\w-]*)"? *\{)"#
    );
    let mut paths = vec![path.to_owned()];
    if let Some(Root::Terraform { folder, variables }) = origin.root.as_deref() {
        paths.extend([files.list(folder), files.list(&path.with_file_name(""))].concat());
        paths.retain(|path| is_terraform(path));
        paths.extend(variables.clone());
    }
    let (mut found, is_called) = (Definitions::new(), path.parent() != origin.file.parent());
    for source in paths.iter().filter_map(|path| files.open_for_build(path).ok()) {
        let mut block = "";
        for start in name.captures_iter(&source.text) {
            let part = |index| start.get(index).map_or("", |part| part.as_str());
            let is_top = part(1).is_empty();
            block = if is_top { part(3) } else { block };
            if is_top
                || !is_terraform(&source.path)
                || block == "locals"
                || is_called && block == "module"
            {
                let text = statement(&source.text[start.get_match().start()..]);
                found.entry([part(2), part(4)].concat()).or_default().push(text.to_owned());
            }
        }
    }
    found
}

/// The first line that is no comment, with the lines that are indented below it.
fn statement(text: &str) -> &str {
    let is_code =
        |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '/']);
    let length = |lines: &mut dyn Iterator<Item = &str>| lines.map(str::len).sum::<usize>();
    let text = &text[length(&mut text.split_inclusive('\n').take_while(|line| !is_code(line)))..];
    let depth = |line: &str| line.len() - line.trim_start().len();
    let lines = text.split_inclusive('\n').enumerate();
    let own = lines
        .take_while(|(index, line)| *index == 0 || !is_code(line) || depth(line) > depth(text));
    text[..length(&mut own.map(|(_, line)| line))].trim_end()
}

/// `x` in `var.x`, `data.kind.x`, `$x` and `$(x)`.
fn references(text: &str) -> Vec<&str> {
    let names = text.split(['.', '$']).skip(1).map(|rest| rest.trim_start_matches(['{', '(']));
    let names = names
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next());
    names.filter(|name| !name.is_empty()).collect()
}
