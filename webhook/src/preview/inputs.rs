//! Sorts the documents given to `preview` into those to judge and those that describe the cluster.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use crdlint_manifest::{Error, Lines, Node, Tree, decode};
use serde_json::Value;

use super::described::DescribedCluster;
use crate::files;

/// A pod or a Profile to judge.
pub(super) struct Subject<'a> {
    /// `FILE:LINE`, or `cluster`.
    pub(super) place: String,
    pub(super) title: String,
    pub(super) request: Request<'a>,
    node: Node<'a>,
}

pub(super) enum Request<'a> {
    NewPod { namespace: String },
    OldPod,
    Profile { old: Option<Node<'a>>, user: &'a str },
}

impl Subject<'_> {
    /// That of a new pod.
    pub(super) fn namespace(&self) -> Option<&String> {
        if let Request::NewPod { namespace } = &self.request { Some(namespace) } else { None }
    }

    /// As it would reach the webhook.
    pub(super) fn object(&self) -> Value {
        let mut object = self.node.to_json();
        if matches!(self.request, Request::Profile { .. }) {
            return object;
        }
        drop_nulls(&mut object);
        if let Some(Value::Object(spec)) = object.get_mut("spec") {
            let account = spec.get("serviceAccount").cloned().unwrap_or_else(|| "default".into());
            spec.entry("serviceAccountName").or_insert(account);
        }
        object
    }
}

#[derive(Default)]
pub(super) struct Inputs {
    default_namespace: String,
    pub(super) cluster: DescribedCluster,
    /// How many objects of each kind are neither.
    pub(super) passed_over: BTreeMap<String, usize>,
}

pub(super) fn parse(path: &Path) -> Result<Tree> {
    let tree = decode(files::read(path)?).and_then(|(text, _)| Tree::parse(text));
    tree.map_err(|error| files::fault(path, &error))
}

impl Inputs {
    pub(super) fn new(default_namespace: &str) -> Self {
        Self { default_namespace: default_namespace.to_owned(), ..Self::default() }
    }

    pub(super) fn add_file<'a>(&mut self, path: &Path, tree: &'a Tree) -> Result<Vec<Subject<'a>>> {
        let (lines, mut subjects) = (Lines::new(tree.text()), Vec::new());
        for document in tree.documents() {
            let is_list = text(document, &["kind"]).ends_with("List");
            for node in document.items_at(&["items"]).chain((!is_list).then_some(document)) {
                let place = || format!("{}:{}", path.display(), lines.line(node.span().start));
                subjects.extend(self.add(node, place).map_err(|error| files::fault(path, &error))?);
            }
        }
        Ok(subjects)
    }

    /// Returns an object that is to be judged, and takes note of any other.
    pub(super) fn add<'a>(
        &mut self,
        node: Node<'a>,
        place: impl Fn() -> String,
    ) -> Result<Option<Subject<'a>>, Error> {
        let (subject, namespace) = (self.subject(node, place), self.namespace_of(node));
        if subject.is_none() && !self.cluster.add(node, namespace)? && !node.is_null() {
            *self.passed_over.entry(kind_of(node).into()).or_default() += 1;
        }
        Ok(subject)
    }

    fn subject<'a>(&self, document: Node<'a>, place: impl Fn() -> String) -> Option<Subject<'a>> {
        let review =
            document.get("request").filter(|_| text(document, &["kind"]) == "AdmissionReview");
        let node = review.map_or(Some(document), |review| review.get("object"))?;
        let in_review = |keys: &[&str]| review?.str_at(keys);
        let kind = text(node, &["kind"]);
        let name = node.str_at(&["metadata", "name"]);
        let name = name.unwrap_or_else(|| text(node, &["metadata", "generateName"]));
        if kind == "Profile" && text(node, &["apiVersion"]).starts_with("kubeflow.org/") {
            let old = review.and_then(|review| review.get("oldObject"));
            let user = in_review(&["userInfo", "username"]).unwrap_or_default();
            let request = Request::Profile { old, user };
            return Some(Subject {
                place: place(),
                title: format!("Profile {name}"),
                request,
                node,
            });
        }
        let pod = if kind == "Pod" { node } else { template_of(node)? };
        let namespace =
            in_review(&["namespace"]).map_or_else(|| self.namespace_of(node), Into::into);
        let title = format!("{kind} {namespace}/{name}");
        let is_new = in_review(&["operation"]).is_none_or(|operation| operation == "CREATE");
        let request = if is_new { Request::NewPod { namespace } } else { Request::OldPod };
        Some(Subject { place: place(), title, request, node: pod })
    }

    fn namespace_of(&self, node: Node<'_>) -> String {
        node.str_at(&["metadata", "namespace"]).unwrap_or(&self.default_namespace).into()
    }
}

/// For a review, the kind of its object.
fn kind_of(node: Node<'_>) -> &str {
    let kind = node.str_at(&["request", "object", "kind"]).or_else(|| node.str_at(&["kind"]));
    kind.unwrap_or("(no kind)")
}

fn template_of(workload: Node<'_>) -> Option<Node<'_>> {
    let places: [&[&str]; 3] =
        [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"], &["template"]];
    let mut templates = places.into_iter().filter_map(|keys| workload.at(keys));
    templates.find(|template| template.at(&["spec", "containers"]).is_some())
}

/// The API server reads a null as an absent field. The parser has bounded the depth.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn text<'a>(node: Node<'a>, keys: &[&str]) -> &'a str {
    node.str_at(keys).unwrap_or_default()
}
