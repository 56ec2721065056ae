//! Generates inputs shaped like those of real operators. The same size always gives the same bytes.

use std::path::Path;

use crdlint_manifest::to_yaml;
use fastrand::Rng;
use serde_json::{Map, Value, json};

#[rustfmt::skip]
const WORDS: [&str; 16] = [
    "the", "container", "volume", "selects", "a", "name", "of", "resource",
    "policy", "when", "this", "field", "is", "optional", "target", "reference",
];

/// Widget `index`'s CRD, of about `bytes`. As in generated CRDs, over half of that is descriptions.
pub fn crd(index: usize, bytes: usize) -> String {
    let mut rng = Rng::with_seed(index as u64);
    let (mut properties, mut size) = (Map::new(), 0);
    properties.insert("name".into(), json!({"type": "string"}));
    while size < bytes {
        let part = schema(&mut rng, 4);
        let yaml = to_yaml(&part);
        size += yaml.len() + 16 * yaml.lines().count();
        properties.insert(format!("part{}", properties.len()), part);
    }
    let root = json!({
        "type": "object", "properties": {"spec": {"type": "object", "properties": properties}},
    });
    to_yaml(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.g{index}.example.com")},
        "spec": {
            "group": format!("g{index}.example.com"), "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{
                "name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root},
            }],
        },
    }))
}

/// Its first string in `spec` becomes a boolean.
pub fn with_one_type_changed(crd: &str) -> String {
    let (before, spec) = crd.split_at(crd.find("      spec:\n").unwrap_or(0));
    before.to_owned() + &spec.replacen("type: string", "type: boolean", 1)
}

fn schema(rng: &mut Rng, depth: usize) -> Value {
    let mut node = match rng.usize(if depth == 0 { 0..16 } else { 0..32 }) {
        0..9 => json!({"type": "string"}),
        9..11 => json!({"type": "integer", "format": "int32"}),
        11 => json!({"type": "boolean"}),
        12 => json!({"type": "string", "enum": ["Always", "Never", "IfNeeded"]}),
        13 => {
            json!({
                "type": "string",
                "pattern": format!("^[a-z0-9]([-a-z0-9]{{0,{}}}[a-z0-9])?$", rng.usize(50..62)),
            })
        }
        14..16 => json!({"type": "object", "additionalProperties": {"type": "string"}}),
        16..20 => json!({"type": "array", "items": schema(rng, depth - 1)}),
        kind => {
            let mut properties: Value = (0..rng.usize(1..5))
                .map(|n| (format!("{}{n}", WORDS[rng.usize(..16)]), schema(rng, depth - 1)))
                .collect();
            properties["key"] = json!({"type": "string"});
            let mut object = json!({"type": "object", "properties": properties});
            match kind {
                20 if rng.usize(..4) == 0 => {
                    object["x-kubernetes-validations"] =
                        json!([{"rule": "!has(self.key) || self.key != 'none'"}])
                }
                21..25 => object["required"] = json!(["key"]),
                _ => {}
            }
            object
        }
    };
    let mut line = || (0..11).map(|_| WORDS[rng.usize(..16)]).collect::<Vec<_>>().join(" ");
    node["description"] = (0..depth % 3 + 1).map(|_| line()).collect::<Vec<_>>().join("\n").into();
    node
}

pub fn widget(crd: usize, index: usize) -> String {
    let metadata = json!({"name": format!("widget-{index}"), "labels": {"app": "widgets"}});
    to_yaml(&json!({
        "apiVersion": format!("g{crd}.example.com/v1"), "kind": "Widget", "metadata": metadata,
        "spec": {"name": "w"},
    }))
}

fn deployment(index: usize) -> String {
    let env: Value =
        (0..12).map(|n| json!({"name": format!("SETTING_{n}"), "value": WORDS[n]})).collect();
    let containers =
        json!([{"name": "main", "image": format!("example.com/app-{index}:1"), "env": env}]);
    let metadata =
        json!({"name": format!("app-{index}"), "labels": {"app": format!("app-{index}")}});
    to_yaml(&json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
        "spec": {"template": {"spec": {"containers": containers}}},
    }))
}

