//! `crdlint check --fetch-charts` with the real Helm, a chart repository and a real OCI registry.

use std::fs;
use std::net::TcpStream;
use std::process::Command;

use cluster_tests::{
    ChartRepository, Daemon, Helm, Scratch, crd_of, find_tool, free_port, items, object_of,
    program, served, skip,
};
use serde_json::{Value, json};

const PRUNED: &str = "error pruned-field widget.yaml";
const REMOVED: &str = "warning crd-removed widget.yaml";
const UNCHECKED: &str = "warning unchecked-change release.yaml";
const SWITCHED: &str = "{{- if .Values.crds }}\nCRD\n{{- end }}";

fn crd(kind: &str, fields: &[&str]) -> String {
    let fields: Value = fields.iter().map(|&field| (field, json!({"type": "string"}))).collect();
    let v1 = served("v1", true, &object_of(json!({"spec": object_of(fields)})));
    crdlint_manifest::to_yaml(&crd_of(kind, "acme.io", "Namespaced", &[v1]))
}

fn object(kind: &str, field: &str) -> String {
    format!(
        "{{apiVersion: acme.io/v1, kind: {kind}, metadata: {{name: mine}}, spec: {{{field}: a}}}}"
    )
}

fn flux(kind: &str, name: &str, spec: &str) -> String {
    let group = match kind {
        "HelmRelease" => "helm",
        "Kustomization" => "kustomize",
        _ => "source",
    };
    format!(
        "---\napiVersion: {group}.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"
    )
}

fn application(spec: &str) -> String {
    format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: a}}, spec: {{{spec}}}}}"
    )
}

/// With its HelmRepository. `VERSION` stands for the version.
fn release(url: &str, chart: &str, more: &str) -> String {
    let source = format!("sourceRef: {{kind: HelmRepository, name: {chart}}}");
    let spec = format!("chart: {{spec: {{chart: {chart}, version: 'VERSION', {source}}}}}, {more}");
    flux("HelmRepository", chart, &format!("url: '{url}'")) + &flux("HelmRelease", chart, &spec)
}

/// A git repository with a Widget, and a home of its own. The chart `widgets` loses that Widget's
/// field in 2.0.0, and its kind in 3.0.0.
struct Fleet {
    home: Scratch,
    charts: ChartRepository,
}

impl Fleet {
    fn start() -> Option<Self> {
        let fleet = Self { home: Scratch::create(), charts: ChartRepository::start(Helm::find()?) };
        for (version, kind, fields) in [
            ("1.0.0", "Widget", &["colour", "size"][..]),
            ("1.1.0", "Widget", &["colour"]),
            ("2.0.0", "Widget", &["size"]),
            ("3.0.0", "Other", &[]),
        ] {
            fleet.charts.publish("widgets", version, &[("crds/crd.yaml", &crd(kind, fields))]);
        }
        fleet.write("widget.yaml", &object("Widget", "colour"));
        fleet.shell("git init -qb main");
        Some(fleet)
    }

    fn write(&self, name: &str, text: &str) {
        self.home.write(&format!("fleet/{name}"), text);
    }

    fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(self.home.path("fleet")).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path(""));
        let output = shell.env("CRDLINT", program("crdlint")).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn commit(&self) {
        self.shell("git add -A; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m base");
    }

    fn check(&self, more: &str) -> Report {
        let check =
            "$CRDLINT check --base HEAD --only-new --fetch-charts --fail-on never --format json";
        Report(serde_json::from_str(&self.shell(&format!("{check} {more}"))).unwrap())
    }

    /// Commits `file` at the first version, and checks it at the second.
    fn bump(&self, file: &str, text: &str, [old, new]: [&str; 2]) -> Report {
        self.write(file, &text.replace("VERSION", old));
        self.commit();
        self.write(file, &text.replace("VERSION", new));
        self.check("")
    }

    fn bump_release(&self, text: &str) -> Report {
        self.bump("release.yaml", text, ["1.0.0", "2.0.0"])
    }
}

struct Report(Value);

