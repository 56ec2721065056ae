//! What is read from a chart. `differential` holds it to the real Helm.

use serde_json::{Value, json};

use crate::testing::{Check, widget, widget_crd};

const CHART: &str = "apiVersion: v2\nname: widgets\nversion: 1.0.0\n";
const OPEN: &str = "x-kubernetes-preserve-unknown-fields: true";

fn chart(values: &str) -> Check {
    Check::new().file("chart/Chart.yaml", CHART).file("chart/values.yaml", values)
}

/// The `spec` of a Widget, and each place that is in doubt.
fn spec(values: &str, template: &str) -> (Value, Vec<String>) {
    let object = chart(values)
        .file("chart/templates/w.yaml", widget(template))
        .facts()
        .crd
        .objects
        .remove(0);
    let doubts = object.doubts.iter().map(|doubt| doubt.at.to_string());
    (object.document.root().to_json()["spec"].take(), doubts.collect())
}

#[test]
fn values_decide_conditions_and_fill_in_what_is_plain() {
    let values = "{up: true, down: false, name: a-long-enough-name-to-outgrow-its-action, size: 3, map: {k: v}}";
    for (template, expected) in [
        ("{{ .Values.name }}-x", json!("a-long-enough-name-to-outgrow-its-action-x")),
        ("{{ .Values.size | quote }}", json!("3")),
        ("{{ default 7 .Values.none }}", json!(7)),
        ("a{{ if .Values.down }}b{{ else if eq .Values.size 3 }}c{{ end }}d", json!("acd")),
        ("{{- toYaml .Values.map | nindent 2 }}", json!({"k": "v"})),
        (
            "\n{{- with .Values.map }}\n  a: {{ .k }}\n  b: {{ $.Values.up }}\n{{- end }}",
            json!({"a": "v", "b": true}),
        ),
        (
            "\n{{- $x := not .Values.up }}\n{{- if or $x .Values.down }}\n  a: 1\n{{- end }}\n  b: 2",
            json!({"b": 2}),
        ),
        (
            "\n{{- if and (lookup 1) .Values.down }}\n  a: 1\n{{- end }}\n  b: {{ \"}}\" | quote }}",
            json!({"b": "}}"}),
        ),
        ("1\n---\n{{- if .Values.up -}}\napiVersion: v1\nb: {{ 1 }}\n{{- end }}", json!(1)),
    ] {
        assert_eq!(spec(values, template), (expected, vec![]), "{template}");
    }
}

#[test]
fn an_undecided_condition_goes_one_way_and_leaves_its_own_entries_in_doubt() {
    let template = "
  {{- if .Release.IsUpgrade }}
  a: 1
  {{- end }}
  {{- if not .Release.IsUpgrade }}
  b: 2
  {{- end }}
  c:
    d: {{ include \"d\" . }}
    {{- include \"more\" . | nindent 4 }}";
    let (spec, doubts) = spec("", template);
    assert_eq!((&spec["a"], &spec["b"]), (&json!(1), &Value::Null));
    assert_eq!(doubts, ["spec.a", "spec.b", "spec.c.d", "spec.c"]);
}

#[test]
fn a_subchart_gets_values_from_its_parent() {
    let crd = widget_crd(&format!(
        "type: object\n{{{{- if and .Values.open .Values.global.open }}}}\n{OPEN}\n{{{{- end }}}}"
    ));
    let is_open = |values| {
        let check =
            chart(values).file("chart/charts/crds/Chart.yaml", CHART.replace("widgets", "crds"));
        let check = check.file("chart/charts/crds/values.yaml", "open: true");
        let copy =
            check.file("chart/charts/crds/templates/crd.yaml", &*crd).facts().crd.crds.remove(0);
        copy.crd.versions[0].pruning().keeps_everything()
    };
    assert_eq!(
        ["global: {open: true}", "{global: {open: true}, crds: {open: false}}", ""].map(is_open),
        [true, false, false]
    );
}

#[test]
fn outside_a_chart_the_first_branch_is_read_and_what_is_missing_proves_nothing() {
    let template =
        "\n  list:\n{% if a %}\n  - 1\n{% else %}\n  - {{ b }}\n{% endif %}\n  - x-{{ é }}";
    let object = Check::new().file("w.yaml", widget(template)).facts().crd.objects.remove(0);
    assert_eq!(object.document.root().to_json()["spec"], json!({"list": [1, "x-$(_____)"]}));
    assert!(object.is_partial);
}

#[test]
fn a_runaway_template_ends() {
    let doubling = "{{- $x = toJson (toJson $x) }}\n".repeat(100);
    let (_, doubts) = spec("", &format!("\n{{{{- $x := \"a\" }}}}\n{doubling}  a: {{{{ $x }}}}"));
    assert_eq!(doubts, ["spec.a"]);
    let deep = widget(&"\n{{ if 1 }}".repeat(10_000));
    assert_eq!(chart("").file("chart/templates/w.yaml", deep).inventory().skipped.len(), 1);
}
