//! Reads `# crdlint: ignore[rule] reason` comments, in any language that has `#` or `//` comments.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::input::Input;
use crate::model::{Place, Source};

const TAG: &str = "crdlint:";

/// One rule named by a `# crdlint: ignore[rule] reason` comment.
#[derive(Clone, Debug)]
pub(crate) struct Ignore {
    pub rule: String,
    /// The rule's name in the comment.
    pub place: Place,
    /// The lines of the file that it covers.
    pub lines: RangeInclusive<usize>,
}

pub(crate) fn read(input: &Input<'_>) -> Vec<Ignore> {
    let source = input.mentions_any(&[TAG]).then(|| input.source().ok()).flatten();
    source.as_ref().map(in_source).unwrap_or_default()
}

pub(crate) fn in_source(source: &Arc<Source>) -> Vec<Ignore> {
    let mut latest = 0..=0;
    let tags = source.text.match_indices(TAG);
    tags.filter_map(|(at, _)| comment(source, at, &mut latest)).flatten().collect()
}

/// `latest` is what the comment before covers, which a run of comments above one line all share.
fn comment(
    source: &Arc<Source>,
    tag: usize,
    latest: &mut RangeInclusive<usize>,
) -> Option<Vec<Ignore>> {
    let number = source.lines().line(tag);
    let line = source.lines().span(&source.text, number);
    let before = source.text[line.start..tag].trim_end();
    let code = before.strip_suffix('#').or_else(|| before.strip_suffix("//"))?;
    let list = source.text[tag + TAG.len()..line.end].trim_start().strip_prefix("ignore[")?;
    // A quote alone is the start of a line in a notebook's JSON.
    let stands_alone = code.trim_start().trim_start_matches('"').trim_start().is_empty();
    if number > *latest.start() || number == *latest.start() && stands_alone {
        *latest = covered(source, number, stands_alone);
    }
    let mut start = line.end - list.len();
    let ignore = |entry: &str| {
        let (rule, from) = (entry.trim(), start + entry.len() - entry.trim_start().len());
        start += entry.len() + 1;
        Ignore {
            rule: rule.to_owned(),
            place: source.place(from..from + rule.len()),
            lines: latest.clone(),
        }
    };
    Some(list.split_once(']')?.0.split(',').map(ignore).collect())
}

/// The comment's own line, or the next line of code if it stands alone, with the block below that
/// line.
fn covered(source: &Source, comment: usize, stands_alone: bool) -> RangeInclusive<usize> {
    let last = source.lines().line(source.text.len());
    let is_code = |&number: &usize| {
        let text = source.line_text(number).trim_start();
        !text.is_empty() && !text.starts_with('#') && !text.starts_with("//") && text != "---"
    };
    let first =
        if stands_alone { (comment + 1..=last).find(is_code).unwrap_or(last) } else { comment };
    let indent = |text: &str| text.len() - text.trim_start().len();
    let is_item = |text: &str| text.trim_start().starts_with("- ");
    let opener = source.line_text(first);
    let is_inside = |&number: &usize| {
        let text = source.line_text(number);
        indent(text) > indent(opener)
            || indent(text) == indent(opener) && is_item(text) && !is_item(opener)
    };
    first..=(first + 1..=last).filter(is_code).take_while(is_inside).last().unwrap_or(first)
}

#[cfg(test)]
mod tests {
    use crate::testing::Check;

    fn ignores(text: &str) -> Vec<String> {
        let facts = Check::new().file("a.yaml", text).facts();
        facts
            .ignores
            .iter()
            .map(|ignore| format!("{} {} {:?}", ignore.rule, ignore.place, ignore.lines))
            .collect()
    }

    #[test]
    fn a_comment_covers_its_line_or_the_next_and_the_block_below() {
        let text = "a: # crdlint: ignore[x, y] why\n- 1\n\n- 2\n#crdlint:ignore[z]\n# more\nb:\n  c: 1\nd: 1\n";
        assert_eq!(
            ignores(text),
            ["x a.yaml:1:22 1..=4", "y a.yaml:1:25 1..=4", "z a.yaml:5:17 7..=8"]
        );
    }

    #[test]
    fn a_run_of_comments_covers_the_same_line() {
        let text = "# crdlint: ignore[x]\n# crdlint: ignore[y]\na: # crdlint: ignore[z]\n- 1\n";
        assert_eq!(
            ignores(text),
            ["x a.yaml:1:19 3..=4", "y a.yaml:2:19 3..=4", "z a.yaml:3:22 3..=4"]
        );
    }

    #[test]
    fn other_mentions_are_not_comments() {
        assert_eq!(
            ignores("crdlint: ignore[x]\n# crdlint: ignore[x\n# crdlint: is useful\n"),
            [] as [&str; 0]
        );
    }
}
