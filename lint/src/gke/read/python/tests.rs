use serde_json::json;

use crate::gke::read::steps::tests::outline;
use crate::testing::Check;

const IMPORTS: &str = "import os, kfp\nfrom kfp import components, dsl, gcp, kubernetes\n";

fn script(code: &str) -> Check {
    Check::new().file("p.py", format!("{IMPORTS}{code}"))
}

fn steps(code: &str) -> Vec<String> {
    outline(&script(code))
}

fn notebook(cells: &[&str]) -> Check {
    let cell = |text: &&str| {
        let kind = if text.starts_with("# ") { "markdown" } else { "code" };
        json!({"cell_type": kind, "source": text.split_inclusive('\n').collect::<Vec<_>>()})
    };
    let cells: Vec<_> = cells.iter().map(cell).collect();
    Check::new().file("n.ipynb", format!("{:#}", json!({"cells": cells})))
}

#[test]
fn images_are_built_in_many_ways() {
    let setup = "import argparse, string
P = 'acme'
class Config:
    project = P
@dataclass
class Images:
    project: str
    train: str = 'other'
from absl import flags
flags.DEFINE_string('image', 'gcr.io/acme/a', 'help')
parser = argparse.ArgumentParser()
parser.add_argument('--base-image', default='gcr.io/acme/a')
";
    for expression in [
        "'gcr.io/%s/%s' % (P, 'a')",
        "'gcr.io/%(p)s/a' % {'p': P}",
        "'gcr.io/{}/{name}'.format(P, name='a')",
        "'gcr.io/{0.project}/a'.format(Config())",
        "f'gcr.io/{Config.project}/a'",
        "'gcr.io/' + P + '/a'",
        "'/'.join(['gcr.io', P, 'a'])",
        "os.path.join('gcr.io', P, 'a')",
        "'gcr.io/X/a'.replace('X', P)",
        "'gcr.io/acme/a:v1'.split(':')[0]",
        "string.Template('gcr.io/${p}/$n').substitute(p=P, n='a')",
        "{'x': 'other', 'y': 'gcr.io/acme/a'}['y']",
        "None or 'gcr.io/acme/a'",
        "'other' if P == 'x' else 'gcr.io/acme/a'",
        "os.environ.get('IMAGE', 'gcr.io/acme/a')",
        "parser.parse_args().base_image",
        "flags.FLAGS.image",
        "Images(P, 'gcr.io/acme/a').train",
        "'gcr.io/{P}/a'.format(**locals())",
        "'gcr.io/acme/a/b'.rsplit('/', 1)[0]",
        "list({'z': 'gcr.io/acme/a', 'a': 'other'}.values())[0]",
        "functools.partial('gcr.io/{p}/{n}'.format, p=P)(n='a')",
        "kfp.containers.build_image_from_working_dir('gcr.io/acme/a')",
    ] {
        let code = format!("{setup}dsl.ContainerOp('s', {expression})");
        assert_eq!(steps(&code), ["s gcr.io/acme/a"], "{expression}");
    }
}

#[test]
fn a_key_reaches_a_task_in_many_ways() {
    for statement in [
        "op.set_gpu_limit(1).apply(kfp.gcp.use_gcp_secret('k'))",
        "from kfp.gcp import use_gcp_secret as key; op.apply(key(secret_name='k'))",
        "from kfp.gcp import *; use_gcp_secret('k')(op)",
        "for _, step in {'a': op}.items(): step.apply(gcp.use_gcp_secret('k'))",
        "[step.apply(gcp.use_gcp_secret('k')) for step in (op,)]",
        "dsl.get_pipeline_conf().add_op_transformer(lambda t: t.apply(gcp.use_gcp_secret('k')))",
        "if os.getenv('GCP'): op.apply(gcp.use_gcp_secret('k'))",
        "op.add_volume(V1Volume(name='v', secret=V1SecretVolumeSource(secret_name='k'))).container\
         .add_volume_mount(V1VolumeMount(name='v', mount_path='/k'))\
         .add_env_variable(V1EnvVar('GOOGLE_APPLICATION_CREDENTIALS', '/k/k.json'))",
    ] {
        let code =
            format!("@dsl.pipeline()\ndef p():\n  op = dsl.ContainerOp('s', 'a')\n  {statement}");
        assert_eq!(steps(&code), ["s a key=k"], "{statement}");
    }
}

