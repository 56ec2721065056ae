//! Turns a `v1beta1` CRD into a `v1` one that keeps what the old one was meant to hold.
//!
//! The work is done on JSON, in two drafts. The first mends the schemas where they stand, and the
//! second only moves entries to their `v1` places, so that [`file`] can carry their text along.

mod choices;
mod evidence;
mod file;
mod junctors;
mod layout;
mod refusals;
mod structure;
#[cfg(test)]
mod tests;

use crdlint_manifest::{Path, Segment, Tree};
use crdlint_schema::{ApiServer, Crd};
use serde_json::Value;

use self::choices::Choices;
pub(crate) use self::evidence::Samples;
pub(crate) use self::file::{Account, MigratedFile, migrate_file};
use super::edit::value_at;
use crate::model::Document;
use crate::model::placeholder::hides_problem;

/// Dropping a refused keyword can expose another fault; real CRDs need two or three rounds.
const MOST_ROUNDS: usize = 10;

pub(crate) struct Options<'a> {
    /// Whether even an object that lists its properties keeps other keys.
    pub keep_unlisted: bool,
    pub samples: Samples<'a>,
    /// Each must accept the result.
    pub servers: Vec<ApiServer>,
}

struct Migration {
    /// The schemas mended where they stand, and then the `v1` CRD.
    drafts: [Value; 2],
    choices: Choices,
}

/// The error says what the server would still refuse.
fn migrate(document: &Document, options: &Options<'_>) -> Result<Migration, String> {
    let (mut draft, mut choices) = (document.root().to_json(), Choices::default());
    if layout::is_patch(&draft) {
        layout::prepare_patch(&mut draft, &mut choices)?;
        return Ok(Migration { drafts: [draft.clone(), layout::moved(draft)], choices });
    }
    let old = Crd::read(document.root());
    refusals::drop_unknown_keys(&mut draft, &old, &mut choices);
    layout::prepare(&mut draft, &mut choices);
    // Where each version's schema is in the draft.
    let roots: Vec<_> =
        Crd::from_json(&draft).versions.into_iter().map(|version| version.schema_path).collect();
    let openness = structure::Openness::of(&old, options);

    let mut problems = Vec::new();
    for _ in 0..MOST_ROUNDS {
        for root in &roots {
            if let Some(schema) = value_at(&mut draft, root) {
                structure::repair(schema, root, openness, &mut choices);
            }
        }
        let moved = layout::moved(draft.clone());
        let (new, tree) =
            (Crd::from_json(&moved), Tree::from_json(&moved).map_err(|error| error.to_string())?);
        let mut by_server = options.servers.iter().map(|server| {
            let mut problems = server.problems(&new);
            problems
                .retain(|problem| !tree.documents().any(|root| hides_problem(root, &problem.path)));
            problems
        });
        problems = by_server.find(|problems| !problems.is_empty()).unwrap_or_default();
        let mut schemas = Schemas { draft: &mut draft, roots: &roots, choices: &mut choices };
        let has_changed = if problems.is_empty() {
            old.preserve_unknown_fields
                && evidence::keep_what_is_used(&mut schemas, &new, &options.samples)
        } else {
            refusals::drop_refused(&mut schemas, &new, &problems)
        };
        if !has_changed && problems.is_empty() {
            return Ok(Migration { drafts: [draft, moved], choices });
        } else if !has_changed {
            break;
        }
    }
    let reasons: Vec<_> =
        problems.iter().map(|problem| format!("{}: {}", problem.path, problem.message)).collect();
    Err(format!("the server would refuse the result; {}", reasons.join("; ")))
}

/// The schemas of a draft, reached by their places in the `v1` CRD that it will become.
struct Schemas<'a> {
    draft: &'a mut Value,
    roots: &'a [Path],
    choices: &'a mut Choices,
}

impl Schemas<'_> {
    /// The root of the draft's schema that holds a place in the document of `new`, and the way down
    /// from it.
    fn split<'p>(&self, new: &Crd, path: &'p Path) -> Option<(Path, &'p [Segment])> {
        new.versions.iter().zip(self.roots).find_map(|(version, root)| {
            Some((root.clone(), path.segments().strip_prefix(version.schema_path.segments())?))
        })
    }
}

/// Removes the entry at `path`, keeping the order of the rest.
fn take(value: &mut Value, path: &Path) -> Option<Value> {
    value_at(value, &path.parent())?.as_object_mut()?.shift_remove(path.last_key()?)
}
