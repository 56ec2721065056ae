//! Migrations, from text to text.

use crdlint_manifest::{Encoding, Tree};
use serde_json::{Value, json};

use super::{MigratedFile, Options, Samples, migrate_file};
use crate::crd::edit::MARKER;
use crate::input::manifest;
use crate::model::Source;

const HEAD: &str = "apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
";

fn migrated(text: &str, keep_unlisted: bool) -> (Option<String>, Result<Vec<String>, String>) {
    let source = Source::new("crd.yaml".into(), text, Encoding::default(), None);
    let documents = manifest::documents(&source).unwrap();
    let MigratedFile { text, mut accounts } = migrate_file(
        &source,
        &documents,
        &Options {
            keep_unlisted,
            samples: Samples::among(&documents),
            servers: vec![Default::default()],
        },
    );
    (text, accounts.remove(0).outcome)
}

fn parsed(text: &str) -> Value {
    Tree::parse(text).unwrap().documents().next().unwrap().to_json()
}

fn with_spec(schema: &str) -> String {
    format!(
        "{HEAD}  version: v1\n  validation:\n    openAPIV3Schema:\n      properties:\n        spec: {schema}\n"
    )
}

fn spec_of(crd: &str) -> Value {
    parsed(crd)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].take()
}

#[test]
fn the_comments_beside_version_go_to_versions() {
    let version = "  # Not stable yet.\n  version: v1 # since 0.3\n";
    let versions = "  versions:\n  - {name: v1, served: true, storage: true}\n";
    for old in [format!("{HEAD}{version}"), format!("{HEAD}{version}{versions}")] {
        let new = migrated(&old, false).0.unwrap();
        assert!(new.contains("\n  # Not stable yet.\n  # since 0.3\n  versions:\n"), "{new}");
        assert_eq!(new.matches('#').count(), 2, "{new}");
    }
}

#[test]
fn settings_move_with_their_comments_and_other_documents_stay() {
    let around = |crd: &str| format!("# Licence\nkind:   Other\n---\n{crd}---\n[1,   2]\n");
    let old = around(&format!(
        "{HEAD}  version: v1
  # What kubectl shows.
  additionalPrinterColumns:
    - JSONPath: .spec.size # in GB
      name: Size
      type: integer
  validation:
    openAPIV3Schema:
      properties:
        # Anything goes.
        spec:
          type: object
"
    ));
    let new = around(&format!(
        "{}  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    # What kubectl shows.
    additionalPrinterColumns:
      - jsonPath: .spec.size # in GB
        name: Size
        type: integer
    schema:
      openAPIV3Schema:
        type: object
        properties:
          # Anything goes.
          spec:
            type: object
            {MARKER}: true
          status:
            {MARKER}: true
",
        HEAD.replace("v1beta1", "v1")
    ));
    for newline in ["\n", "\r\n", "\r"] {
        let (text, choices) = migrated(&old.replace('\n', newline), false);
        assert_eq!(text.unwrap(), new.replace('\n', newline));
        assert!(
            choices
                .unwrap()
                .contains(&"line 20: spec: was free-form, and now has the preserve marker".into())
        );
    }
}

