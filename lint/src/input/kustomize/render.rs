//! `--render`: what the real `kustomize build` prints, tied to the files that it came from.

use std::path::Path;
use std::process::Command;

use super::item::Item;
use super::loader::folder_of;
use crate::input::files::normalize;
use crate::input::program;
use crate::input::resource::Resource;
use crate::model::{Document, Unchecked};

/// `expected` is what our own build of `root` gave, which knows where each resource is written.
pub(super) fn render(
    root: &Document,
    cwd: &Path,
    expected: &[Item],
) -> anyhow::Result<Result<Vec<Item>, Unchecked>> {
    let mut kustomize = Command::new("kustomize");
    kustomize.arg("build").arg(normalize(&cwd.join(folder_of(root))));
    let printed = program::run(&mut kustomize, &root.key_place(&["resources"].into()))?;
    let mut unprinted: Vec<_> = expected.iter().filter(|item| item.is_crd_or_custom()).collect();
    let tie = |printed: Item| {
        let find = |is_it: &dyn Fn(&Item) -> bool| {
            let is_same_kind = |it: &Item| {
                it.text("kind") == printed.text("kind")
                    && it.group_version().0 == printed.group_version().0
            };
            unprinted.iter().position(|it| is_same_kind(it) && is_it(it))
        };
        let name = |item: &Item| item.ids.last().map(|(name, _)| name.clone());
        let index = find(&|it| it.ids.last() == printed.ids.last())
            .or_else(|| find(&|it| name(it) == name(&printed)));
        let Some(mut item) = index.map(|index| unprinted.remove(index).clone()) else {
            return printed;
        };
        item.become_as(printed.resource.document.root());
        item
    };
    let items = |printed: Vec<Document>| {
        let items = printed.into_iter().map(|document| Item::new(Resource::new(document)));
        items
            .filter(|item| item.is_crd_or_custom() || item.text("kind") == "Secret")
            .map(tie)
            .collect()
    };
    Ok(printed.map(items))
}
