//! What a stricter schema does to the objects that a cluster already has.

use crdlint_schema::{Feature, Kubernetes, Refusal, Request, Type, Write};
use serde_json::{Value, json};

use super::changes::atomic_list_around;
use crate::crd::Context;
use crate::crd::facts::CrdCopy;

/// A sentence on the stored objects that `refusal` hits, from Kubernetes `oldest` on. None if no
/// object shows it.
pub(crate) fn fate_of_stored(
    context: &Context<'_>,
    head: &CrdCopy,
    refusal: &Refusal,
    oldest: Kubernetes,
) -> Option<String> {
    const ALL: &str =
        "on existing clusters, every later write to such an object fails, a controller's included";
    let (stored, version) = (refusal.evidence.object()?, head.crd.version(&refusal.version)?);
    let mut labelled = stored.clone();
    *labelled.get_mut("metadata")?.as_object_mut()?.entry("labels").or_insert(Value::Null) =
        json!({"touched": "yes"});
    let refuses = |version, write| {
        let request = Request::new(&labelled, write);
        !context.server.with_version(version).admit(&head.crd, request).violations.is_empty()
    };
    if refuses(oldest.max(Feature::Ratcheting.since()), Write::Update(stored)) {
        return Some(format!("{ALL}: ratcheting does not excuse it, even while nothing changes"));
    }
    if refuses(oldest, Write::Update(stored)) {
        let since = Feature::Ratcheting.since();
        return Some(format!("before Kubernetes {since}, which has ratcheting, {ALL}"));
    }
    // The smallest part that the server compares with its old self.
    let place =
        if refusal.keyword == "required" { refusal.path.parent() } else { refusal.path.clone() };
    let list = atomic_list_around(version, &place);
    let (is_atomic_list, unit) = (list.is_some(), list.unwrap_or(place));
    let is_parent =
        version.locate(&unit).is_some_and(|(schema, _)| schema.ty == Some(Type::Object));
    let fails = format!(
        "on existing clusters, every later write that changes {unit} in such an object fails, a controller's included"
    );
    let mut fate = if is_atomic_list {
        format!("{fails}: the list is atomic, so ratcheting excuses it only whole")
    } else if is_parent {
        format!("{fails}: the check sits on that parent, so ratcheting ends when it changes")
    } else {
        format!(
            "on existing clusters, ratcheting lets stored objects live on, until {unit} is changed"
        )
    };
    if version.status_subresource && refuses(oldest, Write::UpdateStatus(stored)) {
        let since = Feature::StatusRatcheting.since();
        fate += &format!(". Before Kubernetes {since}, every write to its status fails");
    }
    Some(fate)
}
