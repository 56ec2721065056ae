//! A bump of one chart among many, with a warm cache.

use std::ffi::OsString;

use cluster_tests::{ChartRepository, Helm, Scratch, program};

use crate::inputs;
use crate::measure::{Invocation, shell, side_by_side, tool};

const CHARTS: usize = 50;
const OBJECTS: usize = 1_000;
const CRD_BYTES: usize = 100_000;

pub fn among_charts() {
    let (scratch, charts) = (Scratch::create(), ChartRepository::start(Helm::find().unwrap()));
    let (fleet, crds) = (scratch.path("fleet"), scratch.path("crds"));
    let pin = |index: usize, version: &str| {
        let source =
            format!("{{repoURL: '{}', chart: c{index}, targetRevision: {version}}}", charts.url);
        let kind = "apiVersion: argoproj.io/v1alpha1, kind: Application";
        let text = format!("{{{kind}, metadata: {{name: c{index}}}, spec: {{source: {source}}}}}");
        inputs::write(&fleet, &format!("charts/{index}.yaml"), &text);
    };
    for index in 0..CHARTS {
        let crd = inputs::crd(index, CRD_BYTES);
        charts.publish(&format!("c{index}"), "1.0.0", &[("crds/crd.yaml", &crd)]);
        inputs::write(&crds, &format!("{index}.yaml"), &crd);
        pin(index, "1.0.0");
    }
    for index in 0..OBJECTS {
        inputs::write(
            &fleet,
            &format!("apps/{index}.yaml"),
            &inputs::widget(index % CHARTS, index),
        );
    }
    shell(&fleet, "git init -q; git add .; git commit -qm \"$0\"", "base");
    let breaking = inputs::with_one_type_changed(&inputs::crd(0, CRD_BYTES));
    charts.publish("c0", "2.0.0", &[("crds/crd.yaml", &breaking)]);
    pin(0, "2.0.0");

    let check = |arguments: &[&str]| -> Invocation {
        let helm = std::path::PathBuf::from(tool("helm")).with_file_name("");
        let settings = [
            format!("--chdir={}", fleet.display()),
            format!("XDG_CACHE_HOME={}", scratch.path("cache").display()),
            format!("PATH={}:{}", helm.display(), std::env::var("PATH").unwrap()),
        ];
        let start = [tool("env")].into_iter().chain(settings.map(OsString::from));
        let start = start.chain([program("crdlint").into(), "check".into()]);
        start.chain(arguments.iter().map(OsString::from)).collect()
    };
    let bump = ["--fetch-charts", "--base", "HEAD", "--only-new"];
    let checks = [check(&["--crds", "../crds"]), check(&bump), check(&bump[..3])];
    let [plain, only_new, all] = side_by_side(checks, 21);
    assert_eq!(charts.pulled().len(), CHARTS + 1);
    let work = "a bump among 1,000 objects and 50 charts, with a warm cache";
    for (work, ours) in [(work, only_new), ("the same, without `--only-new`", all)] {
        let ratio = ours.time.div_duration_f64(plain.time);
        println!(
            "| {work} | {ours} | `check --crds` | {plain} | {ratio:.1}× the time | under 3× |"
        );
    }
}
