//! `oversized-crd`: a CRD is too large for client-side apply, or a chart for its release.

use std::sync::LazyLock;

use crdlint_manifest::{Content, Node};

use crate::crd::analysis::release_size::{SECRET_BYTES, overflow};
use crate::crd::checks::Check;
use crate::crd::facts::{CrdCopy, Facts};
use crate::input::helm::TopChart;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "oversized-crd",
    about: About::Crd,
    summary: "A CRD is too large for client-side `kubectl apply`, or a chart's CRDs for a Helm release.",
    why: "Client-side apply stores the whole manifest, as JSON, in an annotation, and an object's annotations may
total 262,144 bytes. `kubectl create`, server-side apply and Helm are not affected. Helm has a limit of its
own: it keeps a release, compressed, in one Secret of 1 MiB. Only the files with CRDs are counted for that.

Either is a warning, and blocks only the change that brings it.",
    fix: "Install it with `kubectl apply --server-side`; in Argo CD, set `ServerSideApply=true`. To shrink it, leave
out the descriptions, which controller-gen does with `crd:maxDescLen=0`. In a chart, move the CRDs to the
`crds/` of a subchart, which a release does not keep.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema(
            "
type: object
properties:
  # Ten thousand fields, once the aliases are expanded.
  a: &a {type: object, properties: {a: &s {type: string, description: A name}, b: *s, c: *s, d: *s, e: *s, f: *s, g: *s, h: *s, i: *s, j: *s}}
  b: &b {type: object, properties: {a: *a, b: *a, c: *a, d: *a, e: *a, f: *a, g: *a, h: *a, i: *a, j: *a}}
  c: &c {type: object, properties: {a: *b, b: *b, c: *b, d: *b, e: *b, f: *b, g: *b, h: *b, i: *b, j: *b}}
  d: {type: object, properties: {a: *c, b: *c, c: *c, d: *c, e: *c, f: *c, g: *c, h: *c, i: *c, j: *c}}
",
        )],
        good: &[Sample::Schema("type: object\nx-kubernetes-preserve-unknown-fields: true")],
    },
};

const MOST_BYTES: usize = 256 * 1024;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub(super) const CHECKS: &[Check] =
    &[Check::NewInCrd(|_, copy| Vec::from_iter(of_crd(copy))), Check::Chart(of_chart)];

fn of_crd(copy: &CrdCopy) -> Option<Finding> {
    let bytes = Some(annotation_bytes(copy.document.root())).filter(|&bytes| bytes > MOST_BYTES)?;
    let message = format!("{} is too large for client-side `kubectl apply`", copy.crd.name);
    let finding = Finding::new(Severity::Warning, copy.name_place(), message)
        .label(format!("its annotations would take {bytes} bytes, of {MOST_BYTES} allowed"))
        .help("shrink it, or have its users install it with `kubectl apply --server-side`");
    Some(finding.cause("size"))
}

fn of_chart(chart: &TopChart, facts: &Facts) -> Option<Finding> {
    let bytes = overflow(chart, &facts.crds)?;
    let message = format!("a release of the chart {} is too large for Helm's Secret", chart.name());
    let finding = Finding::new(Severity::Warning, chart.document.place(&["name"].into()), message)
        .label(format!("its CRDs alone would take about {bytes} bytes, of {SECRET_BYTES} allowed"))
        .note("`helm install` and `helm upgrade` are refused")
        .help("leave out the descriptions, or move the CRDs to the crds/ of a subchart");
    Some(finding.resource(chart.name()))
}

/// The size of a CRD's annotations once kubectl has added the manifest to them.
fn annotation_bytes(crd: Node<'_>) -> usize {
    let manifest = LAST_APPLIED.len() + json_bytes(crd) + "\n".len();
    let Some(annotations) = crd.at(&["metadata", "annotations"]) else {
        return manifest + r#""annotations":{},"#.len();
    };
    annotations.entries().fold(manifest, |total, (key, value)| match key {
        // kubectl leaves an earlier copy out of the new one.
        LAST_APPLIED => total - (key.len() + json_bytes(value) + 3),
        _ => total + key.len() + value.as_str().map_or(0, str::len),
    })
}

/// The length of compact JSON as Go writes it.
fn json_bytes(node: Node<'_>) -> usize {
    let enclosed = |bytes_with_commas: usize| bytes_with_commas.max(1) + 1;
    match node.value() {
        Content::Str(text) => text.len() + 2 + escape_bytes(text),
        Content::List => enclosed(node.items().map(|item| json_bytes(item) + 1).sum()),
        Content::Map => {
            enclosed(node.pairs().map(|(key, value)| json_bytes(key) + json_bytes(value) + 2).sum())
        }
        _ => node.to_json().to_string().len(),
    }
}

/// By a table, since descriptions are most of a CRD.
fn escape_bytes(text: &str) -> usize {
    static EXTRA: LazyLock<[u8; 256]> = LazyLock::new(|| {
        std::array::from_fn(|byte| match byte as u8 {
            b'"' | b'\\' | ..b' ' => 1,
            b'<' | b'>' | b'&' => 5,
            _ => 0,
        })
    });
    let extra = &*EXTRA;
    text.bytes().map(|byte| usize::from(extra[usize::from(byte)])).sum()
}
