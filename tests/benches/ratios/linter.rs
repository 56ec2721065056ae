//! crdlint's rows.

use std::path::{Path, PathBuf};

use cluster_tests::{Scratch, find_tool, program};
use crdlint_manifest::Tree;

use crate::inputs;
use crate::measure::{Cost, Invocation, print_growth, side_by_side, tool};

const CRD_BYTES: usize = 830_000;
pub const APPLICATIONS: usize = 100;
const PYYAML: &str = "PyYAML's C loader";

/// Loads each file that it is given, and passes over those that are templates.
const LOAD_WITH_PYYAML: &str = "
import sys, yaml
for path in sys.argv[1:]:
    try: list(yaml.load_all(open(path, 'rb'), yaml.CSafeLoader))
    except yaml.YAMLError: pass
";

fn pyyaml(files: Vec<PathBuf>) -> Invocation {
    [tool("python3"), "-c".into(), LOAD_WITH_PYYAML.into()]
        .into_iter()
        .chain(files.into_iter().map(Into::into))
        .collect()
}

pub fn crdlint_in(folder: &Path, arguments: &str) -> Invocation {
    let start = [tool("env"), "--chdir".into(), folder.into(), program("crdlint").into()];
    start.into_iter().chain(arguments.split_whitespace().map(Into::into)).collect()
}

fn check(path: &Path) -> Invocation {
    vec![program("crdlint").into(), "check".into(), path.into()]
}

/// Writes `base` and a copy in which one field has another type, and has `command` compare them.
fn of_change(command: &str, folder: &Path, base: &str) -> Invocation {
    inputs::write(folder, "base.yaml", base);
    inputs::write(folder, "head.yaml", &inputs::with_one_type_changed(base));
    let [head, base] = ["head.yaml", "base.yaml"].map(|name| folder.join(name).into());
    vec![program("crdlint").into(), command.into(), head, "--base".into(), base]
}

fn print_row(work: &str, [ours, theirs]: [Cost; 2], baseline: &str, target: &str) {
    let ratio = theirs.time.div_duration_f64(ours.time);
    println!("| {work} | {ours} | {baseline} | {theirs} | {ratio:.1}× less time | {target} |");
}

/// Times a peer, if it is installed.
fn against_peer(work: &str, ours: &Invocation, peer: &[&str], rounds: u32, target: &str) {
    let Some(program) = find_tool(peer[0]) else {
        return println!("| {work} | | {} | not on the PATH | not measured | {target} |", peer[0]);
    };
    let theirs = [program.into()].into_iter().chain(peer[1..].iter().map(Into::into)).collect();
    print_row(work, side_by_side([ours.clone(), theirs], rounds), peer[0], target);
}

pub fn routes(crd: Option<&Path>) {
    let work = "2,000 HTTPRoutes of two rules each, one a file";
    let Some(crd) = crd else {
        return println!("| {work} | | kubeconform | needs `--routes-crd` | not measured | 3× |");
    };
    let scratch = Scratch::create();
    let folder = scratch.path("routes");
    (0..2000).for_each(|n| inputs::write(&folder, &format!("{n}.yaml"), &inputs::route(n)));
    let tree = Tree::parse(std::fs::read_to_string(crd).unwrap()).unwrap();
    let mut versions = tree.documents().flat_map(|crd| crd.items_at(&["spec", "versions"]));
    let v1 = versions.find(|version| version.str_at(&["name"]) == Some("v1")).unwrap();
    let schema = scratch.path("httproute.json");
    std::fs::write(&schema, v1.to_json()["schema"]["openAPIV3Schema"].to_string()).unwrap();

    let ours = [check(&folder), vec!["--crds".into(), crd.into()]].concat();
    inputs::write(&scratch.path("crds"), "crd.yaml", tree.text());
    let crds = scratch.path("crds");
    let [schema, routes, crds] = [&schema, &folder, &crds].map(|path| path.to_str().unwrap());
    against_peer(work, &ours, &["kubeconform", "-schema-location", schema, routes], 21, "3×");
    against_peer("the same", &ours, &["kubectl-validate", routes, "--local-crds", crds], 1, "");

    let mut preview = ours.clone();
    (preview[1], preview[3]) = ("preview".into(), "--crd".into());
    let [preview, check] = side_by_side([preview, ours], 21);
    let ratio = preview.time.div_duration_f64(check.time);
    println!(
        "| `preview` of those | {preview} | `check` | {check} | {ratio:.2}× the time | at most 1.5× |"
    );
}

pub fn large_crds(given: &[PathBuf]) {
    let read = given.iter().map(|path| std::fs::read_to_string(path).unwrap());
    read.chain(given.is_empty().then(|| inputs::crd(0, CRD_BYTES))).for_each(one_change);
}

