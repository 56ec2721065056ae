//! Reads a Service's ports, and where `kubectl get service` picks one in JSONPath, a Go template,
//! jq or yq.

use std::collections::HashMap;

use crdlint_manifest::Node;

use super::command::{Command, Program};
use crate::gke::facts::{Facts, Port, PortPick, Service, Text};
use crate::model::Document;

pub(super) const PORTS: &str = "spec.ports";

/// The ports that a script may pick from.
pub(crate) fn service(document: &Document) -> Option<Service> {
    let root =
        Some(document.root()).filter(|_| (document.group(), document.kind()) == ("", "Service"))?;
    let port = |port: Node<'_>| Port {
        name: port.str_at(&["name"]).map(str::to_owned),
        place: document.place_of(port.get("name").unwrap_or(port)),
    };
    let known = |text: &str| Text::from(text).known().map(str::to_owned);
    Some(Service {
        name: known(document.name()?)?,
        namespace: root.str_at(&["metadata", "namespace"]).and_then(known),
        ports: root.at(&["spec", "ports"])?.items().map(port).collect(),
    })
}

pub(super) fn read(commands: &[Command], facts: &mut Facts) {
    let queries: Vec<_> =
        commands.iter().filter_map(|command| Some((queried_service(command)?, command))).collect();
    // Reversed, so that the first of a Service's is kept.
    let named: HashMap<_, _> = queries
        .iter()
        .rev()
        .filter_map(|(service, command)| Some((service, by_name(command)?)))
        .collect();
    for (service, command) in &queries {
        let text = command.whole.text();
        let uses_jq = text.contains("jq ") || text.contains("yq ");
        let namespace = command.value("-n").or(command.value("--namespace"));
        let namespace = namespace.and_then(|word| word.text.known());
        for (at, _) in text.match_indices(PORTS) {
            let Some(IndexPick { index, length, by_name }) =
                by_index(&text[at + PORTS.len()..], uses_jq)
            else {
                continue;
            };
            let start = command.whole.span.start + at;
            facts.port_picks.push(PortPick {
                service: service.clone(),
                namespace: namespace.map(str::to_owned),
                index,
                place: command.whole.source.place(start..start + PORTS.len() + length),
                by_name,
                named_elsewhere: named.get(service).cloned(),
            });
        }
    }
}

/// The Service that the command gets, which is unknown if it selects them by label.
fn queried_service(command: &Command) -> Option<Text> {
    let rest = command.after(&["get"]).filter(|_| command.program == Program::Kubectl)?;
    let (resource, after) = rest.split_first()?;
    let (kind, name) = match resource.text.split_once('/') {
        Some((kind, name)) => (kind, resource.text.part(name)),
        None => (
            &*resource.text,
            after.first().map_or_else(|| Text::value_of("service"), |name| name.text.clone()),
        ),
    };
    matches!(&*kind.to_lowercase(), "svc" | "service" | "services").then_some(name)
}

/// An index that follows `spec.ports`.
struct IndexPick {
    index: usize,
    /// Of its text, with any brackets.
    length: usize,
    /// What to write instead.
    by_name: String,
}

fn by_index(after: &str, uses_jq: bool) -> Option<IndexPick> {
    let start = after.trim_start_matches(['[', '\\', ' ']);
    let rest = start.trim_start_matches(|c: char| c.is_ascii_digit());
    let index = start[..start.len() - rest.len()].parse().ok()?;
    let length = after.len() - rest.trim_start_matches(['\\', ']']).len();
    let by_name = if after.starts_with(' ') {
        r#"{{range .spec.ports}}{{if eq .name "NAME"}}{{.FIELD}}{{end}}{{end}}"#
    } else if uses_jq {
        r#".spec.ports[] | select(.name == "NAME") | .FIELD"#
    } else {
        r#"{.spec.ports[?(@.name=="NAME")].FIELD}"#
    };
    let field = after[length..].trim_start_matches([')', '.']);
    let field =
        field.split(|c: char| !c.is_ascii_alphabetic()).next().filter(|field| !field.is_empty());
    Some(IndexPick { index, length, by_name: by_name.replace("FIELD", field.unwrap_or("port")) })
}

/// The port that the command picks by comparing `.name`.
fn by_name(command: &Command) -> Option<Port> {
    let text = command.whole.text();
    let (_, query) = text.split_once(PORTS)?;
    let (_, compared) =
        query.split_once(".name").filter(|(_, rest)| rest.starts_with([' ', '=']))?;
    let quoted = compared.trim_start_matches([' ', '=', '\\']).strip_prefix(['"', '\''])?;
    let name = quoted.split(['"', '\'', '\\']).next()?;
    let start = command.whole.span.end - quoted.len();
    let place = command.whole.source.place(start..start + name.len());
    Some(Port { name: Some(name.to_owned()).filter(|name| !name.is_empty()), place })
}
