use std::io::Write;

use crate::gke::facts::{Operator, Step};
use crate::testing::Check;

/// Each step as `name images key=SECRET pull=SECRETS`, sorted.
pub(crate) fn outline(check: &Check) -> Vec<String> {
    let describe = |step: &Step| {
        let images = step.images.iter().map(|image| format!(" {}", image.reference));
        let key = step.key.iter().map(|key| format!(" key={}", key.secret));
        let secrets = step.pull_secrets.iter().map(|secret| format!(" pull={}", secret.name));
        images.chain(key).chain(secrets).fold(step.name.clone(), |line, part| line + &part)
    };
    let mut lines: Vec<_> = check.facts().gke.steps.iter().map(describe).collect();
    lines.sort();
    lines
}

fn yaml(text: &str) -> Check {
    Check::new().file("a.yaml", text)
}

fn argo(kind: &str, spec: &str) -> String {
    format!("apiVersion: argoproj.io/v1alpha1\nkind: {kind}\nmetadata: {{name: w}}\nspec:{spec}")
}

fn tekton(kind: &str, spec: &str) -> String {
    format!("apiVersion: tekton.dev/v1\nkind: {kind}\nmetadata: {{name: t}}\nspec:{spec}\n---\n")
}

#[test]
fn argo_parameters_follow_calls_defaults_and_items() {
    let check = yaml(&argo(
        "Workflow",
        "
  entrypoint: main
  arguments: {parameters: [{name: project, value: acme}, {name: open}]}
  templates:
  - name: run
    inputs: {parameters: [{name: name}, {name: tag, default: v1}]}
    script: {image: 'gcr.io/{{workflow.parameters.project}}/{{ inputs.parameters.name }}:{{inputs.parameters.tag}}'}
  - name: main
    steps:
    - - template: run
        arguments: {parameters: [{name: name, value: '{{item}}'}]}
        withItems: [a, b]
  - {name: exit, container: {image: '{{workflow.parameters.open}}'}}",
    ));
    assert_eq!(
        outline(&check),
        ["exit {{workflow.parameters.open}}", "run gcr.io/acme/a:v1", "run gcr.io/acme/b:v1"]
    );
    assert_eq!(
        check.unknowns(),
        [
            "the image of step `exit` is unknown: nothing here fills in `{{workflow.parameters.open}}`"
        ]
    );
}

#[test]
fn argo_pull_secrets_count_only_where_argo_reads_them() {
    let check = yaml(&argo(
        "CronWorkflow",
        r#"
  workflowSpec:
    templates:
    - {name: container, container: {image: a, imagePullSecrets: [{name: s}]}}
    - {name: template, container: {image: a}, imagePullSecrets: [{name: s}]}
    - {name: patch, container: {image: a}, podSpecPatch: '{"imagePullSecrets": [{"name": "s"}]}'}
    - {name: open, container: {image: a}, podSpecPatch: '{{inputs.parameters.patch}}'}"#,
    ));
    assert_eq!(
        outline(&check),
        ["container a", "open a pull=<unknown>", "patch a pull=s", "template a"]
    );
}

#[test]
fn a_workflow_template_gets_the_pull_secrets_of_its_caller() {
    let template = "\n  entrypoint: run\n  templates: [{name: run, container: {image: a}}]";
    let alone = yaml(&argo("WorkflowTemplate", template));
    assert_eq!(outline(&alone), ["run a"]);
    let caller = " {workflowTemplateRef: {name: w}, imagePullSecrets: [{name: s}]}";
    assert_eq!(outline(&alone.file("z.yaml", argo("Workflow", caller))), ["run a pull=s"]);
}

#[test]
fn a_templates_node_selector_replaces_the_workflows() {
    let spec = "
  nodeSelector: {pool: cpu, zone: a}
  templates:
  - name: run
    nodeSelector: {pool: gpu, kind: '{{inputs.parameters.kind}}'}
    container: {image: a, resources: {limits: {nvidia.com/gpu: 1}}}";
    let placement = yaml(&argo("Workflow", spec)).facts().gke.steps.remove(0).placement;
    let [only] = &placement.selector[..] else { panic!("{placement:?}") };
    assert_eq!((&*only.key, only.operator, &*only.values[0]), ("pool", Operator::In, "gpu"));
    assert!(placement.gpu && placement.partial);
}

#[test]
fn runaway_recursion_runs_out_of_budget_and_says_so() {
    let call = |letter| {
        format!(
            "{{template: r, arguments: {{parameters: [{{name: x, value: '{letter}{{{{inputs.parameters.x}}}}'}}]}}}}"
        )
    };
    let spec = format!(
        "\n  templates:\n  - {{name: r, inputs: {{parameters: [{{name: x, value: ''}}]}}, steps: [[{}, {}]]}}",
        call('a'),
        call('b')
    );
    assert!(
        yaml(&argo("Workflow", &spec)).unknowns()[0].contains("budget for following calls ran out")
    );
}