impl Report {
    /// The errors and warnings must be `expected`, and the report must have `words`.
    #[track_caller]
    fn assert(&self, expected: &[&str], words: &str) {
        let blocking = items(&self.0["findings"]).filter(|finding| finding["severity"] != "note");
        let brief = |finding: &Value| {
            ["severity", "rule", "file"].map(|key| finding[key].as_str().unwrap()).join(" ")
        };
        assert_eq!(blocking.map(brief).collect::<Vec<_>>(), expected, "{:#}", self.0);
        assert!(self.0.to_string().contains(words), "{words}: {:#}", self.0);
    }
}

#[test]
fn each_way_to_pin_a_chart_is_followed_and_each_package_is_pulled_once() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    let plain = release(url, "widgets", "");
    fleet.bump("release.yaml", &plain, ["1.0.0", "1.1.0"]).assert(&[], "");
    assert_eq!(fleet.charts.pulled(), ["widgets-1.0.0.tgz", "widgets-1.1.0.tgz"]);

    let source = format!("{{repoURL: '{url}', chart: widgets, targetRevision: VERSION}}");
    let chart = "chart: widgets, version: VERSION, sourceRef: {kind: HelmRepository, name: a}";
    let variable =
        "sourceRef: {kind: GitRepository, name: own}, postBuild: {substitute: {WIDGETS: VERSION}}";
    for text in [
        plain.clone(),
        flux("HelmRepository", "a", &format!("url: '{url}/'"))
            + &flux("HelmChart", "a", chart)
            + &flux("HelmRelease", "a", "chartRef: {kind: HelmChart, name: a}"),
        plain.replace("VERSION", "${WIDGETS}") + &flux("Kustomization", "a", variable),
        application(&format!("source: {source}")),
        application(&format!("sources: [{{repoURL: '{url}', path: a}}, {source}]")),
    ] {
        fleet.bump_release(&text).assert(&[PRUNED], "chart widgets 2.0.0");
    }
    assert_eq!(fleet.charts.pulled(), ["widgets-2.0.0.tgz"]);
    fleet.bump("release.yaml", &plain, ["1.0.0", "3.0.0"]).assert(&[REMOVED], "");
    fleet.write(".crdlint.toml", "fetch-charts = true");
    fleet.shell("$CRDLINT check --base HEAD | grep -q crd-removed; $CRDLINT check --base HEAD --no-fetch-charts");
}

#[test]
fn the_values_of_the_release_decide_its_crds() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    let insists =
        r#"{{ if not (.Capabilities.APIVersions.Has "acme.io/v9") }}{{ fail "no" }}{{ end }}"#;
    for (version, field) in [("1.0.0", "colour"), ("2.0.0", "size")] {
        let template = SWITCHED.replace("CRD", &crd("Widget", &[field]));
        let files = [
            ("templates/crd.yaml", &*template),
            ("on.yaml", "crds: true"),
            ("templates/a.yaml", insists),
        ];
        fleet.charts.publish("switched", version, &files);
    }
    let with = |more: &str| release(url, "switched", more);
    let argo = |helm: &str| {
        let source = format!(
            "{{repoURL: '{url}', chart: switched, targetRevision: VERSION, helm: {{{helm}}}}}"
        );
        application(&format!(
            "sources: [{source}, {{repoURL: 'https://example.com/fleet', ref: mine}}]"
        ))
    };
    fleet.write("on.yaml", "crds: true");
    fleet.write(
        "flag.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: flag}, data: {flag: 'true'}}",
    );
    fleet.write(
        "kustomization.yaml",
        "configMapGenerator: [{name: made, files: [values.yaml=on.yaml]}]",
    );
    let from_map = "valuesFrom: [{kind: ConfigMap, name: made}]";
    for text in [
        with("values: {crds: true}"),
        with(from_map),
        with(
            "values: {crds: false}, valuesFrom: [{kind: ConfigMap, name: flag, valuesKey: flag, targetPath: crds}]",
        ),
        with("").replace("version:", "valuesFiles: [on.yaml], version:"),
        argo("values: 'crds: false', valuesObject: {crds: true}"),
        argo("parameters: [{name: crds, value: 'true'}]"),
        argo("valueFiles: [$mine/on.yaml]"),
    ] {
        let report = fleet.bump_release(&text);
        report.assert(&[PRUNED], "");
        assert_eq!(report.0["unknown"], json!([]));
    }
    let restored = "postRenderers: [{kustomize: {patches: [{target: {name: widgets.acme.io}, patch: \
        '[{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/colour, value: {type: string}}]'}]}}]";
    for text in [
        with(""),
        with(&format!("{from_map}, values: {{crds: false}}")),
        release(url, "widgets", "install: {crds: Skip}"),
        release(url, "widgets", restored),
    ] {
        fleet.bump_release(&text).assert(&[], "");
    }

    fleet.shell("ln -sf .git/config on.yaml");
    fleet.bump_release(&with(from_map)).assert(&[PRUNED], "from the ConfigMap made are unknown");

    // A Secret may turn the CRD on, but cannot undo what the release itself turns off.
    let secret = "valuesFrom: [{kind: Secret, name: private}]";
    fleet
        .bump_release(&with(secret))
        .assert(&[PRUNED], "the values from the Secret private are unknown");
    let switch = with(secret)
        .replace("VERSION", "1.0.0")
        .replace("valuesFrom", "values: {crds: VERSION}, valuesFrom");
    fleet.bump("release.yaml", &switch, ["true", "false"]).assert(&[REMOVED], "");
}

