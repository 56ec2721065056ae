//! What each copy of its CRD would do with each object.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crdlint_manifest::{Node, Path, Segment};
use crdlint_schema::{
    Admission, ApiServer, Crd, Programs, Pruned, PrunedBy, Request, Violation, ViolationKind,
};
use rayon::prelude::*;
use serde_json::Value;

use super::copies::{GroupKind, are_alike, distinct, prefer};
use super::kubernetes::Refusers;
use crate::crd::Context;
use crate::crd::facts::{CrdCopy, Object};

pub(crate) struct Admitted<'a> {
    pub object: &'a Object,
    /// Never empty. Of copies that are alike, only the first is here. Each has the violations of
    /// every version of Kubernetes in its range. What is stored is kept only to compare with `before`.
    pub by_copy: Vec<(&'a CrdCopy, Admission)>,
    /// If those are given and have changed, the copies that they replace.
    pub before: Vec<(&'a CrdCopy, Admission)>,
    /// By the copy's address.
    refusers: HashMap<(usize, ViolationKey), Refusers>,
}

type ViolationKey = (Path, String);

fn key(violation: &Violation) -> ViolationKey {
    (violation.path.clone(), violation.message.clone())
}

/// Each object that has a CRD. What is `known` from the other side is not worked out again.
pub(crate) fn admit_all<'a>(context: &Context<'a>, known: &[Admitted<'_>]) -> Vec<Admitted<'a>> {
    let known: HashMap<_, _> =
        known.iter().map(|admitted| (admitted.object.document.address(), admitted)).collect();
    let objects = &context.head.objects;
    let mut in_use = HashMap::new();
    for object in objects {
        in_use.entry(GroupKind::of(object)).or_insert_with(|| Kind::of(context, object));
    }
    let admit = |programs: &mut Programs<'a>, object: &'a Object| {
        let Some(kind) = in_use.get(&GroupKind::of(object)) else { return Vec::new() };
        let root = object.document.root();
        let known = known.get(&object.document.address());
        let known = known.filter(|known| known.object.unknowns == object.unknowns);
        let admitted = |[new, old]: [Vec<&'a CrdCopy>; 2]| {
            if let Some(same) =
                known.filter(|_| old.is_empty()).and_then(|known| known.repeat(object, &new))
            {
                return same;
            }
            let (mut refusers, is_upgrade) = (HashMap::new(), !old.is_empty());
            let mut admit = |copy: &'a CrdCopy, moved: Option<&Value>| {
                let mut oldest = None;
                let ask = |server: &ApiServer| {
                    let request = moved.map_or(root.into(), Request::from);
                    let request = request.with_unknowns(&object.unknowns);
                    let mut admission = server.admit(&copy.crd, request.with_programs(programs));
                    let violations = std::mem::take(&mut admission.violations);
                    oldest.get_or_insert(admission);
                    violations
                };
                let (violations, mut admission) = (context.across(copy, ask, key), oldest?);
                let on_all = violations.iter().filter(|(_, versions)| versions.are_all());
                let on_all: HashSet<_> = on_all.map(|(found, _)| found.path.clone()).collect();
                for (violation, versions) in violations {
                    // A value that every version refuses needs no second reason from some.
                    if !versions.are_all() && on_all.contains(&violation.path) {
                        continue;
                    }
                    refusers.insert((copy.address(), key(&violation)), versions);
                    admission.violations.push(violation);
                }
                if let Some(stored_as) = &object.stored_as {
                    let written = moved.cloned().unwrap_or_else(|| root.to_json());
                    lose_on_read(&copy.crd, stored_as, &written, &mut admission);
                }
                if !is_upgrade {
                    admission.stored.take();
                }
                Some((copy, admission))
            };
            let by_copy = new.into_iter().filter_map(|copy| admit(copy, None)).collect();
            let before = old.into_iter().filter_map(|copy| {
                let earlier = context.upgrade()?.earlier_version(object, &copy.crd);
                let moved = earlier.map(|version| relabelled(&root.to_json(), version));
                admit(copy, moved.as_ref())
            });
            let before = before.collect();
            Admitted { object, by_copy, before, refusers }
        };
        kind.to(object).into_iter().map(admitted).collect()
    };
    with_programs(objects, admit).into_iter().flatten().collect()
}

/// Maps `objects` in parallel, in few pieces, since each piece compiles the rules for itself.
pub(crate) fn with_programs<'a, T: Send>(
    objects: &'a [Object],
    admit: impl Fn(&mut Programs<'a>, &'a Object) -> T + Send + Sync,
) -> Vec<T> {
    let least = objects.len() / (4 * rayon::current_num_threads());
    objects.par_iter().with_min_len(least).map_init(Programs::default, admit).collect()
}

