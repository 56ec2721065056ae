//! Turns `gcloud` commands into pools and grants.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::command::{Command, Program, Word};
use super::words;
use crate::gke::facts::{
    Account, CreatedAccount, Facts, Grant, Pool, PoolKind, Remedy, Repositories, Scopes, Text,
};
use crate::gke::read::cluster::{Dialect, Gke, Keys, Target, email_of, grants};
use crate::gke::read::evaluation::{Data, Value, spelt};

const DEFAULT_POOL: &str = "default-pool";

pub(super) fn read(commands: &[Command], script: &Path, facts: &mut Facts) {
    let mut pools = Pools::default();
    // `gcloud edge-cloud container clusters` is another product.
    let is_ours = |command: &&Command| {
        command.program == Program::Gcloud && command.after(&["edge-cloud"]).is_none()
    };
    for command in commands.iter().filter(is_ours) {
        let mut found = Facts::default();
        let mut gke = Gke::new(Dialect::GCLOUD, script, &mut found);
        let call =
            |group, verb| Some(Call { command, rest: command.after(&["container", group, verb])? });
        if let Some(call) = call("clusters", "create") {
            gke.pool(&DEFAULT_POOL.into(), Some(&call.name()), &call.pool());
            call.auto_provisioning(&mut gke, &mut pools);
        } else if let Some(call) = call("clusters", "create-auto") {
            gke.autopilot_with(&call.name(), &call.identity(Dialect::GCLOUD.pool, call.is_open()));
        } else if let Some(call) = call("clusters", "update") {
            call.auto_provisioning(&mut gke, &mut pools);
        } else if let Some(call) = call("node-pools", "create") {
            gke.pool(&call.name(), call.cluster(), &call.pool());
        } else if let Some(call) =
            call("node-pools", "delete").filter(|call| call.name() == DEFAULT_POOL)
        {
            pools.remove_default(call.cluster());
        } else if let Some(rest) = command.after(&["add-iam-policy-binding"]) {
            Call { command, rest }.grant(&mut found);
        } else if let Some(rest) = command.after(&["iam", "service-accounts", "create"]) {
            found.created_accounts.push(Call { command, rest }.account());
        }
        found.pools.drain(..).for_each(|pool| pools.add(pool));
        facts.extend(found);
    }
    facts.pools.extend(pools.made.into_iter().flatten());
}

/// The pools that a script has made so far, with those that a later command may change by cluster.
#[derive(Default)]
struct Pools {
    /// `None` for one that was removed.
    made: Vec<Option<Pool>>,
    defaults: BTreeMap<Option<String>, Vec<usize>>,
    auto_provisioned: BTreeMap<String, usize>,
}

impl Pools {
    fn add(&mut self, pool: Pool) {
        let (cluster, at) = (&pool.cluster.name, self.made.len());
        if pool.kind == PoolKind::AutoProvisioned {
            self.auto_provisioned.extend(cluster.clone().map(|name| (name, at)));
        } else if pool.name == DEFAULT_POOL {
            self.defaults.entry(cluster.clone()).or_default().push(at);
        }
        self.made.push(Some(pool));
    }

    /// Removes that of every cluster, if none is named.
    fn remove_default(&mut self, cluster: Option<&str>) {
        let removed = match cluster {
            Some(name) => self.defaults.remove(&Some(name.to_owned())).unwrap_or_default(),
            None => std::mem::take(&mut self.defaults).into_values().flatten().collect(),
        };
        removed.into_iter().for_each(|at| self.made[at] = None);
    }

    fn remove_auto_provisioned(&mut self, cluster: &str) -> Option<Pool> {
        self.made[self.auto_provisioned.remove(cluster)?].take()
    }
}

struct Call<'a> {
    command: &'a Command,
    /// The arguments after the verb.
    rest: &'a [Word],
}

