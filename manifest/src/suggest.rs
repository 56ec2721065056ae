//! Finds the word that a misspelling stands for.

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORTH_COMPARING: usize = 100;
    if word.len() > LONGEST_WORTH_COMPARING {
        return None;
    }
    let wanted = fold(word);
    let most_edits = match wanted.len() {
        0..=3 => 0,
        4..=7 => 1,
        8..=15 => 2,
        _ => 3,
    };
    candidates
        .into_iter()
        .filter(|&candidate| candidate != word)
        .map(|candidate| (fold(candidate), candidate))
        .filter(|(folded, _)| folded.len().abs_diff(wanted.len()) <= most_edits)
        .map(|(folded, candidate)| (strsim::osa_distance(&wanted, &folded), candidate))
        .filter(|&(edits, _)| edits <= most_edits)
        .min()
        .map(|(_, candidate)| candidate)
}

/// `max_length`, `max-length` and `maxLength` are one word.
fn fold(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase).collect()
}
