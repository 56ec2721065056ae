//! Objects that the base accepted and the head refuses.

use std::collections::HashSet;

use crdlint_manifest::Path;
use serde_json::Value;

use super::objects::{Affected, generalise};
use super::validation::{Part, Refusals};
use super::{Comparison, Evidence, Hit};
use crate::witness::{Search, Side, sample};
use crate::{Keywords, Scale, Schema, Type};

/// Something that the head asks of objects and the base did not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The version that asks it.
    pub version: String,
    /// The place in an object.
    pub path: Path,
    /// The keyword that asks it; empty if only a real object revealed the refusal.
    pub keyword: &'static str,
    /// Where that keyword is in the head's document.
    pub source: Path,
    /// What is asked, worded to follow the path: "must be at most 9".
    pub requirement: String,
    /// What the witness has at `path`, if anything.
    pub value: Option<Value>,
    /// Whether the base had no schema for this place at all.
    pub was_undeclared: bool,
    /// An object that shows it: a real one, if any is refused.
    pub evidence: Evidence,
    /// The caller's objects that are refused for this.
    pub hits: Vec<Hit>,
}

impl Comparison<'_> {
    /// Everything newly refused, or not shown to be safe, in each version that both sides serve.
    /// `objects` are real ones of this kind, in any version.
    pub fn refusals(&self, objects: &[Value]) -> Vec<Refusal> {
        if let Some(source) =
            self.head.fatal_default().filter(|_| self.base.fatal_default().is_none())
        {
            let requirement = "cannot be served, since this default makes a root that is no object";
            let refusal = |(old, new)| Refusal {
                keyword: "default",
                source: source.clone(),
                evidence: self.plainest_refused(&old),
                ..Refusal::new(&new, Path::root(), requirement.to_owned())
            };
            return self.served().map(refusal).collect();
        }
        let mut all = Vec::new();
        for (old, new) in self.served().filter(|(old, new)| old.version != new.version) {
            let mut affected = self.affected(&old, objects);
            affected.retain(|real| !real.in_head.violations.is_empty());
            let part =
                if new.version.status_subresource { Part::AllButStatus } else { Part::Whole };
            let mut search = Refusals::find(&old, &new, part, &affected, &self.searcher);
            if let Some(scale) =
                new.version.scale.as_ref().filter(|_| new.version.scale != old.version.scale)
            {
                check_scale(&mut search, scale, &old, &new);
            }
            let mut refusals = search.found;
            refusals.extend(self.status_refusals(&old, &new));
            affected.iter().for_each(|real| add_unexplained(real, &new, &mut refusals));
            all.append(&mut refusals);
        }
        all
    }

    /// With the subresource on, a create discards `status`, and the subresource's own writes
    /// validate it.
    fn status_refusals(&self, old: &Side, new: &Side) -> Vec<Refusal> {
        if !new.version.status_subresource {
            return Vec::new();
        }
        let Some((before, after)) = self.status_sides(&new.version.name) else { return Vec::new() };
        let mut search = Refusals::find(&before, &after, Part::Status, &[], &self.searcher);
        for refusal in &mut search.found {
            if let Evidence::Witness(object) = &refusal.evidence {
                refusal.evidence = Evidence::OnStatusWrite(object.clone());
            }
        }
        search.found.into_iter().chain(self.required_status(old, new)).collect()
    }

    /// Turning the subresource on makes a required `status` impossible to supply.
    fn required_status(&self, old: &Side, new: &Side) -> Option<Refusal> {
        let requires = |side: &Side| side.version.schema.iter().any(|root| root.requires("status"));
        if old.version.status_subresource || !requires(old) || !requires(new) {
            return None;
        }
        Some(Refusal {
            keyword: "subresources",
            source: new.version.subresources_path.child("status"),
            evidence: self.plainest_refused(old),
            ..Refusal::new(
                new,
                Path::from(["status"]),
                "must be set, though a create discards it".to_owned(),
            )
        })
    }

    /// The plainest object of the base, if the head refuses it.
    fn plainest_refused(&self, old: &Side) -> Evidence {
        let (searcher, root) = (&self.searcher, old.root());
        searcher.restart();
        let seed = sample(&root, searcher);
        let found =
            Search { sides: &[old], roots: &[root], shows: &|_| true, searcher }.complete(seed);
        let refused = found.filter(|found| {
            !self.searcher.server.admit(self.head, &found.object).violations.is_empty()
        });
        Evidence::of(refused, searcher)
    }
}