impl Call<'_> {
    fn name(&self) -> Text {
        spelt(self.rest.first().map(Word::value).as_ref())
    }

    fn cluster(&self) -> Option<&str> {
        self.command.value("--cluster").map(|cluster| &*cluster.text)
    }

    fn here(&self, data: Data) -> Value {
        data.at(self.rest.first().map_or(&self.command.whole, |name| &name.place))
    }

    fn on(&self) -> Value {
        self.here(Data::Bool(true))
    }

    /// Whether it may have flags that cannot be seen.
    fn is_open(&self) -> bool {
        self.command.is_damaged
            || self.rest.iter().skip(1).any(|word| !word.text.is_known())
            || self.rest.first().is_some_and(|name| name.text == words::arguments())
            || self
                .command
                .flags
                .iter()
                .any(|flag| flag.name == "--flags-file" || !flag.name.is_known())
    }

    fn list(&self, flag: &str, item: impl Fn(&Word) -> Value) -> Option<Value> {
        let word = self.command.value(flag)?;
        Some(Data::list(word.items().map(|one| item(&one))).at(&word.place))
    }

    /// The account and scopes. With flags out of sight, neither is known unless the scopes are.
    fn identity(&self, keys: Keys, is_open: bool) -> Value {
        let scopes = self.list(keys.scopes, Word::value).filter(|_| !self.command.is_damaged);
        if is_open && scopes.is_none() {
            return self.here(Data::unknown("flags"));
        }
        let account = self.command.value(keys.account).map(Word::value);
        let account = account.or_else(|| is_open.then(|| self.here(Data::Undefined)));
        let settings = [("serviceAccount", account), ("oauthScopes", scopes)];
        self.here(Data::map(settings.into_iter().filter_map(|(key, value)| Some((key, value?)))))
    }

    /// The flags, in the API's shape.
    fn pool(&self) -> Value {
        let command = self.command;
        let word = |flag| command.value(flag).map(Word::value);
        let switch = |flag| command.flag(flag).map(|_| self.on());
        let taint_config = |value| self.here(Data::map([("architectureTaintBehavior", value)]));
        let settings = [
            ("labels", command.value("--node-labels").map(pairs)),
            ("taints", self.list("--node-taints", taint)),
            ("accelerators", command.value("--accelerator").map(pairs)),
            ("machineType", word("--machine-type").or_else(|| word("-m"))),
            ("imageType", word("--image-type")),
            ("preemptible", switch("--preemptible")),
            ("spot", switch("--spot")),
            ("sandboxConfig", command.value("--sandbox").map(pairs)),
            ("taintConfig", word("--node-architecture-taint-behavior").map(taint_config)),
        ];
        let identity = self.identity(Dialect::GCLOUD.pool, self.is_open());
        let set = settings.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let config = set.fold(identity, |config, (key, value)| config.with(&[key], value));
        self.here(Data::map([("nodeConfig", config)]))
    }

    fn auto_provisioning(&self, gke: &mut Gke<'_>, pools: &mut Pools) {
        let name = self.name();
        if self.command.flag("--no-enable-autoprovisioning").is_some() {
            pools.remove_auto_provisioned(&name);
            return;
        }
        let flags = Dialect::GCLOUD.auto_provisioning;
        let mut switches = ["--enable-autoprovisioning", flags.account, flags.scopes].into_iter();
        let Some(switch) = switches.find_map(|flag| self.command.flag(flag)) else { return };
        let has_file = self.command.flag("--autoprovisioning-config-file").is_some();
        let defaults = self.identity(flags, self.is_open() || has_file).moved(&switch.place);
        let scaling = Data::map([
            ("enabled", self.on().moved(&switch.place)),
            ("autoProvisioningDefaults", defaults),
        ]);
        let earlier = pools.remove_auto_provisioned(&name);
        gke.auto_provisioning(&name, &scaling.at(&switch.place));
        // An update changes only what it names.
        if let (Some(Pool { identity: old, .. }), Some(Pool { identity: new, .. })) =
            (earlier, gke.facts.pools.last_mut())
        {
            if new.account == Account::Default {
                new.account = old.account;
            }
            if new.scopes == Scopes::Omitted {
                (new.scopes, new.place) = (old.scopes, old.place);
            }
        }
    }

    fn grant(&self, facts: &mut Facts) {
        let value = |flag| {
            self.command.value(flag).map_or_else(|| self.here(Data::unknown(flag)), Word::value)
        };
        let command = self.command;
        let target = |group| command.after(&[group, "add-iam-policy-binding"]).map(<[_]>::first);
        let text = |word: Option<&Word>| Some(word?.text.clone());
        let (project, location) = (command.value("--project"), command.value("--location"));
        let (on, project) = match (target("projects"), target("repositories")) {
            (Some(project), _) => (Some(Repositories::of_project(text(project))), Some(project)),
            (_, Some(name)) => (
                Some(Repositories::named(text(project), text(location), text(name))),
                Some(project),
            ),
            _ => (
                target("folders").or(target("organizations")).map(|_| Repositories::default()),
                None,
            ),
        };
        let remedy = &|member: &Value| Some(remedy(member.place.text().to_owned(), project?));
        let condition = command.value("--condition").filter(|condition| condition.text != "None");
        let binding = [("role", value("--role")), ("member", value("--member"))].into_iter();
        let binding = Data::map(binding.chain(condition.map(|word| ("condition", word.value()))));
        grants(&self.here(binding), &Target { on, remedy }, facts);
    }

    fn account(&self) -> CreatedAccount {
        let project = self.command.value("--project");
        let id = project.map(|word| word.text.clone()).filter(|id| !id.is_empty());
        let email = email_of(self.name(), id.clone());
        let member =
            format!("serviceAccount:{}", email_of(self.name(), id.or(Some("PROJECT".into()))));
        CreatedAccount {
            email,
            place: self.on().place,
            remedy: remedy(member, project),
            is_disabled: Some(false),
            root: None,
        }
    }
}

fn remedy(member: String, own_project: Option<&Word>) -> Remedy {
    let own_project = own_project.map(|word| word.place.clone());
    Arc::new(move |on| {
        let quoted = |word| shlex::try_quote(word).unwrap_or_default();
        let own_project = own_project.as_ref().map_or("PROJECT", |place| place.text());
        let command = match on.one().map(|parts| parts.map(quoted)) {
            Some([project, location, name]) => format!(
                "artifacts repositories add-iam-policy-binding {name} --project={project} --location={location}"
            ),
            None => {
                let project = on.project().map_or(own_project.into(), quoted);
                format!("projects add-iam-policy-binding {project}")
            }
        };
        format!("gcloud {command} --member={member} --role={}", Grant::REGISTRY_READER)
    })
}

/// `a=b,c=d` as a map.
fn pairs(word: &Word) -> Value {
    let pair = |item: Word| {
        let (key, value) = item.text.split_once('=')?;
        Some((item.text.part(key), item.part(value).value()))
    };
    let entries: Option<Vec<_>> = word.items().map(pair).collect();
    entries.map_or_else(|| Data::unknown(&word.text), Data::map).at(&word.place)
}

/// `key=value:effect` as a map.
fn taint(word: &Word) -> Value {
    let (pair, effect) = word.text.rsplit_once(':').unwrap_or((&word.text, ""));
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    let fields = [("key", key), ("value", value), ("effect", effect)];
    Data::map(fields.map(|(name, text)| (name, word.part(text).value()))).at(&word.place)
}