#[test]
fn a_key_stays_with_its_own_task_and_its_own_branch() {
    let code = "PLATFORM = 'onprem'
@dsl.pipeline()
def p():
    op = dsl.ContainerOp('a', 'private', arguments=['gcr.io/acme/x'])
    if PLATFORM == 'GCP':
        op.apply(gcp.use_gcp_secret())
    op = dsl.ContainerOp('b', 'public').after(op)
    op.apply(gcp.use_gcp_secret())";
    assert_eq!(steps(code), ["a private", "b public key=user-gcp-sa"]);
}

#[test]
fn an_unknown_condition_keeps_each_value() {
    let code = "image = 'old'
if os.getenv('X'):
    image = 'a'
else:
    image = 'b'
dsl.ContainerOp('s', image + ':1')";
    assert_eq!(steps(code), ["s a:1 b:1"]);
}

#[test]
fn subclasses_factories_and_decorators_are_followed() {
    let code = "class Base(dsl.ContainerOp):
    def __init__(self, name, **kwargs):
        super(Base, self).__init__(name=name, image=self.IMAGE, **kwargs)
class Train(Base):
    IMAGE = 'a'
def keyed(make):
    @functools.wraps(make)
    def wrapper(*args, **kwargs):
        return make(*args, **kwargs).apply(gcp.use_gcp_secret('k'))
    return wrapper
@keyed
def train(name):
    return Train(name)
@dsl.pipeline()
def p():
    train('s')";
    assert_eq!(steps(code), ["s a key=k"]);
}

#[test]
fn components_come_from_files_texts_and_functions() {
    let check = script(
        "def f(): dsl.ContainerOp('runs in the container', 'x')
@dsl.pipeline()
def p():
    components.load_component_from_file(os.path.join(os.path.dirname(__file__), 'c/component.yaml'))()
    components.ComponentStore(local_search_paths=['.']).load_component('c')()
    components.load_component_from_text('{name: text, implementation: {container: {image: %s}}}' % 'b')()
    components.func_to_container_op(f, base_image='c')()",
    );
    let check =
        check.file("c/component.yaml", "name: file\nimplementation: {container: {image: a}}");
    assert_eq!(outline(&check), ["f c", "file a", "file a", "text b"]);
    assert_eq!(check.facts().gke.steps[0].images[0].place.to_string(), "c/component.yaml:2:37");
}

#[test]
fn what_is_unknown_says_why() {
    let check = script(
        "fetch = components.load_component_from_url(URL)
@dsl.pipeline()
def p(image):
    fetch()
    dsl.ContainerOp('env', os.environ['IMAGE'])
    dsl.ContainerOp('parameter', image)
    dsl.ContainerOp('project', f'gcr.io/{os.environ[\"P\"]}/a')",
    );
    assert_eq!(
        check.unknowns(),
        [
            "the image of step `fetch` is unknown: `components.load_component_from_url(URL)` is fetched from a URL",
            "the image of step `env` is unknown: `os.environ['IMAGE']` comes from the environment",
            "the image of step `parameter` is unknown: `image` is a parameter with no default",
        ]
    );
    assert_eq!(outline(&check)[3], "project gcr.io/<unknown>/a");
}

#[test]
fn pull_secrets_belong_to_one_pipeline_and_are_never_assumed_absent() {
    let code = "import company
@dsl.pipeline()
def own():
    dsl.get_pipeline_conf().set_image_pull_secrets([V1LocalObjectReference('s')])
    dsl.ContainerOp('own', 'a')
@dsl.pipeline()
def bare():
    dsl.ContainerOp('bare', 'a')
@dsl.pipeline()
def foreign():
    dsl.ContainerOp('foreign', 'a')
    company.configure(dsl.get_pipeline_conf())
def compiled():
    dsl.ContainerOp('compiled', 'a')
conf = dsl.PipelineConf().set_image_pull_secrets([{'name': 't'}])
kfp.Client().create_run_from_pipeline_func(compiled, {}, pipeline_conf=conf)";
    assert_eq!(
        steps(code),
        ["bare a", "compiled a pull=t", "foreign a pull=<unknown>", "own a pull=s"]
    );
}