#[test]
fn only_a_chart_that_changed_or_that_an_object_needs_is_pulled() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    for (chart, kind) in [("a", "Gadget"), ("b", "Gizmo"), ("sprockets", "Sprocket")] {
        fleet.charts.publish(chart, "1.0.0", &[("crds/crd.yaml", &crd(kind, &["size"]))]);
        fleet.write(&format!("{chart}.yaml"), &release(url, chart, "").replace("VERSION", "1.0.0"));
        fleet.write(&format!("{kind}.yaml"), &object(kind, "size"));
    }
    fleet.bump_release(&release(url, "widgets", "")).assert(&[PRUNED], "");
    assert_eq!(fleet.charts.pulled(), ["widgets-1.0.0.tgz", "widgets-2.0.0.tgz"]);
    for (kind, chart) in [("Sprocket", "sprockets"), ("Gadget", "a")] {
        fleet.commit();
        fleet.write(&format!("{kind}.yaml"), &object(kind, "sise"));
        fleet.check("").assert(&[&format!("error pruned-field {kind}.yaml")], "");
        assert_eq!(fleet.charts.pulled(), [format!("{chart}-1.0.0.tgz")]);
    }
    fleet.shell("$CRDLINT check --fetch-charts --fail-on never");
    assert_eq!(fleet.charts.pulled(), ["b-1.0.0.tgz"]);
}

#[test]
fn a_bump_in_one_cluster_meets_only_the_objects_of_that_cluster() {
    let Some(fleet) = Fleet::start() else { return };
    let text = release(&fleet.charts.url, "widgets", "");
    fleet.shell("rm widget.yaml");
    for (cluster, field) in [("prod", "colour"), ("staging", "size")] {
        let app = |part| flux("Kustomization", part, &format!("path: {part}/{cluster}"));
        fleet.write(&format!("clusters/{cluster}/all.yaml"), &(app("apps") + &app("operators")));
        fleet.write(&format!("apps/{cluster}/widget.yaml"), &object("Widget", field));
        fleet
            .write(&format!("operators/{cluster}/release.yaml"), &text.replace("VERSION", "1.0.0"));
    }
    let bump = |cluster, to| {
        fleet.bump(&format!("operators/{cluster}/release.yaml"), &text, ["1.0.0", to])
    };
    // A lost kind that blocks in one cluster is told of the objects in all.
    let lost = ["prod", "staging"]
        .map(|cluster| format!("warning crd-removed apps/{cluster}/widget.yaml"));
    bump("staging", "3.0.0").assert(&[&lost[0], &lost[1]], "");
    bump("staging", "2.0.0").assert(&[], "");
    bump("prod", "2.0.0").assert(&["error pruned-field apps/prod/widget.yaml"], "");
    fleet.shell("rm apps/staging/widget.yaml");
    fleet.write("apps/staging/other.yaml", &object("Other", "size").replace("size: a", ""));
    fleet.write("operators/prod/release.yaml", &text.replace("VERSION", "1.0.0"));
    bump("staging", "3.0.0").assert(&[], "");
}

