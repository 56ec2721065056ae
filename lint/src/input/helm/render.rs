//! `--render`: what the real `helm template` prints, tied to the templates that it came from.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use super::chart::{Chart, Charts};
use super::kube_version;
use crate::input::files::{Files, is_package, normalize};
use crate::input::install::Install;
use crate::input::program;
use crate::input::resource::Resource;
use crate::model::placeholder::is_placeholder;
use crate::model::{Document, Range, Unchecked};

/// Puts Helm's output in the place of each chart's resources. Returns the folders of the charts
/// that it rendered, and why it did not render the others.
pub(crate) fn render(
    files: &Files,
    charts: &Charts,
    range: Option<Range>,
    by_file: &mut BTreeMap<PathBuf, Vec<Resource>>,
) -> anyhow::Result<(Vec<PathBuf>, Vec<Unchecked>)> {
    let installable: Vec<_> = charts.installable().collect();
    let given = |folder| files.package_of(&Path::join(folder, super::CHART_FILE)).unwrap_or(folder);
    let wanted: HashSet<_> = installable.iter().map(|&(folder, _)| given(folder)).collect();
    let scratch = tempfile::tempdir()?;
    let cwd = files
        .checkout(scratch.path(), |path| path.ancestors().any(|folder| wanted.contains(folder)))?;
    let outputs = installable.par_iter().map(|&(folder, chart)| {
        let copy = normalize(&cwd.join(given(folder)));
        borrow_dependencies(&files.on_disk_at(folder), chart, &copy);
        let declared = range.is_none().then(|| kube_version::newest_release(&chart.document));
        let version = match declared.flatten() {
            Some(release) => release.to_string(),
            None => format!("{}.0", range.unwrap_or_default().last()),
        };
        let mut helm = Command::new("helm");
        helm.args(["template", "release", "--include-crds", "--kube-version", &version]).arg(copy);
        program::run(&mut helm, &chart.document.place(&["name"].into()))
    });
    let (mut rendered, mut failures) = (Vec::new(), Vec::new());
    for (&(folder, _), output) in
        installable.iter().zip(outputs.collect::<anyhow::Result<Vec<_>>>()?)
    {
        match output {
            Ok(printed) => {
                let own = by_file
                    .iter_mut()
                    .filter(|(path, _)| path.starts_with(folder) && charts.part(path).is_some());
                let written =
                    own.map(|(path, resources)| (tail(path), std::mem::take(resources))).collect();
                by_file
                    .entry(folder.join(super::CHART_FILE))
                    .or_default()
                    .extend(tie(printed, written));
                rendered.push(folder.to_owned());
            }
            Err(failure) => failures.push(failure),
        }
    }
    Ok((rendered, failures))
}

/// `helm dependency build` leaves packages that git does not track. A base that asks for the same
/// ones gets them from the work tree; without them Helm says what is missing.
fn borrow_dependencies(on_disk: &Path, chart: &Chart, copy: &Path) -> Option<()> {
    let now = crdlint_manifest::Tree::parse(
        std::fs::read_to_string(on_disk.join(super::CHART_FILE)).ok()?,
    )
    .ok()?;
    let [now, then] = [now.documents().next()?, chart.document.root()]
        .map(|chart| chart.get("dependencies").map(|chart| chart.to_json()));
    let packages = std::fs::read_dir(on_disk.join("charts"))
        .ok()
        .filter(|_| now == then && on_disk != copy)?;
    std::fs::create_dir_all(copy.join("charts")).ok()?;
    for package in packages.flatten().filter(|package| is_package(&package.path())) {
        let target = copy.join("charts").join(package.file_name());
        if !target.exists() {
            std::fs::copy(package.path(), target).ok()?;
        }
    }
    Some(())
}

/// From `templates` or else `crds` on, since Helm calls a chart by its name and not its folder.
fn tail(path: &Path) -> PathBuf {
    let names: Vec<_> = path.iter().collect();
    let start =
        ["templates", "crds"].iter().find_map(|top| names.iter().rposition(|name| name == top));
    names[start.unwrap_or_default()..].iter().collect()
}

fn tie(printed: Vec<Document>, written: Vec<(PathBuf, Vec<Resource>)>) -> Vec<Resource> {
    const SOURCE: &str = "\n# Source: ";
    let text = printed.first().map(|first| first.source.text.clone()).unwrap_or_default();
    let headers: Vec<_> = text.match_indices(SOURCE).map(|(at, _)| at + SOURCE.len()).collect();
    let mut unprinted = HashMap::<_, Vec<_>>::new();
    for (file, resources) in written {
        unprinted.entry(file).or_default().extend(resources);
    }
    let name =
        |document: &Document| document.root().str_at(&["metadata", "name"]).map(str::to_owned);
    let mut resources = Vec::new();
    for document in printed {
        let above = &headers[..headers.partition_point(|&at| at < document.root().span().start)];
        let file = tail(Path::new(
            above.last().and_then(|&at| text[at..].lines().next()).unwrap_or_default(),
        ));
        let is_literal = file.starts_with("crds");
        let candidates = unprinted.entry(file).or_default();
        let find = |is_it: &dyn Fn(Option<String>) -> bool| {
            candidates.iter().position(|candidate: &Resource| {
                candidate.document.kind() == document.kind() && is_it(name(&candidate.document))
            })
        };
        let index = find(&|given| given == name(&document))
            .or_else(|| find(&|given| given.is_none_or(|given| is_placeholder(&given))));
        resources.push(match index.map(|index| candidates.remove(index)) {
            Some(written) => Resource {
                document: written.document.built_as(document.root(), &[]),
                doubts: Vec::new(),
                install: Install::default(),
                ..written
            },
            None => Resource { is_literal, ..Resource::new(document) },
        });
    }
    // A CRD that is behind a switch is checked all the same.
    let printed: HashSet<_> = resources.iter().map(|resource| resource.document.id()).collect();
    let mut off: Vec<_> = unprinted.into_values().flatten().collect();
    off.retain(|Resource { document, .. }| document.is_crd() && !printed.contains(&document.id()));
    for Resource { install, .. } in &mut off {
        (install.is_off, install.switches) = (true, Vec::new());
    }
    resources.extend(off);
    resources
}
