//! Quotes the source lines of a finding.

use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{Annotation, AnnotationKind, Element, Level, Origin, Snippet};

use crate::model::{Finding, Place, Secrets, Source};
use crate::terminal::{inert, is_active};

/// The most text that one snippet spans. Quoting costs by it, however little is shown.
const WIDEST_WINDOW: usize = 16 << 10;

/// A mark on the first line of a place.
struct Mark<'a> {
    place: Place,
    kind: AnnotationKind,
    label: Option<&'a str>,
}

/// One snippet for each stretch of text that the finding points into, its own first.
pub(super) fn snippets(finding: &Finding, secrets: &Secrets) -> Vec<Element<'static>> {
    let primary = Mark {
        place: finding.place.quotable(),
        kind: AnnotationKind::Primary,
        label: finding.label.as_deref(),
    };
    let mut by_source = vec![vec![primary]];
    for related in finding.related.iter().filter(|related| !related.is_repeat) {
        let mark = Mark {
            place: related.place.quotable(),
            kind: AnnotationKind::Context,
            label: Some(&related.message),
        };
        match by_source.iter_mut().find(|marks| are_close(&marks[0].place, &mark.place)) {
            Some(marks) => marks.push(mark),
            None => by_source.push(vec![mark]),
        }
    }
    by_source.iter().flat_map(|marks| quote(marks, secrets)).collect()
}

/// Marks are quoted together if they may be, or else each alone, or else only named.
fn quote(marks: &[Mark<'_>], secrets: &Secrets) -> Vec<Element<'static>> {
    let source = &marks[0].place.source;
    let may_quote = || secrets.may_quote(&source.path, &source.text[window(marks).1]);
    match marks {
        _ if !is_on_long_line(&marks[0].place) && may_quote() => vec![snippet(marks).into()],
        [only] => point(only),
        _ => marks.chunks(1).flat_map(|alone| quote(alone, secrets)).collect(),
    }
}

fn are_close(one: &Place, other: &Place) -> bool {
    Arc::ptr_eq(&one.source, &other.source)
        && one.span.start.abs_diff(other.span.start) < WIDEST_WINDOW
        && !is_on_long_line(one)
        && !is_on_long_line(other)
}

fn is_on_long_line(place: &Place) -> bool {
    place.source.line_text(place.position().line).len() > WIDEST_WINDOW
}

/// Names a place, and quotes nothing.
fn point(mark: &Mark<'_>) -> Vec<Element<'static>> {
    let (source, position) = (&mark.place.source, mark.place.position());
    let origin = Origin::path(path(source)).section(source.part().map(inert));
    let origin = origin.line(position.line).char_column(position.column);
    let label = mark.label.map(|label| Level::NOTE.no_name().message(inert(label)).into());
    [origin.into()].into_iter().chain(label).collect()
}

fn path(source: &Source) -> String {
    let revision = source.revision.as_ref().map(|revision| format!("{revision}:"));
    inert(&format!("{}{}", revision.unwrap_or_default(), source.file()))
}

/// The line that is shown above the first mark, and all the text that a snippet spans.
fn window(marks: &[Mark<'_>]) -> (Option<usize>, Range<usize>) {
    let source = &marks[0].place.source;
    let line_span = |line| source.lines().span(&source.text, line);
    let lines = marks.iter().map(|mark| mark.place.position().line);
    let parent = parent_line(&marks[0].place).filter(|_| marks[0].kind == AnnotationKind::Primary);
    let first_line = lines.clone().chain(parent).min().unwrap_or(1);
    (parent, line_span(first_line).start..line_span(lines.max().unwrap_or(1)).end)
}

fn snippet(marks: &[Mark<'_>]) -> Snippet<'static, Annotation<'static>> {
    let source = &marks[0].place.source;
    let line_span = |line| source.lines().span(&source.text, line);
    let (parent, window) = window(marks);

    let annotation = |mark: &Mark<'_>| {
        let line = line_span(mark.place.position().line);
        let within = |offset: usize| {
            source.text.floor_char_boundary(offset.clamp(line.start, line.end)) - window.start
        };
        mark.kind
            .span(within(mark.place.span.start)..within(mark.place.span.end))
            .label(mark.label.map(inert))
    };
    let context = parent.map(line_span).map(|line| {
        AnnotationKind::Visible.span(line.start - window.start..line.end - window.start)
    });
    Snippet::source(quotable_text(&source.text[window.clone()]))
        .line_start(source.lines().line(window.start))
        .path(path(source))
        .section(source.part().map(inert))
        .annotations(marks.iter().map(annotation).chain(context))
}

/// The line above, if it is the key that this line belongs to.
fn parent_line(place: &Place) -> Option<usize> {
    let line = place.position().line;
    let (above, own) = (place.source.line_text(line - 1), place.source.line_text(line));
    let indent = |text: &str| text.len() - text.trim_start().len();
    let is_key = line > 1 && above.len() <= WIDEST_WINDOW && above.trim_end().ends_with(':');
    (is_key && indent(above) < indent(own)).then_some(line - 1)
}

/// Blanks what a terminal would act on, and keeps every byte offset.
fn quotable_text(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\r' if chars.peek() != Some(&'\n') => out.push('\n'),
            _ if is_active(c) && !matches!(c, '\n' | '\r' | '\t') => {
                out.push_str(&"?".repeat(c.len_utf8()))
            }
            _ => out.push(c),
        }
    }
    out
}
