//! A CRD's metadata, group, scope and names.

use serde_json::Value;

use super::{Problem, Problems};
use crate::checks::Checks;
use crate::format::Uri;
use crate::lazy_path::LazyPath;
use crate::{Api, Crd, Names, Violation, metadata, names};

const APPROVAL: &str = "api-approved.kubernetes.io";

pub(super) fn check(crd: &Crd, problems: &mut Problems) {
    let spec = LazyPath::Root.key("spec");
    let group = |group: &str| {
        names::subdomain(group).or((!group.contains('.')).then_some("must have a dot in it"))
    };
    problems.name(&spec.key("group"), "`group`", &crd.group, group);
    problems.choice(&spec.key("scope"), "`scope`", &crd.scope, &["Namespaced", "Cluster"]);
    check_names(&crd.names, &spec.key("names"), problems);
    check_metadata(crd, problems);
    if crd.api == Api::V1 {
        check_approval(crd, problems);
    }
}

fn check_names(given: &Names, at: &LazyPath, problems: &mut Problems) {
    problems.name(&at.key("plural"), "`plural`", &given.plural, names::identifier);
    problems.name(&at.key("kind"), "`kind`", &given.kind, names::kind);
    // These two default to forms of the kind, and would repeat its fault.
    if names::kind(&given.kind).is_none() {
        problems.name(&at.key("singular"), "`singular`", &given.singular, names::identifier);
        let list_kind = |name: &str| {
            names::kind(name).or((name == given.kind).then_some("must differ from `kind`"))
        };
        problems.name(&at.key("listKind"), "`listKind`", &given.list_kind, list_kind);
    }
    for (key, what, list) in [
        ("shortNames", "a short name", &given.short_names),
        ("categories", "a category", &given.categories),
    ] {
        for (index, name) in list.iter().enumerate() {
            problems.name(&at.key(key).index(index), what, name, names::identifier);
        }
    }
}

fn check_metadata(crd: &Crd, problems: &mut Problems) {
    let at = LazyPath::Root.key("metadata");
    let expected = format!("{}.{}", crd.names.plural, crd.group);
    if crd.name != expected && !crd.names.plural.is_empty() && !crd.group.is_empty() {
        let message = format!("`name` must be the plural and the group, {expected:?}");
        problems.add(&at.key("name"), message);
    }
    let mut decoded = crd.metadata.clone();
    metadata::decode(&mut decoded, &at);
    let Value::Object(mut fields) = decoded else { return };
    // The server clears the namespace of anything cluster-scoped.
    fields.shift_remove("namespace");
    let mut checks = Checks::default();
    metadata::check_root(&fields.into(), &mut checks);
    let is_news =
        |violation: &Violation| crd.name == expected || violation.path != at.key("name").path();
    problems.0.extend(checks.violations.into_iter().filter(is_news).map(in_metadata));
}

pub(super) fn in_metadata(Violation { path, message, .. }: Violation) -> Problem {
    Problem { message: format!("{path} {message}"), path, help: None }
}

fn check_approval(crd: &Crd, problems: &mut Problems) {
    let domain = format!(".{}", crd.group);
    let approval = crd.metadata["annotations"][APPROVAL].as_str().unwrap_or_default();
    let is_approved = approval.starts_with("unapproved")
        || Uri::parse(approval).is_some_and(|uri| !uri.host.is_empty());
    if (domain.ends_with(".k8s.io") || domain.ends_with(".kubernetes.io")) && !is_approved {
        problems.add_with_help(
            &LazyPath::Root.key("metadata").key("annotations").key(APPROVAL),
            format!("the group {} belongs to Kubernetes, so it needs a valid `{APPROVAL}` annotation", crd.group),
            "set it to the URL of the approving pull request, or to a reason that starts with \"unapproved\"; \
             or use a group of your own",
        );
    }
}