fn one_change(base: String) {
    let scratch = Scratch::create();
    let folder = scratch.path("change");
    let ours = of_change("check", &folder, &base);
    let work = &format!("one {} KB CRD against its base, one field changed", base.len() / 1000);
    let [old, new] = ["base", "head"].map(|it| format!("file://{}/{it}.yaml", folder.display()));
    against_peer(work, &ours, &["crdify", &old, &new], 21, "5×");
    let costs = side_by_side([ours, pyyaml(yaml_files(&folder))], 21);
    print_row("the same", costs, PYYAML, "8×, under 40 MiB");
}

pub fn repository(given: Option<&Path>) {
    let scratch = Scratch::create();
    let generated = scratch.path("repository");
    let folder = given.unwrap_or_else(|| {
        inputs::repository(&generated, APPLICATIONS);
        &generated
    });
    let files = yaml_files(folder);
    let megabytes =
        files.iter().map(|file| file.metadata().map_or(0, |file| file.len())).sum::<u64>()
            / 1_000_000;
    let work = format!("`check`, {} files, {megabytes} MB", files.len());
    let [ours] = side_by_side([check(folder)], 21);
    let [python] = side_by_side([pyyaml(files)], 3);
    print_row(&work, [ours, python], PYYAML, "10×");
}

pub fn scale() {
    grow("files, from 1,100", |folder, times| {
        inputs::repository(folder, APPLICATIONS * times);
        check(folder)
    });
    grow("two CRDs, from 830 KB", |folder, times| {
        of_change("check", folder, &inputs::crd(0, CRD_BYTES * times))
    });
    grow("`diff` of those", |folder, times| {
        of_change("diff", folder, &inputs::crd(0, CRD_BYTES * times))
    });
    grow("lost fields that one object sets, from 500", |folder, times| {
        inputs::lost_fields(folder, 500 * times);
        crdlint_in(folder, "check head --base base")
    });
    grow("objects, from 5,000", |folder, times| {
        inputs::write(folder, "crd.yaml", &inputs::crd(0, 50_000));
        for file in 0..50 * times {
            let objects: Vec<_> = (0..100).map(|n| inputs::widget(0, file * 100 + n)).collect();
            inputs::write(folder, &format!("{file}.yaml"), &objects.join("---\n"));
        }
        check(folder)
    });
    grow("archived releases of a 400 KB CRD with five samples, from 20", |folder, times| {
        inputs::archive(folder, 20 * times);
        check(folder)
    });
    grow("copies of a 20 KB CRD that each gain another field, from 20", |folder, times| {
        let crd = inputs::crd(0, 20_000);
        for copy in 0..20 * times {
            let field = format!(
                "properties:\n              new{copy}: {{type: string}}\n              name:"
            );
            let changed = crd.replacen("properties:\n              name:", &field, 1);
            assert_ne!(changed, crd);
            inputs::write(folder, &format!("base/copy{copy}.yaml"), &crd);
            inputs::write(folder, &format!("head/copy{copy}.yaml"), &changed);
        }
        [check(&folder.join("head")), vec!["--base".into(), folder.join("base").into()]].concat()
    });
    grow("Go fields that the CRD lacks, from 2,000", |folder, times| {
        inputs::write(folder, "crd.yaml", &inputs::crd(0, 50_000));
        let fields = (0..2000 * times).map(|n| format!("F{n} string `json:\"f{n}\"`\n"));
        let spec = format!("Spec struct {{\n{}}} `json:\"spec\"`", String::from_iter(fields));
        let types =
            format!("// +groupName=g0.example.com\npackage v1\ntype Widget struct {{ {spec} }}\n");
        inputs::write(folder, "v1/types.go", &types);
        check(folder)
    });
    grow("`files` patterns and findings, from 500 each", |folder, times| {
        inputs::acceptances(folder, 500 * times);
        [check(folder), vec!["--config".into(), folder.join(".crdlint.toml").into()]].concat()
    });
    grow("Python pipelines and the functions of their module, from 50 and 200", |folder, times| {
        inputs::pipelines(folder, 50 * times, 200 * times);
        check(folder)
    });
    grow("steps and pools, from 2,000 and 100", |folder, times| {
        inputs::steps_and_pools(folder, 2000 * times, 100 * times);
        check(folder)
    });
}

fn grow(what: &str, prepare: impl Fn(&Path, usize) -> Invocation) {
    let scratch = Scratch::create();
    let [small, large] =
        side_by_side([1, 10].map(|times| prepare(&scratch.path(&times.to_string()), times)), 5);
    print_growth(what, small, large);
}

pub fn yaml_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = entry.path();
        if entry.file_type().unwrap().is_dir() && entry.file_name() != ".git" {
            files.extend(yaml_files(&path));
        } else if path
            .extension()
            .is_some_and(|extension| extension == "yaml" || extension == "yml")
        {
            files.push(path);
        }
    }
    files
}
