//! Runs each `.txt` file in this folder as a test. `README.md` describes them.

mod judge;
mod repository;
mod scene;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use libtest_mimic::{Arguments, Trial};
use sha1::{Digest as _, Sha1};

use repository::Repository;
use scene::Scene;

fn main() -> anyhow::Result<ExitCode> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenes");
    let mut trials = Vec::new();
    for entry in ignore::WalkBuilder::new(&folder).sort_by_file_name(Ord::cmp).build() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "txt") {
            let name = path.strip_prefix(&folder)?.display().to_string();
            trials.push(Trial::test(name, move || {
                run(&path).map_err(|error| format!("{error:#}").into())
            }));
        }
    }
    anyhow::ensure!(!trials.is_empty(), "{} holds no scene", folder.display());
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn run(path: &Path) -> anyhow::Result<()> {
    for (scene, number) in scene::parse(&std::fs::read_to_string(path)?)?.iter().zip(1..) {
        let play = || {
            save_as_seed(scene)?;
            let repository = Repository::build(scene)?;
            judge::verdict(scene, &repository)?;
            judge::unchanged(scene, &repository)
        };
        play().with_context(|| format!("{} (case {number})", scene.why))?;
    }
    Ok(())
}

/// Gives `scripts/fuzz` the scene's files as one input, when it asks.
fn save_as_seed(scene: &Scene) -> std::io::Result<()> {
    let Some(folder) = std::env::var_os("CRDLINT_FUZZ_SEEDS") else { return Ok(()) };
    let kept = scene
        .layer("base")
        .filter(|(name, _)| scene.layer("head").all(|(changed, _)| changed != *name));
    let head = scene.layer("head").chain(kept).map(|file| ("head", file));
    let files = head.chain(scene.layer("base").map(|file| ("base", file)));
    let seed: String =
        files.map(|(side, (name, text))| format!("{side}/{name}\n{text}\x0c")).collect();
    std::fs::write(Path::new(&folder).join(format!("{:x}", Sha1::digest(&seed))), seed)
}
