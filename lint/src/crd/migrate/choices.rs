//! What a migration decided, for the user to review.

use std::collections::HashSet;

use crdlint_manifest::Path;
use crdlint_schema::Crd;

use crate::crd::analysis::mentions::described_field;
use crate::model::{Document, Place};

/// Each choice, by its place in the old document.
#[derive(Default)]
pub(super) struct Choices {
    made: HashSet<(Path, String)>,
    /// The objects that list their properties, and so now drop other keys.
    pub closed: HashSet<Path>,
}

impl Choices {
    pub fn record(&mut self, at: &Path, choice: impl Into<String>) {
        self.made.insert((at.clone(), choice.into()));
    }

    /// One line each, in the order of the old text, and then what could not be known.
    pub fn lines(&self, document: &Document) -> Vec<String> {
        let old = Crd::read(document.root());
        let mut made: Vec<_> =
            self.made.iter().map(|(at, choice)| (document.key_place(at), at, choice)).collect();
        made.sort_by_key(|&(ref place, at, choice)| (place.span.start, at, choice));
        let line = |(place, at, choice): (Place, _, _)| {
            let field = field(&old, at).map(|field| field + ": ").unwrap_or_default();
            format!("line {}: {field}{choice}", place.position().line)
        };
        made.into_iter().map(line).chain(self.doubt(&old)).collect()
    }

    fn doubt(&self, old: &Crd) -> Option<String> {
        const SHOWN: usize = 4;
        let mut closed: Vec<_> = self.closed.iter().collect();
        closed.sort_by_key(|path| (path.segments().len(), *path));
        let mut names: Vec<_> = closed.iter().filter_map(|path| field(old, path)).collect();
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        let more = names.len().checked_sub(SHOWN).filter(|&more| more > 0);
        names.truncate(SHOWN);
        names.extend(more.map(|more| format!("{more} more objects")));
        (!names.is_empty()).then(|| {
            format!(
                "could not know whether objects use keys that the schema does not list; v1 drops those in {}. \
                 Name real objects among the paths to keep what they use, or pass --keep-unlisted",
                names.join(", ")
            )
        })
    }
}

/// The field of an object that a place in the schema is about.
fn field(crd: &Crd, at: &Path) -> Option<String> {
    let (_, path) = described_field(crd, &at.child("type"))?;
    Some(if path.is_root() { "the root".to_owned() } else { path.to_string() })
}
