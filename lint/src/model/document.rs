//! One manifest: what it holds once it is built, and where each part of that is written.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crdlint_manifest::{Node, Path, SharedNode, Tree};

use super::{Place, Source};

/// A YAML or JSON document, or an item of a `List`, with the source that it is in.
#[derive(Clone)]
pub(crate) struct Document {
    pub source: Arc<Source>,
    written: SharedNode,
    /// What Helm or kustomize makes of it.
    built: Option<(SharedNode, Arc<[Overwrite]>)>,
    type_meta: TypeMeta,
}

/// The group, version and kind in one string. Most passes over the documents ask for nothing else.
#[derive(Clone)]
struct TypeMeta {
    text: Arc<str>,
    version_at: u32,
    kind_at: u32,
}

impl TypeMeta {
    fn of(root: Node<'_>) -> Self {
        let [api_version, kind] =
            ["apiVersion", "kind"].map(|key| root.str_at(&[key]).unwrap_or(""));
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let [version_at, kind_at] = [group.len(), group.len() + version.len()].map(|at| at as u32);
        Self { text: [group, version, kind].concat().into(), version_at, kind_at }
    }
}

/// A part of a document that a patch wrote.
#[derive(Clone)]
pub(crate) struct Overwrite {
    pub at: Path,
    pub patch: Document,
    /// Where that part is in the patch.
    pub from: Path,
}

/// Where a document is written. What is built from it has the same.
pub(crate) type DocumentId = (PathBuf, Option<String>, usize);

impl Document {
    pub fn new(source: &Arc<Source>, root: Node<'_>) -> Self {
        Self {
            source: Arc::clone(source),
            written: root.share(),
            built: None,
            type_meta: TypeMeta::of(root),
        }
    }

    pub fn built_as(&self, root: Node<'_>, overwrites: &[Overwrite]) -> Self {
        Self {
            built: Some((root.share(), overwrites.into())),
            type_meta: TypeMeta::of(root),
            ..self.clone()
        }
    }

    /// Built once more, by a step that may move or fill in parts of it.
    pub fn rebuilt_as(&self, root: Node<'_>, moved: impl IntoIterator<Item = Overwrite>) -> Self {
        let earlier = self.built.iter().flat_map(|(_, overwrites)| overwrites.iter().cloned());
        self.built_as(root, &earlier.chain(moved).collect::<Vec<_>>())
    }

    /// The built value at `path` as a document of its own, in the file or the patch that wrote it.
    pub fn part_at(&self, path: &Path) -> Option<Self> {
        let built = Some(self.root().locate(path)).filter(|found| found.exact)?.value.to_json();
        let (writer, path) = self.overwriter(path).unwrap_or((self, path.clone()));
        let written = writer.written().locate(&path).value;
        if written.to_json() == built {
            return Some(writer.part(written));
        }
        let source = writer.source.inner(None, built.to_string(), vec![written.span().start]);
        let tree = Tree::parse(Arc::clone(&source.text)).ok()?;
        tree.documents().next().map(|root| Self::new(&source, root))
    }

    /// A part of it, as a document of its own.
    pub fn part(&self, node: Node<'_>) -> Self {
        Self::new(&self.source, node)
    }

    /// As the server would get it. Only the spans of [`Self::written`] are sure to be in the source.
    pub fn root(&self) -> Node<'_> {
        self.built.as_ref().map_or(&self.written, |(root, _)| root).node()
    }

    pub fn is_built(&self) -> bool {
        self.built.is_some()
    }

    pub fn written(&self) -> Node<'_> {
        self.written.node()
    }

    pub fn id(&self) -> DocumentId {
        let part = self.source.part().map(str::to_owned);
        (self.source.path.clone(), part, self.written().span().start)
    }

    /// Where it is in memory. It is the same on both sides if it was read once.
    pub fn address(&self) -> usize {
        self.root().tree().text().as_ptr().addr() + self.root().span().start
    }

    /// The group and version of its `apiVersion`. The core group is empty.
    pub fn group_version(&self) -> (&str, &str) {
        let TypeMeta { text, version_at, kind_at } = &self.type_meta;
        text[..*kind_at as usize].split_at(*version_at as usize)
    }

    pub fn group(&self) -> &str {
        self.group_version().0
    }

    pub fn kind(&self) -> &str {
        &self.type_meta.text[self.type_meta.kind_at as usize..]
    }

    pub fn is_crd(&self) -> bool {
        self.kind() == "CustomResourceDefinition" && self.group() == "apiextensions.k8s.io"
    }

    /// Whether it is a role or a binding.
    pub fn is_rbac(&self) -> bool {
        self.group() == "rbac.authorization.k8s.io"
    }

    /// Its name as written, or failing that its `generateName`.
    pub fn name(&self) -> Option<&str> {
        ["name", "generateName"].iter().find_map(|key| self.written().str_at(&["metadata", key]))
    }

    pub fn place_of(&self, node: Node<'_>) -> Place {
        self.source.place(node.span())
    }

    /// `key: value` for a scalar at `path`, and the key alone for anything larger. Where the path
    /// does not exist, the last entry on it that does.
    pub fn place(&self, path: &Path) -> Place {
        if let Some((patch, path)) = self.overwriter(path) {
            return patch.place(&path);
        }
        let found = self.written().locate(path);
        let value = found.value.span();
        let Some(key) = found.key.map(Node::span) else { return self.source.place(value) };
        let entry = key.start..value.end;
        let is_scalar = !found.value.is_map() && !found.value.is_list();
        let is_one_line = |text: &str| text.len() > key.len() && !text.contains('\n');
        let shows_value = is_scalar && self.source.text.get(entry.clone()).is_some_and(is_one_line);
        self.source.place(if shows_value { entry } else { key })
    }

    /// Like [`Document::place`], without the key.
    pub fn value_place(&self, path: &Path) -> Place {
        match self.overwriter(path) {
            Some((patch, path)) => patch.value_place(&path),
            None => self.place_of(self.written().locate(path).value),
        }
    }

    /// Like [`Document::place`], without the value.
    pub fn key_place(&self, path: &Path) -> Place {
        if let Some((patch, path)) = self.overwriter(path) {
            return patch.key_place(&path);
        }
        let found = self.written().locate(path);
        self.place_of(found.key.unwrap_or(found.value))
    }

    /// The last patch that wrote at or above `path`, and the same place in that patch.
    pub fn overwriter(&self, path: &Path) -> Option<(&Self, Path)> {
        let (_, overwrites) = self.built.as_ref()?;
        let Overwrite { at, patch, from } =
            overwrites.iter().rfind(|overwrite| overwrite.at.covers(path))?;
        let below = path.segments().iter().skip(at.segments().len());
        Some((patch, from.segments().iter().chain(below).cloned().collect()))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.kind(), self.place_of(self.written()))
    }
}
