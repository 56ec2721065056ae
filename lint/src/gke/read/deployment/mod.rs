//! Reads Deployment Manager configurations, and the Jinja templates that they use.

mod imports;
mod jinja;

use std::collections::BTreeMap;
use std::sync::Arc;

use crdlint_manifest::{Node, Tree};

use self::imports::Imports;
use self::jinja::{Choices, Template};
use super::cluster::{Dialect, Gke, Target, binding_remedy, grants};
use super::evaluation::{Data, Entries, Limits, Value, spelt};
use crate::gke::facts::{Facts, Origin, Pool, Repositories};
use crate::input::{Input, Unreadable};
use crate::model::{Document, Source};

const GKE_TYPES: &[&str] = &["container.v1", "container-v1"];
const TELLTALES: &[&str] = &["container.v1", "container-v1", "roles/"];

/// How many ways of taking a template's unknown conditions are tried.
const MOST_RENDERS: usize = 32;

pub(super) fn may_be_config(input: &Input<'_>) -> bool {
    input.mentions_any(&["container.v1", "container-v1", "iamMemberBinding", "gcpIamPolicy"])
        || input.mentions_any(&[".jinja"]) && input.mentions_any(&["imports:", "\"imports\""])
}

pub(super) fn read_config(document: &Document, input: &Input<'_>, facts: &mut Facts) {
    let root = document.root();
    let is_resource = |item: Node<'_>| item.get("type").or(item.get("action")).is_some();
    if root.get("apiVersion").is_none() && root.items_at(&["resources"]).any(is_resource) {
        let config = Value::from_yaml(root, &|span| document.source.place(span));
        let mut deployment = Deployment::new(input);
        let mut found = Facts::default();
        deployment.resources(&config, &mut found);
        deployment.limits.report(&mut found);
        found.set_origin(&Origin::at(&config.place));
        facts.extend(found);
    }
}

/// A template that no configuration uses is read with the defaults of its schema, and the rest
/// unknown.
pub(super) fn read_template(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    if input.mentions_any(TELLTALES) && input.mentions_any(&["resources:"]) {
        let source = input.source()?;
        jinja::check_syntax(&source)
            .map_err(|fault| Unreadable::at(&fault.place, &fault.message))?;
        let name = Data::unknown("name").at(&source.place(0..0));
        let (mut deployment, mut found) = (Deployment::new(input), Facts::default());
        deployment.expand(&source, &name, None, &mut found);
        deployment.limits.report(&mut found);
        facts.unless_called.push((input.path.to_owned(), found));
    }
    Ok(())
}

struct Deployment<'a> {
    input: &'a Input<'a>,
    limits: Limits,
    imports: Imports<'a>,
}

impl<'a> Deployment<'a> {
    fn new(input: &'a Input<'a>) -> Self {
        Self { input, limits: Limits::new(), imports: Imports::new(input) }
    }

    fn resources(&mut self, config: &Value, facts: &mut Facts) {
        self.imports.add(config);
        for resource in config.get("resources").map_or(&[][..], Value::items) {
            if self.limits.enter(&resource.place) {
                self.resource(resource, facts);
                self.limits.leave();
            }
        }
    }

    fn resource(&mut self, resource: &Value, facts: &mut Facts) {
        let Some(kind) = resource.any_field(&["type", "action"]) else { return };
        let name = resource.field("name").unwrap_or(kind);
        let nothing = Data::map(Entries::new()).at(&name.place);
        let properties = resource.field("properties").unwrap_or(&nothing);
        let written = spelt(Some(kind));
        if written.ends_with(".jinja") || written.ends_with(".py") {
            return self.call(kind, name, properties, facts);
        }
        let (earlier_pools, earlier_grants) = (facts.pools.len(), facts.grants.len());
        let is_gke = GKE_TYPES.iter().any(|kind| written.contains(kind));
        let mut gke = Gke::new(Dialect::API, self.input.path, facts);
        let named = |value: &Value| {
            let name = value.field("name").unwrap_or(name);
            (spelt(Some(name)), value.clone().moved(&name.place))
        };
        match (properties.field("cluster"), properties.field("nodePool")) {
            (_, Some(pool)) if is_gke => {
                let (name, pool) = named(pool);
                let cluster = properties.any_field(&["clusterId", "parent"]).and_then(Value::spelt);
                // `$(ref.NAME.name)` does not say what the cluster calls itself.
                gke.pool(&name, cluster.as_deref().filter(|name| !name.contains("$(ref.")), &pool);
            }
            (Some(cluster), _) if is_gke => {
                let (name, cluster) = named(cluster);
                gke.cluster(&name, &cluster);
            }
            _ => {
                let is_project = written.contains("cloudresourcemanager");
                let project = properties.field("resource").filter(|_| is_project);
                let on = Some(Repositories::of_project(project.and_then(Value::as_text)));
                let remedy = &|member: &Value| binding_remedy(member).filter(|_| is_project);
                grants(resource, &Target { on, remedy }, facts);
            }
        }
        self.limits.spend_on_pools(&facts.pools[earlier_pools..]);
        self.limits.spend_on_grants(&facts.grants[earlier_grants..]);
    }