#[test]
fn kfp2_settings_belong_to_one_task() {
    let code = "@dsl.component(base_image='a')
def train(): pass
@dsl.pipeline
def p(secret: str = 'k'):
    first = kubernetes.use_secret_as_volume(train(), secret, '/k')
    first.set_env_variable(name='GOOGLE_APPLICATION_CREDENTIALS', value='/k/k.json')
    kubernetes.set_image_pull_secrets(train().set_container_image('b'), ['s'])";
    assert_eq!(steps(code), ["train a key=k", "train b pull=s"]);
}

#[test]
fn placement_is_read() {
    let code = "op = dsl.ContainerOp('s', 'a').set_gpu_limit(1).add_node_selector_constraint('pool', 'gpu')
op.apply(gcp.use_preemptible_nodepool(hard_constraint=True))";
    let placement = script(code).facts().gke.steps.remove(0).placement;
    assert_eq!(placement.selector[0].values, ["gpu"]);
    assert_eq!(placement.affinity[0][0].key, "cloud.google.com/gke-preemptible");
    assert_eq!(placement.tolerations[0].key.as_deref(), Some("preemptible"));
    assert!(placement.gpu && !placement.partial);
}

#[test]
fn a_helper_is_judged_by_its_caller_in_another_file() {
    let helper = "from kfp import dsl, gcp
from .settings import IMAGE
def train(): return dsl.ContainerOp('s', IMAGE).apply(gcp.use_gcp_secret('k'))";
    let library = |check: Check| {
        check
            .file("lib/__init__.py", "from .ops import train")
            .file("lib/ops.py", helper)
            .file("lib/settings.py", "IMAGE = 'a'")
    };
    assert_eq!(outline(&library(Check::new())), ["s a key=k"]);
    let caller = "import lib
@dsl.pipeline()
def p():
    lib.train()
    dsl.get_pipeline_conf().set_image_pull_secrets([{'name': 's'}])";
    assert_eq!(outline(&library(script(caller))), ["s a key=k pull=s"]);
}

#[test]
fn configuration_files_are_read() {
    let code = "import yaml
with open('config.yaml') as file:
    config = yaml.safe_load(file)
dsl.ContainerOp('s', config['images']['train'])";
    assert_eq!(outline(&script(code).file("config.yaml", "images: {train: a}")), ["s a"]);
}

#[test]
fn notebooks_skip_prose_and_shell_and_name_the_cell() {
    let check = notebook(&[
        "# dsl.ContainerOp('prose', 'a')",
        "!pip install kfp\n%env A=1\nP = !gcloud config get project\nP = P[0]",
        "%%bash\ndsl.ContainerOp('shell', 'a')",
        "BUCKET = <your bucket>",
        "%%time\ndsl.ContainerOp('s', f'gcr.io/{P}/a')",
        "%%writefile c.yaml\n{name: written, implementation: {container: {image: b}}}",
        "%%writefile p.py\nimport kfp.dsl\n@kfp.dsl.pipeline()\ndef p(): load_component_from_file('c.yaml')()",
    ]);
    assert_eq!(outline(&check), ["s gcr.io/<unknown>/a", "written b"]);
    assert_eq!(check.facts().gke.steps[0].place.source.part(), Some("cell 5"));
    assert!(check.unknowns()[0].starts_with("this cell is read only in part"));
}

#[test]
fn a_notebook_hands_its_image_to_the_files_that_it_writes() {
    let check = notebook(&[
        "%%writefile p.py\nimport os\ndsl.ContainerOp('script', os.getenv('IMAGE'))",
        "image = 'gcr.io/acme/a'\n%env IMAGE={image}",
        "%%bash -s \"{image}\"\nNAME=\"${1}\"\ncat > c.yaml <<END\nname: shell\nimplementation:\n  container:\n    image: ${NAME}\nEND",
        "load_component_from_file('./c.yaml')()",
    ]);
    assert_eq!(outline(&check), ["script gcr.io/acme/a", "shell gcr.io/acme/a"]);
}

#[test]
fn a_loaded_components_image_may_be_replaced() {
    let code = "op = components.load_component_from_url(URL)
op.component_spec.implementation.container.image = 'a'
@dsl.pipeline()
def p(): op()";
    assert_eq!(steps(code), ["op a"]);
}

