//! Edits keep the text around them, and unsafe fixes are refused.

use crdlint_manifest::Tree;

use super::{Applied, MARKER, Text, apply, patch};
use crate::model::Fix;
use crate::testing::{Check, widget_crd};

/// Asserts that patching `before` to the value of `after` gives the very text of `after`.
#[track_caller]
fn assert_patched(before: &str, after: &str) {
    for newline in ["\n", "\r\n", "\r"] {
        let (before, after) = (before.replace('\n', newline), after.replace('\n', newline));
        let (old, new) = (Tree::parse(&*before).unwrap(), Tree::parse(&*after).unwrap());
        let wanted = new.documents().next().unwrap().to_json();
        let splices = patch(&before, old.documents().next().unwrap(), &wanted);
        assert_eq!(Text(&before).spliced(splices).unwrap(), after);
    }
}

/// The text after one round of a rule's fixes, and why any was refused.
fn fixed(rule: &str, crd: &str) -> (Option<String>, Vec<&'static str>) {
    let findings = Check::new().file("crd.yaml", crd).findings(rule);
    let fixes: Vec<&Fix> = findings.iter().filter_map(|finding| finding.fix.as_ref()).collect();
    let Applied { text, refusals } =
        apply(&findings[0].place.source, &fixes, &[Default::default()]);
    (text, refusals.into_iter().flatten().collect())
}

#[test]
fn an_entry_is_added_in_the_style_of_its_neighbours() {
    assert_patched("a: 1 # one\nz: 2", "a: 1 # one\nb: true\nz: 2");
    assert_patched(
        "a:\n    b: |\n      x\n\n# z\nz: 1\n",
        "a:\n    b: |\n      x\n    c: 1\n\n# z\nz: 1\n",
    );
    assert_patched("- b: 1\n", "- a: 0\n  b: 1\n  c:\n  - d\n");
    assert_patched("a: {b: é}", "a: {z: 0, b: é, c: {d: [e, \"f g\"]}}");
    assert_patched(r#"{"a":1}"#, r#"{"a":1, "b": "c"}"#);
    assert_patched("{\n\t\"a\": 1\n}", "{\n\t\"a\": 1,\n\t\"b\": true\n}");
    assert_patched("a: &x [1]\nb:\n  c: *x\nz: 1\n", "a: &x [1]\nb:\n  c: *x\n  d: 2\nz: 1\n");
    assert_patched(
        "a: &x {k: 1}\nb:\n  <<: *x\n  c: 1\n",
        "a: &x {k: 1}\nb:\n  <<: *x\n  c: 1\n  d: 2\n",
    );
}

#[test]
fn an_entry_is_removed_with_its_own_comments_only() {
    assert_patched("a: 1\n# b\nb:\n- 2\n# c\nc: 3\n", "a: 1\n# c\nc: 3\n");
    assert_patched("- a: 1\n  b: 2\n  c: 3\n  d: 4\n", "- c: 3\n");
    assert_patched("x: {a: 1, b: 2, c: 3, d: 4}", "x: {b: 2}");
    assert_patched("x:\n  a: 1\nz: 1\n", "x: {}\nz: 1\n");
}

#[test]
fn a_renamed_or_moved_entry_keeps_its_text() {
    assert_patched("a: 'x' # why\nb: \"v1\"\n", "c: 'x' # why\nb: \"v2\"\n");
    assert_patched(
        "k: 0\n# about\nold:\n  # inside\n  text: >\n    folded\n\n    line\nlist:\n- k: 1\n",
        "k: 0\nlist:\n- k: 1\n  # about\n  new:\n    # inside\n    text: >\n      folded\n\n      line\n",
    );
}

#[test]
fn the_marker_follows_the_type() {
    let crd =
        widget_crd("type: object\nproperties:\n  spec:\n    type: object # free\n    title: Spec");
    let expected = crd.replace("# free\n", &format!("# free\n            {MARKER}: true\n"));
    assert_eq!(fixed("opaque-object", &crd), (Some(expected), vec![]));
}

#[test]
fn an_anchored_schema_is_fixed_once() {
    let crd =
        widget_crd("type: object\nproperties:\n  spec: &free {type: object}\n  values: *free");
    let expected = crd.replace("{type: object}", &format!("{{type: object, {MARKER}: true}}"));
    assert_eq!(fixed("opaque-object", &crd), (Some(expected), vec![]));
}

#[test]
fn a_fix_that_would_break_the_crd_is_refused_alone() {
    let schema = "type: object\nproperties:\n  metadata: &bare {type: object}\n  spec: *bare\n  values: {type: 'object'}";
    let crd = widget_crd(schema);
    let expected = crd.replace("'object'", &format!("'object', {MARKER}: true"));
    assert_eq!(
        fixed("opaque-object", &crd),
        (Some(expected), vec!["the server would then refuse the CRD"])
    );
}

#[test]
fn a_keyword_is_respelt_or_lifted() {
    let crd = widget_crd(
        "type: object\nrequried: [a] # a\nproperties:\n  a: {type: string}\n  description: Hi",
    );
    let expected = widget_crd(
        "type: object\nrequired: [a] # a\nproperties:\n  a: {type: string}\ndescription: Hi",
    );
    assert_eq!(fixed("unknown-keyword", &crd), (Some(expected), vec![]));
}
