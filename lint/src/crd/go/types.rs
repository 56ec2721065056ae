//! What `encoding/json` makes of a Go type: its shape, and a struct's keys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Arc, OnceLock};

use crdlint_manifest::Budget;

use super::constants::{self, Constant};
use super::package::Package;
use super::scalars::{META, Scalar};
use super::syntax::{Declaration, Field, Struct, Type};
use crate::model::{Place, Source};

/// How many names and embeddings are followed from one type. Only a cycle has more.
const MOST_STEPS: usize = 256;

/// The packages that were read, by their folders.
#[derive(Clone, Default)]
pub(crate) struct Types {
    pub(super) packages: BTreeMap<PathBuf, Package>,
    constants: OnceLock<HashMap<TypeId, Vec<Constant>>>,
}

/// The addresses of a source and of a declaration in it. Files with one text share the latter.
pub(super) type TypeId = [usize; 2];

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
    /// The project's name for it, which its constants have too.
    pub own: Option<Name<'a>>,
    /// What it comes to, if that is in a package that was not read.
    pub foreign: Option<Foreign<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    written: Written<'a>,
    declaration: &'a Declaration,
}

#[derive(Clone, Copy)]
pub(super) struct Foreign<'a> {
    pub importer: &'a Package,
    pub import: &'a str,
    pub name: &'a str,
}

#[derive(Clone, Copy)]
struct Inlined<'a> {
    within: Written<'a>,
    own: &'a Struct,
    is_gated: bool,
    is_behind_pointer: bool,
}

/// A struct and those that it inlines.
pub(super) struct Fields<'a> {
    /// By depth.
    levels: Vec<Vec<Inlined<'a>>>,
    /// The inlined types that were not read, which may have any key.
    pub unread: Vec<Resolved<'a>>,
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
    /// It comes with an embedded pointer, and is not sent while that is nil.
    pub(super) is_behind_pointer: bool,
}

impl Types {
    pub fn is_empty(&self) -> bool {
        self.packages.is_empty()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.packages.values().flat_map(|package| &package.files).map(|(source, _)| source)
    }

    pub(super) fn named<'a>(&'a self, package: &'a Package, name: &str) -> Option<Resolved<'a>> {
        let (declaration, written) = self.declaration(package, name)?;
        Some(written.named(declaration, &Budget::new(MOST_STEPS)))
    }

    fn declaration<'a>(
        &'a self,
        package: &'a Package,
        name: &str,
    ) -> Option<(&'a Declaration, Written<'a>)> {
        let (source, declaration) = package.declaration(name)?;
        Some((declaration, self.written(package, source, &declaration.ty)))
    }

    pub(super) fn written<'a>(
        &'a self,
        package: &'a Package,
        source: &'a Arc<Source>,
        ty: &'a Type,
    ) -> Written<'a> {
        Written { types: self, package, source, ty }
    }

    /// The package that `from` imports by `path`, if it was read. With no path, `from` itself.
    pub(super) fn imported<'a>(
        &'a self,
        from: &'a Package,
        path: Option<&str>,
    ) -> Option<&'a Package> {
        path.map_or(Some(from), |path| self.packages.get(from.imports.get(path)?))
    }

    /// Each declaration of a kind's type: its folder, its name's place, and what it stands for.
    pub(super) fn of_kind<'a>(
        &'a self,
        [group, version, kind]: [&str; 3],
    ) -> Vec<(&'a Path, Place, Resolved<'a>)> {
        let is_wanted = |(own_group, own_version): &(String, String)| {
            own_group == group && own_version == version
        };
        let packages =
            self.packages.iter().filter(|(_, package)| package.api.as_ref().is_some_and(is_wanted));
        let declared = packages.filter_map(|(folder, package)| {
            let (source, declaration) = package.declaration(kind)?;
            Some((
                folder.as_path(),
                source.place(declaration.span.clone()),
                self.named(package, kind)?,
            ))
        });
        declared.filter(|(.., ty)| matches!(ty.shape, Shape::Struct(_))).collect()
    }
}

impl<'a> Name<'a> {
    pub fn id(self) -> TypeId {
        [Arc::as_ptr(self.written.source).addr(), ptr::from_ref(self.declaration).addr()]
    }

    pub fn constants(self) -> &'a [Constant] {
        let types = self.written.types;
        let all = types.constants.get_or_init(|| constants::by_type(types));
        all.get(&self.id()).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Resolved<'a> {
    fn plain(shape: Shape<'a>) -> Self {
        let (is_pointer, encodes_itself, decodes_itself) = (false, false, false);
        Self { shape, is_pointer, encodes_itself, decodes_itself, own: None, foreign: None }
    }

    /// Whether it is this type of apimachinery's `meta/v1`.
    pub fn is_meta(&self, name: &str) -> bool {
        self.foreign.is_some_and(|foreign| (foreign.import, foreign.name) == (META, name))
    }
}

