//! A default must be a value that its own schema keeps whole and accepts.

use crdlint_manifest::{Path, Segment};
use serde_json::{Value, json};

use super::{Problem, Problems};
use crate::admit::with_decoded_metadata;
use crate::checks::Checks;
use crate::lazy_path::LazyPath;
use crate::model::{Node, Step};
use crate::prune::RESOURCE_KEYS;
use crate::validate::validate_default;
use crate::{ApiServer, Pruning, Schema, Unknowns, cel, metadata};

pub(super) fn check<'s>(
    server: &ApiServer,
    programs: &mut cel::Programs<'s>,
    root: &'s Schema,
    at: &LazyPath,
    problems: &mut Problems,
) {
    // The place below the nearest resource, while inside its `apiVersion`, `kind` or `metadata`.
    root.walk(at, None::<Path>, |node, above| {
        let in_resource = match node.parent {
            None => None,
            Some((parent, Step::Property(name)))
                if parent.schema.embedded_resource && RESOURCE_KEYS.contains(&name) =>
            {
                Some(Path::from([name]))
            }
            Some((_, Step::Property(name))) => above.as_ref().map(|path| path.child(name)),
            Some((_, Step::Items)) => above.as_ref().map(|path| path.child(0)),
            // The server does not look at the defaults below a map.
            Some(_) => return None,
        };
        if let Some(default) = &node.schema.keywords().default {
            check_default(server, programs, node, default, in_resource.as_ref(), problems);
        }
        Some(in_resource)
    });
}

fn check_default<'s>(
    server: &ApiServer,
    programs: &mut cel::Programs<'s>,
    node: &Node<'s, '_>,
    default: &Value,
    in_resource: Option<&Path>,
    problems: &mut Problems,
) {
    let (schema, is_root, at) = (node.schema, node.is_root(), node.at.key("default"));
    let mut refuse = |below: &Path, message: String| {
        problems.0.push(Problem { path: at.path().join(below), message, help: None });
    };
    let decoded = with_decoded_metadata(schema, default);
    let mut checks = validate_default(server, schema, &decoded);
    if let Some(place) = in_resource {
        for violation in as_metadata(default, place).violations {
            refuse(
                &Path::root(),
                format!(
                    "the default makes invalid metadata: {} {}",
                    violation.path, violation.message
                ),
            );
        }
    } else {
        let pruning = if is_root {
            Pruning::at(Some(schema)).of_resource()
        } else {
            Pruning::at(Some(schema))
        };
        for path in pruning.prune(&mut default.clone()) {
            refuse(&path, format!("the default has {path}, which its schema does not declare"));
        }
    }
    if let Some(resource) = default.as_object().filter(|_| is_root) {
        metadata::check_embedded(resource, &LazyPath::Root, &mut checks);
    }
    // A default must pass its rules both as an update to itself and as a create.
    for old in [Some(cel::Old { value: &decoded, ratchets: false }), None] {
        if checks.violations.is_empty() {
            checks.extend(cel::evaluate(
                server,
                programs,
                schema,
                &decoded,
                Unknowns::none(),
                old,
                is_root,
            ));
        }
    }
    for violation in checks.violations {
        let subject = if violation.path.is_root() {
            "the default".to_owned()
        } else {
            format!("in the default, {}", violation.path)
        };
        refuse(&violation.path, format!("{subject} {}", violation.message));
    }
}

/// Judges the smallest resource that has `default` at `place`.
fn as_metadata(default: &Value, place: &Path) -> Checks {
    let mut resource =
        place.segments().iter().rev().fold(default.clone(), |value, segment| match segment {
            Segment::Key(key) => json!({key: value}),
            _ => json!([value]),
        });
    let mut checks = Checks::default();
    if let Some(resource) = resource.as_object_mut() {
        resource.entry("apiVersion").or_insert("v1".into());
        resource.entry("kind").or_insert("Kind".into());
        metadata::check_embedded(resource, &LazyPath::Root, &mut checks);
    }
    checks
}