/// The object in another version, as the server converts it without a webhook.
pub(crate) fn relabelled(object: &Value, version: &str) -> Value {
    let mut moved = object.clone();
    if let Some((group, _)) = object["apiVersion"].as_str().and_then(|name| name.rsplit_once('/')) {
        moved["apiVersion"] = format!("{group}/{version}").into();
    }
    moved
}

/// The server prunes what it reads by the version that it is stored in, served or not.
pub(crate) fn lose_on_read(crd: &Crd, stored_as: &str, object: &Value, admission: &mut Admission) {
    let Some(version) = crd.version(stored_as).filter(|version| !version.served) else { return };
    for path in version.prune(&mut object.clone()) {
        if !admission.pruned.iter().any(|pruned| pruned.path.covers(&path)) {
            admission.pruned.push(Pruned { path, by: PrunedBy::Storage });
        }
    }
}

/// All the copies that the objects of one kind meet.
struct Kind<'a> {
    current: Copies<'a>,
    /// Those are the given ones, since the project has none.
    is_given: bool,
    /// The given ones.
    new: Copies<'a>,
    old: Copies<'a>,
    /// The addresses of an old copy and a new one that are alike.
    alike: HashSet<[usize; 2]>,
}

impl<'a> Kind<'a> {
    fn of(context: &Context<'a>, object: &'a Object) -> Self {
        let (current, new) = (context.copies_for(object), context.given_copies(object));
        let old = context.upgrade().map_or(&[][..], |upgrade| upgrade.old_copies(object));
        let pairs = old.iter().flat_map(|&old| new.iter().map(move |&new| [old, new]));
        let alike = pairs.filter(|[old, new]| are_alike(&old.canonical, &new.canonical));
        Self {
            current: Copies::of(current),
            is_given: std::ptr::eq(current, new),
            new: Copies::of(new),
            old: Copies::of(old),
            alike: alike.map(|pair| pair.map(CrdCopy::address)).collect(),
        }
    }

    /// Each set of copies that may get `object`, with the old ones that it replaces.
    fn to(&self, object: &Object) -> Vec<[Vec<&'a CrdCopy>; 2]> {
        let unchanged = |copies| [copies, Vec::new()];
        let (sets, mut old) = (self.new.to(object), self.old.to(object).concat());
        let is_alike =
            |old: &CrdCopy, new: &CrdCopy| self.alike.contains(&[old.address(), new.address()]);
        let all_old = old.clone();
        let is_fresh = |new: &CrdCopy| !all_old.iter().any(|old| is_alike(old, new));
        let is_gone = |old: &CrdCopy| !sets.iter().flatten().any(|new| is_alike(old, new));
        let has_fresh = sets.iter().flatten().any(|new| is_fresh(new));
        let changes = has_fresh || old.iter().any(|old| is_gone(old));
        if old.is_empty() || !changes || object.role.test_use.is_some() {
            return self.current.to(object).into_iter().map(unchanged).collect();
        }
        // A copy that stays, such as another cluster's, cannot speak for one that changes.
        prefer(&mut old, is_gone);
        let upgraded = sets.iter().cloned().map(|mut set| {
            prefer(&mut set, is_fresh);
            if has_fresh && !is_fresh(set[0]) { unchanged(set) } else { [set, old.clone()] }
        });
        let own = self.current.to(object).into_iter().filter(|_| !self.is_given);
        own.map(unchanged).chain(upgraded).collect()
    }
}

