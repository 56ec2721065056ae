//! Finds the resources of a plan that matter, each with what the plan's other sections say of it.

use std::collections::HashMap;
use std::sync::Arc;

use crdlint_manifest::{Node, Tree};

use super::settings::Setting;
use super::stand_in;
use crate::gke::facts::Text;
use crate::gke::read::cluster::email_of;
use crate::gke::read::evaluation::{Data, Value};
use crate::gke::read::terraform::resources::{is_wanted, or_default};
use crate::model::Source;

pub(super) struct Resource<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    address: &'a str,
    /// The address of its module, which is empty for the root.
    module: &'a str,
    node: Node<'a>,
    setting: Setting<'a>,
    /// Its provider's.
    project: Option<&'a str>,
    /// What a reference to each resource of the plan will come to.
    handles: Arc<HashMap<&'a str, Text>>,
}

/// The resources in `root` and in the modules below it.
pub(super) fn wanted<'a>(plan: Node<'a>, root: Node<'a>) -> Vec<Resource<'a>> {
    let changes =
        plan.items_at(&["resource_changes"]).filter(|change| change.get("deposed").is_none());
    let changes: HashMap<_, _> = changes
        .filter_map(|change| Some((change.str_at(&["address"])?, change.get("change")?)))
        .collect();
    // The instances of a module share one configuration.
    let mut configured = HashMap::<usize, HashMap<_, _>>::new();
    let (mut found, handles) = (Vec::new(), Arc::default());
    let mut modules = vec![(root, plan.at(&["configuration", "root_module"]))];
    while let Some((values, configuration)) = modules.pop() {
        let module = values.str_at(&["address"]).unwrap_or_default();
        let blocks = configuration.map(|module| {
            &*configured.entry(module.span().start).or_insert_with(|| {
                module.items_at(&["resources"]).map(|block| (identify(block), block)).collect()
            })
        });
        for node in
            values.items_at(&["resources"]).filter(|resource| resource.get("deposed_key").is_none())
        {
            let id @ (mode, kind, name) = identify(node);
            if mode == "data" || !is_wanted(kind) {
                continue;
            }
            let address = node.str_at(&["address"]).unwrap_or(name);
            let change = |key| changes.get(address)?.get(key);
            let block = blocks.and_then(|blocks| blocks.get(&id).copied());
            let project = block.and_then(|block| provider_project(plan, block));
            let setting = Setting {
                value: node.get("values"),
                unknown: change("after_unknown"),
                sensitive: [node.get("sensitive_values"), change("after_sensitive")],
                written: block.and_then(|block| block.get("expressions")),
            };
            let handles = Arc::clone(&handles);
            found.push(Resource { kind, name, address, module, node, setting, project, handles });
        }
        modules.extend(values.items_at(&["child_modules"]).map(|child| {
            let call = || {
                let own = child.str_at(&["address"])?.strip_prefix(module)?.trim_start_matches('.');
                let name = own.strip_prefix("module.")?.split('[').next()?;
                configuration?.at(&["module_calls", name, "module"])
            };
            (child, call())
        }));
    }
    let handles = Arc::new(
        found.iter().filter_map(|resource| Some((resource.address, resource.handle()?))).collect(),
    );
    found.iter_mut().for_each(|resource| resource.handles = Arc::clone(&handles));
    found
}

/// A constant, or a variable of the root that is not sensitive.
fn provider_project<'a>(plan: Node<'a>, block: Node<'a>) -> Option<&'a str> {
    let key = block.str_at(&["provider_config_key"])?;
    let provider = plan.at(&["configuration", "provider_config", key])?;
    let project = provider.at(&["expressions", "project"])?;
    project.str_at(&["constant_value"]).or_else(|| {
        let mut references = project.items_at(&["references"]);
        let name = references.next()?.as_str()?.strip_prefix("var.")?;
        let secrecy = plan.at(&["configuration", "root_module", "variables", name, "sensitive"]);
        let others = references.next().or(provider.get("module_address")).or(secrecy);
        plan.str_at(&["variables", name, "value"]).filter(|_| others.is_none())
    })
}

fn identify(resource: Node<'_>) -> (&str, &str, &str) {
    ["mode", "type", "name"].map(|key| resource.str_at(&[key]).unwrap_or_default()).into()
}

/// The cluster and name of each pool resource as it was before the plan.
pub(super) fn former_pools(plan: Node<'_>) -> impl Iterator<Item = (Option<String>, String)> {
    let changes = plan.items_at(&["resource_changes"]);
    changes.filter(|change| identify(*change).1 == "google_container_node_pool").filter_map(
        |change| {
            let before = |key| change.str_at(&["change", "before", key]);
            let cluster = before("cluster").and_then(|path| path.rsplit('/').next());
            Some((cluster.map(str::to_owned), before("name")?.to_owned()))
        },
    )
}

impl Resource<'_> {
    pub fn settings(&self, source: &Arc<Source>) -> Value {
        let text = format!("resource \"{}\" \"{}\"", self.kind, self.name);
        let place = stand_in(source, self.node, self.address, text);
        let resolve = |address: &str| {
            let address = [self.module, address].join(".");
            self.handles.get(address.trim_start_matches('.')).cloned()
        };
        let body = self.setting.read("values", &place, &resolve);
        let body = or_default(body, "project", self.project.map(|id| Data::text(id).at(&place)));
        // A whole policy is a text of JSON.
        let Some(policy) = body.get("policy_data") else { return body };
        let tree = policy.as_str().and_then(|text| Tree::parse(text).ok());
        match tree.as_ref().and_then(|tree| tree.documents().next()) {
            Some(root) => body.with(&["policy_data"], Value::from_yaml(root, &|_| place.clone())),
            None => body,
        }
    }

    /// The name by which others will refer to it, once it is made.
    fn handle(&self) -> Option<Text> {
        let text = |key| self.setting.text(key).map(Text::from);
        match self.kind {
            "google_service_account" => Some(email_of(text("account_id")?, text("project"))),
            "google_project_iam_custom_role" => {
                Some(format!("projects/{}/roles/{}", text("project")?, text("role_id")?).into())
            }
            "google_artifact_registry_repository" => text("repository_id"),
            "google_container_cluster" | "google_compute_network" | "google_compute_router" => {
                text("name")
            }
            _ => None,
        }
    }
}
