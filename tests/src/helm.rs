//! Runs Helm on credhook's chart.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::{Scratch, documents, find_tool, repository, skip};

/// The `helm` program.
#[derive(Clone)]
pub struct Helm(PathBuf);

impl Helm {
    /// `None`, after saying so, where there is none.
    pub fn find() -> Option<Self> {
        let found = find_tool("helm");
        if found.is_none() {
            skip("helm is in neither KUBEBUILDER_ASSETS nor PATH; scripts/test installs it");
        }
        found.map(Self)
    }

    /// What a command prints, or else its complaint.
    pub fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(&self.0).args(arguments).current_dir(repository()).output();
        let output = output.expect("helm starts");
        let [printed, complaint] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text).into_owned());
        if output.status.success() { Ok(printed) } else { Err(complaint + &printed) }
    }

    /// Like [`run`](Self::run), with the chart and these values as further arguments.
    pub fn run_on_chart(&self, arguments: &[&str], values: &Value) -> Result<String, String> {
        self.run_on("charts/credhook", arguments, values)
    }

    /// The same, with another chart.
    pub fn run_on(
        &self,
        chart: &str,
        arguments: &[&str],
        values: &Value,
    ) -> Result<String, String> {
        let scratch = Scratch::create();
        let values = scratch.write("values.json", values.to_string());
        let chart = [chart, "--values", values.to_str().expect("a UTF-8 path")];
        self.run(&[arguments, &chart].concat())
    }

    /// The objects of a release, in the order of installing them. Its namespace has its name.
    pub fn render(&self, release: &str, values: &Value) -> Vec<Value> {
        let text = self.run_on_chart(&["template", release, "--namespace", release], values);
        documents(&text.unwrap_or_else(|complaint| panic!("{complaint}")))
    }
}

/// The URL path of an object, for the kinds that the chart has.
pub fn object_path(object: &Value) -> String {
    let text = |value: &Value| value.as_str().expect("a string").to_owned();
    let version = text(&object["apiVersion"]);
    let root = if version == "v1" { "api" } else { "apis" };
    let namespace = object["metadata"].get("namespace");
    let scope = namespace.map(|name| format!("namespaces/{}/", text(name))).unwrap_or_default();
    let plural = (text(&object["kind"]).to_lowercase() + "s").replace("cys", "cies");
    format!("/{root}/{version}/{scope}{plural}/{}", text(&object["metadata"]["name"]))
}
