//! Whether a Helm hook applies a chart's `crds/`.

use std::path::Path;

use crdlint_manifest::Node;

use crate::crd::facts::{CrdCopy, Facts};
use crate::input::helm::{TopChart, hook_events};

/// The containers that `chart` runs for this `event`, with its default values.
pub(crate) fn containers<'a>(facts: &'a Facts, chart: &TopChart, event: &str) -> Vec<Node<'a>> {
    let hooks = facts.hooks.iter().filter(|hook| {
        hook.install.is_on_in(chart) && hook_events(&hook.document).any(|own| own == event)
    });
    let pods = hooks.map(|hook| hook.document.root());
    pods.filter_map(|pod| pod.at(&["spec", "template", "spec"]).or(pod.get("spec")))
        .flat_map(|spec| spec.items_at(&["initContainers"]).chain(spec.items_at(&["containers"])))
        .collect()
}

/// Whether `container` gives kubectl the folder `crds`, or the file of `copy`, to apply. A role, or
/// a program of the project's own, does not show what is applied.
pub(crate) fn applies(container: Node<'_>, copy: &CrdCopy) -> bool {
    let parts = container.items_at(&["command"]).chain(container.items_at(&["args"]));
    let mut parts: Vec<_> = parts.filter_map(Node::as_str).collect();
    let is_kubectl = |image: &str| image.split(['/', ':', '@']).any(|part| part == "kubectl");
    if container.get("command").is_none() && container.str_at(&["image"]).is_some_and(is_kubectl) {
        parts.insert(0, "kubectl");
    }
    let script = parts.iter().skip_while(|flag| !["-c", "-ec", "-euc"].contains(flag)).nth(1);
    let script = script.map_or_else(String::new, |script| script.replace("\\\n", " "));
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let commands = lines.flat_map(|line| line.split([';', '&', '|'])).filter_map(shlex::split);
    let mut commands = commands.chain([parts.into_iter().map(str::to_owned).collect()]);
    commands.any(|command| is_apply(&command, copy))
}

fn is_apply(command: &[String], copy: &CrdCopy) -> bool {
    let words: Vec<_> = command.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let is_meant = |path: &str| {
        let path = Path::new(path.trim_end_matches('*'));
        path.ends_with("crds") || path.file_name() == copy.file().file_name()
    };
    words.first().is_some_and(|program| Path::new(program).ends_with("kubectl"))
        && words.iter().any(|verb| ["apply", "replace"].contains(verb))
        && !words.contains(&"--dry-run")
        && words
            .array_windows()
            .any(|&[flag, path]| ["-f", "--filename"].contains(&flag) && is_meant(path))
}
