//! Chart packages, and the programs of `--render`.

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::project::{CRDLINT, Project, Run, broken_crd, fixed_crd, profile};

const CHART: &[u8] = b"apiVersion: v2\nname: profiles\nversion: 1.0.0";

fn package(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        // `set_path` would refuse `..`.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, *bytes).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn with_subchart(crd: &str) -> Vec<u8> {
    let subchart =
        package(&[("crds/Chart.yaml", CHART), ("crds/templates/crd.yaml", crd.as_bytes())]);
    package(&[("top/charts/crds-1.0.0.tgz", &subchart), ("top/Chart.yaml", CHART)])
}

#[test]
fn a_package_is_read_with_its_subcharts_whether_named_or_discovered() {
    let project = Project::in_git();
    project.write("chart.tgz", with_subchart(&fixed_crd())).commit();
    project.write("chart.tgz", with_subchart(&broken_crd()));
    let finding = project.run("check --base main --format json").json()["findings"][0].take();
    assert_eq!(
        ["rule", "file", "part"].map(|key| &finding[key]),
        ["pruning-regression", "chart.tgz", "top/charts/crds-1.0.0.tgz/crds/templates/crd.yaml"]
    );
    project.write("old.tgz", with_subchart(&fixed_crd()));
    project.run("check chart.tgz --base old.tgz").assert_prints(1, "error[pruning-regression]");
    project
        .write("profile.yaml", profile())
        .run("check profile.yaml --crds chart.tgz")
        .assert_prints(1, "error[pruned-field]");
}

#[test]
fn a_package_that_is_torn_or_past_the_limit_does_not_pass() {
    let noise: Vec<u8> =
        (0..100_000_u32).flat_map(|n| n.wrapping_mul(2_654_435_761).to_le_bytes()).collect();
    let whole = package(&[("a/Chart.yaml", CHART), ("a/crds/crd.yaml", &noise)]);
    let nested = (0..9).fold(whole.clone(), |inner, _| {
        package(&[("a/Chart.yaml", CHART), ("a/charts/a.tgz", &inner)])
    });
    let large = package(&[("a/Chart.yaml", CHART), ("a/crds/crd.yaml", &vec![b' '; 65 << 20])]);
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "cannot unpack this chart"),
        (&nested, "nested over 8 deep"),
        (&large, "64 MB"),
    ] {
        let project = Project::new();
        project.write("a.tgz", bytes).run("check a.tgz").assert_stops(cause);
        project.run("check").assert_prints(1, "warning[unreadable-file]");
    }
}

#[test]
fn a_member_cannot_leave_its_package() {
    let project = Project::new();
    project.write(
        "a.tgz",
        package(&[("a/Chart.yaml", CHART), ("../crd.yaml", broken_crd().as_bytes())]),
    );
    project.run("check a.tgz").assert_prints(0, "0 CRDs");
}

#[test]
fn only_render_needs_helm_and_kustomize_and_a_flag_wins_over_the_file() {
    for (file, program) in [("Chart.yaml", "`helm`"), ("kustomization.yaml", "`kustomize`")] {
        let project = Project::new();
        project.write(file, CHART);
        let run = |flags: &[&str]| {
            Run::of(project.command(CRDLINT).env("PATH", "").arg("check").args(flags), "")
        };
        run(&[]).assert_prints(0, "No problems");
        run(&["--render"]).assert_stops(&format!("--render needs {program} on the PATH"));
        project.write(".crdlint.toml", "render = true");
        run(&[]).assert_stops(program);
        run(&["--no-render"]).assert_prints(0, "No problems");
    }
}
