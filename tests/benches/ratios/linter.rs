//! crdlint's rows.

use std::path::{Path, PathBuf};

use cluster_tests::{Scratch, program};

use crate::inputs;
use crate::measure::{Invocation, brief, print_growth, side_by_side, tool};

const CRD_BYTES: usize = 830_000;
const APPLICATIONS: usize = 100;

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

fn check(path: &Path) -> Invocation {
    vec![program("crdlint").into(), "check".into(), path.into()]
}

/// Writes `base` and a copy in which one field has another type, and returns the check of that
/// change.
fn check_change(folder: &Path, base: &str) -> Invocation {
    let at = base.find("      spec:\n").unwrap_or(0);
    let changed = base[..at].to_owned() + &base[at..].replacen("type: string", "type: boolean", 1);
    inputs::write(folder, "base.yaml", base);
    inputs::write(folder, "head.yaml", &changed);
    [check(&folder.join("head.yaml")), vec!["--base".into(), folder.join("base.yaml").into()]]
        .concat()
}

pub fn one_change(given: Option<&Path>) {
    let scratch = Scratch::create();
    let base = given
        .map_or_else(|| inputs::crd(0, CRD_BYTES), |path| std::fs::read_to_string(path).unwrap());
    let check = check_change(&scratch.path("change"), &base);
    let [ours, python] = side_by_side([check, pyyaml(yaml_files(&scratch.path("change")))], 21);
    println!(
        "| `check --base`, two {} KB CRDs, one field changed | {ours} \
         | PyYAML's C loader | {python} | {:.1}× less time | 8×, under 30 MiB |",
        base.len() / 1000,
        python.time.div_duration_f64(ours.time),
    );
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
    println!(
        "| {work} | {ours} | PyYAML's C loader | {} | {:.1}× less time | 10× |",
        brief(python.time),
        python.time.div_duration_f64(ours.time)
    );
}

pub fn scale() {
    grow("files, from 1,100", |folder, times| {
        inputs::repository(folder, APPLICATIONS * times);
        check(folder)
    });
    grow("two CRDs, from 830 KB", |folder, times| {
        check_change(folder, &inputs::crd(0, CRD_BYTES * times))
    });
    grow("objects, from 5,000", |folder, times| {
        inputs::write(folder, "crd.yaml", &inputs::crd(0, 50_000));
        for file in 0..50 * times {
            let objects: Vec<_> = (0..100).map(|n| inputs::widget(0, file * 100 + n)).collect();
            inputs::write(folder, &format!("{file}.yaml"), &objects.join("---\n"));
        }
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

fn yaml_files(folder: &Path) -> Vec<PathBuf> {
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
