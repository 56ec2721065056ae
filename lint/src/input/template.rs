//! Makes YAML of a Helm template, where little of it is templated.
//!
//! The result has the template's length and line breaks, so every span in it holds for the
//! original.

use std::ops::Range;

use crdlint_manifest::Node;

pub(super) struct Blanked {
    pub text: String,
    pub gaps: Gaps,
}

/// Where the rendered file differs from the blanked one, as offsets in order.
#[derive(Default)]
pub(crate) struct Gaps {
    /// Actions that print something unknown.
    outputs: Vec<usize>,
    /// Actions that may add or remove entries: those that print whole lines, conditions and loops.
    reshapers: Vec<usize>,
    /// The lines that start with `---`.
    separators: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    /// `if`, `range`, `with`.
    Open,
    /// `define`, whose body prints nothing here.
    Define,
    Else,
    End,
    /// A comment or an assignment.
    Silent,
    Output,
}

/// `None` if `template` has no actions.
pub(super) fn blank(template: &str) -> Option<Blanked> {
    let actions = actions(template);
    let mut bytes = template.as_bytes().to_vec();
    actions.iter().for_each(|span| erase(&mut bytes[span.clone()]));
    let alone = stand_alone(&bytes, &actions);

    let mut gaps = Gaps::default();
    let mut depth = 0_usize;
    // The depth of the outermost block that is being left out, and where that began.
    let mut left_out = None;
    for (span, is_alone) in actions.iter().zip(alone) {
        let source = &template[span.clone()];
        let action = classify(source);
        if left_out.is_none() {
            let is_value = !is_alone && action != Action::Silent && !source.contains("nindent");
            if is_value {
                write_placeholder(source, &mut bytes[span.clone()]);
            }
            match action {
                _ if is_value || action == Action::Output => gaps.outputs.push(span.start),
                Action::Open => gaps.reshapers.push(span.start),
                _ => {}
            }
        }
        depth += usize::from(matches!(action, Action::Open | Action::Define));
        match (action, left_out) {
            (Action::Define, None) => left_out = Some((depth, span.start)),
            (Action::Else, None) if is_alone && depth > 0 => left_out = Some((depth, span.start)),
            (Action::End, Some((block, start))) if block == depth => {
                erase(&mut bytes[start..span.start]);
                left_out = None;
            }
            _ => {}
        }
        depth = depth.saturating_sub(usize::from(action == Action::End));
    }
    let text = String::from_utf8(bytes).ok().filter(|_| !actions.is_empty())?;
    gaps.reshapers.extend(gaps.outputs.iter().filter(|&&at| !text[at..].starts_with("$(")));
    gaps.reshapers.sort_unstable();
    gaps.separators = text.match_indices("\n---").map(|(at, _)| at + 1).collect();
    Some(Blanked { text, gaps })
}

/// The spans of Go's `{{ … }}` and of Jinja's `{% … %}`.
fn actions(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find('{').map(|at| from + at) {
        let length = match text.as_bytes().get(start + 1) {
            Some(b'{') => action_length(&text[start..]),
            Some(b'%') => text[start..].find("%}").map(|at| at + 2),
            _ => {
                from = start + 1;
                continue;
            }
        };
        let Some(length) = length else { break };
        from = start + length;
        found.push(start..from);
    }
    found
}

/// Up to the first `}}` that is outside a string and a comment.
fn action_length(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 2);
    loop {
        at += match bytes.get(at..)? {
            [b'}', b'}', ..] => return Some(at + 2),
            [b'/', b'*', ..] => text[at..].find("*/")? + 2,
            [b'`', ..] => text[at + 1..].find('`')? + 2,
            [b'"', rest @ ..] => closing_quote(rest)? + 2,
            _ => 1,
        };
    }
}

