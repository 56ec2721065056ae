//! Recognises a generated CRD, in which an edit lasts only until the generator next runs.

use crate::source::Document;

/// What to tell the generator of this CRD so that it keeps an object's keys. None if it is hand-written.
pub(crate) fn reminder(document: &Document, is_metadata: bool) -> Option<&'static str> {
    let annotation = ["metadata", "annotations", "controller-gen.kubebuilder.io/version"];
    let lines = document.source.text.lines().map(str::trim);
    let header = lines.take_while(|line| line.is_empty() || line.starts_with(['#', '-']));
    let header = header.take(40).collect::<String>().to_lowercase();
    // Early versions of controller-gen left only this trace.
    let has_null_time =
        document.root().at(&["metadata", "creationTimestamp"]).is_some_and(|it| it.is_null());
    Some(if header.contains("fabric8") {
        "the file is generated: put `@PreserveUnknownFields` on the Java field"
    } else if document.root().at(&annotation).is_none() && !has_null_time {
        let is_generated = header.contains("generated") || header.contains("do not edit");
        is_generated.then_some(
            "the file is generated: change its source too, which for controller-gen means \
             `+kubebuilder:pruning:PreserveUnknownFields` on the Go field",
        )?
    } else if is_metadata {
        "the file is generated: run controller-gen with `crd:generateEmbeddedObjectMeta=true`"
    } else {
        "the file is generated: put `+kubebuilder:pruning:PreserveUnknownFields` on the Go field"
    })
}
