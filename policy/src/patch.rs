//! Writes a JSON Patch that only adds, straight to text.

use std::fmt;
use std::io::Write;

use serde::Serialize;

#[derive(Default)]
pub(crate) struct Patch(Vec<u8>);

impl Patch {
    /// Sets a place that is empty, and whose parent exists. `pointer` must need no JSON escaping.
    pub(crate) fn add(&mut self, pointer: impl fmt::Display, value: &(impl Serialize + ?Sized)) {
        const USUAL_SIZE: usize = 4096;
        let separator = if self.0.is_empty() { '[' } else { ',' };
        self.0.reserve(USUAL_SIZE.saturating_sub(self.0.len()));
        // Neither can fail: the target is memory, and every map here has strings for keys.
        let _ = write!(self.0, r#"{separator}{{"op":"add","path":"{pointer}","value":"#);
        let _ = serde_json::to_writer(&mut self.0, value);
        self.0.push(b'}');
    }

    /// Appends to a list, or creates it: a patch that appends to an absent list fails the request.
    pub(crate) fn extend(
        &mut self,
        list: impl fmt::Display,
        exists: bool,
        items: &[impl Serialize],
    ) {
        if exists {
            items.iter().for_each(|item| self.add(format_args!("{list}/-"), item));
        } else if !items.is_empty() {
            self.add(list, items);
        }
    }

    pub(crate) fn finish(mut self) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        self.0.push(b']');
        String::from_utf8(self.0).ok()
    }
}