impl Refusal {
    pub(super) fn new(new: &Side, path: Path, requirement: String) -> Self {
        let source = new
            .version
            .locate_nearest(&path)
            .map_or_else(|| new.version.path.clone(), |(_, at)| at);
        Self {
            version: new.version.name.clone(),
            path,
            keyword: "",
            source,
            requirement,
            value: None,
            was_undeclared: false,
            evidence: Evidence::NotFound,
            hits: Vec::new(),
        }
    }

    /// The place that this hits in the object at `index`.
    fn hit_in(&self, index: usize) -> Option<&Path> {
        let position = self.hits.binary_search_by_key(&index, |seen| seen.index).ok()?;
        Some(&self.hits[position].path)
    }

    /// Objects come in their order, and each is listed once.
    pub(super) fn add_hit(&mut self, hit: Hit, value: Option<&Value>) {
        let is_checked = |evidence: &Evidence| matches!(evidence, Evidence::Witness(_));
        if self.hits.is_empty()
            && (is_checked(&hit.evidence) && !hit.is_crowded || !is_checked(&self.evidence))
        {
            self.evidence = Evidence::clone(&hit.evidence);
            self.value = value.filter(|_| *hit.evidence != Evidence::Withheld).cloned();
        }
        if self.hits.last().is_none_or(|last| last.index != hit.index) {
            self.hits.push(hit);
        }
    }
}

/// The scale subresource checks its fields on every write, with no schema saying so.
fn check_scale(search: &mut Refusals, scale: &Scale, old: &Side, new: &Side) {
    let bounds =
        Keywords { minimum: Some(0.0), maximum: Some(i32::MAX.into()), ..Keywords::default() };
    let count =
        Schema { ty: Some(Type::Integer), keywords: Some(Box::new(bounds)), ..Schema::default() };
    let text = Schema { ty: Some(Type::String), ..Schema::default() };
    let before = old.version.scale.clone().unwrap_or_default();
    for (key, dotted, was, schema) in [
        ("specReplicasPath", &scale.spec_replicas_path, &before.spec_replicas_path, &count),
        ("statusReplicasPath", &scale.status_replicas_path, &before.status_replicas_path, &count),
        ("labelSelectorPath", &scale.label_selector_path, &before.label_selector_path, &text),
    ] {
        let is_discarded = new.version.status_subresource && dotted.starts_with(".status");
        if dotted.is_empty() || dotted == was || is_discarded {
            continue;
        }
        if let Some(refusal) = search.first_refusal_at(dotted.split('.').skip(1).collect(), schema)
        {
            refusal.keyword = "subresources";
            refusal.source = new.version.subresources_path.child("scale").child(key);
            refusal.requirement += " for the scale subresource";
        }
    }
}

/// Reports what a real object is refused for, where the walk stopped short of it.
fn add_unexplained(real: &Affected, new: &Side, refusals: &mut Vec<Refusal>) {
    let reported = refusals.iter().filter_map(|refusal| refusal.hit_in(real.index));
    let mut reported: HashSet<_> = reported.map(|path| path.segments().to_vec()).collect();
    for violation in &real.in_head.violations {
        let steps = violation.path.segments();
        if (0..=steps.len()).any(|depth| reported.contains(&steps[..depth])) {
            continue;
        }
        let hit = real.hit(violation.path.clone());
        let path = generalise(new.version.pruning(), &violation.path);
        let is_alike = |known: &Refusal| known.keyword.is_empty() && known.path == path;
        if !refusals.iter().any(is_alike) {
            // The message may quote the value.
            let requirement = match *hit.evidence {
                Evidence::Withheld => "is not valid".to_owned(),
                _ => violation.message.clone(),
            };
            refusals.push(Refusal::new(new, path.clone(), requirement));
        }
        if let Some(refusal) = refusals.iter_mut().find(|known| is_alike(known)) {
            refusal.add_hit(hit, None);
            reported.extend(refusal.hit_in(real.index).map(|path| path.segments().to_vec()));
        }
    }
}