impl<'a> Written<'a> {
    pub fn resolve(self) -> Resolved<'a> {
        self.follow(&Budget::new(MOST_STEPS))
    }

    /// The declaration that it names, if that was read.
    fn declaration(self) -> Option<(&'a Declaration, Self)> {
        let Type::Named(path, name) = self.ty else { return None };
        self.types.declaration(self.types.imported(self.package, path.as_deref())?, name)
    }

    fn behind_pointer(self) -> Self {
        if let Type::Pointer(to) = self.ty { self.with(to) } else { self }
    }

    /// Its folder and its name, if the project declares it.
    pub fn own_name(self) -> Option<String> {
        let (source, name) = match (self.behind_pointer().declaration(), self.ty) {
            (Some((declaration, declared)), _) => (declared.source, &declaration.name),
            (None, Type::Struct(own)) => (self.source, own.name.as_ref()?),
            _ => return None,
        };
        Some(format!("{}.{name}", source.path.parent()?.display()))
    }

    fn with(self, ty: &'a Type) -> Self {
        Self { ty, ..self }
    }

    fn embedded(self) -> impl Iterator<Item = &'a Field> {
        let own = if let Type::Struct(own) = self.ty { Some(own) } else { None };
        own.into_iter().flat_map(|own| own.embedded.iter().map(|&position| &own.fields[position]))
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
                None => {
                    let shape =
                        Scalar::named(path.as_deref(), name).map_or(Shape::Unknown, Shape::Scalar);
                    let foreign = path.as_deref().map(|import| Foreign {
                        importer: self.package,
                        import,
                        name,
                    });
                    return Resolved { foreign, ..Resolved::plain(shape) };
                }
            },
        })
    }

    /// The type that `declaration` gives this one's shape.
    fn named(self, declaration: &'a Declaration, budget: &Budget) -> Resolved<'a> {
        let mut found = self.follow(budget);
        // `type A B` lacks the methods of `B`, which are all that is known of a duration or a time.
        if !declaration.is_alias
            && matches!(found.shape, Shape::Scalar(scalar) if scalar.has_methods())
        {
            found.shape = Shape::Unknown;
        }
        found.encodes_itself |= self.package.encoders.contains(&declaration.name);
        found.decodes_itself |= self.package.decoders.contains(&declaration.name);
        if !declaration.is_alias || found.own.is_none() {
            found.own = Some(Name { written: self, declaration });
        }
        found
    }

    /// A struct has the methods of what it embeds, whatever the tag says.
    fn with_promoted_methods(self, budget: &Budget) -> Resolved<'a> {
        let mut found = Resolved::plain(Shape::Struct(self));
        for field in self.embedded() {
            let inner = self.with(&field.ty).follow(budget);
            if matches!(inner.shape, Shape::Scalar(scalar) if scalar.has_methods()) {
                return Resolved::plain(inner.shape);
            }
            found.encodes_itself |= inner.encodes_itself;
            found.decodes_itself |= inner.decodes_itself;
        }
        found
    }

    pub fn fields(self) -> Fields<'a> {
        let (mut levels, mut unread, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut next = vec![(self, false, false)];
        while !next.is_empty() {
            let mut level = Vec::new();
            for (within, is_gated, is_behind_pointer) in std::mem::take(&mut next) {
                let Type::Struct(own) = within.ty else { continue };
                level.push(Inlined { within, own, is_gated, is_behind_pointer });
                for field in within.embedded().filter(|field| field.tagged().is_none()) {
                    let inner = within.with(&field.ty).resolve();
                    match inner.shape {
                        Shape::Struct(own) if seen.insert(ptr::from_ref(own.ty)) => {
                            next.push((
                                own,
                                is_gated || field.is_gated,
                                is_behind_pointer || inner.is_pointer,
                            ));
                        }
                        // It has only `kind` and `apiVersion`.
                        Shape::Unknown if !inner.is_meta("TypeMeta") => unread.push(inner),
                        _ => {}
                    }
                }
            }
            levels.push(level);
        }
        Fields { levels, unread }
    }
}

impl<'a> Fields<'a> {
    /// Of several fields with one key the least embedded counts, then the tagged, and if that leaves
    /// more than one, none does.
    pub fn key(&self, name: &str) -> Option<Key<'a>> {
        let in_struct = |&Inlined { within, own, is_gated, is_behind_pointer }: &Inlined<'a>| {
            own.by_key.get_key_value(name).into_iter().flat_map(move |(name, positions)| {
                positions.iter().map(move |&position| {
                    let field = &own.fields[position];
                    Key {
                        name,
                        field,
                        within,
                        is_gated: is_gated || field.is_gated,
                        is_behind_pointer,
                    }
                })
            })
        };
        let mut levels = self.levels.iter().map(|level| {
            level.iter().flat_map(in_struct).filter(Key::is_serialised).collect::<Vec<_>>()
        });
        let mut rivals = levels.find(|rivals| !rivals.is_empty())?;
        if rivals.len() > 1 {
            rivals.retain(Key::is_tagged);
        }
        rivals.pop().filter(|_| rivals.is_empty())
    }

    pub fn keys(&self) -> impl Iterator<Item = Key<'a>> {
        let structs = self.levels.iter().flatten();
        let names: BTreeSet<_> = structs.flat_map(|inlined| inlined.own.by_key.keys()).collect();
        names.into_iter().filter_map(|name| self.key(name))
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
        self.field.tagged().is_some()
    }

    fn is_serialised(&self) -> bool {
        let is_exported = self.field.name.starts_with(char::is_uppercase);
        match self.field.is_embedded {
            true if self.is_tagged() => true,
            true => {
                is_exported
                    && !matches!(self.written().resolve().shape, Shape::Struct(_) | Shape::Unknown)
            }
            false => is_exported,
        }
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.field.tag.split(',').skip(1).any(|own| own == option)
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
