//! `undeclared-go-field`: a serialised Go field is missing from the CRD.

use crate::crd::Context;
use crate::crd::analysis::changes::schema_path;
use crate::crd::checks::Check;
use crate::crd::go::generated::Generated;
use crate::crd::go::{GoNode, MOST_NODES};
use crate::model::{About, Cause, Example, Finding, Reason, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "undeclared-go-field",
    about: About::Crd,
    summary: "A serialised Go field is missing from the CRD, so the server prunes it.",
    why: "Whatever a controller or a user puts in the field is dropped, and the write succeeds. The usual cause
is that the CRD was not generated again. It is an error, unless some current copy of the CRD declares the
field, or a comment puts the field behind a feature gate or in an experimental channel.",
    fix: "Generate the CRD again. If the field is not meant to be stored, tag it `json:\"-\"`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[
            Sample::Schema("type: object\nproperties:\n  spec: {type: object, properties: {size: {type: integer}}}"),
            Sample::Go("Size   int    `json:\"size\"`\nColour string `json:\"colour\"`"),
        ],
        good: &[
            Sample::Schema("type: object\nproperties:\n  spec: {type: object, properties: {size: {type: integer}}}"),
            Sample::Go("Size   int    `json:\"size\"`\nColour string `json:\"-\"`"),
        ],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::GoType(check)];

fn check(context: &Context<'_>, generated: &Generated<'_>) -> Vec<Finding> {
    let Generated { copy, version, nodes, .. } = generated;
    if nodes.len() >= MOST_NODES {
        let place = copy.document.place(&version.path.child("name"));
        let message = format!("only the first {MOST_NODES} Go fields are checked");
        context.unchecked(place, Cause::Budget, message);
    }
    nodes.iter().filter_map(|node| finding(generated, node)).collect()
}

fn finding(generated: &Generated<'_>, node: &GoNode<'_>) -> Option<Finding> {
    let Generated { copy, version, in_all_copies, .. } = generated;
    let key = node
        .key
        .filter(|key| node.pruning.is_none() && node.is_encoded_plainly && !key.is_gated)?;
    let path = &node.path;
    if in_all_copies.iter().any(|version| version.locate(path).is_some()) {
        return None;
    }
    let message = format!(
        "{} {} does not declare {path}, so the server drops the Go field `{}`",
        copy.crd.names.kind,
        version.name,
        key.field()
    );
    let help = match key.is_tagged() {
        true => "generate the CRD again",
        false => "name the key in a `json` tag, or embed the field: Go inlines no other",
    };
    let properties = schema_path(copy, &version.name, path).child("properties");
    let mut finding = Finding::new(Severity::Error, copy.document.place(&properties), message);
    if copy.document.written().locate(&properties.child(key.name)).exact {
        let why = "the generator declares it, and a patch takes it away on purpose";
        finding.add_reason(Reason::Patched, why);
    }
    let finding = finding.label(format!("does not declare `{}`", key.name));
    Some(finding.path(path.clone()).cause("undeclared").help(help))
}