pub fn write(folder: &Path, name: &str, text: &str) {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

/// Each application is 11 files and about 250 KB: a CRD, two objects, workloads and a
/// kustomization.
pub fn repository(folder: &Path, applications: usize) {
    for app in 0..applications {
        let bytes = if app % 10 == 0 { 1_400_000 } else { 110_000 };
        let mut files = vec![crd(app, bytes), widget(app, 0), widget(app, 1)];
        files.extend((0..7).map(|n| deployment(app * 7 + n)));
        let names: Vec<_> = (0..files.len()).map(|n| format!("{n}.yaml")).collect();
        for (name, text) in names.iter().zip(&files) {
            write(folder, &format!("app-{app}/{name}"), text);
        }
        write(
            folder,
            &format!("app-{app}/kustomization.yaml"),
            &to_yaml(&json!({"resources": names})),
        );
    }
}

pub fn route(index: usize) -> String {
    let rule = |path: &str, service: &str| {
        json!({
            "matches": [{"path": {"type": "PathPrefix", "value": path}}],
            "backendRefs": [{"name": format!("{service}-{index}"), "port": 8080}],
        })
    };
    to_yaml(&json!({
        "apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute",
        "metadata": {"name": format!("route-{index}"), "namespace": "apps"},
        "spec": {
            "parentRefs": [{"name": "public", "namespace": "gateways"}],
            "hostnames": [format!("app-{index}.example.com")],
            "rules": [rule("/api", "api"), rule("/", "web")],
        },
    }))
}

/// Each release has its own annotation, and every tenth changes the schema.
pub fn archive(folder: &Path, releases: usize) {
    let crd = crd(0, 400_000);
    for release in 0..releases {
        let annotated = format!("metadata:\n  annotations: {{release: v0.{release}.0}}\n");
        let crd = crd.replacen("metadata:\n", &annotated, 1);
        let crd = crd.replacen("IfNeeded", &format!("Since{}", release / 10), 1);
        let folder = folder.join(format!("v0.{release}.0"));
        write(&folder, "crd.yaml", &crd);
        (0..5).for_each(|n| write(&folder, &format!("sample-{n}.yaml"), &widget(0, n)));
    }
}

/// The head's CRD drops `count` fields, all of which an object sets.
pub fn lost_fields(folder: &Path, count: usize) {
    let lines = |line: fn(usize) -> String| String::from_iter((0..count).map(line));
    let (head, name) = (crd(0, 0), "              name:");
    let fields = lines(|n| format!("              f{n}: {{type: string}}\n"));
    write(folder, "base/crd.yaml", &head.replacen(name, &(fields + name), 1));
    write(folder, "head/crd.yaml", &head);
    write(folder, "base/widget.yaml", &(widget(0, 0) + &lines(|n| format!("  f{n}: x\n"))));
}

/// Each folder has an object with a misspelt field, an override and an acceptance.
pub fn acceptances(folder: &Path, count: usize) {
    write(folder, "crd.yaml", &crd(0, 0));
    let mut config = String::new();
    for team in 0..count {
        write(folder, &format!("team-{team}/widget.yaml"), &(widget(0, team) + "spce: {}\n"));
        let files = format!("files = ['team-{team}/*.yaml']");
        config += &format!("[[override]]\n{files}\nseverity.pruned-field = 'warning'\n");
        config += &format!("[[accept]]\n{files}\nrule = 'invalid-object'\nreason = 'x'\n");
    }
    write(folder, ".crdlint.toml", &config);
}

/// Each pipeline imports one module, and calls one of its functions.
pub fn pipelines(folder: &Path, pipelines: usize, functions: usize) {
    let function = |n| {
        format!(
            "def step_{n}():\n    return dsl.ContainerOp(name='s', image='gcr.io/acme-ml/s-{n}:1')\n"
        )
    };
    write(
        folder,
        "steps.py",
        &(0..functions).map(function).fold("from kfp import dsl\n".to_owned(), |all, it| all + &it),
    );
    for n in 0..pipelines {
        let text = format!(
            "from kfp import dsl\nimport steps\n@dsl.pipeline()\ndef main():\n    steps.step_{n}()\n"
        );
        write(folder, &format!("pipeline_{n}.py"), &text);
    }
}

/// One workflow a file. Each of its ten steps mounts a key and is pinned to one of `pools`.
pub fn steps_and_pools(folder: &Path, steps: usize, pools: usize) {
    let step = |index: usize| {
        json!({
            "name": format!("step-{index}"),
            "nodeSelector": {"cloud.google.com/gke-nodepool": format!("pool-{}", index % pools)},
            "container": {
                "image": format!("gcr.io/acme-ml/step-{index}:1"),
                "env": [{"name": "GOOGLE_APPLICATION_CREDENTIALS", "value": "/secret/key.json"}],
                "volumeMounts": [{"name": "key", "mountPath": "/secret"}],
            },
            "volumes": [{"name": "key", "secret": {"secretName": "user-gcp-sa"}}],
        })
    };
    for file in 0..steps / 10 {
        let spec = json!({"templates": (file * 10..file * 10 + 10).map(step).collect::<Value>()});
        let workflow = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow",
            "metadata": {"name": format!("w-{file}")}, "spec": spec,
        });
        write(folder, &format!("workflow-{file}.yaml"), &to_yaml(&workflow));
    }
    let pool = |index: usize| {
        let scope = if index.is_multiple_of(10) { "logging.write" } else { "cloud-platform" };
        let config = json!({"oauthScopes": [format!("https://www.googleapis.com/auth/{scope}")]});
        let spec = json!({"clusterRef": {"name": "ml"}, "nodeConfig": config});
        to_yaml(&json!({
            "apiVersion": "container.cnrm.cloud.google.com/v1beta1",
            "kind": "ContainerNodePool", "metadata": {"name": format!("pool-{index}")},
            "spec": spec,
        }))
    };
    write(folder, "pools.yaml", &(0..pools).map(pool).collect::<Vec<_>>().join("---\n"));
}