/// The copies of one kind.
struct Copies<'a> {
    all: Vec<&'a CrdCopy>,
    by_root: HashMap<&'a std::path::Path, Vec<&'a CrdCopy>>,
}

impl<'a> Copies<'a> {
    fn of(copies: &[&'a CrdCopy]) -> Self {
        let mut by_root = HashMap::<_, Vec<_>>::new();
        for &copy in copies {
            copy.install
                .roots
                .iter()
                .for_each(|root| by_root.entry(&**root).or_default().push(copy));
        }
        Self { all: distinct(copies), by_root }
    }

    /// Each set of copies that may get `object`. None is empty.
    fn to(&self, object: &Object) -> Vec<Vec<&'a CrdCopy>> {
        // Where one root installs both, no other copy can speak for the object.
        let roots = &object.install.roots;
        let of_roots: Vec<_> = object.homes().filter_map(|home| self.by_root.get(home)).collect();
        let meets_any = !self.all.is_empty() && of_roots.len() < roots.len().max(1);
        let own = distinct(&Vec::from_iter(of_roots.into_iter().flatten().copied()));
        own.into_iter().map(|copy| vec![copy]).chain(meets_any.then(|| self.all.clone())).collect()
    }
}

impl<'a> Admitted<'a> {
    /// The same outcome for the same `object` on the other side, if its `copies` are these too.
    fn repeat<'b>(&self, object: &'b Object, copies: &[&'b CrdCopy]) -> Option<Admitted<'b>> {
        let (mut by_copy, mut refusers) = (Vec::new(), HashMap::new());
        for &copy in copies {
            let (same, admission) = self.by_copy.iter().find(|(known, _)| {
                Arc::ptr_eq(&known.crd, &copy.crd)
                    && known.declared_range() == copy.declared_range()
            })?;
            refusers.extend(admission.violations.iter().map(|violation| {
                ((copy.address(), key(violation)), self.refusers(same, violation))
            }));
            by_copy.push((copy, admission.clone()));
        }
        Some(Admitted { object, by_copy, before: Vec::new(), refusers })
    }

    /// Whether `copy` declares each field of the object that any copy does. One that only lets a
    /// field through, or drops it, cannot speak for the object.
    pub fn is_declared_by(&self, copy: &CrdCopy) -> bool {
        let version = self.object.document.group_version().1;
        let declares = |copy: &CrdCopy, path: &Path| {
            copy.crd.version(version).is_some_and(|version| version.locate(path).is_some())
        };
        let mut next: Vec<(_, Node<'_>)> = vec![(Path::root(), self.object.document.root())];
        while let Some((path, node)) = next.pop() {
            if declares(copy, &path) {
                let items = node.items().enumerate().map(|(at, item)| (Segment::Index(at), item));
                let fields = node.entries().map(|(key, value)| (key.into(), value));
                next.extend(items.chain(fields).map(|(step, node)| (path.child(step), node)));
            } else if !is_the_servers(&path)
                && self.by_copy.iter().any(|(other, _)| declares(other, &path))
            {
                return false;
            }
        }
        true
    }

    /// The versions of Kubernetes that find one of the violations of `copy`.
    pub fn refusers(&self, copy: &CrdCopy, violation: &Violation) -> Refusers {
        self.refusers[&(copy.address(), key(violation))]
    }

    /// The same object under the old copies.
    pub fn earlier(&self) -> Self {
        let (by_copy, refusers) = (self.before.clone(), self.refusers.clone());
        Self { object: self.object, by_copy, before: Vec::new(), refusers }
    }

    /// The copies that serve the object's version.
    pub fn served(&self) -> impl Iterator<Item = &(&'a CrdCopy, Admission)> + Clone {
        self.by_copy.iter().filter(|(_, admission)| {
            admission.violations.iter().all(|violation| violation.kind != ViolationKind::NotServed)
        })
    }
}

/// The server knows these, whether or not a schema repeats them.
fn is_the_servers(path: &Path) -> bool {
    ["apiVersion", "kind", "metadata"].iter().any(|&key| Path::from([key]).covers(path))
}
