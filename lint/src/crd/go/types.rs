//! What `encoding/json` makes of a Go type: its shape, and a struct's keys.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::Arc;

use crdlint_manifest::Budget;

use super::scalars::Scalar;
use super::syntax::{Declaration, Field, File, Type};
use crate::model::{Place, Source};

/// How many names and embeddings are followed from one type. Only a cycle has more.
const MOST_STEPS: usize = 256;

/// The packages that were read, by their folders.
#[derive(Default)]
pub(crate) struct Types {
    pub(super) packages: BTreeMap<PathBuf, Package>,
}

pub(super) type SourceFile = (Arc<Source>, Arc<File>);

pub(super) struct Package {
    pub files: Vec<SourceFile>,
    /// The folder of each import path that was followed.
    pub imports: HashMap<String, PathBuf>,
    /// The position of each type among the files, and in its file. `None` if build tags choose
    /// between several.
    names: HashMap<String, Option<(usize, usize)>>,
}

/// A type, with the file whose names it uses.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    types: &'a Types,
    package: &'a Package,
    source: &'a Arc<Source>,
    ty: &'a Type,
}

/// A type, with its names and pointers followed.
#[derive(Clone, Copy)]
pub(super) struct Resolved<'a> {
    pub shape: Shape<'a>,
    pub is_pointer: bool,
    /// A method of its own does the work, so its shape says nothing about it.
    pub encodes_itself: bool,
    pub decodes_itself: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    Unknown,
    Scalar(Scalar),
    List(Written<'a>),
    Map(Written<'a>),
    Struct(Written<'a>),
}

/// A field that is serialised.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub name: &'a str,
    field: &'a Field,
    pub(super) within: Written<'a>,
    /// A generator may leave it out on purpose.
    pub is_gated: bool,
}

impl Package {
    pub fn new(files: Vec<SourceFile>) -> Self {
        let mut names = HashMap::new();
        for (position, (_, file)) in files.iter().enumerate() {
            for (index, it) in file.types.iter().enumerate() {
                let entry = names.entry(it.name.clone());
                entry.and_modify(|it| *it = None).or_insert(Some((position, index)));
            }
        }
        Self { files, imports: HashMap::new(), names }
    }

    fn find<'a>(&'a self, found: impl Fn(&'a File) -> Option<&'a String>) -> Option<&'a str> {
        self.files.iter().find_map(|(_, file)| found(file)).map(String::as_str)
    }

    /// Whether controller-gen takes it for this version of this group.
    fn is(&self, group: &str, version: &str) -> bool {
        let named = self.find(|it| it.version.as_ref()).or(self.find(|it| Some(&it.package)));
        self.find(|it| it.group.as_ref()) == Some(group) && named == Some(version)
    }

    fn declaration<'a>(
        &'a self,
        types: &'a Types,
        name: &str,
    ) -> Option<(&'a Declaration, Written<'a>)> {
        let (position, index) = (*self.names.get(name)?)?;
        let (source, file) = &self.files[position];
        let declaration = &file.types[index];
        Some((declaration, Written { types, package: self, source, ty: &declaration.ty }))
    }
}

impl Types {
    /// Each declaration of a kind's type: its folder, its name's place, and what it stands for.
    pub(super) fn of_kind<'a>(
        &'a self,
        [group, version, kind]: [&str; 3],
    ) -> Vec<(&'a Path, Place, Resolved<'a>)> {
        let packages = self.packages.iter().filter(|(_, it)| it.is(group, version));
        let declared = packages.filter_map(|(folder, package)| {
            let (declaration, written) = package.declaration(self, kind)?;
            let place = written.source.place(declaration.span.clone());
            Some((folder.as_path(), place, written.named(declaration, &Budget::new(MOST_STEPS))))
        });
        declared.filter(|(.., it)| matches!(it.shape, Shape::Struct(_))).collect()
    }
}

impl<'a> Resolved<'a> {
    fn plain(shape: Shape<'a>) -> Self {
        Self { shape, is_pointer: false, encodes_itself: false, decodes_itself: false }
    }
}

