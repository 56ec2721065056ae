//! An address as RFC 5322 writes it in a header: `a@b`, `Name <a@b>`, or a group of one.

use crate::pattern::is_match;

fn address() -> String {
    let space = r"[ \t]*";
    let letter = r#"[^\x00-\x20\x7F()<>\[\]:;@\\,".]"#;
    let quoted = r#"(?:[^\x00-\x08\x0A-\x1F\x7F"\\]|\\[^\x00-\x08\x0A-\x1F\x7F])"#;
    let comment = r"\((?:[^()\\]|\\.|\([^()]*\))*\)";
    let gap = format!("(?:[ \t]|{comment})*");
    let dotted = format!(r"{letter}+(?:\.{letter}+)*");
    let ip = r"\[(?:\d+(?:\.\d+){3}|[[:xdigit:]]*:[[:xdigit:]:.]+)\]";
    let plain = format!(r#"{space}(?:{dotted}|"{quoted}+")@{space}(?:{dotted}|{ip})"#);
    let name = format!(r#"(?:{space}(?:{letter}|\.|"{quoted}*"))+{space}"#);
    let mailbox = format!("(?:{plain}|(?:{name}|{space})<{plain}>){gap}");
    format!("^(?:{mailbox}|{name}:{mailbox};{gap})$")
}

pub(super) fn is_address(text: &str) -> bool {
    is_match!(&address(), text)
}
