//! A CRD, its base and an object: it is judged, admits the object, and is compared. Witnesses must
//! hold.

#![no_main]

use crdlint_manifest::{Node, Tree};
use crdlint_schema::{ApiServer, Crd, Evidence};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let documents = crdlint_fuzz::files(input).filter_map(|(_, content)| documents(content));
    let (definitions, objects): (Vec<Value>, _) =
        documents.flatten().partition(|it| it["kind"] == "CustomResourceDefinition");
    let crds: Vec<_> = definitions.iter().take(2).map(Crd::from_json).collect();
    for crd in &crds {
        ApiServer::default().problems(crd);
        objects.iter().for_each(|object| drop(ApiServer::default().admit(crd, object)));
    }
    if let [head, base] = &crds[..] {
        compare(base, head, &objects);
    }
});

/// A row of recorded verdicts stands for its CRD and its object.
fn documents(content: &[u8]) -> Option<Vec<Value>> {
    let tree = Tree::parse(str::from_utf8(content).ok()?).ok()?;
    let parts =
        tree.documents().flat_map(|root| [root.get("crd").or(Some(root)), root.get("object")]);
    Some(parts.flatten().map(Node::to_json).collect())
}

fn compare(base: &Crd, head: &Crd, objects: &[Value]) {
    let comparison = ApiServer::default().compare(base, head);
    comparison.default_changes();
    let losses = comparison.losses(objects).into_iter().map(|loss| comparison.prove(&loss));
    let refusals = comparison.refusals(objects).into_iter().map(|refusal| refusal.evidence);
    for evidence in losses.chain(refusals) {
        let Evidence::Witness(witness) = evidence else { continue };
        let (before, after) = (
            ApiServer::default().admit(base, &witness),
            ApiServer::default().admit(head, &witness),
        );
        assert!(before.violations.is_empty() && before.pruned.is_empty(), "{witness}");
        assert!(!after.violations.is_empty() || !after.pruned.is_empty(), "{witness}");
    }
}
