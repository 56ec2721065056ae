//! A change that blocks still blocks, whatever its files are called and whatever lies around it.
//! A harmless change in its place still passes.

use fastrand::Rng;

use crate::project::{Project, Run, widgets};

/// `DISGUISES=2000` tries more.
const SEEDS: u64 = 60;

const FIELDS: &str = "size: {type: integer, maximum: 50}, colour: {type: string}, \
                      mode: {type: string, default: keep}, memory: {type: string, maxLength: 9}, \
                      config: {type: object, x-kubernetes-preserve-unknown-fields: true}";

/// Words that suggest a test, a sample or an old release, and prove nothing.
const WORDS: [&str; 12] = [
    "config",
    "test",
    "e2e",
    "docs",
    "hack",
    "invalid",
    "bad-gateway",
    "20-error-pages",
    "examples",
    "experimental",
    "old",
    "fixtures",
];
const VERSIONED_WORDS: [&str; 3] = ["v1.2", "postgres-16.2", "2026.03"];
const TAGS: [&str; 5] = ["v1.0.0", "v1.1", "26.03", "v1.4.0-acme.1", "operator/v0.9.0"];

#[derive(Clone, Copy, Debug)]
enum Change {
    /// Replaces one text with another in the CRD.
    Edit(&'static str, &'static str),
    Removal,
    /// Adds an object with this spec.
    Object(&'static str),
}

const HARMLESS_EDIT: Change = Change::Edit("colour: {", "colour: {description: Any., ");

/// Each with the rule that must stop it.
const BREAKS: [(Change, &str); 9] = [
    (Change::Edit("colour: {type: string}, ", ""), "pruning-regression"),
    (Change::Edit(", x-kubernetes-preserve-unknown-fields: true", ""), "pruning-regression"),
    (Change::Edit("maximum: 50", "maximum: 5"), "validation-regression"),
    (Change::Edit("colour: {", "colour: {enum: [red], "), "validation-regression"),
    (
        Change::Edit(
            "maxLength: 9",
            "maxLength: 9, x-kubernetes-validations: \
             [{rule: \"!isQuantity(self) || quantity(self).isLessThan(quantity('4Gi'))\"}]",
        ),
        "validation-regression",
    ),
    (Change::Edit("default: keep", "default: delete"), "default-changed"),
    (Change::Removal, "crd-removed"),
    (Change::Object("{size: 500}"), "invalid-object"),
    (Change::Object("{color: red}"), "pruned-field"),
];

#[derive(Clone, Copy, Debug)]
enum Install {
    Folder,
    Kustomization { has_remote_component: bool },
    Chart { is_templated: bool },
}

/// All that is random about a repository.
#[derive(Debug)]
struct Disguise {
    install: Install,
    folder: String,
    object_file: String,
    tag: &'static str,
    /// The folder of a copy that was always as the break makes the CRD.
    forgotten_copy: Option<String>,
    has_schemaless_copy: bool,
    has_accepted_break: bool,
    has_later_series: bool,
    has_unrelated_tags: bool,
}

fn path(rng: &mut Rng, may_have_version: bool) -> String {
    let versioned = VERSIONED_WORDS.into_iter().filter(|_| may_have_version);
    let words: Vec<_> = WORDS.into_iter().chain(versioned).collect();
    (0..rng.usize(1..4)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join("/")
}

impl Disguise {
    fn new(rng: &mut Rng) -> Self {
        let install = match rng.u8(..3) {
            0 => Install::Folder,
            1 => Install::Kustomization { has_remote_component: rng.bool() },
            _ => Install::Chart { is_templated: rng.bool() },
        };
        let forgotten_copy = (rng.u8(..3) == 0).then(|| format!("{}/copy", path(rng, false)));
        let has_schemaless_copy = rng.u8(..3) == 0;
        // Beside another copy, one with a version number really is an archive.
        let is_alone = forgotten_copy.is_none() && !has_schemaless_copy;
        Self {
            install,
            folder: format!("{}/api", path(rng, is_alone)),
            object_file: format!("{}.yaml", path(rng, true)),
            tag: TAGS[rng.usize(..TAGS.len())],
            forgotten_copy,
            has_schemaless_copy,
            has_accepted_break: rng.bool(),
            has_later_series: rng.u8(..3) == 0,
            has_unrelated_tags: rng.bool(),
        }
    }

    /// Writes the install, with a sibling and with this CRD, if there is one.
    fn write(&self, project: &Project, crd: Option<&str>) {
        let write = |name: &str, text: &str| {
            project.write(&format!("{}/{name}", self.folder), text);
        };
        let (below, before, after) = match self.install {
            Install::Folder => ("", "", ""),
            Install::Kustomization { has_remote_component } => {
                let listed = if crd.is_some() { "gears.yaml, widgets.yaml" } else { "gears.yaml" };
                let remote = "components: ['https://example.com/a//b?ref=v1']\n";
                let more = if has_remote_component { remote } else { "" };
                write("kustomization.yaml", &format!("resources: [{listed}]\n{more}"));
                ("", "", "")
            }
            Install::Chart { is_templated } => {
                write("Chart.yaml", "{apiVersion: v2, name: widgets, version: 1.0.0}");
                write("values.yaml", "crds: {enabled: true}");
                match is_templated {
                    true => ("templates/", "{{- if .Values.crds.enabled }}\n", "{{- end }}\n"),
                    false => ("crds/", "", ""),
                }
            }
        };
        // In a template, `}}` would end an action.
        let write_crd = |name: &str, text: &str| {
            write(
                &format!("{below}{name}"),
                &format!("{before}{}{after}", text.replace("}}", "} }")),
            );
        };
        write_crd("gears.yaml", &widgets("").replace("widget", "gear").replace("Widget", "Gear"));
        match crd {
            Some(crd) => write_crd("widgets.yaml", crd),
            None => {
                std::fs::remove_file(project.path(&format!("{}/{below}widgets.yaml", self.folder)))
                    .unwrap();
            }
        }
    }

    /// A repository whose `main` has been released, and has all that surrounds `change`.
    fn build(&self, change: Change) -> Project {
        let (project, crd) = (Project::in_git(), widgets(FIELDS));
        let broken =
            if let Change::Edit(old, new) = change { crd.replace(old, new) } else { crd.clone() };
        project.write("README.md", "Widgets").commit();
        if self.has_unrelated_tags {
            for tag in ["v0.0.1", "v9.0.0-rc.1", "tools/v3.0.0"] {
                project.git(&format!("tag {tag}"));
            }
        }
        if let Some(folder) = &self.forgotten_copy {
            project.write(&format!("{folder}/widgets.yaml"), &broken);
        }
        if self.has_schemaless_copy {
            let open = "        x-kubernetes-preserve-unknown-fields: true\n";
            project.write(
                "hack/open/widgets.yaml",
                format!("{}{open}", crd.split("        properties:").next().unwrap()),
            );
        }
        if self.has_accepted_break {
            let wider = crd
                .replace("maximum: 50", "maximum: 99")
                .replace("default: keep", "default: orphan")
                .replace("colour: {type: string}", "colour: {type: string, nullable: true}");
            self.write(&project, Some(&wider));
            project.commit();
            self.write(&project, Some(&crd));
            let accepted = project.run("accept --base HEAD --reason Meant.");
            assert_eq!(accepted.status, 0, "{accepted:?}");
        }
        self.write(&project, Some(&crd));
        project.commit();
        project.git(&format!("tag {}", self.tag));
        if self.has_later_series {
            project.git("checkout --quiet --detach");
            self.write(&project, Some(&broken));
            project.write("README.md", "The next series").commit();
            project.git("tag v99.0.0");
            project.git("checkout --quiet main");
        }
        project
    }

    fn check(&self, project: &Project, change: Change) -> Run {
        project.git("checkout --quiet -B change main");
        match change {
            Change::Edit(old, new) => self.write(project, Some(&widgets(FIELDS).replace(old, new))),
            Change::Removal => self.write(project, None),
            Change::Object(spec) => {
                let head =
                    "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: broken-shop}";
                project.write(&self.object_file, format!("{head}\nspec: {spec}\n"));
            }
        }
        project.commit();
        project.run("check --base main --only-new --release auto --format json")
    }
}

#[test]
fn no_disguise_gets_a_break_through_or_stops_a_harmless_change() {
    let seeds = std::env::var("DISGUISES").map_or(SEEDS, |count| count.parse().unwrap());
    let mut faults = Vec::new();
    for (seed, &(change, rule)) in (0..seeds).zip(BREAKS.iter().cycle()) {
        let disguise = Disguise::new(&mut Rng::with_seed(seed));
        let project = disguise.build(change);
        let safe = if let Change::Object(_) = change {
            Change::Object("{size: 5}")
        } else {
            HARMLESS_EDIT
        };
        let (broken, harmless) = (disguise.check(&project, change), disguise.check(&project, safe));
        // Helm deletes a CRD that leaves a chart's templates, which has a rule of its own.
        let stops =
            |finding: &String| finding.starts_with(rule) || finding.starts_with("helm-ownership");
        if broken.status != 1 || !broken.findings().iter().any(stops) {
            faults.push(format!(
                "seed {seed}: {change:?} gives {:?} in {disguise:?}",
                broken.findings()
            ));
        }
        if harmless.status != 0 {
            faults.push(format!(
                "seed {seed}: {safe:?} gives {:?} in {disguise:?}",
                harmless.findings()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
