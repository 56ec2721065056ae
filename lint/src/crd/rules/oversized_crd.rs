//! `oversized-crd`: a CRD is too large for client-side apply, or a chart for its release.

use crdlint_manifest::{Content, Node};
use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::analysis::copies;
use crate::crd::analysis::release_size::{SECRET_BYTES, overflow};
use crate::crd::facts::CrdCopy;
use crate::input::helm::TopChart;
use crate::model::{Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "oversized-crd",
    summary: "A CRD is too large for client-side `kubectl apply`, or a chart's CRDs for a Helm release.",
    why: "Client-side apply stores the whole manifest, as JSON, in an annotation, and an object's annotations may
total 262,144 bytes. `kubectl create`, server-side apply and Helm are not affected. Helm has a limit of its
own: it keeps a release, compressed, in one Secret of 1 MiB. Only the files with CRDs are counted for that.

Either is a warning in the change that crosses the limit, and otherwise a note. So is a CRD beside one that was
too large already, since its users apply server-side.",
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

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let old = copies::by_name(context.base_crds());
    let of_copy = |copy: &CrdCopy| {
        let mut finding =
            finding(copy, old.get(copy.crd.name.as_str()).map_or(&[], Vec::as_slice))?;
        let beside =
            context.base_crds().iter().filter(|it| it.file().parent() == copy.file().parent());
        let mut beside =
            beside.filter(|it| finding.severity > Severity::Note && !it.role.is_snapshot);
        if let Some(other) = beside.find(|it| excess(it).is_some()) {
            finding.excuse(format!("{}, beside it, was too large already", other.crd.name));
        }
        Some(finding)
    };
    let charts = context.head.charts.par_iter().filter_map(|it| chart_finding(context, it));
    context.head.crds.par_iter().filter_map(of_copy).chain(charts).collect()
}

fn excess(copy: &CrdCopy) -> Option<usize> {
    Some(annotation_bytes(copy.document.root())).filter(|&bytes| bytes > MOST_BYTES)
}

/// `old` holds the base's copies of the CRD.
fn finding(copy: &CrdCopy, old: &[&CrdCopy]) -> Option<Finding> {
    let bytes = excess(copy)?;
    let mut before = old.to_vec();
    if old.iter().any(|it| it.document.source.path == copy.document.source.path) {
        before.retain(|it| it.document.source.path == copy.document.source.path);
    }
    let crosses = !before.is_empty() && before.iter().all(|it| excess(it).is_none());
    let (severity, now) = if crosses { (Severity::Warning, "now ") } else { (Severity::Note, "") };
    let message = format!("{} is {now}too large for client-side `kubectl apply`", copy.crd.name);
    let finding = Finding::new(severity, copy.document.place(&["metadata", "name"].into()), message)
        .label(format!("its annotations would take {bytes} bytes, of {MOST_BYTES} allowed"))
        .help(if crosses {
            "shrink it; or first have users install it with `kubectl apply --server-side`, and then release this"
        } else {
            "install it with `kubectl apply --server-side`"
        });
    Some(finding.cause("size").about(copy))
}

fn chart_finding(context: &Context<'_>, chart: &TopChart) -> Option<Finding> {
    let bytes = overflow(chart, &context.head.crds)?;
    let crosses = context.base.is_some_and(|base| {
        base.charts
            .iter()
            .filter(|old| old.name() == chart.name())
            .all(|old| overflow(old, &base.crds).is_none())
    });
    let severity = if crosses { Severity::Warning } else { Severity::Note };
    let message = format!("a release of the chart {} is too large for Helm's Secret", chart.name());
    let finding = Finding::new(severity, chart.document.place(&["name"].into()), message)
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

/// Written without branches, so that it runs many bytes at a time: descriptions are most of a CRD.
fn escape_bytes(text: &str) -> usize {
    let extra = |byte: u8| {
        let short = (byte == b'"') | (byte == b'\\') | (byte < b' ');
        let long = (byte == b'<') | (byte == b'>') | (byte == b'&');
        u32::from(u8::from(short) + 5 * u8::from(long))
    };
    text.bytes().map(extra).sum::<u32>() as usize
}
