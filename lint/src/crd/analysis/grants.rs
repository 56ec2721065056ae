//! What the roles of each install grant together.

use std::collections::HashSet;

use crdlint_manifest::{Node, Path};
use crdlint_schema::Crd;
use indexmap::IndexMap;

use super::installs::{Home, built, plain};
use crate::crd::facts::{CrdCopy, Facts};
use crate::input::helm::words;
use crate::input::resource::Resource;
use crate::model::placeholder::is_placeholder;
use crate::model::{Cause, Place, Source, Unchecked};

/// The roles of one home.
pub(crate) struct Grants<'a> {
    pub home: Home<'a>,
    roles: Vec<&'a Resource>,
    /// Those that the home binds to nobody, such as a viewer's role for one kind.
    unbound: Vec<&'a Resource>,
    /// By group and resource, either of which may be `*`.
    entries: IndexMap<(&'a str, &'a str), Vec<Entry<'a>>>,
}

/// One resource in one rule.
struct Entry<'a> {
    role: &'a Resource,
    rule: usize,
    item: usize,
    verbs: Option<Node<'a>>,
}

/// A role that no chart or root has belongs to its file if that has a CRD, or else to its folder.
pub(crate) fn of(facts: &Facts) -> Vec<Grants<'_>> {
    let bundles: HashSet<_> = facts.crds.iter().map(CrdCopy::file).collect();
    let mut by_home = IndexMap::<_, Vec<_>>::new();
    for resource @ Resource { document, install, .. } in &facts.rbac {
        let (file, [own, folder]) = (&*document.source.path, plain(&document.source.path));
        let loose = install.is_plain().then(|| if bundles.contains(file) { own } else { folder });
        built(install)
            .chain(loose)
            .for_each(|home| by_home.entry(home).or_default().push(resource));
    }
    by_home.into_iter().map(|(home, resources)| Grants::new(home, resources)).collect()
}

