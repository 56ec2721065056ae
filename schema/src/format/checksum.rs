//! Numbers with a check digit.

use crate::pattern::is_match;

pub(super) fn is_isbn10(text: &str) -> bool {
    let bare = without_gaps(text);
    is_match!(r"^\d{9}[\dX]$", &bare) && weigh(&bare, 1..).is_multiple_of(11)
}

pub(super) fn is_isbn13(text: &str) -> bool {
    let bare = without_gaps(text);
    is_match!(r"^\d{13}$", &bare) && weigh(&bare, [1, 3].into_iter().cycle()).is_multiple_of(10)
}

fn without_gaps(text: &str) -> String {
    text.replace(|c: char| c == '-' || c.is_ascii_whitespace(), "")
}

fn weigh(isbn: &str, weights: impl Iterator<Item = u32>) -> u32 {
    isbn.chars().zip(weights).map(|(digit, weight)| digit.to_digit(10).unwrap_or(10) * weight).sum()
}

/// A known issuer's prefix and length, and Luhn's check. Anything but a digit is passed over.
pub(super) fn is_credit_card(text: &str) -> bool {
    let number = text.replace(|c: char| !c.is_ascii_digit(), "");
    let digits = number.chars().rev().filter_map(|digit| digit.to_digit(10));
    let weighed = digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    let is_issued = match number.len() {
        13 => number.starts_with('4'),
        14 => is_match!("^(30[0-5]|3[68])", &number),
        15 => is_match!("^(3[47]|2131|1800)", &number),
        16 => is_match!("^(4|5[1-5]|6011|65|35)", &number),
        _ => false,
    };
    is_issued && weighed.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}
