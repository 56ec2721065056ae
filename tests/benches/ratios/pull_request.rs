//! What a pull request costs, beside a plain check of the same repository.

use std::path::Path;

use cluster_tests::Scratch;

use crate::inputs;
use crate::linter::{APPLICATIONS, crdlint_in, yaml_files};
use crate::measure::{brief, shell, side_by_side};

/// `given` is a git checkout, which is cloned with its tags.
pub fn against_plain_check(given: Option<&Path>) {
    let scratch = Scratch::create();
    let folder = &scratch.path("repository");
    std::fs::create_dir(folder).unwrap();
    match given {
        Some(given) => shell(folder, "git clone -q --shared \"$0\" .", given),
        None => {
            inputs::repository(folder, APPLICATIONS);
            shell(folder, "git init -q; git add .; git commit -qm one; git tag \"$0\"", "v1.0.0");
        }
    }
    let commit = || shell(folder, "git add .; git commit -qm \"$0\"", "a pull request");
    let print_row = |work: &str, options: &str, target: &str| {
        let check = format!("check --base HEAD~ --only-new {options}");
        let [ours, plain] =
            side_by_side([&check, "check"].map(|words| crdlint_in(folder, words)), 21);
        let (ratio, [ours, plain]) =
            (ours.cpu.div_duration_f64(plain.cpu), [ours.cpu, plain.cpu].map(brief));
        println!("| {work} | {ours} | a plain check | {plain} | {ratio:.2}× the CPU | {target} |");
    };

    inputs::write(folder, "NOTES.md", "No manifest is touched.\n");
    commit();
    print_row("a pull request that touches no manifest", "--release auto", "at most 1.2×");

    let read = |path| Some((std::fs::read_to_string(&path).ok()?, path));
    let mut crds: Vec<_> = yaml_files(folder).into_iter().filter_map(read).collect();
    crds.retain(|(text, _)| text.contains("\nkind: CustomResourceDefinition\n"));
    crds.sort_by_key(|(text, path)| (text.len(), path.clone()));
    let (text, path) = &crds[crds.len() / 2];
    std::fs::write(path, inputs::with_one_type_changed(text)).unwrap();
    commit();
    print_row("a pull request that breaks one CRD", "--release none", "at most 1.5×");
    print_row("the same, with `--release auto`", "--release auto", "at most 1.5×");
}
