//! Numbers on both sides of every marked point.

use serde_json::Value;

use super::Marks;
use super::examples::distinct;

/// How many of a rule's constants are combined with each other.
const MOST_OPERANDS: usize = 4;

/// Whole numbers, the plainest first.
pub(super) fn integers(marks: &Marks) -> Vec<Value> {
    let near = |point: f64| {
        let floor = point.floor() as i128;
        [floor.saturating_sub(1), floor, floor.saturating_add(1)]
    };
    let exact = marks.literals.iter().filter_map(Value::as_i64).map(i128::from);
    let all = points(marks).into_iter().flat_map(near).chain(exact);
    let mut numbers: Vec<i64> = all.filter_map(|number| number.try_into().ok()).collect();
    numbers.sort_unstable_by_key(|number| (*number < 1, number.unsigned_abs()));
    numbers.dedup();
    numbers.into_iter().map(Value::from).collect()
}

/// Numbers that are not whole, or are too large to be taken for whole.
pub(super) fn fractions(marks: &Marks) -> Vec<Value> {
    let points = points(marks);
    let between = points.iter().zip(points.iter().skip(1)).map(|(a, b)| a.midpoint(*b));
    let near = points.iter().flat_map(|&point| {
        let gap = if is_huge(point) { point.abs() / 2.0 } else { 0.5 };
        [point + gap, point, point - gap]
    });
    let mut numbers: Vec<f64> = near.chain(between).collect();
    numbers.retain(|number| number.is_finite() && (number.fract() != 0.0 || is_huge(*number)));
    numbers.sort_by(|a, b| (*a < 0.0).cmp(&(*b < 0.0)).then(a.abs().total_cmp(&b.abs())));
    numbers.dedup();
    numbers.into_iter().map(Value::from).collect()
}

/// The marked numbers and the multiples around them, in order.
fn points(marks: &Marks) -> Vec<f64> {
    let marked = marks.literals.iter().filter_map(Value::as_f64).chain([0.0]);
    let mut points: Vec<f64> = marked.clone().collect();
    for step in marks.steps.iter().filter(|step| **step > 0.0) {
        for point in marked.clone() {
            let below = (point / step).floor();
            points.extend([-2.0, -1.0, 0.0, 1.0, 2.0].map(|more| tidy((below + more) * step)));
        }
    }
    points.extend(solutions(marks));
    points.sort_by(f64::total_cmp);
    points.dedup();
    points
}

/// Where arithmetic with one of a rule's constants gives another, and the opposites of those.
fn solutions(marks: &Marks) -> Vec<f64> {
    let constants = distinct(marks.literals.iter().filter_map(Value::as_f64));
    let constants = || constants.iter().take(MOST_OPERANDS).copied();
    let mut found = Vec::new();
    for (bound, operand) in constants().flat_map(|a| constants().map(move |b| (a, b))) {
        for function in &marks.functions {
            match function.as_str() {
                "+" | "-" | "%" => found.extend([bound - operand, bound + operand, -bound]),
                "*" => found.extend([bound / operand, bound.sqrt(), -bound.sqrt()]),
                "/" => found.extend([bound * operand, (bound + 1.0) * operand]),
                _ => {}
            }
        }
    }
    found.into_iter().filter(|point| point.is_finite()).map(tidy).collect()
}

fn is_huge(number: f64) -> bool {
    number.abs() > i64::MAX as f64
}

/// Removes the noise of binary fractions: three times 0.1 is 0.3.
fn tidy(number: f64) -> f64 {
    format!("{number:.12e}").parse().unwrap_or(number)
}
