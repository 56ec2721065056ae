//! Matches each version of a CRD with its Go type, and picks the copy that is generated from it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crdlint_schema::{ApiServer, Audit, Version};
use serde_json::Value;

use super::types::{Name, Resolved, TypeId, Types};
use super::walk::GoNode;
use crate::crd::Context;
use crate::crd::analysis::copies::{CopyIndex, by_name};
use crate::crd::facts::CrdCopy;
use crate::input::files::shared_depth;
use crate::model::{Memo, Place};

/// One version of a CRD, beside its Go type.
pub(crate) struct Generated<'a> {
    pub copy: &'a CrdCopy,
    pub version: &'a Version,
    pub nodes: Vec<GoNode<'a>>,
    /// That version in each current copy of the CRD.
    pub in_all_copies: Vec<&'a Version>,
}

/// One place in such a version.
pub(crate) struct GoValue<'s, 'a> {
    pub copy: &'a CrdCopy,
    pub version: &'a Version,
    pub node: &'s GoNode<'a>,
    pub audit: &'s Audit<'s>,
    pub uses: &'s Uses<'s, 'a>,
}

/// The places that have each named Go type, in every CRD of one side.
pub(crate) struct Uses<'s, 'a> {
    by_type: HashMap<TypeId, Vec<(&'s Generated<'a>, &'s GoNode<'a>)>>,
    server: &'s ApiServer,
    answers: Memo<(TypeId, String), bool>,
}

impl<'s, 'a> Uses<'s, 'a> {
    pub fn of(side: &'s [Generated<'a>], server: &'s ApiServer) -> Self {
        let mut by_type = HashMap::<_, Vec<_>>::new();
        for generated in side {
            for (node, id) in
                generated.nodes.iter().filter_map(|node| Some((node, node.ty.own?.id())))
            {
                by_type.entry(id).or_default().push((generated, node));
            }
        }
        Self { by_type, server, answers: Memo::default() }
    }

    /// Whether every place that has the type of `node` refuses `value`.
    pub fn all_refuse(&self, node: &GoNode<'_>, value: &Value) -> bool {
        let refuses = |(Generated { copy, version, .. }, other): &(&Generated<'_>, &GoNode<'_>)| {
            !self.server.audit(&copy.crd, version).faults_of(&other.path, value).is_empty()
        };
        node.ty.own.map(Name::id).is_some_and(|id| {
            let all = || self.by_type.get(&id).into_iter().flatten().all(refuses);
            self.answers.get((id, value.to_string()), all)
        })
    }
}

/// For each served version that has a Go type, the copy that fits it best. The others are stale or
/// are other editions, and holding them to today's Go would report what was put right long ago.
pub(crate) fn generated<'a>(
    types: &'a Types,
    crds: &'a [CrdCopy],
    index: &CopyIndex<'_>,
) -> Vec<Generated<'a>> {
    if types.is_empty() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for mut copies in by_name(crds).into_values() {
        copies.retain(|copy| !index.is_archived(copy));
        let versions =
            copies.iter().flat_map(|copy| &copy.crd.versions).filter(|version| version.served);
        for name in versions.map(|version| &version.name).collect::<HashSet<_>>() {
            let fits = copies.iter().filter_map(|&copy| {
                let version = copy.crd.version(name).filter(|version| version.served)?;
                let (_, root) = root(types, copy, name)?;
                let nodes = GoNode::root(root, version.pruning()).with_all_below();
                Some(Generated { copy, version, nodes, in_all_copies: Vec::new() })
            });
            let fits: Vec<_> = fits.collect();
            let in_all_copies = fits.iter().map(|fit| fit.version).collect();
            let best = fits.into_iter().min_by_key(|Generated { copy, nodes, .. }| {
                let declared = nodes.iter().filter(|node| node.schema().is_some()).count();
                let size = copy.document.source.text.len();
                (std::cmp::Reverse(declared), copy.is_v1beta1(), copy.install.chart.is_some(), size)
            });
            found.extend(best.map(|fit| Generated { in_all_copies, ..fit }));
        }
    }
    found
}

/// The Go type of a version, and the place of its name. Of several, the one whose folder is nearest
/// to the CRD's.
pub(super) fn root<'a>(
    types: &'a Types,
    copy: &CrdCopy,
    version: &str,
) -> Option<(Place, Resolved<'a>)> {
    let nearness = |folder: &Path| shared_depth(folder, copy.file());
    let mut found = types.of_kind([&copy.crd.group, version, &copy.crd.names.kind]);
    let nearest = found.iter().map(|(folder, ..)| nearness(folder)).max()?;
    found.retain(|(folder, ..)| nearness(folder) == nearest);
    let (_, place, root) = found.pop().filter(|_| found.is_empty())?;
    Some((place, root))
}

/// The same in the base. One that is only a CRD, or a cluster, is taken to have had today's types.
pub(crate) fn in_base<'a>(context: &Context<'a>) -> Vec<Generated<'a>> {
    let Some(base) = context.base else { return Vec::new() };
    let mut old = generated(&base.go, &base.crds, context.base_copies());
    let known: HashSet<_> = old.iter().map(|fit| &fit.copy.crd.name).collect();
    if base.crds.iter().any(|copy| !known.contains(&copy.crd.name)) {
        let more = generated(&context.head.go, &base.crds, context.base_copies()).into_iter();
        old.extend(more.filter(|fit| !known.contains(&fit.copy.crd.name)));
    }
    old
}