#[test]
fn a_click_option_gives_its_default() {
    let code = "import click
@click.command()
@click.option('--base-image', default='a')
def main(base_image): dsl.ContainerOp('s', base_image)
main()";
    assert_eq!(steps(code), ["s a"]);
}

#[test]
fn a_transformer_may_pick_its_tasks_by_name() {
    let code = "@dsl.pipeline()
def p():
    dsl.ContainerOp('a', 'x'), dsl.ContainerOp('b', 'x')
    keyed = lambda op: op.apply(gcp.use_gcp_secret('k')) if op.human_name == 'b' else op
    dsl.get_pipeline_conf().add_op_transformer(keyed)";
    assert_eq!(steps(code), ["a x", "b x key=k"]);
}

#[test]
fn tfx_applies_its_operator_functions_to_its_image() {
    let code = "KubeflowDagRunnerConfig(get_default_pipeline_operator_funcs(use_gcp_sa=True), tfx_image='a')";
    assert_eq!(steps(code), ["TFX component a key=user-gcp-sa"]);
}

#[test]
fn a_file_that_does_not_parse_is_skipped_only_if_it_concerns_us() {
    let check = script("dsl.ContainerOp(").file("other.py", "print 'python 2'");
    let skipped = check.inventory().skipped;
    assert_eq!(skipped.len(), 1);
    assert!(skipped[0].message.starts_with("line 3, column 17: "), "{}", skipped[0].message);
}

#[test]
fn an_ipython_escape_within_a_syntax_error_costs_only_that_statement() {
    let check = notebook(&["dsl.ContainerOp('s', 'a')\nfrom {\n?help"]);
    assert_eq!(outline(&check), ["s a"]);
    assert!(check.unknowns()[0].starts_with("this cell is read only in part"));
}

#[test]
fn deep_nesting_is_refused_by_name() {
    for level in ["(", "1+", "x.", "not ", "lambda a, b: ", "x if x else "] {
        let skipped =
            script(&format!("dsl.ContainerOp\nx = {}1", level.repeat(100_000))).inventory().skipped;
        assert!(skipped[0].message.contains("limit of 1000 levels"), "{level}");
    }
    let check = script(&format!("dsl.ContainerOp\nx = {}1{}", "f(".repeat(900), ")".repeat(900)));
    assert!(check.unknowns()[0].contains("nests too deeply"));
}

#[test]
fn runaway_work_runs_out_of_budget_and_proves_nothing() {
    let doubling: String =
        (1..50).map(|n| format!("def f{n}(): f{0}(); f{0}()\n", n - 1)).collect();
    for work in [
        format!("def f0(): pass\n{doubling}f25()"),
        format!("x = [1]\n{}", "x = x + x\n".repeat(60)),
    ] {
        let check = script(&format!("dsl.ContainerOp('s', 'a')\n{work}"));
        assert_eq!(outline(&check), ["s a pull=<unknown>"]);
        assert!(check.unknowns()[0].contains("budget for following Python ran out"));
    }
}

#[test]
fn imports_past_the_limit_prove_nothing() {
    let uses: String = (0..64).map(|at| format!("from m{at} import x\nx\n")).collect();
    let check = script(&format!("dsl.ContainerOp('s', 'a')\n{uses}"));
    let check = (0..64).fold(check, |check, at| check.file(&format!("m{at}.py"), "x = 1"));
    assert_eq!(outline(&check), ["s a pull=<unknown>"]);
    assert_eq!(
        check.unknowns(),
        ["there are too many local imports to follow, so steps may be missing"]
    );
}

#[test]
fn runaway_reading_of_what_tasks_share_says_so() {
    let shared = |labels: &str, tasks: usize| {
        let task = "dsl.ContainerOp('s', 'a').pod_labels = labels\n";
        let text = "x".repeat(4000);
        script(&format!(
            "text = '{text}'\nr = range(32)\nlabels = {labels}\n{}",
            task.repeat(tasks)
        ))
        .unknowns()
    };
    assert_eq!(
        shared("{f'{a}-{b}': text for a in r for b in r}", 30),
        ["the budget for reading the tasks ran out, so steps may be missing"]
    );
    assert_eq!(
        shared("{f'{a}-{b}-{c}': 1 for a in r for b in r for c in range(5)}", 1),
        ["this step is too large to read whole"]
    );
}
