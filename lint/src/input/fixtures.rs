//! What the tests of Chainsaw and kuttl do with the objects beside them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crdlint_manifest::Node;
use globset::{Glob, GlobSet};

use super::files::normalize;
use super::manifest::is_manifest;
use super::resource::Resource;
use crate::model::{Document, DocumentId};

/// Braces nest, and are compiled by recursion.
const LONGEST_GLOB: usize = 1024;

/// Of two uses that one object has, the later counts.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum TestUse {
    /// Matched against what is in the cluster, and never sent.
    Assertion,
    Patch,
    Applied,
    Refused,
}

/// The files that one test uses, in its order.
type Script = Vec<(PathBuf, TestUse)>;

pub(super) fn uses(resources: &[Resource]) -> HashMap<DocumentId, TestUse> {
    if !resources.iter().any(|resource| is_of_a_tool(&resource.document)) {
        return HashMap::new();
    }
    let mut by_file = BTreeMap::<&Path, Vec<&Document>>::new();
    for Resource { document, .. } in resources.iter().filter(|resource| !resource.document.is_crd())
    {
        by_file.entry(&document.source.path).or_default().push(document);
    }
    let mut uses = HashMap::new();
    let mut assign = |document: &Document, usage: TestUse| {
        uses.entry(document.id())
            .and_modify(|known: &mut TestUse| *known = usage.max(*known))
            .or_insert(usage);
    };
    let written = resources.iter().filter_map(|resource| script(&resource.document));
    for script in written.chain(numbered_steps(&by_file)) {
        let mut applied = HashSet::new();
        for (pattern, usage) in script {
            for document in matching(&by_file, &pattern) {
                let namespace = document.root().str_at(&["metadata", "namespace"]);
                // Both tools merge into an object that is there already.
                let is_there = usage == TestUse::Applied
                    && !applied.insert((document.kind(), namespace, document.name()));
                assign(document, if is_there { TestUse::Patch } else { usage });
            }
        }
    }
    uses
}

/// Chainsaw evaluates a key or a value in brackets, and `~` stands for every item.
pub(crate) fn is_expression(text: &str) -> bool {
    text.starts_with('(') && text.contains(')') || text.starts_with('~')
}

fn matching<'a>(by_file: &BTreeMap<&Path, Vec<&'a Document>>, pattern: &Path) -> Vec<&'a Document> {
    let folder = pattern.with_file_name("");
    let glob = pattern.to_str().filter(|glob| glob.contains('*') && glob.len() <= LONGEST_GLOB);
    // A set, since a lone glob panics where its regular expression does not compile.
    let Some(glob) = glob.and_then(|glob| GlobSet::new([Glob::new(glob).ok()?]).ok()) else {
        return by_file.get(pattern).cloned().unwrap_or_default();
    };
    let near = by_file.range(&*folder..).take_while(|(file, _)| file.starts_with(&folder));
    near.filter(|(file, _)| glob.is_match(file)).flat_map(|(_, usages)| usages.clone()).collect()
}

/// `01-assert.yaml` and `01-errors.yaml` check what `01-install.yaml` applies, in a folder that
/// has a step of either tool, or that one of kuttl's suites lists.
fn numbered_steps(by_file: &BTreeMap<&Path, Vec<&Document>>) -> Vec<Script> {
    let (mut tests, mut suites) = (HashSet::new(), HashSet::new());
    for document in by_file.values().flatten().filter(|document| is_of_a_tool(document)) {
        let file = &document.source.path;
        if ["TestAssert", "TestStep"].contains(&document.kind()) {
            tests.insert(file.parent());
        }
        // They are relative to where kuttl runs.
        for listed in document.root().items_at(&["testDirs"]).filter_map(Node::as_str) {
            suites.extend(file.ancestors().skip(1).map(|from| normalize(&from.join(listed))));
        }
    }
    let files = by_file.keys().copied().filter(|file| {
        tests.contains(&file.parent())
            || file.ancestors().nth(2).is_some_and(|suite| suites.contains(suite))
    });
    let usage = |file: &Path| {
        let mut words = file.file_stem()?.to_str()?.split(['-', '.']);
        let (number, word) = (words.next()?, words.next()?);
        let is_assertion = ["assert", "error", "errors"].contains(&word);
        number
            .parse::<u32>()
            .ok()
            .map(|_| if is_assertion { TestUse::Assertion } else { TestUse::Applied })
    };
    let mut by_folder = HashMap::<_, Script>::new();
    for (file, usage) in files.filter_map(|file| Some((file, usage(file)?))) {
        by_folder.entry(file.parent()).or_default().push((file.to_owned(), usage));
    }
    by_folder.into_values().collect()
}

