//! `--render`: what the real `kustomize build` prints, tied to the files that it came from.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::build::Build;
use super::item::Item;
use super::loader::{Loader, folder_of};
use super::roots::RootKind;
use crate::input::files::normalize;
use crate::input::gitops::Steps;
use crate::input::program;
use crate::input::resource::Resource;
use crate::model::{Document, Unchecked};

/// `None` for a component, which kustomize cannot build alone. What an app adds is in no file that
/// kustomize could read, so our own build applies that to what it prints.
pub(super) fn render(
    root: &RootKind,
    loader: &Loader<'_>,
    cwd: &Path,
) -> anyhow::Result<Option<Result<Vec<Item>, Unchecked>>> {
    // What this one records must not count a second time.
    let loader = &Loader { record: Mutex::default(), ..*loader };
    let real = |kustomization: &Document| {
        run(kustomization, cwd, &Build::new(loader).emit(kustomization).unwrap_or_default())
    };
    let app = match root {
        RootKind::Plain(own) => return (own.kind() != "Component").then(|| real(own)).transpose(),
        RootKind::App(app) => app,
    };
    let mut steps = Steps::clone(&app.steps);
    steps.resources.extend(loader.kustomization(&app.folder).map(|_| app.folder.clone()));
    let mut printed = Vec::new();
    for own in steps.resources.iter().filter_map(|path| loader.kustomization(path)?.ok()) {
        match real(&own)? {
            Ok(items) => printed.push((folder_of(&own).to_owned(), Arc::new(items))),
            Err(failure) => return Ok(Some(Err(failure))),
        }
    }
    loader.record().built.extend(printed);
    Ok(Some(Ok(Build::new(loader).with_steps(None, &app.folder, &app.entry, &steps))))
}

/// `expected` is what our own build of `root` gave, which knows where each resource is written.
fn run(
    root: &Document,
    cwd: &Path,
    expected: &[Item],
) -> anyhow::Result<Result<Vec<Item>, Unchecked>> {
    let mut kustomize = Command::new("kustomize");
    kustomize.arg("build").arg(normalize(&cwd.join(folder_of(root))));
    let printed = program::run(&mut kustomize, &root.key_place(&["resources"].into()))?;
    let mut unprinted: Vec<_> = expected.iter().filter(|item| item.is_checked_as_built()).collect();
    let tie = |printed: Item| {
        let find = |is_it: &dyn Fn(&Item) -> bool| {
            let is_same_kind = |item: &Item| {
                item.text("kind") == printed.text("kind")
                    && item.group_version().0 == printed.group_version().0
            };
            unprinted.iter().position(|item| is_same_kind(item) && is_it(item))
        };
        let name = |item: &Item| item.ids.last().map(|(name, _)| name.clone());
        let index = find(&|item| item.ids.last() == printed.ids.last())
            .or_else(|| find(&|item| name(item) == name(&printed)));
        let Some(mut item) = index.map(|index| unprinted.remove(index).clone()) else {
            return printed;
        };
        item.become_as(printed.resource.document.root());
        item
    };
    let items = |printed: Vec<Document>| {
        let items = printed.into_iter().map(|document| Item::new(Resource::new(document)));
        items.filter(Item::is_checked_as_built).map(tie).collect()
    };
    Ok(printed.map(items))
}
