//! What kubectl accepts and YAML forbids, and how to get the parser past it.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::ErrorKind;

/// Joined files leave a byte order mark beside a `---`. Each becomes spaces at the end of the line
/// above, so that all else keeps its offset and its column.
pub(crate) fn without_inner_marks(source: &str) -> Cow<'_, str> {
    const MARK: &str = "\u{feff}";
    let mut text = Cow::Borrowed(source);
    for at in memchr::memmem::find_iter(source.as_bytes(), MARK) {
        let Some(above) = source[..at].strip_suffix('\n') else { continue };
        let (above, end) = (above.strip_suffix('\r').unwrap_or(above), at + MARK.len());
        let line_above = above.rsplit('\n').next().unwrap_or_default();
        if line_above.starts_with("---") || source[end..].starts_with("---") {
            let line_break = &source[above.len()..at];
            text.to_mut().replace_range(above.len()..end, &format!("   {line_break}"));
        }
    }
    text
}

/// The bytes to overwrite so that the parser gets past `error`, and what to overwrite them with.
pub(crate) fn workaround(
    text: &str,
    error: &ErrorKind,
    at: usize,
) -> Option<(Range<usize>, &'static str)> {
    let (before, rest) = text.split_at_checked(at)?;
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    match error {
        ErrorKind::CommentNotSeparated
        | ErrorKind::InvalidTrailingSingleQuotedScalar
        | ErrorKind::InvalidTrailingDoubleQuotedScalar
            if rest.starts_with('#') =>
        {
            Some((at..at + rest.find(['\r', '\n']).unwrap_or(rest.len()), " "))
        }
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => {
            Some((at..at + 1, "x"))
        }
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => {
            let line = &text[line_start..];
            let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
            (indent.contains('\t') && continues_flow(&text[..line_start], &line[indent.len()..]))
                .then_some((line_start..line_start + indent.len(), " "))
        }
        _ => None,
    }
}

/// Whether a line that starts with `rest` is inside brackets, where tabs may indent.
fn continues_flow(before: &str, rest: &str) -> bool {
    before.trim_end().ends_with(['[', '{', ',']) || rest.starts_with([']', '}', ','])
}