#[test]
fn a_bump_to_the_version_of_another_cluster_is_seen() {
    let Some(fleet) = Fleet::start() else { return };
    let plain = release(&fleet.charts.url, "widgets", "");
    let variable = "path: operators, postBuild: {substitute: {V: VERSION}}";
    let source =
        format!("repoURL: '{}', chart: widgets, targetRevision: VERSION", fleet.charts.url);
    let argo = application(&format!("source: {{{source}}}"));
    for text in [plain.clone(), argo, flux("Kustomization", "operators", variable)] {
        if text.contains("postBuild") {
            fleet.write("operators/release.yaml", &plain.replace("VERSION", "${V}"));
        }
        fleet.write("dev/all.yaml", &text.replace("VERSION", "1.0.0"));
        fleet.write("staging/all.yaml", &text.replace("VERSION", "2.0.0"));
        fleet.bump("prod/all.yaml", &text, ["1.0.0", "2.0.0"]).assert(&[PRUNED], "");
    }
}

#[test]
fn a_folder_of_applications_is_a_cluster() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    let text = application(&format!(
        "source: {{repoURL: '{url}', chart: widgets, targetRevision: VERSION}}"
    ));
    fleet.shell("rm widget.yaml");
    for (cluster, field) in [("prod", "colour"), ("staging", "size")] {
        let source = format!("source: {{repoURL: '{url}/fleet', path: apps/{cluster}}}");
        fleet.write(&format!("argo/{cluster}/apps.yaml"), &application(&source));
        fleet.write(&format!("argo/{cluster}/chart.yaml"), &text.replace("VERSION", "1.0.0"));
        fleet.write(&format!("apps/{cluster}/widget.yaml"), &object("Widget", field));
    }
    for _ in ["plain files", "a kustomization"] {
        fleet.write("apps/staging/widget.yaml", &object("Widget", "size"));
        fleet.bump("argo/staging/chart.yaml", &text, ["1.0.0", "2.0.0"]).assert(&[], "");
        fleet.commit();
        fleet.write("apps/staging/widget.yaml", &object("Widget", "colour"));
        fleet.check("").assert(&["error pruned-field apps/staging/widget.yaml"], "");
        fleet.shell(
            "for c in apps/*; do echo 'resources: [widget.yaml]' >$c/kustomization.yaml; done",
        );
    }
}

#[test]
fn applications_in_one_folder_go_to_their_destinations() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    let app = |cluster, source: &str| {
        application(&format!(
            "destination: {{name: {cluster}}}, source: {{repoURL: '{url}', {source}}}"
        ))
    };
    let chart = |cluster| app(cluster, "chart: widgets, targetRevision: VERSION");
    fleet.shell("rm widget.yaml");
    for (cluster, field) in [("prod", "colour"), ("staging", "size")] {
        fleet.write(
            &format!("argo/{cluster}-apps.yaml"),
            &app(cluster, &format!("path: {cluster}")),
        );
        fleet.write(&format!("argo/{cluster}.yaml"), &chart(cluster).replace("VERSION", "1.0.0"));
        fleet.write(&format!("{cluster}/widget.yaml"), &object("Widget", field));
    }
    fleet.write("staging/kustomization.yaml", "resources: [widget.yaml]");
    let bump =
        |cluster| fleet.bump(&format!("argo/{cluster}.yaml"), &chart(cluster), ["1.0.0", "2.0.0"]);
    bump("staging").assert(&[], "");
    bump("prod").assert(&["error pruned-field prod/widget.yaml"], "");
}

#[test]
fn a_bump_outside_the_checked_path_meets_the_objects_in_it() {
    let Some(fleet) = Fleet::start() else { return };
    fleet.shell("mkdir apps; mv widget.yaml apps");
    fleet.bump_release(&release(&fleet.charts.url, "widgets", ""));
    fleet.check("apps").assert(&["error pruned-field apps/widget.yaml"], "");
}

#[test]
fn a_range_that_stays_is_taken_at_its_newest_version() {
    let Some(fleet) = Fleet::start() else { return };
    let template = SWITCHED.replace("CRD", &crd("Widget", &["colour"]));
    fleet.charts.publish("switched", "1.2.0", &[("templates/crd.yaml", &template)]);
    let ranged =
        |chart, more| release(&fleet.charts.url, chart, more).replacen("VERSION", "1.x", 1);
    let edit =
        |values| fleet.bump("release.yaml", &ranged("switched", "values: {crds: VERSION}"), values);
    edit(["a", "b"]).assert(&[], "");
    edit(["true", "false"]).assert(&[REMOVED], "");
    fleet.write("release.yaml", &ranged("widgets", ""));
    fleet.write("other.yaml", &ranged("switched", ""));
    fleet.commit();
    fleet.shell("rm other.yaml");
    fleet.check("").assert(&[], "");
    fleet.write("widget.yaml", &object("Widget", "size"));
    fleet.check("").assert(&[PRUNED], "");
}