fn is_of_a_tool(document: &Document) -> bool {
    ["chainsaw.kyverno.io", "kudo.dev", "kuttl.dev"].contains(&document.group())
}

fn script(test: &Document) -> Option<Script> {
    let root = test.root();
    let uses: Vec<_> = match test.group() {
        "chainsaw.kyverno.io" => {
            let steps = root.items_at(&["spec", "steps"]).chain(root.get("spec"));
            let blocks = ["try", "catch", "finally", "cleanup"];
            let operations = steps
                .flat_map(|step| blocks.map(|block| step.get(block)))
                .flatten()
                .flat_map(Node::items);
            operations.flat_map(Node::entries).flat_map(chainsaw_operation).collect()
        }
        "kuttl.dev" | "kudo.dev" => kuttl_step(root),
        _ => return None,
    };
    let beside = |name: &str| normalize(&test.source.path.with_file_name(name));
    Some(uses.into_iter().map(|(name, usage)| (beside(name), usage)).collect())
}

fn chainsaw_operation<'a>((verb, operation): (&str, Node<'a>)) -> Vec<(&'a str, TestUse)> {
    let checks = operation
        .items_at(&["expect"])
        .chain([operation])
        .filter_map(|expectation| expectation.get("check"));
    let is_refused = checks.flat_map(Node::entries).any(expects_error);
    let usage = match verb {
        _ if is_refused => TestUse::Refused,
        "assert" | "error" => TestUse::Assertion,
        "patch" => TestUse::Patch,
        "apply" | "command" | "create" | "script" | "update" => TestUse::Applied,
        _ => return Vec::new(),
    };
    let texts = ["file", "content"].into_iter().filter_map(|key| operation.str_at(&[key]));
    let arguments = operation.items_at(&["args"]).filter_map(Node::as_str);
    texts.chain(arguments).flat_map(files_in).map(|file| (file, usage)).collect()
}

/// `($error != null): true`, or a test of its text. Not `($error): ~` or `($error == null): true`.
fn expects_error((key, value): (&str, Node<'_>)) -> bool {
    let says_none = |operator, answer| key.contains(operator) && value.as_bool() == Some(answer);
    key.contains("$error")
        && !(value.is_null() || says_none("== null", true) || says_none("!= null", false))
}

fn kuttl_step(step: Node<'_>) -> Vec<(&str, TestUse)> {
    let asserted =
        ["assert", "error"].into_iter().flat_map(|key| step.get(key)).flat_map(Node::items);
    let mut uses: Vec<_> =
        asserted.filter_map(Node::as_str).map(|file| (file, TestUse::Assertion)).collect();
    for command in step.items_at(&["commands"]) {
        let text = ["command", "script"].iter().find_map(|key| command.str_at(&[key]));
        for line in text.unwrap_or_default().lines() {
            let has_any = |texts: &[&str]| texts.iter().any(|text| line.contains(text));
            let is_refused = has_any(&[" apply ", " create ", " replace "])
                && (has_any(&["&& exit 1", "2>&1 | grep"])
                    || line.trim_start().starts_with("! ")
                    || line.trim_start().starts_with("if kubectl"));
            let usage = if is_refused { TestUse::Refused } else { TestUse::Applied };
            uses.extend(files_in(line).map(|file| (file, usage)));
        }
    }
    uses
}

fn files_in(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || "\"';=)".contains(c));
    words.filter(|word| is_manifest(Path::new(word)))
}
