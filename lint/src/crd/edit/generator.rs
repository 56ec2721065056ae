//! Recognises a generated CRD, in which an edit lasts only until the generator next runs.

use crdlint_manifest::Path;

use crate::model::Document;

/// How much of a file is searched for the comment that opens it. A minified one is all one line.
const HEADER_BYTES: usize = 16 << 10;
const HEADER_LINES: usize = 40;

/// What to tell the generator of this CRD so that it keeps the keys of `object`. None if it is
/// hand-written.
pub(crate) fn reminder(document: &Document, object: &Path) -> Option<&'static str> {
    let annotation = ["metadata", "annotations", "controller-gen.kubebuilder.io/version"];
    let text = &document.source.text;
    let lines = text[..text.floor_char_boundary(HEADER_BYTES)].lines().map(str::trim);
    let header = lines.take_while(|line| line.is_empty() || line.starts_with(['#', '-']));
    let header = header.take(HEADER_LINES).collect::<String>().to_lowercase();
    // Early versions of controller-gen left only this trace.
    let has_null_time =
        document.root().at(&["metadata", "creationTimestamp"]).is_some_and(|time| time.is_null());
    Some(if header.contains("fabric8") {
        "the file is generated: put `@PreserveUnknownFields` on the Java field"
    } else if document.root().at(&annotation).is_none() && !has_null_time {
        let is_generated = header.contains("generated") || header.contains("do not edit");
        is_generated.then_some(
            "the file is generated: change its source too, which for controller-gen means \
             `+kubebuilder:pruning:PreserveUnknownFields` on the Go field",
        )?
    } else if object.last_key() == Some("metadata") {
        "the file is generated: run controller-gen with `crd:generateEmbeddedObjectMeta=true`"
    } else {
        "the file is generated: put `+kubebuilder:pruning:PreserveUnknownFields` on the Go field"
    })
}
