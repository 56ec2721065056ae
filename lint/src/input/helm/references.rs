//! What a part of a template refers to: variables, helpers and values.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::actions::{Kind, scan};
use super::chart::{Charts, Part};
use crate::input::digest::{Definitions, reachable, words};
use crate::input::files::Files;
use crate::model::Source;

/// For one template, of Helm or of another program.
pub(crate) struct References<'a> {
    /// Where the files that it names are.
    pub folder: PathBuf,
    definitions: Definitions,
    /// Each `with` and `range`, by its body.
    scopes: Vec<(Range<usize>, String)>,
    /// The templates that print a helper of this one.
    callers: Vec<Arc<Source>>,
    values: Option<&'a Value>,
    chart: Option<Arc<Source>>,
}

impl<'a> References<'a> {
    pub fn of(source: &Source, path: &Path, files: &Files, charts: &'a Charts) -> Self {
        let home = charts.around(path);
        let folder = home.map_or_else(|| path.with_file_name(""), |([own, _], _)| own.to_owned());
        let (mut definitions, mut scopes) = (helpers(&source.text), Vec::new());
        let names: Vec<_> = definitions.keys().map(|name| format!("\"{name}\"")).collect();
        for action in scan(&source.text).0 {
            let assigned = action.code.split_once('=').filter(|_| action.kind != Kind::Output);
            for name in assigned.into_iter().flat_map(|(left, _)| words(left)) {
                if name.starts_with('$') || action.code.starts_with("set ") && name != "set" {
                    definitions.entry(name.to_owned()).or_default().push(action.code.to_owned());
                }
            }
            if action.kind == Kind::Open && !action.code.starts_with("if") {
                scopes.push((action.body, action.code.to_owned()));
            }
        }
        let mut callers = Vec::new();
        if let Some(([_, top], _)) = home {
            let (templates, shared) = &*files.parsed_once(top, || templates_of(top, files, charts));
            definitions.extend(shared.clone());
            let calls = |other: &&Arc<Source>| {
                other.member_path() != path && names.iter().any(|name| other.text.contains(name))
            };
            callers.extend(templates.iter().filter(calls).cloned());
        }
        let chart = files.open_for_build(&folder.join(super::CHART_FILE)).ok();
        Self {
            folder,
            definitions,
            scopes,
            callers,
            values: home.and_then(|(_, values)| values),
            chart,
        }
    }

    /// What decides the result of `code`, which stands at `offset` or else is the whole template.
    pub fn inputs(&self, code: &str, offset: Option<usize>) -> Vec<String> {
        let around =
            self.scopes.iter().filter(|(body, _)| offset.is_some_and(|at| body.contains(&at)));
        let callers = self.callers.iter().filter(|_| offset.is_none()).map(|caller| &*caller.text);
        let seeds: Vec<_> = around.map(|(_, code)| code.as_str()).chain(callers).collect();
        let helpers = reachable([&[code], &seeds[..]].concat(), &self.definitions, |text| {
            words(text).collect()
        });
        let texts = || seeds.iter().chain(&helpers).copied();
        let uses = |object| texts().chain([code]).flat_map(move |text| text.split(object).skip(1));
        let values = uses(".Values").filter_map(|rest| {
            let path = rest.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).next()?;
            let fields = path.split('.').filter(|field| !field.is_empty());
            Some(fields.fold(self.values?, |value, field| &value[field]).to_string())
        });
        // In a whole template that is a label, which every release changes.
        let chart =
            self.chart.iter().filter(|_| offset.is_some() && uses(".Chart.").next().is_some());
        let mut inputs: Vec<_> = texts().map(str::to_owned).chain(values).collect();
        inputs.extend(chart.map(|chart| chart.text.to_string()));
        inputs
    }
}

/// The templates of a chart and its subcharts, and the helpers that they share.
fn templates_of(top: &Path, files: &Files, charts: &Charts) -> (Vec<Arc<Source>>, Definitions) {
    let is_template = |path: &&Path| {
        path.starts_with(top) && matches!(charts.part(path), Some(Part::Template(_)))
    };
    let entries = files.entries.iter().map(|entry| entry.path.as_path()).filter(is_template);
    // A helper counts whatever its name, and whether or not it is among the paths being checked.
    let folders = entries
        .clone()
        .flat_map(|path| path.ancestors().take_while(is_template).filter_map(Path::parent));
    let beside = BTreeSet::from_iter(folders).into_iter().flat_map(|folder| files.list(folder));
    let paths: BTreeSet<_> = entries.map(Path::to_owned).chain(beside).collect();
    let templates: Vec<_> =
        paths.iter().filter_map(|path| files.open_for_build(path).ok()).collect();
    let mut shared = Definitions::new();
    for (name, bodies) in templates.iter().flat_map(|template| helpers(&template.text)) {
        shared.entry(name).or_default().extend(bodies);
    }
    (templates, shared)
}

/// The body of each `define` and `macro`.
fn helpers(template: &str) -> Definitions {
    if !template.contains("define ") && !template.contains("macro ") {
        return HashMap::new();
    }
    let defines = scan(template).0.into_iter().filter(|action| action.kind == Kind::Define);
    defines
        .filter_map(|action| {
            Some((
                words(action.code).nth(1)?.to_owned(),
                vec![template.get(action.body)?.to_owned()],
            ))
        })
        .collect()
}
