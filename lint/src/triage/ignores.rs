//! Reads `# crdlint: ignore[rule] reason` comments, in any language that has `#` or `//` comments.

use std::hash::BuildHasher as _;
use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::fast::FixedState;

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
    pub reason: Arc<str>,
    /// The first word of the first of those lines.
    pub subject: Arc<str>,
    /// A hash of the lines that this one is indented under.
    pub parents: u64,
}

pub(crate) fn read(input: &Input<'_>) -> Vec<Ignore> {
    let source = input.mentions_any(&[TAG]).then(|| input.source().ok()).flatten();
    source.as_ref().map(in_source).unwrap_or_default()
}

pub(crate) fn in_source(source: &Arc<Source>) -> Vec<Ignore> {
    let (mut latest, mut outline) = (0..=0, Outline::default());
    let tags = source.text.match_indices(TAG);
    tags.filter_map(|(at, _)| comment(source, at, &mut latest, &mut outline)).flatten().collect()
}

/// `latest` is what the comment before covers, which a run of comments above one line all share.
fn comment(
    source: &Arc<Source>,
    tag: usize,
    latest: &mut RangeInclusive<usize>,
    outline: &mut Outline,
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
    let (list, reason) = list.split_once(']')?;
    let opener = source.line_text(*latest.start()).trim_start_matches([' ', '-']);
    let subject = Arc::from(opener.split([' ', ':']).next().unwrap_or_default());
    let (reason, parents) = (Arc::from(reason.trim()), outline.above(source, *latest.start()));
    let ignore = |entry: &str| {
        let (rule, from) = (entry.trim(), start + entry.len() - entry.trim_start().len());
        start += entry.len() + 1;
        Ignore {
            rule: rule.to_owned(),
            place: source.place(from..from + rule.len()),
            lines: latest.clone(),
            reason: Arc::clone(&reason),
            subject: Arc::clone(&subject),
            parents,
        }
    };
    Some(list.split(',').map(ignore).collect())
}

/// Follows the indentation of a text from its top.
#[derive(Default)]
struct Outline {
    lines_read: usize,
    /// For each open block, its indentation and a hash of its first line and those above that.
    open: Vec<(usize, u64)>,
}

impl Outline {
    /// A hash of the lines that `line` is indented under. It is asked in order.
    fn above(&mut self, source: &Source, line: usize) -> u64 {
        for text in (self.lines_read + 1..=line).map(|number| source.line_text(number)) {
            if is_code(text) {
                self.open.truncate(self.open.partition_point(|&(outer, _)| outer < indent(text)));
                let chain = (self.open.last().map(|&(_, hash)| hash), text.trim());
                self.open.push((indent(text), FixedState::default().hash_one(chain)));
            }
        }
        self.lines_read = self.lines_read.max(line);
        self.open.iter().nth_back(1).map_or(0, |&(_, hash)| hash)
    }
}

fn is_code(line: &str) -> bool {
    let text = line.trim_start();
    !text.is_empty() && !text.starts_with('#') && !text.starts_with("//") && text != "---"
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The comment's own line, or the next line of code if it stands alone, with the block below that
/// line.
fn covered(source: &Source, comment: usize, stands_alone: bool) -> RangeInclusive<usize> {
    let last = source.lines().line(source.text.len());
    let is_code = |&number: &usize| is_code(source.line_text(number));
    let first =
        if stands_alone { (comment + 1..=last).find(is_code).unwrap_or(last) } else { comment };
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