fn closing_quote(string: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        match string.get(at)? {
            b'"' => return Some(at),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

fn classify(action: &str) -> Action {
    let body = action.trim_start_matches(['{', '%', '-', '+']).trim_start();
    let word = body.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let assigns =
        body.starts_with('$') && matches!(body.split_whitespace().nth(1), Some(":=" | "="));
    match word {
        "if" | "range" | "with" | "block" | "for" => Action::Open,
        "define" | "macro" => Action::Define,
        "else" | "elif" => Action::Else,
        "end" | "endif" | "endfor" | "endblock" | "endmacro" => Action::End,
        "fail" | "set" | "raw" | "endraw" => Action::Silent,
        _ if assigns || body.starts_with("/*") => Action::Silent,
        _ => Action::Output,
    }
}

/// For each action, whether its lines hold only actions, which `erased` has as spaces.
fn stand_alone(erased: &[u8], actions: &[Range<usize>]) -> Vec<bool> {
    let mut latest = (0, false);
    let is_alone = |span: &Range<usize>| {
        // Actions on one line share an answer, which keeps a long line linear.
        if span.end > latest.0 {
            let start = memchr::memrchr(b'\n', &erased[..span.start]).unwrap_or(0);
            let end =
                memchr::memchr(b'\n', &erased[span.end..]).map_or(erased.len(), |at| span.end + at);
            latest = (end, matches!(erased[start..end].trim_ascii(), [] | [b'#', ..]));
        }
        latest.1
    };
    actions.iter().map(is_alone).collect()
}

fn erase(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
}

/// `{{ .Values.name }}` becomes `$(_.Values.name__)`, which is a plain scalar anywhere.
fn write_placeholder(action: &str, erased: &mut [u8]) {
    let first_line = action.lines().next().unwrap_or_default();
    for (slot, byte) in erased.iter_mut().zip(first_line.bytes()) {
        *slot = if byte.is_ascii_alphanumeric() || byte == b'.' { byte } else { b'_' };
    }
    if let [dollar, open, .., close] = &mut erased[..first_line.len()] {
        (*dollar, *open, *close) = (b'$', b'(', b')');
    }
}

impl Gaps {
    /// Whether something unknown is printed into a part of `root` that `matters`, given the keys
    /// down to it.
    pub fn prints_into(&self, root: Node<'_>, matters: impl Fn(&[&str]) -> bool) -> bool {
        self.within(&self.outputs, root).iter().any(|&offset| matters(&keys_down_to(root, offset)))
    }

    /// Whether `root` may have more or fewer entries than it shows, outside its metadata.
    pub fn reshape(&self, root: Node<'_>) -> bool {
        let is_outside_metadata =
            |&offset: &usize| keys_down_to(root, offset).first() != Some(&"metadata");
        self.within(&self.reshapers, root).iter().any(is_outside_metadata)
    }

    /// Those of `offsets` from the start of `root` to the end of its document.
    fn within<'a>(&self, offsets: &'a [usize], root: Node<'_>) -> &'a [usize] {
        let span = root.span();
        let next = self.separators.partition_point(|&start| start < span.end);
        let end = self.separators.get(next).copied().unwrap_or(usize::MAX);
        let after = &offsets[offsets.partition_point(|&offset| offset < span.start)..];
        &after[..after.partition_point(|&offset| offset < end)]
    }
}

/// The keys of the latest entries that start before `offset`, from `root` down.
fn keys_down_to(root: Node<'_>, offset: usize) -> Vec<&str> {
    let (mut keys, mut node) = (Vec::new(), root);
    loop {
        if let Some((key, value)) = node.pairs().rfind(|(key, _)| key.span().start <= offset) {
            keys.push(key.as_str().unwrap_or_default());
            node = value;
        } else if let Some(item) = node.items().rfind(|item| item.span().start <= offset) {
            node = item;
        } else {
            return keys;
        }
    }
}

#[cfg(test)]
mod tests {
    use crdlint_manifest::Tree;
    use serde_json::{Value, json};

    use super::*;

    fn read(template: &str) -> (Value, bool) {
        let blanked = blank(template).unwrap();
        assert_eq!(blanked.text.len(), template.len());
        let tree = Tree::parse(blanked.text).unwrap();
        let root = tree.documents().next().unwrap();
        (root.to_json(), blanked.gaps.reshape(root))
    }

    #[test]
    fn control_lines_vanish_and_values_become_placeholders() {
        let template = "{{- if .Values.on }}{{/* é }} */}}\n{{- $x := 1 }}\na: {{ \"}}\\\"\" }}\nb: x-{{ .y }}\n{{- end }}\n";
        assert_eq!(read(template), (json!({"a": "$(_________)", "b": "x-$(_.y__)"}), false));
    }

    #[test]
    fn only_the_first_branch_is_kept() {
        let template = "a:\n{{ if .x }}\n- 1\n{{ else }}\n{{ if .y }}\n- {{ .z }}\n{{ end }}\n- 3\n{{ end }}\n- 4\n";
        assert_eq!(read(template), (json!({"a": [1, 4]}), true));
    }

    #[test]
    fn a_gap_counts_after_a_last_letter_of_several_bytes() {
        assert!(read("spec:\n  a: é\n  {{- toYaml . | nindent 2 }}\n").1);
    }

    #[test]
    fn included_labels_do_not_make_a_document_partial() {
        let template = "metadata:\n  labels: {{- include \"l\" . | nindent 4 }}\n    a: b\nspec: {}\n---\n{{ toYaml . }}\n";
        assert_eq!(
            read(template),
            (json!({"metadata": {"labels": {"a": "b"}}, "spec": {}}), false)
        );
        assert!(read("spec:\n  a: 1\n  {{- toYaml . | nindent 2 }}\n").1);
    }
}