impl<'a> Written<'a> {
    pub fn resolve(self) -> Resolved<'a> {
        self.follow(&Budget::new(MOST_STEPS))
    }

    /// The declaration that it names, if that was read.
    fn declaration(self) -> Option<(&'a Declaration, Self)> {
        let Type::Named(path, name) = self.ty else { return None };
        let package = match path {
            Some(path) => self.types.packages.get(self.package.imports.get(path)?)?,
            None => self.package,
        };
        package.declaration(self.types, name)
    }

    fn behind_pointer(self) -> Self {
        if let Type::Pointer(to) = self.ty { self.with(to) } else { self }
    }

    /// Its folder and its name, if the project declares it.
    pub fn own_name(self) -> Option<String> {
        let Self { package, source, ty, .. } =
            self.behind_pointer().declaration().map_or(self, |(_, declared)| declared);
        let mut declarations = package.files.iter().flat_map(|(_, file)| &file.types);
        let declaration = declarations.find(|declaration| ptr::eq(&declaration.ty, ty))?;
        Some(format!("{}.{}", source.path.parent()?.display(), declaration.name))
    }

    pub fn imported_name(self) -> Option<String> {
        let Type::Named(Some(path), name) = self.behind_pointer().ty else { return None };
        Some(format!("{path}.{name}"))
    }

    fn with(self, ty: &'a Type) -> Self {
        Self { ty, ..self }
    }

    fn fields(self) -> &'a [Field] {
        if let Type::Struct(fields) = self.ty { fields } else { &[] }
    }

    fn follow(self, budget: &Budget) -> Resolved<'a> {
        Resolved::plain(match self.ty {
            _ if budget.spend(1).is_err() => Shape::Unknown,
            Type::Unknown => Shape::Unknown,
            Type::Pointer(to) => {
                return Resolved { is_pointer: true, ..self.with(to).follow(budget) };
            }
            Type::Slice(item) if matches!(&**item, Type::Named(None, it) if it == "byte" || it == "uint8") => {
                Shape::Scalar(Scalar::Bytes)
            }
            Type::Slice(item) => Shape::List(self.with(item)),
            Type::Map(value) => Shape::Map(self.with(value)),
            Type::Struct(_) => return self.with_promoted_methods(budget),
            Type::Named(path, name) => match self.declaration() {
                Some((declaration, written)) => return written.named(declaration, budget),
                None => Scalar::named(path.as_deref(), name).map_or(Shape::Unknown, Shape::Scalar),
            },
        })
    }

    /// The type that `declaration` gives this one's shape.
    fn named(self, declaration: &Declaration, budget: &Budget) -> Resolved<'a> {
        let mut found = self.follow(budget);
        // `type A B` lacks the methods of `B`, which are all that is known of a duration or a time.
        if !declaration.is_alias && matches!(found.shape, Shape::Scalar(it) if it.has_methods()) {
            found.shape = Shape::Unknown;
        }
        for (_, file) in &self.package.files {
            found.encodes_itself |= file.encoders.contains(&declaration.name);
            found.decodes_itself |= file.decoders.contains(&declaration.name);
        }
        found
    }

    /// A struct has the methods of what it embeds, whatever the tag says.
    fn with_promoted_methods(self, budget: &Budget) -> Resolved<'a> {
        let mut found = Resolved::plain(Shape::Struct(self));
        for field in self.fields().iter().filter(|it| it.is_embedded) {
            let inner = self.with(&field.ty).follow(budget);
            if matches!(inner.shape, Shape::Scalar(it) if it.has_methods()) {
                return Resolved::plain(inner.shape);
            }
            found.encodes_itself |= inner.encodes_itself;
            found.decodes_itself |= inner.decodes_itself;
        }
        found
    }

    /// The keys of a struct. Of several fields with one key the least embedded counts, then the
    /// tagged, and if that leaves more than one, none does.
    pub fn keys(self) -> Vec<Key<'a>> {
        let (mut keys, mut taken, mut seen) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut level = vec![(self, false)];
        while !level.is_empty() {
            let mut rivals = BTreeMap::<_, Vec<_>>::new();
            for (within, is_gated) in std::mem::take(&mut level) {
                for field in within.fields().iter().filter(|it| it.tag != "-") {
                    let is_gated = is_gated || field.is_gated;
                    let tagged = field.tag.split(',').next().filter(|it| !it.is_empty());
                    let is_inlined = field.is_embedded && tagged.is_none();
                    match is_inlined.then(|| within.with(&field.ty).resolve().shape) {
                        Some(Shape::Struct(inner)) if seen.insert(ptr::from_ref(inner.ty)) => {
                            level.push((inner, is_gated));
                        }
                        Some(Shape::Struct(_) | Shape::Unknown) => {}
                        _ if field.name.starts_with(char::is_uppercase)
                            || field.is_embedded && !is_inlined =>
                        {
                            let name = tagged.unwrap_or(&field.name);
                            rivals.entry(name).or_default().push(Key {
                                name,
                                field,
                                within,
                                is_gated,
                            });
                        }
                        _ => {}
                    }
                }
            }
            for (_, mut rivals) in rivals.into_iter().filter(|(name, _)| taken.insert(*name)) {
                if rivals.len() > 1 {
                    rivals.retain(Key::is_tagged);
                }
                keys.extend(rivals.pop().filter(|_| rivals.is_empty()));
            }
        }
        keys
    }
}

impl<'a> Key<'a> {
    pub fn place(&self) -> Place {
        self.within.source.place(self.field.span.clone())
    }

    /// The name of the field in Go.
    pub fn field(&self) -> &'a str {
        &self.field.name
    }

    pub fn is_tagged(&self) -> bool {
        !self.field.tag.is_empty() && !self.field.tag.starts_with(',')
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.field.tag.split(',').skip(1).any(|it| it == option)
    }

    pub(super) fn written(&self) -> Written<'a> {
        self.within.with(&self.field.ty)
    }

    pub(super) fn resolve(&self) -> Resolved<'a> {
        match self.has_option("string") {
            true => Resolved::plain(Shape::Unknown),
            false => self.written().resolve(),
        }
    }
}