    fn call(&mut self, kind: &Value, name: &Value, properties: &Value, facts: &mut Facts) {
        let written = spelt(Some(kind));
        let source = match self.imports.open(&written, &kind.place, &mut self.limits) {
            Ok(source) => source,
            Err(_) if written.ends_with(".py") => return,
            Err(why) => {
                return facts
                    .unknown(kind.place.clone(), format!("the template is not read: {why}"));
            }
        };
        let mentions = |words: &[&str]| words.iter().any(|word| source.text.contains(word));
        if written.ends_with(".py") {
            let message = "a Python template is not evaluated";
            if mentions(GKE_TYPES) {
                facts.gap(kind.place.clone(), message.to_owned());
            } else if mentions(TELLTALES) {
                facts.unknown(kind.place.clone(), message);
            }
        } else if mentions(TELLTALES) || mentions(&[".jinja"]) {
            if source.path != self.input.path {
                facts.called.push(source.path.clone());
            }
            self.expand(&source, name, Some(properties), facts);
        }
    }

    /// Renders a template each way that its unknown conditions can go.
    fn expand(
        &mut self,
        source: &Arc<Source>,
        name: &Value,
        given: Option<&Value>,
        facts: &mut Facts,
    ) {
        let globals = self.globals(source, name, given);
        let mut choices = Choices::new();
        let mut outcomes = Vec::new();
        while outcomes.len() < MOST_RENDERS && !self.limits.is_spent() && choices.advance() {
            let template = Template { globals: &globals, has_all_properties: given.is_some() };
            let mut found = Facts::default();
            match template.render(source, &mut self.imports, &mut choices, &mut self.limits) {
                Ok(config) => self.resources(&config, &mut found),
                Err(fault) => found.unknowns.push(fault),
            }
            outcomes.push(found);
        }
        if choices.advance() {
            facts.unknown(
                source.place(0..0),
                "not every mix of this template's unknown conditions was tried",
            );
        }
        combine(outcomes, facts);
    }

    fn globals(&mut self, template: &Arc<Source>, name: &Value, given: Option<&Value>) -> Entries {
        let place = template.place(0..0);
        let schema = self.schema(template).unwrap_or_else(|| Data::Null.at(&place));
        self.imports.add(&schema);
        let unknown = |key| (key, Data::unknown(key).at(&place));
        let fixed = ["deployment", "project", "project_number", "current_time", "username", "type"];
        let env = Data::map(fixed.map(unknown).into_iter().chain([("name", name.clone())]));
        let nothing = Data::map(Entries::new()).at(&place);
        let properties = with_defaults(given.unwrap_or(&nothing), &schema);
        let globals = [("env", env.at(&place)), ("properties", properties), unknown("imports")];
        globals.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }

    fn schema(&mut self, template: &Source) -> Option<Value> {
        let source = self.imports.open_path(&template.path.with_added_extension("schema")).ok()?;
        let tree = Tree::parse(Arc::clone(&source.text)).ok()?;
        let schema = Value::from_yaml(tree.documents().next()?, &|span| source.place(span));
        self.limits.spend_on_reading(source.text.len() + schema.size, &schema.place);
        Some(schema)
    }
}

fn with_defaults(value: &Value, schema: &Value) -> Value {
    let Some(mut entries) = value.as_map().cloned() else { return value.clone() };
    for (key, declared) in schema.get("properties").into_iter().flat_map(Value::entries) {
        if let Some(set) = entries.get(key).or(declared.get("default")) {
            entries.insert(key.clone(), with_defaults(set, declared));
        }
    }
    Data::Map(entries.into()).at(&value.place)
}

/// Adds what any render found, once. A pool that some render lacks is conditional.
fn combine(mut outcomes: Vec<Facts>, facts: &mut Facts) {
    if outcomes.len() == 1 {
        return facts.extend(outcomes.remove(0));
    }
    let renders = outcomes.len();
    let mut pools = BTreeMap::<_, Vec<(Pool, usize)>>::new();
    for mut outcome in outcomes {
        for pool in std::mem::take(&mut outcome.pools) {
            let alike = pools.entry((pool.place.span.start, pool.name.clone())).or_default();
            match alike.iter_mut().find(|(seen, _)| *seen == pool) {
                Some((_, count)) => *count += 1,
                None => alike.push((pool, 1)),
            }
        }
        facts.extend(outcome);
    }
    let settled = |(pool, count): (Pool, _)| Pool {
        is_conditional: pool.is_conditional || count < renders,
        ..pool
    };
    facts.pools.extend(pools.into_values().flatten().map(settled));
}

#[cfg(test)]
mod tests;