#[test]
fn a_resource_templates_manifest_is_a_workload() {
    let spec = "
  templates:
  - name: launch
    resource:
      manifest: |
        kind: TFJob
        metadata:
          name: {{workflow.name}}
        spec: {tfReplicaSpecs: {Worker: {template: {spec: {containers: [{image: gcr.io/acme/a}]}}}}}";
    let steps = yaml(&argo("Workflow", spec)).facts().gke.steps;
    assert_eq!(steps[0].images[0].place.to_string(), "a.yaml:12:81");
}

#[test]
fn tekton_joins_a_run_to_its_pipeline_and_tasks() {
    let task = "
  params: [{name: image, default: unused}]
  workspaces: [{name: key}]
  stepTemplate: {env: [{name: GOOGLE_APPLICATION_CREDENTIALS, value: $(workspaces.key.path)/k.json}]}
  steps: [{image: $(params.image)}]";
    let pipeline = "
  params: [{name: project, default: acme}]
  tasks:
  - name: train
    taskRef: {name: t, kind: namespaced}
    params: [{name: image, value: gcr.io/$(params.project)/a}]
    workspaces: [{name: key, workspace: shared}]";
    let run = "
  pipelineRef: {name: t}
  workspaces: [{name: shared, secret: {secretName: k}}]
  taskRunSpecs: [{pipelineTaskName: train, podTemplate: {imagePullSecrets: [{name: s}]}}]";
    assert_eq!(outline(&yaml(&tekton("Task", task))), ["t unused"]);
    let all = tekton("Task", task) + &tekton("Pipeline", pipeline) + &tekton("PipelineRun", run);
    assert_eq!(outline(&yaml(&all)), ["train gcr.io/acme/a key=k pull=s"]);
}

#[test]
fn a_run_inside_a_trigger_template_counts_as_a_caller() {
    let trigger = "apiVersion: triggers.tekton.dev/v1beta1
kind: TriggerTemplate
spec:
  resourcetemplates:
  - apiVersion: tekton.dev/v1
    kind: TaskRun
    metadata: {name: run}
    spec: {taskRef: {name: t}, podTemplate: {imagePullSecrets: [{name: s}]}}";
    let check = yaml(&(tekton("Task", " {steps: [{image: a}]}") + trigger));
    assert_eq!(outline(&check), ["run a pull=s"]);
}

const KFP2: &str = r#"
components: {c: {executorLabel: e}}
deploymentSpec:
  executors:
    e:
      container:
        image: "{{$.inputs.parameters['channel']}}"
        env: [{name: GOOGLE_APPLICATION_CREDENTIALS, value: /key/k.json}]
root:
  dag: {tasks: {train: {componentRef: {name: c}, inputs: {parameters: {channel: {componentInputParameter: image}}}}}}
  inputDefinitions: {parameters: {image: {defaultValue: gcr.io/acme/a}, key: {defaultValue: k}, pull: {}}}
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        e:
          secretAsVolume: [{mountPath: /key, secretNameParameter: {componentInputParameter: key}}]
          imagePullSecret: [{secretNameParameter: {componentInputParameter: pull}}]
"#;

#[test]
fn kfp2_keeps_secrets_in_a_second_document_perhaps_as_parameters() {
    assert_eq!(outline(&yaml(KFP2)), ["train gcr.io/acme/a key=k pull=<unknown>"]);
}

fn tar_gz(name: &str, content: &[u8]) -> Vec<u8> {
    let encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    let mut archive = tar::Builder::new(encoder);
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    archive.append_data(&mut header, name, content).unwrap();
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn packages_are_opened_and_other_archives_left_alone() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("pipeline.yaml", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(KFP2.as_bytes()).unwrap();
    let check = Check::new()
        .file("a.tar.gz", tar_gz("pipeline.yaml", KFP2.as_bytes()))
        .file("b.zip", zip.finish().unwrap().into_inner())
        .file("chart.tgz", tar_gz("chart/values.yaml", KFP2.as_bytes()))
        .file("pointer.zip", "not an archive");
    let parts: Vec<_> =
        check.facts().gke.steps.iter().map(|step| step.place.source.file()).collect();
    assert_eq!(parts, ["a.tar.gz", "b.zip"]);
}

#[test]
fn a_key_is_a_secret_that_the_variable_points_into() {
    let key = |path: &str| {
        let pod = format!(
            "apiVersion: v1
kind: Pod
spec:
  volumes: [{{name: a, secret: {{secretName: db}}}}, {{name: b, projected: {{sources: [{{secret: {{name: k}}}}]}}}}]
  containers:
  - image: a
    env: [{{name: GOOGLE_APPLICATION_CREDENTIALS, value: '{path}'}}]
    volumeMounts: [{{name: a, mountPath: /var/db}}, {{name: b, mountPath: /var/key/}}]"
        );
        yaml(&pod).facts().gke.steps.remove(0).key.map(|key| key.secret)
    };
    assert_eq!(key("/var/key/k.json").as_deref(), Some("k"));
    assert_eq!(key("/var/keys/baked-in.json"), None);
    assert_eq!(key("${KEY}"), None);
}

#[test]
fn a_pod_spec_patch_is_merged() {
    let spec = r#"
  imagePullSecrets: [{name: s}]
  templates:
  - name: run
    nodeSelector: {pool: gpu, zone: a, old: x}
    container: {image: a}
    podSpecPatch: '{"nodeSelector": {"zone": "b", "old": null}, "imagePullSecrets": [{"name": "t"}],
      "containers": [{"name": "main", "image": "b"}]}'"#;
    let check = yaml(&argo("Workflow", spec));
    assert_eq!(outline(&check), ["run b pull=s pull=t"]);
    let selector = check.facts().gke.steps.remove(0).placement.selector;
    let pairs: Vec<_> =
        selector.iter().map(|term| format!("{}={}", term.key, term.values[0])).collect();
    assert_eq!(pairs, ["zone=b", "pool=gpu"]);
}

