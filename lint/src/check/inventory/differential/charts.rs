//! A random chart, with its CRD in itself or in a subchart.

use fastrand::Rng;
use serde_json::json;

use super::{Layout, pick};
use crate::testing::{widget, widget_crd};

const HELPERS: &str = "{{- define \"open\" }}x-kubernetes-preserve-unknown-fields: true{{- end }}
{{- define \"most\" }}9{{- end }}";

pub(super) fn layout(random: &mut Rng) -> Layout {
    let mut values = || {
        let (name, list) = (pick(random, &["", "a", "b"]), vec!["x"; random.usize(..2)]);
        json!({"up": random.bool(), "deep": {"up": random.bool(), "size": random.u8(..3)}, "name": name, "list": list})
    };
    let (own, mut parent) = (values(), json!({"sub": values(), "global": {"up": true}}));
    parent["sub"].as_object_mut().unwrap().retain(|_, _| random.bool());
    let chart = |name| format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    let home = pick(random, &["top", "top/charts/sub"]);
    let fields: String = ["a", "b"]
        .iter()
        .map(|name| format!("  {name}:\n    type: object\n{}", lines(random, 12, 2)))
        .collect();
    let crd = widget_crd(&format!("type: object\nproperties:\n{fields}"));
    let object = widget(&format!(
        "\n  size: 1\n{}",
        lines(random, 4, 2)
            .replace("\n    ", "\n  ")
            .replacen("    ", "  ", 1)
            .replace("indent 4", "indent 2")
    ));
    let mut files = vec![
        ("top/Chart.yaml".into(), chart("top")),
        ("top/values.yaml".into(), parent.to_string()),
        (format!("{home}/Chart.yaml"), chart(home.rsplit('/').next().unwrap())),
        (format!("{home}/values.yaml"), own.to_string()),
        (format!("{home}/templates/_helpers.tpl"), HELPERS.into()),
        (
            format!("{home}/templates/crd.yaml"),
            format!("{{{{- if .Values.name | default \"a\" }}}}\n{crd}{{{{- end }}}}\n"),
        ),
        (format!("{home}/templates/widget.yaml"), object),
    ];
    files.drain(..if home == "top" { 2 } else { 0 });
    files
}

/// Some entries of a map, indented by 4. They end up in `column`.
fn lines(random: &mut Rng, column: usize, depth: usize) -> String {
    let key = format!("k{}", random.u32(..));
    let line = |text: String| format!("    {text}\n");
    let entry = match random.usize(..if depth == 0 { 6 } else { 10 }) {
        0 => line(format!(
            "{key}: {{{{ {} }}}}",
            pick(
                random,
                &[
                    "$.Values.deep.size",
                    "$.Values.up",
                    "$.Values.name | quote",
                    "default 5 $.Values.deep.size",
                    "toJson $.Values.deep",
                    "ternary 1 2 $.Values.up"
                ]
            )
        )),
        1 => {
            line(format!("{key}: x{{{{ if {} }}}}y{{{{ else }}}}z{{{{ end }}}}", condition(random)))
        }
        2 => {
            line(format!("{key}:\n      {{{{- toYaml $.Values.deep | nindent {} }}}}", column + 2))
        }
        3 if random.usize(..3) == 0 => {
            line(format!("{{{{- include \"open\" $ | nindent {column} }}}}"))
        }
        4 if random.usize(..3) == 0 => line(format!("{key}: {{{{ include \"most\" $ }}}}")),
        3..6 => line(format!("{key}: [1, two]")),
        kind => {
            let opening = match kind {
                6 => format!(
                    "with {}",
                    pick(random, &["$.Values.name", "$.Values.deep", "$.Values.none"])
                ),
                7 if random.usize(..3) == 0 => "range $.Values.list".into(),
                _ => format!("if {}", condition(random)),
            };
            let mut text =
                line(format!("{{{{- {opening} }}}}")) + &lines(random, column, depth - 1);
            if opening.starts_with("if") && random.bool() {
                text += &(line(format!("{{{{- else if {} }}}}", condition(random)))
                    + &lines(random, column, depth - 1));
            }
            if random.bool() {
                text += &(line("{{ else }}".into()) + &lines(random, column, depth - 1));
            }
            text + &line("{{- end }}".into())
        }
    };
    if random.usize(..3) == 0 { entry + &lines(random, column, depth) } else { entry }
}

fn condition(random: &mut Rng) -> String {
    let plain = [
        "$.Values.up",
        "$.Values.deep.up",
        "$.Values.deep.size",
        "$.Values.name",
        "$.Values.list",
        "$.Values.none",
        "($.Values.global).up",
    ];
    match random.usize(..16) {
        0 | 1 => format!("not ({})", condition(random)),
        2 | 3 => format!(
            "{} ({}) ({})",
            pick(random, &["and", "or"]),
            condition(random),
            condition(random)
        ),
        4 => format!("{} $.Values.name \"a\"", pick(random, &["eq", "ne"])),
        5 => pick(random, &["empty $.Values.list", "hasKey $.Values.deep \"up\""]).into(),
        6 => pick(
            random,
            &["$.Release.IsUpgrade", "semverCompare \">=1.25\" $.Capabilities.KubeVersion.Version"],
        )
        .into(),
        _ => pick(random, &plain).into(),
    }
}
