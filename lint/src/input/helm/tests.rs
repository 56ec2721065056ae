//! Charts, from their files to the findings. `inventory::differential` holds them to
//! the real Helm.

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
fn an_action_that_is_not_followed_lowers_only_what_it_could_change() {
    let schema = |config: &str, size: &str, more: &str| {
        widget_crd(&format!(
            "type: object\nproperties:\n  config:\n    type: object\n    {config}\n  size:\n    type: integer\n    {size}\n{more}"
        ))
    };
    let include = |column: usize| format!("{{{{- include \"x\" . | nindent {} }}}}", 8 + column);
    let rules = "{{- if .Capabilities.X }}\nx-kubernetes-validations: [{rule: 'true'}]\n{{- end }}";
    for (head, severity) in [
        (schema(&include(4), "", ""), "note"),
        (schema("", &include(4), ""), "error"),
        (schema("", "maximum: {{ include \"x\" . }}", ""), "error"),
        (schema("", "", &include(2)), "error"),
        (schema("", "", rules), "error"),
        (schema("", "", "").replace("storage: true", "storage: {{ include \"x\" . }}"), "error"),
        (schema("", "", "") + "  {{- include \"conversion\" . | nindent 2 }}\n", "error"),
    ] {
        let check = chart("")
            .file("chart/templates/crd.yaml", &*head)
            .base("crd.yaml", schema(OPEN, "", ""));
        assert_eq!(
            check.findings("pruning-regression")[0].severity.to_string(),
            severity,
            "{head}"
        );
        assert!(check.text().contains("only Helm can follow this action; --render does"));
    }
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
fn a_switch_hides_an_object_and_never_a_crd() {
    let behind_switch =
        |text: String| format!("{{{{- if .Values.install }}}}\n{text}{{{{- end }}}}\n");
    let check = chart("install: false").file("chart/templates/w.yaml", behind_switch(widget("{}")));
    let facts = check
        .file("chart/templates/crd.yaml", behind_switch(widget_crd("type: object")))
        .facts()
        .crd;
    assert_eq!((facts.crds.len(), facts.objects.len()), (1, 0));
}

#[test]
fn a_crd_that_only_helm_can_reach_does_not_pass() {
    let helper =
        format!("{{{{- define \"crd\" }}}}\n{}{{{{- end }}}}\n", widget_crd("type: object"));
    let found =
        chart("").file("chart/templates/_crd.tpl", helper).findings("unreadable-file").remove(0);
    assert_eq!(found.severity.to_string(), "warning");
    assert_eq!(found.notes, ["only Helm can follow this template; check it with --render"]);
}

#[test]
fn a_file_under_crds_is_sent_as_it_is() {
    let lines = |name: &str, rule| {
        let crd = widget_crd("type: object")
            .replace("{name:", &format!("{{labels: {{a: {name}}}, name:"));
        chart("").file("chart/crds/crd.yaml", crd).findings(rule).remove(0).notes.join(" ")
    };
    for (name, rule) in
        [("'{{ .Release.Name }}'", "invalid-crd"), ("\n  {{ .Release.Name }}", "unreadable-file")]
    {
        assert!(lines(name, rule).contains("Helm sends a file under crds/ as it is"), "{rule}");
    }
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