fn object(group: &str, kind: &str, name: &str, spec: &str) -> String {
    format!("apiVersion: {group}/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n---\n")
}

#[test]
fn an_inference_service_is_laid_over_its_runtime() {
    let kserve = |kind, name, spec: &str| object("serving.kserve.io", kind, name, spec);
    let spec = "{supportedModelFormats: [{name: onnx, autoSelect: true}], \
        imagePullSecrets: [{name: r}], containers: [{name: kserve-container, image: server}]}";
    let runtime = kserve("ClusterServingRuntime", "fast", spec);
    let steps = |spec| outline(&yaml(&(kserve("InferenceService", "m", spec) + &runtime)));
    assert_eq!(steps("{predictor: {model: {runtime: fast, image: own}}}"), ["m own pull=r"]);
    assert_eq!(
        steps("{predictor: {imagePullSecrets: [{name: s}], model: {modelFormat: {name: onnx}}}}"),
        ["m server pull=r pull=s"]
    );
    assert_eq!(
        steps("{predictor: {sklearn: {image: own}}, transformer: {containers: [{image: pre}]}}"),
        ["fast server pull=r", "m own", "m pre"]
    );
}

#[test]
fn a_train_job_changes_the_pods_of_its_runtime() {
    let trainer = |kind, name, spec: &str| object("trainer.kubeflow.org", kind, name, spec);
    let jobs = |jobs: &[(&str, &str)]| {
        let job = |(name, pod): &(&str, &str)| {
            format!("{{name: {name}, template: {{spec: {{template: {{spec: {pod}}}}}}}}}")
        };
        let jobs: Vec<_> = jobs.iter().map(job).collect();
        format!("{{template: {{spec: {{replicatedJobs: [{}]}}}}}}", jobs.join(", "))
    };
    let pods = [
        ("node", "{containers: [{name: node, image: torch}]}"),
        ("data", "{containers: [{name: data, image: fetch}]}"),
    ];
    let runtime = trainer("ClusterTrainingRuntime", "r", &jobs(&pods));
    assert_eq!(outline(&yaml(&runtime)), ["r fetch", "r torch"]);
    let secret = "{imagePullSecrets: [{name: s}]}";
    for change in [
        "podSpecOverrides: [{targetJobs: [{name: node}], imagePullSecrets: [{name: s}]}]"
            .to_owned(),
        format!("podTemplateOverrides: [{{targetJobs: [{{name: node}}], spec: {secret}}}]"),
        format!("runtimePatches: [{{trainingRuntimeSpec: {}}}]", jobs(&[("node", secret)])),
    ] {
        let spec = format!("{{runtimeRef: {{name: r}}, trainer: {{image: own}}, {change}}}");
        let job = trainer("TrainJob", "j", &spec);
        assert_eq!(outline(&yaml(&(job.clone() + &runtime))), ["j fetch", "j own pull=s"]);
        assert_eq!(yaml(&job).unknowns(), ["ClusterTrainingRuntime `r` is not among the inputs"]);
    }
}

#[test]
fn a_spark_application_is_a_driver_and_an_executor() {
    let spec = "{image: a, imagePullSecrets: [s], executor: {image: b, sidecars: [{image: c}]}, \
        driver: {secrets: [{name: k, path: /key, secretType: GCPServiceAccount}]}}";
    let spark = |kind, spec: &str| yaml(&object("sparkoperator.k8s.io", kind, "x", spec));
    let scheduled = spark("ScheduledSparkApplication", &format!("{{template: {spec}}}"));
    for check in [spark("SparkApplication", spec), scheduled] {
        assert_eq!(outline(&check), ["x a key=k pull=s", "x c b pull=s"]);
    }
}

#[test]
fn both_sdks_add_init_containers() {
    let steps = |body: &str| {
        let head = "from kfp import dsl, kubernetes
@dsl.component(base_image='a')
def train(): pass
@dsl.pipeline()
def pipeline():";
        outline(&Check::new().file("p.py", format!("{head}\n    {body}\n")))
    };
    assert_eq!(steps("kubernetes.add_init_container(train(), name='i', image='b')"), ["train a b"]);
    assert_eq!(
        steps("dsl.ContainerOp('train', 'a').add_init_container(dsl.UserContainer('i', 'b'))"),
        ["train a b"]
    );
}
