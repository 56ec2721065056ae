//! The SDKs' helpers for Google Cloud and Kubernetes: `kfp.gcp` in version 1, `kfp.kubernetes` in
//! 2.

use super::heap::{Role, Sdk};
use super::machine::Machine;
use super::value::{Arguments, Id, Kind, Site, Value};

impl Machine<'_> {
    /// What a kfp 1 helper returns for `task.apply`.
    pub fn modifier(&mut self, name: &str, arguments: &Arguments, at: Site) -> Option<Value> {
        let fill: fn(&mut Self, Id, &Arguments, Site) = match name {
            "use_gcp_secret" => Self::add_key,
            "use_preemptible_nodepool" => Self::add_preemptible,
            "add_gpu_toleration" => {
                |this, to, arguments, at| this.tolerate(to, arguments, "nvidia.com/gpu", at)
            }
            "mount_pvc" | "use_aws_secret" | "use_azure_secret" | "use_k8s_secret" => {
                |_, _, _, _| {}
            }
            "get_default_pipeline_operator_funcs" => {
                let wants_key = arguments
                    .get(0, "use_gcp_sa")
                    .is_some_and(|flag| self.truth(flag) != Some(false));
                let key = self
                    .modifier("use_gcp_secret", &Arguments::default(), at)
                    .filter(|_| wants_key);
                return Some(self.heap.list(key.as_slice(), at));
            }
            _ => return None,
        };
        let modifier = self.blank_modifier(at);
        fill(self, modifier, arguments, at);
        Some(Kind::Object(modifier).at(at))
    }

    fn add_key(&mut self, to: Id, arguments: &Arguments, at: Site) {
        let secret =
            arguments.get(0, "secret_name").unwrap_or_else(|| self.heap.string("user-gcp-sa", at));
        let file = arguments
            .get(1, "secret_file_path_in_volume")
            .unwrap_or_else(|| self.join_texts(secret, ".json", at));
        // Where it is mounted matters only in that the variable points there.
        let folder = self.heap.string("/secret/gcp-credentials", at);
        let file = self.heap.alternatives(file)[0];
        let path = self.join("/", &[folder, file], at);
        self.mount_secret(to, secret, folder, at);
        self.set_variable(self.main_container(to), "GOOGLE_APPLICATION_CREDENTIALS".into(), path);
    }

    fn tolerate(&mut self, to: Id, arguments: &Arguments, key: &str, at: Site) {
        let toleration = arguments.get(0, "toleration").unwrap_or_else(|| {
            let fields = [("key", key), ("value", "true"), ("effect", "NoSchedule")];
            let fields = fields.map(|(name, text)| (name, self.heap.string(text, at)));
            self.record(fields, at)
        });
        self.append(Kind::Object(to).at(at), "tolerations", toleration);
    }

    fn add_preemptible(&mut self, to: Id, arguments: &Arguments, at: Site) {
        self.tolerate(to, arguments, "preemptible", at);
        let expressions = match arguments
            .get(1, "hard_constraint")
            .map_or(Some(false), |flag| self.truth(flag))
        {
            Some(false) => return,
            Some(true) => {
                "[{key: cloud.google.com/gke-preemptible, operator: In, values: ['true']}]"
            }
            None => "[unknown]",
        };
        let text = self.heap.string(expressions, at);
        let expressions = self.parse_data(text, at);
        self.require_nodes(to, expressions, at);
    }

    /// Adds a term to the required node affinity.
    fn require_nodes(&mut self, task: Id, expressions: Value, at: Site) {
        const PATH: [&str; 3] =
            ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
        let required = self.heap.at(Kind::Object(task).at(at), &PATH).unwrap_or_else(|| {
            let required = self.record([], at);
            let node_affinity = self.record([(PATH[2], required)], at);
            let affinity = self.record([(PATH[1], node_affinity)], at);
            self.heap.set(task, PATH[0], affinity);
            required
        });
        let term = self.record([("matchExpressions", expressions)], at);
        self.append(required, "nodeSelectorTerms", term);
    }

    /// The functions of `kfp.kubernetes`, each of which takes a task first and returns it.
    pub fn configure_v2_task(
        &mut self,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        let task = arguments.get(0, "task")?;
        let is_task = |value: &Value| matches!(self.heap.role(*value), Some((Role::Task(_), _)));
        if name != "use_secret_as_volume" && !self.heap.alternatives(task).iter().any(is_task) {
            return None;
        }
        let mut is_known = true;
        let task = self.each(task, at, |this, task| {
            is_known &= this.configure(task, name, arguments, at).is_some();
            task
        });
        is_known.then_some(task)
    }

    fn configure(
        &mut self,
        value: Value,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<()> {
        if name == "use_secret_as_volume" {
            let task = self.as_task(value, Sdk::V2);
            self.mount_secret(
                task,
                arguments.get(1, "secret_name")?,
                arguments.get(2, "mount_path")?,
                at,
            );
            return Some(());
        }
        let (_, task) = self.heap.role(value)?;
        let mut put =
            |key, name, value| self.put(task, key, arguments.get(1, name), arguments.get(2, value));
        match name {
            "add_node_selector" => put("node_selector", "label_key", "label_value"),
            "add_pod_label" => put("pod_labels", "label_key", "label_value"),
            "add_pod_annotation" => put("pod_annotations", "annotation_key", "annotation_value"),
            "set_image_pull_secrets" => {
                match arguments.get(1, "secret_names")? {
                    // It stays a string, which is reported.
                    name @ Value { kind: Kind::Str(_), .. } => {
                        self.heap.set(task, "image_pull_secrets", name)
                    }
                    names => self.append_all(value, "image_pull_secrets", names),
                }
            }
            "add_init_container" => {
                let image = arguments.get(2, "image").unwrap_or(Value::not_followed(at));
                let container = self.record([("image", image)], at);
                self.append(value, "init_containers", container);
            }
            "add_toleration" => {
                let names = (1..).zip(["key", "operator", "value", "effect"]);
                let fields =
                    names.filter_map(|(index, name)| Some((name, arguments.get(index, name)?)));
                let toleration = self.heap.object(Role::Dict, fields, at);
                self.append(value, "tolerations", toleration);
            }
            "add_node_affinity" if arguments.get(3, "weight").is_some() => {}
            "add_node_affinity" => {
                match (arguments.get(1, "match_expressions"), arguments.get(2, "match_fields")) {
                    (Some(expressions), None) => self.require_nodes(task, expressions, at),
                    _ => self.doubt_placement(task, at),
                }
            }
            "add_node_selector_json" | "add_toleration_json" | "add_node_affinity_json" => {
                self.doubt_placement(task, at)
            }
            "mount_pvc"
            | "use_secret_as_env"
            | "use_config_map_as_env"
            | "use_config_map_as_volume"
            | "use_field_path_as_env"
            | "set_image_pull_policy"
            | "set_timeout"
            | "add_ephemeral_volume"
            | "empty_dir_mount" => {}
            _ => return None,
        }
        Some(())
    }
}
