//! Seeded choices.

use serde_json::Value;

pub struct Random(fastrand::Rng);

impl Random {
    pub fn seeded() -> Self {
        Self(fastrand::Rng::with_seed(super::setting("DIFFERENTIAL_SEED", 1)))
    }

    pub fn percent(&mut self, chance: u8) -> bool {
        self.0.u8(..100) < chance
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.usize(..limit)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One of the items of a JSON list.
    pub fn item(&mut self, list: &Value) -> Value {
        self.pick(list.as_array().unwrap())
    }

    /// One of the words of a text.
    pub fn word<'a>(&mut self, words: &'a str) -> &'a str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    /// Up to `most` results of `make`.
    pub fn several<T, C: FromIterator<T>>(
        &mut self,
        most: usize,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> C {
        (0..self.below(most + 1)).map(|_| make(self)).collect()
    }
}

/// Sets each key of `more` in `target`; null removes it.
pub fn merge(target: &mut Value, more: Value) {
    let (Value::Object(target), Value::Object(more)) = (target, more) else { return };
    for (key, value) in more {
        if value.is_null() {
            target.shift_remove(&key)
        } else {
            target.insert(key, value)
        };
    }
}
