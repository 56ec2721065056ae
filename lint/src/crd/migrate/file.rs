//! Carries a migration over to the text of a file.

use std::sync::Arc;

use crdlint_schema::Crd;
use serde_json::Value;

use super::{Options, migrate};
use crate::crd::edit::{self, Splice, Text};
use crate::crd::secrets::passwords;
use crate::input::manifest;
use crate::model::secrets::hide;
use crate::model::{Document, Source};

/// What became of one `v1beta1` CRD.
pub(crate) struct Account {
    pub document: Document,
    /// The choices made, or why it was left as it was.
    pub outcome: Result<Vec<String>, String>,
}

pub(crate) struct MigratedFile {
    /// `None` if no document was migrated.
    pub text: Option<String>,
    pub accounts: Vec<Account>,
}

struct MigratedDocument {
    splice: Splice,
    value: Value,
    choices: Vec<String>,
}

/// Migrates the `v1beta1` CRDs among the `documents` of `source`.
pub(crate) fn migrate_file(
    source: &Arc<Source>,
    documents: &[Document],
    options: &Options<'_>,
) -> MigratedFile {
    let (mut splices, mut accounts, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for document in documents {
        let mut value = document.root().to_json();
        if document.kind() == "CustomResourceDefinition"
            && document.group_version() == ("apiextensions.k8s.io", "v1beta1")
        {
            let mut outcome = migrate_document(document, options).map(|migrated| {
                splices.push(migrated.splice);
                value = migrated.value;
                migrated.choices
            });
            let defaults = passwords(&Crd::read(document.root()), [].into_iter());
            let texts = outcome.as_mut().map_or_else(std::slice::from_mut, Vec::as_mut_slice);
            texts.iter_mut().for_each(|text| hide(text, &defaults));
            accounts.push(Account { document: document.clone(), outcome });
        }
        expected.push(value);
    }
    if splices.is_empty() {
        return MigratedFile { text: None, accounts };
    }
    let text = Text(&source.text).spliced(splices).filter(|text| reads_as(source, text, &expected));
    if text.is_none() {
        for account in accounts.iter_mut().filter(|account| account.outcome.is_ok()) {
            account.outcome =
                Err("its text cannot be changed without changing another document's".to_owned());
        }
    }
    MigratedFile { text, accounts }
}

fn migrate_document(
    document: &Document,
    options: &Options<'_>,
) -> Result<MigratedDocument, String> {
    let (root, text) = (document.root(), Text(&document.source.text));
    let is_template = root.tree().text() != text.0;
    let spec = root.get("spec").map_or("", |spec| text.slice(spec.span()));
    if is_template && spec.contains("{{") {
        return Err(
            "its `spec` is a template; migrate the rendered CRD, and put the templating back"
                .to_owned(),
        );
    }
    let migration = migrate(document, options)?;
    let mut choices = migration.choices.lines(document);
    let start = root.span().start;
    let span =
        start..if root.is_flow() { root.span().end } else { text.last_line_end(root.span().end) };

    // The document is edited alone, at its own column, so that a long file is not parsed again for
    // each CRD.
    let margin = text.margin(start);
    let alone = format!("{margin}{}", text.slice(span.clone()));
    let edited = migration
        .drafts
        .iter()
        .try_fold(alone, |alone, draft| rewrite(&document.source, &alone, draft))
        .map(|edited| with_version_comments(document, &edited).unwrap_or(edited));
    let [_, migrated] = migration.drafts;
    let new_text = match edited.as_ref().and_then(|edited| edited.strip_prefix(&margin)) {
        Some(edited) => edited.to_owned(),
        None if is_template => return Err("its templating is in the way".to_owned()),
        None => {
            choices.push("wrote it out afresh, without comments or aliases, since it could not be edited in place".to_owned());
            edit::reprint(text.0, root, &migrated)
        }
    };
    Ok(MigratedDocument { splice: Splice { span, text: new_text }, value: migrated, choices })
}

/// `edited`, with the comments that stood beside the `version` of `old` above its `versions`.
fn with_version_comments(old: &Document, edited: &str) -> Option<String> {
    let (text, spec) = (Text(&old.source.text), old.root().get("spec")?);
    let (key, value) = spec.pair("version").filter(|_| !spec.is_flow())?;
    let around =
        [text.entry_start(key)..key.span().start, value.span().end..text.entry_end(key, value)];
    let lines = around.into_iter().flat_map(|span| text.slice(span).lines()).map(str::trim);
    let comments: String =
        lines.filter(|line| line.starts_with('#')).map(|line| format!("{line}\n")).collect();
    let documents = manifest::documents(&old.source.with_text(edited)).ok()?;
    let (versions, _) = documents.first()?.root().get("spec")?.pair("versions")?;
    let (edited, at) = (Text(edited), Text(edited).entry_start(versions));
    edited.spliced(vec![Splice { span: at..at, text: edited.aligned(&comments, at) }])
}

/// `text`, which is one document, edited to read as `wanted`.
fn rewrite(source: &Source, text: &str, wanted: &Value) -> Option<String> {
    // The line break lets a block scalar at the very end keep its own.
    let line_break = Text(&source.text).aligned("\n", 0);
    let text = format!("{text}{line_break}");
    let documents = manifest::documents(&source.with_text(&text)).ok()?;
    let edited = Text(&text).spliced(edit::patch(&text, documents.first()?.root(), wanted))?;
    let is_right = reads_as(source, &edited, std::slice::from_ref(wanted));
    edited.strip_suffix(&line_break).filter(|_| is_right).map(str::to_owned)
}

fn reads_as(source: &Source, text: &str, expected: &[Value]) -> bool {
    manifest::documents(&source.with_text(text)).is_ok_and(|documents| {
        documents.iter().map(|document| document.root().to_json()).eq(expected.iter().cloned())
    })
}
