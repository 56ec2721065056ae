//! The limits, for what is added to a document after reading.

use serde_json::Value;

use crate::Limit;

/// Holds to the [`Limit`]s what is added to a document after it is read, as by a patch or a
/// default.
#[derive(Debug, Default)]
pub struct Growth {
    nodes: usize,
    bytes: usize,
}

impl Growth {
    /// Counts a copy of `value` that is placed `depth` levels below the root.
    pub fn add(&mut self, value: &Value, depth: usize) -> Result<(), Limit> {
        self.nodes += 1;
        self.bytes += value.as_str().map_or(0, str::len);
        let used = [(Limit::Nodes, self.nodes), (Limit::Size, self.bytes), (Limit::Depth, depth)];
        if let Some((limit, _)) = used.into_iter().find(|(limit, used)| *used > limit.most()) {
            return Err(limit);
        }
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.add(item, depth + 1)),
            Value::Object(entries) => entries.iter().try_for_each(|(key, value)| {
                self.nodes += 1;
                self.bytes += key.len();
                self.add(value, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    /// The least that what was added takes as JSON, in bytes.
    pub fn least_size(&self) -> usize {
        self.bytes + 2 * self.nodes
    }
}
