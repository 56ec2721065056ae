//! Finds the actions of a Go or Jinja template.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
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

pub(super) struct Action<'t> {
    pub span: Range<usize>,
    pub kind: Kind,
    /// Without its braces and dashes.
    pub code: &'t str,
    /// Its lines hold nothing but actions.
    pub is_alone: bool,
    /// For one that opens a branch, the text of that branch.
    pub body: Range<usize>,
    /// For one that opens a branch, whether an `else` ends it.
    pub has_else: bool,
}

/// The actions of `template`, and its bytes with spaces in their place.
pub(super) fn scan(template: &str) -> (Vec<Action<'_>>, Vec<u8>) {
    let spans = spans(template);
    let mut erased = template.as_bytes().to_vec();
    spans.iter().for_each(|span| erase(&mut erased[span.clone()]));
    let (mut actions, mut open) = (Vec::<Action<'_>>::new(), Vec::new());
    for (span, is_alone) in spans.iter().zip(stand_alone(&erased, &spans)) {
        let code = template.get(span.start + 2..span.end - 2).unwrap_or_default();
        let code = code.trim_matches(['-', '+']).trim();
        let kind = classify(code);
        if matches!(kind, Kind::Else | Kind::End)
            && let Some(opener) = open.pop().and_then(|index: usize| actions.get_mut(index))
        {
            (opener.body.end, opener.has_else) = (span.start, kind == Kind::Else);
        }
        if matches!(kind, Kind::Open | Kind::Define | Kind::Else) {
            open.push(actions.len());
        }
        let body = span.end..template.len();
        actions.push(Action { span: span.clone(), kind, code, is_alone, body, has_else: false });
    }
    (actions, erased)
}

/// The spans of Go's `{{ … }}` and of Jinja's `{% … %}`.
fn spans(text: &str) -> Vec<Range<usize>> {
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

/// Where the first `{{` is that nothing closes.
pub(crate) fn unclosed(text: &str) -> Option<usize> {
    let from = spans(text).last().map_or(0, |span| span.end);
    text[from..].find("{{").map(|at| from + at)
}

/// Up to the first `}}` that is outside a string and a comment. No action has a line of YAML in it.
fn action_length(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 2);
    let starts_with_key = |line: &[u8]| {
        let is_start = |byte: &u8| byte.is_ascii_alphanumeric() || b" -_./".contains(byte);
        let rest = &line[line.iter().take_while(|byte| is_start(byte)).count()..];
        matches!(rest, [b':', b' ' | b'\n' | b'\r', ..])
    };
    loop {
        at += match bytes.get(at..)? {
            [b'}', b'}', ..] => return Some(at + 2),
            [b'\n', line @ ..] if starts_with_key(line) => return None,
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

fn classify(body: &str) -> Kind {
    let word = body.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let assigns =
        body.starts_with('$') && matches!(body.split_whitespace().nth(1), Some(":=" | "="));
    match word {
        "if" | "range" | "with" | "block" | "for" => Kind::Open,
        "define" | "macro" => Kind::Define,
        "else" | "elif" => Kind::Else,
        "end" | "endif" | "endfor" | "endblock" | "endmacro" => Kind::End,
        "fail" | "set" | "raw" | "endraw" => Kind::Silent,
        _ if assigns || body.starts_with("/*") => Kind::Silent,
        _ => Kind::Output,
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

pub(super) fn erase(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
}
