//! `incomplete-install`: an install lacks a new CRD, the right to use it, or its status subresource.

use crdlint_manifest::Path;
use crdlint_schema::Version;

use crate::crd::Context;
use crate::crd::analysis::copies::by_name;
use crate::crd::analysis::grants::{self, Grants};
use crate::crd::analysis::installs::Home;
use crate::crd::analysis::omissions::{LeftOut, Omissions, Ungranted};
use crate::crd::checks::Check;
use crate::crd::facts::{CrdCopy, Facts};
use crate::model::{About, Example, Finding, Place, Rule, Sample, Severity};

const WIDGETS: Sample = Sample::Crd("widgets.yaml");
const LISTS_ONE: Sample = Sample::File("kustomization.yaml", "resources: [widgets.yaml]");
const GADGETS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
";

pub(super) const RULE: Rule = Rule {
    name: "incomplete-install",
    about: About::Crd,
    summary: "An install lacks a new CRD, the right to use it, or the status subresource that its role grants.",
    why: "Tests run on the generated files, while users install a chart, a kustomize root or a bundle, where the
controller then cannot start. Each of these is a warning in the change that brings it.

- The install has all the CRDs that a new one is kept with, and not the new one. A CRD with a chart or a
  kustomization of its own, or that an overlay adds, is taken to be optional.
- The roles that the install binds grant all the others of the group, and not a CRD that is new or that this
  change grants elsewhere.
- A role may write `/status` of a CRD without that subresource, so each write gets 404. If the schema has no
  `status` either, it is a note.",
    fix: "Add the CRD to the install and to its role, or turn on the subresource.",
    overlaps: Some("capability-removed"),
    example: Example {
        base: &[WIDGETS, LISTS_ONE],
        bad: &[WIDGETS, LISTS_ONE, Sample::File("gadgets.yaml", GADGETS)],
        good: &[WIDGETS, LISTS_ONE],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Inputs(of_new_crds), Check::Side(of_status)];

fn of_new_crds(context: &Context<'_>) -> Vec<Finding> {
    let Omissions { left_out, ungranted, .. } = context.omissions();
    left_out.iter().map(lacks_crd).chain(ungranted.iter().map(lacks_grant)).collect()
}

fn lacks_crd(&LeftOut { crd, home, sibling }: &LeftOut<'_>) -> Finding {
    let name = &crd.crd.name;
    // Many roots may include the one kustomization that is to blame.
    let (place, subject) = match (&sibling.install.listed_at, home) {
        (Some(entry), Home::Root(_)) => (entry.clone(), entry.source.file()),
        _ => (sibling.name_place(), home.to_string()),
    };
    let message = format!("the new CRD {name} is left out of {subject}");
    Finding::new(Severity::Warning, place, message)
        .resource(name)
        .cause(format!("left out of {subject}"))
        .label("it has this one, and all the other siblings")
        .related(crd.name_place(), "the new CRD")
        .help("add it there; if it is optional, or another project's, accept this finding")
}

fn lacks_grant(Ungranted { crd, home, place, example }: &Ungranted<'_>) -> Finding {
    let (name, file) = (&crd.crd.name, place.source.file());
    let message = format!("{name} is left out of the roles in {file}, which grant its siblings");
    let finding = Finding::new(Severity::Warning, place.clone(), message)
        .resource(name)
        .cause(format!("not granted in {file}"))
        .note(format!("no role in {home} grants it, so a controller from there cannot list it"))
        .help(format!(
            "add `{}`, and any subresources that the controller writes; if none reads it, accept this finding",
            crd.crd.names.plural
        ));
    match example {
        Some(place) => finding.related(place.clone(), "this change grants it here"),
        None => finding.related(crd.name_place(), "the new CRD"),
    }
}

/// A role of another install counts only if no copy has the subresource.
fn of_status(facts: &Facts) -> Vec<Finding> {
    // A controller writes the stored version or a later one. The `z` puts v1 after v1beta1.
    let rank = |version: &Version| format!("{}z", version.name);
    let has_it = |copy: &CrdCopy| {
        let mut with_it = copy.crd.versions.iter().filter(|version| version.status_subresource);
        with_it.any(|version| Some(rank(version)) >= copy.crd.storage_version().map(rank))
    };
    if facts.crds.iter().all(has_it) {
        return Vec::new();
    }
    let (all, mut findings) = (grants::of(facts), Vec::new());
    for copies in by_name(&facts.crds).into_values() {
        let has_any = copies.iter().any(|copy| has_it(copy));
        for copy in copies.into_iter().filter(|copy| !has_it(copy)) {
            let counts = |grants: &&Grants<'_>| !has_any || grants.comes_with(copy);
            let grant =
                all.iter().filter(counts).find_map(|grants| grants.writing_status(&copy.crd));
            findings.extend(grant.and_then(|grant| lacks_status(copy, grant)));
        }
    }
    findings
}

fn lacks_status(copy: &CrdCopy, grant: Place) -> Option<Finding> {
    let (crd, version) = (&copy.crd, copy.crd.storage_version()?);
    let has_status = version.keeps(&Path::from(["status"]));
    let severity = if has_status { Severity::Warning } else { Severity::Note };
    let message = format!(
        "a role grants {}/status, and {} has no status subresource",
        crd.names.plural, crd.names.kind
    );
    let finding = Finding::new(severity, copy.document.key_place(&version.subresources_path), message)
        .version(&version.name)
        .cause("no status subresource")
        .related(grant, "granted here")
        .note("a controller's writes to /status get 404")
        .help("add `subresources: {status: {}}` or `+kubebuilder:subresource:status`, or else remove the grant");
    Some(finding.about(copy).only_if_new(vec![format!("{} {has_status}", crd.name)]))
}
