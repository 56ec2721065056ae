//! Numbers with a check digit.

use super::matches;

pub(super) fn is_isbn10(text: &str) -> bool {
    isbn_digits(text, r"^\d{9}[\dX]$").is_some_and(|digits| weigh(digits, 1..).is_multiple_of(11))
}

pub(super) fn is_isbn13(text: &str) -> bool {
    isbn_digits(text, r"^\d{13}$")
        .is_some_and(|digits| weigh(digits, [1, 3].into_iter().cycle()).is_multiple_of(10))
}

fn isbn_digits(text: &str, shape: &str) -> Option<Vec<u32>> {
    let bare = text.replace(|c: char| c == '-' || c.is_ascii_whitespace(), "");
    matches(shape, &bare)
        .then(|| bare.chars().map(|digit| digit.to_digit(10).unwrap_or(10)).collect())
}

fn weigh(digits: Vec<u32>, weights: impl Iterator<Item = u32>) -> u32 {
    digits.into_iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

/// A known issuer's prefix and length, and Luhn's check. Anything but a digit is passed over.
pub(super) fn is_credit_card(text: &str) -> bool {
    const ISSUERS: [(&str, usize); 5] = [
        ("4", 13),
        ("30[0-5]|3[68]", 14),
        ("3[47]|2131|1800", 15),
        ("4|5[1-5]", 16),
        ("6011|65|35", 16),
    ];
    let number = text.replace(|c: char| !c.is_ascii_digit(), "");
    let digits = number.chars().rev().filter_map(|digit| digit.to_digit(10));
    let weighed = digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    ISSUERS.iter().any(|&(prefix, length)| {
        number.len() == length && matches(&format!("^({prefix})"), &number)
    }) && weighed.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}
