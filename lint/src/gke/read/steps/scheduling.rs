//! Reads node selectors, node affinity and tolerations into a [`Placement`].

use std::collections::HashSet;
use std::mem::take;

use super::field::Field;
use crate::gke::facts::{Nodes, Operator, Placement, Requirement, Text, Toleration};

/// Each of the three that `spec` has replaces what `placement` held.
pub(super) fn read(spec: &impl Field, placement: &mut Placement) {
    if let Some(labels) = spec.get("nodeSelector") {
        read_selector(&labels, placement);
    }
    match spec.string("runtimeClassName") {
        Some(class) if class == Nodes::GVISOR => placement.selector.push(Requirement {
            key: Nodes::SANDBOX_LABEL.into(),
            operator: Operator::In,
            values: vec![Nodes::GVISOR.into()],
        }),
        class => placement.partial |= class.is_some_and(|class| !class.is_known()),
    }
    if let Some(list) = spec.get("tolerations") {
        read_tolerations(&list, placement);
    }
    if let Some(affinity) = spec.get("affinity") {
        placement.partial |= affinity.entries().is_none();
        let required =
            affinity.at(&["nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"]);
        let terms = required
            .map_or(Some(Vec::new()), |required| required.get("nodeSelectorTerms")?.items());
        placement.partial |= terms.is_none();
        read_affinity(&terms.unwrap_or_default(), placement);
    }
}

/// Like [`read`], but the node selector is merged by key, and an affinity that requires no nodes
/// leaves those that were required.
pub(super) fn merge(patch: &impl Field, placement: &mut Placement) {
    let (mut selector, affinity) = (take(&mut placement.selector), take(&mut placement.affinity));
    read(patch, placement);
    let entries =
        patch.get("nodeSelector").and_then(|selector| selector.entries()).unwrap_or_default();
    let keys: HashSet<_> = entries.iter().map(|(key, _)| &**key).collect();
    selector.retain(|earlier| !keys.contains(&*earlier.key));
    // A null removes its key.
    let is_set = |wanted: &Requirement| {
        !keys.contains(&*wanted.key) || patch.at(&["nodeSelector", &wanted.key]).is_some()
    };
    placement.selector.retain(is_set);
    placement.selector.extend(selector);
    if placement.affinity.is_empty() {
        placement.affinity = affinity;
    }
}

/// GKE lets a pod that asks for Arm nodes, a ComputeClass or a sandbox past their taint.
pub(super) fn tolerate_chosen_nodes(placement: &mut Placement) {
    const TAINTED: [&str; 3] =
        [Nodes::ARCHITECTURE_LABEL, Nodes::CLASS_LABEL, Nodes::SANDBOX_LABEL];
    let Placement { selector, affinity, tolerations, .. } = placement;
    for Requirement { key, operator, values } in selector.iter().chain(affinity.iter().flatten()) {
        if *operator == Operator::In && TAINTED.contains(&key.as_str()) {
            tolerations.extend(values.iter().map(|value| Toleration {
                key: Some(key.clone()),
                value: Some(value.clone()),
                effect: None,
            }));
        }
    }
}

pub(super) fn read_selector(labels: &impl Field, placement: &mut Placement) {
    let equals = |(key, value): (Text, _)| {
        let values = vec![Field::known(&value)?];
        Some(Requirement { key: key.known()?.to_owned(), operator: Operator::In, values })
    };
    placement.selector = known(labels.entries(), equals, &mut placement.partial);
}

pub(super) fn read_tolerations(list: &impl Field, placement: &mut Placement) {
    placement.tolerations = known(list.items(), |item| toleration(&item), &mut placement.partial);
}

pub(super) fn read_affinity(terms: &[impl Field], placement: &mut Placement) {
    placement.affinity.clear();
    for term in terms {
        placement.partial |= term.get("matchFields").is_some();
        let expressions = term.get("matchExpressions").and_then(|list| list.items());
        placement.affinity.push(known(
            expressions,
            |expression| requirement(&expression),
            &mut placement.partial,
        ));
    }
}

/// The items that `read` can work out. Sets `partial` if there are, or may be, others.
fn known<I, T>(items: Option<Vec<I>>, read: impl Fn(I) -> Option<T>, partial: &mut bool) -> Vec<T> {
    let count = items.as_ref().map(Vec::len);
    let known: Vec<_> = items.into_iter().flatten().filter_map(read).collect();
    *partial |= count != Some(known.len());
    known
}

fn requirement(expression: &impl Field) -> Option<Requirement> {
    let operator = match &*expression.string("operator")? {
        "In" => Operator::In,
        "NotIn" => Operator::NotIn,
        "Exists" => Operator::Exists,
        "DoesNotExist" => Operator::DoesNotExist,
        "Gt" => Operator::Gt,
        "Lt" => Operator::Lt,
        _ => return None,
    };
    let values = expression.get("values").map_or(Some(Vec::new()), |list| list.items())?;
    let values = values.iter().map(Field::known).collect::<Option<_>>()?;
    Some(Requirement { key: expression.get("key")?.known()?, operator, values })
}

fn toleration(item: &impl Field) -> Option<Toleration> {
    let parts = ["key", "operator", "value", "effect"].map(|name| item.string(name));
    if parts.iter().flatten().any(|part| !part.is_known()) {
        return None;
    }
    let [key, operator, value, effect] = parts.map(|part| part.as_deref().map(str::to_owned));
    let value = (operator.as_deref() != Some("Exists")).then(|| value.unwrap_or_default());
    (key.is_some() || value.is_none()).then_some(Toleration { key, value, effect })
}