#[test]
fn an_edited_object_whose_chart_cannot_be_had_blocks() {
    let Some(fleet) = Fleet::start() else { return };
    let text = release(&fleet.charts.url, "widgets", "");
    fleet.bump("release.yaml", &text, ["9.0.0", "9.0.0"]).assert(&[], "");
    fleet.write("widget.yaml", &object("Widget", "size"));
    fleet
        .check("")
        .assert(&["warning unchecked-change widget.yaml"], "may be in the chart widgets 9.0.0");
    fleet.write("vendor/crd.yaml", &crd("Widget", &["size"]));
    fleet.check("--crds vendor").assert(&[], "");
}

#[test]
fn a_chart_or_a_kustomization_may_pin_a_chart() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    for (file, text) in [
        (
            "a/Chart.yaml",
            format!(
                "{{name: a, version: 1.0.0, dependencies: [{{name: widgets, version: VERSION, repository: '{url}'}}]}}"
            ),
        ),
        (
            "a/kustomization.yaml",
            format!(
                "helmCharts: [{{name: widgets, version: VERSION, repo: '{url}', includeCRDs: true}}]"
            ),
        ),
    ] {
        fleet.bump(file, &text, ["1.0.0", "1.1.0"]).assert(&[], "");
        fleet.bump(file, &text, ["1.0.0", "2.0.0"]).assert(&[PRUNED], "");
        fleet.shell("rm -r a");
    }
    let list =
        format!("dependencies: [{{name: widgets, version: 'VERSION', repository: '{url}'}}]");
    fleet.write(
        "a/Chart.yaml",
        &format!("name: a\nversion: 1.0.0\n{}", list.replace("VERSION", "*")),
    );
    fleet.bump("a/Chart.lock", &list, ["1.0.0", "2.0.0"]).assert(&[PRUNED], "");
}

#[test]
fn a_crd_that_the_cluster_or_a_secret_may_turn_on_counts() {
    let Some(fleet) = Fleet::start() else { return };
    let asks = |api| format!(".Capabilities.APIVersions.Has \"{api}\"");
    for (chart, condition, more) in [
        ("a", asks("apiextensions.k8s.io/v1/CustomResourceDefinition"), ""),
        ("b", asks("cert-manager.io/v1"), ""),
        ("c", ".Values.crds".into(), "valuesFrom: [{kind: Secret, name: private}]"),
    ] {
        let template = SWITCHED
            .replace(".Values.crds", &condition)
            .replace("CRD", r#"{{ .Files.Get "files/crd.yaml" }}"#);
        for (version, field) in [("1.0.0", "colour"), ("2.0.0", "size")] {
            let files =
                [("templates/crd.yaml", &*template), ("files/crd.yaml", &crd("Widget", &[field]))];
            fleet.charts.publish(chart, version, &files);
        }
        fleet.bump_release(&release(&fleet.charts.url, chart, more)).assert(&[PRUNED], "");
    }
}

#[test]
fn a_changed_chart_that_cannot_be_had_blocks_and_says_why() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    fleet.charts.publish(
        "widgets",
        "4.0.0",
        &[("templates/a.yaml", "{{ fail \"needs a licence\" }}")],
    );
    let package = fleet.charts.publish("widgets", "5.0.0", &[]);
    fs::write(&package, "<html>").unwrap();
    fs::write(package.with_file_name("widgets-1.1.0.tgz"), vec![0; 21 << 20]).unwrap();
    for (version, why) in [
        ("9.0.0", "not found"),
        ("2.x", "is a range"),
        ("--help", "not exact"),
        ("4.0.0", "needs a licence"),
        ("5.0.0", "is no chart"),
        ("1.1.0", "limit of 20 MiB"),
    ] {
        fleet
            .bump("release.yaml", &release(url, "widgets", ""), ["1.0.0", version])
            .assert(&[UNCHECKED], why);
    }
    fleet
        .bump("release.yaml", &release(url, "widgets", ""), ["1.x", "1.0.0"])
        .assert(&[UNCHECKED], "no version that you pin now");
    fleet
        .bump_release(&release(url, "../../widgets", ""))
        .assert(&[UNCHECKED], "no name of a chart");
    if cfg!(target_os = "linux") {
        fleet
            .bump(
                "release.yaml",
                &release(&format!("{url}/endless"), "widgets", ""),
                ["1.x", "1.0.0"],
            )
            .assert(&[UNCHECKED], "MiB of memory");
    }
    fleet.write(
        "release.yaml",
        &release(&format!("{url}/silent"), "widgets", "").replace("VERSION", "1.0.0"),
    );
    fleet.check("--fetch-timeout 1").assert(&[UNCHECKED], "past the limit of 1 s");

    // One that stays as it is blocks nothing, and nothing was written beside the cache.
    fleet.bump("release.yaml", &release(url, "widgets", ""), ["2.x", "2.x"]).assert(&[], "");
    assert_eq!(
        fleet.shell("cd; find . -type f ! -path './fleet/*' ! -path './.cache/crdlint/charts/*'"),
        ""
    );
}