#[test]
fn schemas_become_structural() {
    for (old, new) in [
        ("{}", "{KEEP}"),
        ("{type: array}", "{type: array, items: {KEEP}}"),
        ("{type: int}", "{KEEP}"),
        ("{additionalProperties: true}", "{type: object, KEEP}"),
        (
            "{additionalProperties: {type: object}}",
            "{type: object, additionalProperties: {type: object, KEEP}}",
        ),
        (
            "{properties: {a: {type: string}}, additionalProperties: false}",
            "{type: object, properties: {a: {type: string}}}",
        ),
        (
            "{properties: {a: {type: string}}, additionalProperties: {type: string}}",
            "{type: object, KEEP, properties: {a: {type: string}}}",
        ),
        (
            "{properties: {a: {type: string}}, required: [b]}",
            "{type: object, KEEP, properties: {a: {type: string}}, required: [b]}",
        ),
        (
            "{type: object, properties: {a: {type: string}}, b: {type: string, description: B}}",
            "{type: object, properties: {a: {type: string}, b: {description: B, KEEP}}}",
        ),
        (
            "{oneOf: [{type: string}, {type: integer}]}",
            "{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}",
        ),
        ("{oneOf: [{type: string}, {type: boolean}]}", "{KEEP}"),
        (
            "{anyOf: [{type: string, enum: [a], title: A}, {type: string, enum: [b]}]}",
            "{type: string, anyOf: [{enum: [a]}, {enum: [b]}]}",
        ),
        (
            "{properties: {a: {type: string}}, allOf: [{properties: {b: {type: integer}}}]}",
            "{type: object, properties: {a: {type: string}, b: {type: integer}}, allOf: [{properties: {b: {}}}]}",
        ),
        ("{type: string, pattern: '(?!a)', maxLenght: 3}", "{type: string}"),
    ] {
        let (text, choices) = migrated(&with_spec(old), false);
        let choices = choices.unwrap().join("\n");
        assert_eq!(
            spec_of(&text.unwrap()),
            parsed(&new.replace("KEEP", &format!("{MARKER}: true"))),
            "{old}"
        );
        assert!(choices.contains(": spec: ") && !choices.contains("afresh"), "{choices}");
    }
}

#[test]
fn unlisted_keys_are_kept_on_evidence_or_on_request() {
    let crd = with_spec("{properties: {a: {type: string}}}");
    let (text, choices) = migrated(&crd, false);
    assert_eq!(spec_of(&text.unwrap()).get(MARKER), None);
    assert!(choices.unwrap().last().unwrap().contains("v1 drops those in the root, spec."));

    assert_eq!(spec_of(&migrated(&crd, true).0.unwrap())[MARKER], true);
    let (text, choices) =
        migrated(&(crd + "---\n{apiVersion: example.com/v1, kind: Widget, spec: {b: 1}}"), false);
    assert_eq!(spec_of(&text.unwrap())[MARKER], true);
    assert!(choices.unwrap().concat().contains("keeps unlisted keys, since crd.yaml has `b`"));
}

#[test]
fn a_crd_that_pruned_already_gains_no_marker() {
    let crd = with_spec("{type: object}") + "  preserveUnknownFields: false\n";
    assert_eq!(spec_of(&migrated(&crd, false).0.unwrap()), json!({"type": "object"}));
}

#[test]
fn json_stays_json_inside_a_list() {
    let list = json!({"kind": "List", "items": [parsed(&with_spec("{type: object}"))]});
    for text in [format!("{list:#}"), list.to_string()] {
        let new: Value = serde_json::from_str(&migrated(&text, false).0.unwrap()).unwrap();
        assert_eq!(spec_of(&new["items"][0].to_string()), json!({"type": "object", MARKER: true}));
    }
}

#[test]
fn a_patch_changes_only_its_form() {
    let patch = "apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
spec:
  conversion:
    strategy: Webhook
    webhookClientConfig:
      caBundle: Cg== # filled in later
";
    let text = migrated(patch, false).0.unwrap();
    let webhook =
        json!({"conversionReviewVersions": ["v1beta1"], "clientConfig": {"caBundle": "Cg=="}});
    assert_eq!(
        parsed(&text)["spec"],
        json!({"conversion": {"strategy": "Webhook", "webhook": webhook}})
    );
    assert!(text.contains("# filled in later"), "{text}");
}

#[test]
fn what_the_server_would_refuse_is_left_alone() {
    let (text, outcome) =
        migrated(&with_spec("{}").replace("widgets.example", "other.example"), false);
    assert_eq!(text, None);
    assert!(outcome.unwrap_err().starts_with("the server would refuse the result; metadata.name"));
}
