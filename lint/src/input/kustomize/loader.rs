//! Opens the files that kustomizations name, and remembers what each was used for.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crdlint_manifest::{Node, Tree};

use super::FILE_NAMES;
use super::item::Item;
use crate::input::files::{Files, normalize};
use crate::input::resource::Resource;
use crate::input::{Unreadable, manifest};
use crate::model::{Cause, Document, DocumentId, Hides, Source, Unchecked};

/// Shared by the builds of all roots.
pub(super) struct Loader<'a> {
    pub files: &'a Files,
    /// What has been parsed already.
    pub by_file: &'a BTreeMap<PathBuf, Vec<Resource>>,
    pub record: Mutex<Record>,
}

#[derive(Default)]
pub(super) struct Record {
    /// What each kustomization emits, by its folder.
    pub built: HashMap<PathBuf, Arc<Vec<Item>>>,
    /// The documents that were loaded as resources.
    pub loaded: HashSet<DocumentId>,
    /// Files that hold patches or settings.
    pub settings: HashSet<PathBuf>,
    pub unknowns: Vec<Unchecked>,
    /// The entries that bring resources from elsewhere.
    pub remotes: Vec<Document>,
    /// The patches to the `spec` of a CRD that met none.
    pub stray_patches: Vec<Unchecked>,
    pub missing_components: Vec<Unchecked>,
    pub unfollowed_apps: Vec<Unchecked>,
}

pub(super) fn folder_of(kustomization: &Document) -> &Path {
    kustomization.source.path.parent().unwrap_or(Path::new(""))
}

pub(super) fn beside(kustomization: &Document, name: &str) -> PathBuf {
    normalize(&folder_of(kustomization).join(name))
}

impl Loader<'_> {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn unknown(&self, entry: &Document, message: String) {
        let place = entry.place_of(entry.root());
        self.record().unknowns.push(Unchecked::new(
            place,
            Cause::Unfollowed,
            Hides::Anything,
            message,
        ));
    }

    /// Whether a build has used its file for patches or settings.
    pub fn is_patch(&self, document: &Document) -> bool {
        self.record().settings.contains(&document.source.path)
    }

    /// `None` if `folder` has none.
    pub fn kustomization(&self, folder: &Path) -> Option<Result<Document, Unreadable>> {
        let file = FILE_NAMES
            .iter()
            .map(|name| folder.join(name))
            .find(|candidate| self.files.may_build_from(candidate))?;
        let first = |documents: Vec<Document>| {
            documents.into_iter().next().ok_or(Unreadable("it is empty".into()))
        };
        Some(self.files.open_for_build(&file).and_then(|source| first(parse(&source)?)))
    }

    pub fn resources(&self, file: &Path) -> Result<Vec<Item>, Unreadable> {
        let resources = match self.by_file.get(file) {
            Some(known) => known.clone(),
            None => {
                manifest::read(&self.files.open_for_build(file)?, None)
                    .map_err(|failure| Unreadable(failure.message))?
                    .resources
            }
        };
        self.record().loaded.extend(resources.iter().map(|resource| resource.document.id()));
        Ok(resources.into_iter().map(Item::new).collect())
    }

    /// The documents of a patch or a setting: `node` is the name of a file, or the text itself.
    pub fn settings(
        &self,
        kustomization: &Document,
        owner: &Document,
        node: Node<'_>,
    ) -> Result<Vec<Document>, Unreadable> {
        // Older versions of Flux take the patch itself.
        if node.is_list() || node.get("kind").is_some() {
            return Ok(vec![owner.part(node)]);
        }
        let text = node.as_str().unwrap_or_default();
        if text.contains(['\n', '{']) || text.starts_with('[') {
            return parse(&owner.source.string(node, text));
        }
        let file = beside(kustomization, text);
        self.record().settings.insert(file.clone());
        parse(&self.files.open_for_build(&file)?)
    }
}

/// A list stays one document, as a JSON patch is.
pub(super) fn parse(source: &Arc<Source>) -> Result<Vec<Document>, Unreadable> {
    Ok(Tree::parse(Arc::clone(&source.text))?
        .documents()
        .map(|root| Document::new(source, root))
        .collect())
}