#[test]
fn a_private_repository_takes_the_login_that_helm_has() {
    let Some(fleet) = Fleet::start() else { return };
    let url = &fleet.charts.url;
    fleet
        .bump_release(&release(&format!("{url}/private"), "widgets", ""))
        .assert(&[UNCHECKED], "401");
    fleet.shell(&format!("helm repo add mine {url}/private --username ci --password secret"));
    fleet.check("").assert(&[PRUNED], "");
    fleet.bump_release(&release(url, "widgets", "")).assert(&[PRUNED], "");
}

#[test]
fn a_registry_takes_the_login_that_helm_has() {
    let Some(server) = find_tool("docker-registry") else {
        return skip("docker-registry is not on the PATH; scripts/one-node --install gets it");
    };
    let Some(fleet) = Fleet::start() else { return };
    let (host, home) = (format!("127.0.0.1:{}", free_port()), &fleet.home);
    let users =
        home.write("users", "ci:$2y$05$/iNEmCL4p2pvqXQLNpuFYeNG1ZVcTvzR3MPA9ZFf9OJbWD42mp9hW");
    let settings = json!({
        "version": "0.1", "http": {"addr": host}, "storage": {"inmemory": {}},
        "auth": {"htpasswd": {"realm": "test", "path": users}},
    });
    let settings = home.write("registry.json", settings.to_string());
    let mut registry =
        Daemon::start(Command::new(server).arg("serve").arg(settings), &home.path("log"));
    registry.wait_until("the registry listens", |_| TcpStream::connect(&host).ok());
    let login = format!("helm registry login {host} --plain-http --username ci --password secret");
    fleet.shell(&login);
    let digests = [("1.0.0", "colour"), ("2.0.0", "size")].map(|(version, field)| {
        let package = fleet.charts.publish(
            "widgets",
            version,
            &[("crds/crd.yaml", &crd("Widget", &[field]))],
        );
        let push = format!("helm push {} oci://{host}/charts --plain-http 2>&1", package.display());
        fleet.shell(&format!("{push} | grep -o 'sha256:.*'")).trim().to_owned()
    });
    let referred = |key: &str| {
        flux(
            "OCIRepository",
            "a",
            &format!("url: 'oci://{host}/charts/widgets', ref: {{{key}: 'VERSION'}}"),
        ) + &flux("HelmRelease", "a", "chartRef: {kind: OCIRepository, name: a}")
    };
    fleet.shell(&format!("helm registry logout {host}"));
    fleet.bump_release(&referred("tag")).assert(&[UNCHECKED], "credential");
    fleet.shell(&login);
    for text in [
        referred("tag"),
        release(&format!("oci://{host}/charts"), "widgets", ""),
        application(&format!(
            "source: {{repoURL: '{host}/charts', chart: widgets, targetRevision: VERSION}}"
        )),
        application(&format!(
            "source: {{repoURL: 'oci://{host}/charts/widgets', path: ., targetRevision: VERSION}}"
        )),
    ] {
        fleet.bump_release(&text).assert(&[PRUNED], "");
    }
    fleet
        .bump("release.yaml", &referred("digest"), [&digests[0], &digests[1]])
        .assert(&[PRUNED], "");
}
