//! The files that a project's charts and kustomizations lead to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crdlint_manifest::{Node, Tree};

use super::files::{Files, normalize};
use super::kustomize::is_kustomization;

/// `is_aside` tells the folders whose own installs no user runs.
pub(crate) fn among(files: &Files, is_aside: impl Fn(&Path) -> bool) -> HashSet<PathBuf> {
    let all = || files.entries.iter().map(|entry| entry.path.as_path());
    let folder = |file: &Path| file.with_file_name("");
    // A chart's own folder has the name of a product, whatever that is.
    let charts = all().filter(|file| file.ends_with("Chart.yaml")).map(folder);
    let parts: HashSet<_> = charts
        .filter(|chart| !chart.parent().is_some_and(&is_aside))
        .flat_map(|chart| ["charts", "crds", "templates"].map(|part| chart.join(part)))
        .collect();
    let starts = all().filter(|file| {
        is_kustomization(file) && !is_aside(&folder(file))
            || file.ancestors().any(|above| parts.contains(above))
    });
    let mut next: Vec<_> = starts.map(Path::to_owned).collect();
    let mut shipped = HashSet::new();
    while let Some(file) = next.pop() {
        if shipped.insert(file.clone()) {
            next.extend(files.real(&file));
            next.extend(named_by(files, &file).unwrap_or_default());
        }
    }
    shipped
}

/// Whatever a kustomization names, under any key. A folder stands for its kustomization.
fn named_by(files: &Files, file: &Path) -> Option<Vec<PathBuf>> {
    let source = is_kustomization(file).then(|| files.open_for_build(file).ok())??;
    let tree = Tree::parse(source.text.clone()).ok()?;
    let (mut nodes, mut named): (Vec<Node<'_>>, _) = (tree.documents().collect(), Vec::new());
    while let Some(node) = nodes.pop() {
        nodes.extend(node.items().chain(node.entries().map(|(_, value)| value)));
        if let Some(path) = node.as_str().map(|name| normalize(&file.with_file_name(name))) {
            named.extend(files.list(&path).into_iter().filter(|inner| is_kustomization(inner)));
            named.extend(files.may_build_from(&path).then_some(path));
        }
    }
    Some(named)
}
