//! Notices the Terraform that may make pools and is not followed, so that it is never passed over
//! in silence.

use std::path::Path;
use std::sync::Arc;

use super::module::{Modules, Relevance, is_override, settings};
use crate::gke::facts::{Facts, Gap, Origin, Root};
use crate::input::{Input, Unreadable};
use crate::model::Place;

/// Arguments that only a cluster or a pool has.
const POOL_ARGUMENTS: &[&str] = &[
    "enable_autopilot",
    "node_config",
    "node_pools_oauth_scopes",
    "nodepool_config",
    "oauth_scopes",
    "remove_default_node_pool",
];

const POOL_WORDS: &[&str] = &["autopilot", "cluster", "gke", "k8s", "nodepool", "nodepools"];

/// Words that show a module to be for another cloud, or for something beside a cluster.
const OTHER_WORDS: &str = "account accounts acm addons aks alicloud alloydb asm auth aws azure \
    azurerm backup dataproc digitalocean dns ecs eks firewall fleet hcloud helm hub iam identity \
    issuer kafka nat network oci rds redis role sql vpc";

/// Tells from its names whether a module that cannot be read may make a pool.
pub(super) fn may_make_pools(label: &str, source: &str, has: impl Fn(&str) -> bool) -> bool {
    let words = |name: &str| {
        let name = name.to_ascii_lowercase().replace("kubernetes-engine", "gke");
        let name = name.replace("node-pool", "nodepool").replace("node_pool", "nodepool");
        name.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_owned).collect::<Vec<_>>()
    };
    let is_pool = |words: &[String]| words.iter().any(|word| POOL_WORDS.contains(&word.as_str()));
    let is_other = |words: &[String]| {
        OTHER_WORDS.split(' ').any(|other| words.iter().any(|word| word == other))
    };
    let (label, name) = (words(label), words(module_name(source)));
    POOL_ARGUMENTS.iter().any(|argument| has(argument))
        || !is_other(&name) && (is_pool(&name) || is_pool(&label) && !is_other(&label))
}

/// The part of a source that names the module, and not where it is kept.
fn module_name(source: &str) -> &str {
    let path = source.split('?').next().unwrap_or_default();
    let path = path.split_once("://").map_or(path, |(_, rest)| rest).trim_start_matches('/');
    path.rsplit_once("//")
        .map(|(_, folder)| folder)
        .filter(|folder| folder.len() > 1)
        .unwrap_or(path)
}

/// What to say of `subject`, given the program that plans it.
pub(super) fn message(subject: &str, program: &str) -> String {
    format!(
        "{subject}; to check its pools, save the output of `{program} show -json PLAN` in the \
        root's folder and give that file to crdlint"
    )
}

/// For a part of an override file, in a module that the root in `home` reads.
pub(super) fn overridden(
    modules: &mut Modules<'_>,
    home: &Path,
    origin: Origin,
    place: Place,
) -> Gap {
    let gap = Gap::new(origin, place, message("an override file is not followed", "terraform"));
    Gap { is_about_grants: modules.of_folder(home) != Some(Relevance::Pools), ..gap }
}

/// A source may hold a password or a key, before its host or in its query.
pub(super) fn printable(source: &str) -> &str {
    let path = source.split('?').next().unwrap_or_default();
    path.rsplit('@').next().unwrap_or_default()
}

/// A Terragrunt unit, whose module is named here or in a file that it includes.
pub(crate) fn read_unit(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    let (source, folder) = (input.source()?, input.folder());
    let label = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut modules = Modules::new(input);
    let mut names: Vec<_> = settings(&source.text, "source").collect();
    if names.is_empty() {
        names.extend(settings(&source.text, "path"));
    }
    let arguments: Vec<_> =
        POOL_ARGUMENTS.iter().copied().filter(|argument| source.text.contains(argument)).collect();
    let makes_pools = |&(_, name): &(usize, &str)| {
        let has = |argument: &str| arguments.contains(&argument);
        modules.of_call(folder, &label, name, has) == Relevance::Pools
    };
    let found = names.into_iter().find(makes_pools).map(|(at, name)| at..at + name.len());
    let own = || (modules.of_folder(folder) == Some(Relevance::Pools)).then_some(0..0);
    if let Some(span) = found.or_else(own) {
        let message = message("this Terragrunt unit is not followed", "terragrunt");
        facts.gaps.push(Gap::new(as_root(input), source.place(span), message));
    }
    Ok(())
}

pub(crate) fn read_json(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    let telltales =
        ["\"google_container_cluster\"", "\"google_container_node_pool\"", "kubernetes-engine"];
    let amendments = ["\"google_", "\"locals\"", "\"module\"", "\"variable\""];
    if input.mentions_any(&telltales) {
        let message = message("Terraform's JSON syntax is not followed", "terraform");
        facts.gaps.push(Gap::new(as_root(input), input.source()?.place(0..0), message));
    } else if is_override(input.path) && input.mentions_any(&amendments) {
        let (modules, place) = (&mut Modules::new(input), input.source()?.place(0..0));
        facts.gaps.push(overridden(modules, input.folder(), as_root(input), place));
    }
    Ok(())
}

fn as_root(input: &Input<'_>) -> Origin {
    let root = Root::Terraform { folder: input.folder().to_owned(), variables: None };
    Origin { file: input.path.to_owned(), root: Some(Arc::new(root)) }
}
