//! Runs the readers and rules over files made for a test.

use std::path::Path;

use super::inventory::{Facts, Inventory, Options, has_reader};
use super::{Linter, Settings, registry};
use crate::gke::facts::{Pool, PoolKind, Scopes};
use crate::input::files::{Files, Filter};
use crate::report::{self, Format, Style};
use crate::triage::config::Config;
use crate::triage::{Judged, Verdict};

/// Files are discovered in a folder, not named.
#[derive(Default)]
pub(crate) struct Check {
    head: Vec<(String, Vec<u8>)>,
    base: Vec<(String, Vec<u8>)>,
    renders: bool,
}

impl Check {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn file(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.head.push((name.to_owned(), content.into()));
        self
    }

    pub fn base(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.base.push((name.to_owned(), content.into()));
        self
    }

    /// As with `--render`.
    pub fn rendered(self) -> Self {
        Self { renders: true, ..self }
    }

    pub fn inventory(&self) -> Inventory {
        self.save_as_seed();
        inventory(&self.head, self.renders)
    }

    /// Gives `scripts/fuzz` these files as one input, when it asks.
    fn save_as_seed(&self) {
        let Some(folder) = std::env::var_os("CRDLINT_FUZZ_SEEDS") else { return };
        // A file made to use up a budget would take most of a fuzzer's time.
        if std::thread::current().name().is_some_and(|test| test.contains("runaway")) {
            return;
        }
        let mut seed = Vec::new();
        for (side, files) in [("head", &self.head), ("base", &self.base)] {
            for (name, content) in files {
                seed.extend([format!("{side}/{name}\n").as_bytes(), content, b"\x0c"].concat());
            }
        }
        let name = format!("{:x}", <sha1::Sha1 as sha1::Digest>::digest(&seed));
        std::fs::write(Path::new(&folder).join(name), seed).unwrap();
    }

    /// Panics if a file was skipped that `unreadable-file` knows nothing of.
    pub fn facts(&self) -> Facts {
        whole(self.inventory()).facts
    }

    /// Each pool as `name: scopes`, with `?` for what is unknown and `default` for what is omitted.
    pub fn pools(&self) -> Vec<String> {
        let line = |pool: &Pool| {
            let scopes = &pool.identity.scopes;
            let mut words: Vec<_> =
                scopes.known().iter().filter_map(|scope| scope.url.rsplit('/').next()).collect();
            match scopes {
                Scopes::Omitted => words.push("default"),
                _ if scopes.complete().is_none() => words.push("?"),
                _ => {}
            }
            let auto = if pool.kind == PoolKind::Declared { "" } else { " (auto)" };
            format!("{}{auto}: {}", pool.name, words.join(" "))
        };
        self.facts().gke.pools.iter().map(line).collect()
    }

    /// What `--verbose` lists as not worked out.
    pub fn unknowns(&self) -> Vec<String> {
        self.facts().gke.unknowns.into_iter().map(|unknown| unknown.message).collect()
    }

    /// The findings of one rule, merged and ordered as in a report.
    pub fn findings(&self, rule: &str) -> Vec<Judged> {
        assert!(registry::find(rule).is_ok(), "there is no rule {rule}");
        let mut findings = self.verdict().findings;
        findings.retain(|finding| finding.rule == rule);
        findings
    }

    /// What `crdlint check --verbose` prints.
    pub fn text(&self) -> String {
        report::render(&self.verdict(), Format::Text, Style { verbose: true, colour: false })
    }

    fn verdict(&self) -> Verdict {
        let base = (!self.base.is_empty()).then(|| whole(inventory(&self.base, self.renders)));
        let linter = Linter {
            settings: &Settings::default(),
            config: &Config::default(),
            only_new: false,
            sees_whole_project: true,
        };
        linter.verdict(&whole(self.inventory()), base.as_ref())
    }

    /// Each finding of one rule as `severity file:line:column message`.
    pub fn lines(&self, rule: &str) -> Vec<String> {
        self.findings(rule)
            .iter()
            .map(|found| format!("{} {} {}", found.severity(), found.place, found.message))
            .collect()
    }
}

fn whole(inventory: Inventory) -> Inventory {
    let unparsed = inventory.facts.crd.unparsed.len();
    assert!(inventory.skipped.len() <= unparsed, "{:?}", inventory.skipped);
    inventory
}

fn inventory(files: &[(String, Vec<u8>)], renders: bool) -> Inventory {
    let folder = tempfile::tempdir().unwrap();
    let cwd = folder.path().canonicalize().unwrap();
    for (name, content) in files {
        std::fs::create_dir_all(cwd.join(name).parent().unwrap()).unwrap();
        std::fs::write(cwd.join(name), content).unwrap();
    }
    let filter = Filter { has_reader, is_excluded: &|_: &Path| false };
    let files = Files::on_disk(&cwd, &[".".into()], &filter).unwrap().unpacked();
    Inventory::of(&files, Options { renders, ..Options::default() }).unwrap()
}

pub(crate) fn indented(text: &str, by: usize) -> String {
    text.trim_matches('\n').lines().map(|line| format!("{:by$}{line}\n", "")).collect()
}

/// A v1 CRD for the kind `Widget` in `example.com/v1`. The schema starts on line 14, indented by 8.
pub(crate) fn widget_crd(schema: &str) -> String {
    let schema = indented(schema, 8);
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: widgets.example.com}}
spec:
  group: example.com
  scope: Namespaced
  names: {{kind: Widget, plural: widgets}}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
{schema}"
    )
}

/// A `Widget` called `w`, whose `spec` key is on line 4.
pub(crate) fn widget(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: w}}\nspec: {spec}\n")
}

/// The Go types of that kind, with these fields in its `spec`.
pub(crate) fn go_types(fields: &str) -> String {
    format!(
        "// +groupName=example.com
package v1

import metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"

type Widget struct {{
    metav1.TypeMeta `json:\",inline\"`
    Spec WidgetSpec `json:\"spec\"`
}}

type WidgetSpec struct {{
{}}}
",
        indented(fields, 4)
    )
}