impl<'a> Grants<'a> {
    fn new(home: Home<'a>, resources: Vec<&'a Resource>) -> Self {
        let (bindings, mut roles): (Vec<&Resource>, Vec<_>) = resources
            .into_iter()
            .partition(|resource| resource.document.kind().ends_with("Binding"));
        let names = |resource: &'a Resource, key| {
            let forms = [resource.document.written(), resource.document.root()];
            forms.into_iter().filter_map(move |form| form.str_at(&[key, "name"]))
        };
        let known: HashSet<_> = roles.iter().flat_map(|role| names(role, "metadata")).collect();
        let bound: HashSet<_> =
            bindings.iter().flat_map(|binding| names(binding, "roleRef")).collect();
        let are_bindings_known = bound.iter().any(|name| known.contains(name))
            && bound.iter().all(|name| known.contains(name) || !is_placeholder(name))
            && roles.iter().all(|role| role.document.root().get("aggregationRule").is_none());
        let is_unbound = |role: &mut &'a Resource| {
            are_bindings_known && !names(role, "metadata").any(|name| bound.contains(name))
        };
        let unbound = roles.extract_if(.., is_unbound).collect();
        let mut entries = IndexMap::<_, Vec<_>>::new();
        for &role in &roles {
            for (rule, node) in role.document.root().items_at(&["rules"]).enumerate() {
                let texts =
                    |key| node.items_at(&[key]).map(|item| item.as_str().unwrap_or_default());
                for (item, resource) in texts("resources").enumerate() {
                    for group in texts("apiGroups") {
                        let entry = Entry { role, rule, item, verbs: node.get("verbs") };
                        entries.entry((group, resource)).or_default().push(entry);
                    }
                }
            }
        }
        Self { home, roles, unbound, entries }
    }

    /// The first entry that names `resource`, with one of `verbs` if any are given.
    fn find(&self, group: &str, resource: &str, verbs: &[&str]) -> Option<Place> {
        let is_wanted = |verb: &str| verb == "*" || verbs.contains(&verb);
        let allows = |entry: &&Entry<'_>| {
            verbs.is_empty()
                || entry
                    .verbs
                    .into_iter()
                    .flat_map(Node::items)
                    .filter_map(Node::as_str)
                    .any(is_wanted)
        };
        let entries: &IndexMap<(&str, &str), Vec<Entry<'a>>> = &self.entries;
        let named = [group, "*"].into_iter().filter_map(|group| entries.get(&(group, resource)));
        let Entry { role, rule, item, .. } = named.flatten().find(allows)?;
        Some(
            role.document
                .place(&Path::from(["rules"]).child(*rule).child("resources").child(*item)),
        )
    }

    /// Whether one install has both these roles and `copy`.
    pub fn comes_with(&self, copy: &CrdCopy) -> bool {
        built(&copy.install).chain([Home::File(copy.file())]).any(|home| home == self.home)
    }

    /// Where a role grants `crd` by name.
    pub fn naming(&self, crd: &Crd) -> Option<Place> {
        self.find(&crd.group, &crd.names.plural, &[])
    }

    /// Where a role lets the status of `crd` be written, as a controller's does.
    pub fn writing_status(&self, crd: &Crd) -> Option<Place> {
        self.find(&crd.group, &format!("{}/status", crd.names.plural), &["update", "patch"])
    }

    /// Whether a role grants `crd`: by name, by a wildcard, or behind a switch that is off.
    pub fn has(&self, crd: &Crd, facts: &Facts) -> bool {
        let is_read = |template: &&Source| unread(template, facts).is_none();
        self.naming(crd).or_else(|| self.find(&crd.group, "*", &[])).is_some()
            || templates(self.home, facts)
                .filter(is_read)
                .any(|template| self.leaves_unprinted(template, &crd.names.plural))
    }

    /// Rules that were not worked out, and that may grant `crd`.
    pub fn doubt_about(&self, crd: &Crd, facts: &'a Facts) -> Option<&'a Unchecked> {
        let may_add_resource = |doubt: &&Unchecked| {
            Path::from(["rules"]).covers(&doubt.at)
                && doubt.cause != Cause::Undecided
                && !matches!(doubt.at.last_key(), Some("resourceNames" | "verbs"))
                && doubt.at.parent().last_key() != Some("resourceNames")
        };
        let in_role = self.roles.iter().flat_map(|&role| &role.doubts).find(may_add_resource);
        in_role.or_else(|| unread_templates(self.home, facts).find(|file| names(file, crd)))
    }

    /// Whether `template` names `resource` outside the roles that it prints.
    fn leaves_unprinted(&self, template: &Source, resource: &str) -> bool {
        let count = |text| words(text).filter(|&word| word == resource).count();
        let is_here = |role: &&&Resource| role.document.source.path == template.path;
        let [bound, unbound] =
            [&self.roles, &self.unbound].map(|roles| Vec::from_iter(roles.iter().filter(is_here)));
        let printed = bound.iter().chain(&unbound).map(|role| role.document.written());
        let printed = printed.filter_map(|role| role.tree().text().get(role.span()));
        (!bound.is_empty() || unbound.is_empty())
            && count(&template.text) > printed.map(count).sum()
    }
}

/// The Helm templates in `home` that have a role's rules.
fn templates<'a>(home: Home<'a>, facts: &'a Facts) -> impl Iterator<Item = &'a Source> {
    let all = facts.role_templates.iter().map(AsRef::as_ref);
    all.filter(move |template: &&Source| {
        matches!(home, Home::Chart(chart) if template.path.starts_with(chart))
    })
}

fn unread<'a>(template: &Source, facts: &'a Facts) -> Option<&'a Unchecked> {
    facts.unparsed.iter().find(|file| file.path() == template.path)
}

/// Those that only Helm can follow.
pub(crate) fn unread_templates<'a>(
    home: Home<'a>,
    facts: &'a Facts,
) -> impl Iterator<Item = &'a Unchecked> {
    templates(home, facts).filter_map(|template| unread(template, facts))
}

/// Whether the text of `file` has the plural of `crd`.
pub(crate) fn names(file: &Unchecked, crd: &Crd) -> bool {
    words(&file.place.source.text).any(|word| word == crd.names.plural)
}
