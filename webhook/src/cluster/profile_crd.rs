//! Whether the Profile CRD prunes the specs of plugins.
//!
//! Only the CRD can tell: pruning comes before admission, so a pruned spec looks like an empty one.

use crdlint_manifest::Path;
use crdlint_schema::{Crd, Version};
use credhook_policy::{PluginKind, Pruning};
use serde_json::Value;

/// Each kind of plugin that a version prunes.
pub(crate) struct ProfileCrd(Vec<Loss>);

struct Loss {
    kind: PluginKind,
    version: String,
    is_storage: bool,
}

impl ProfileCrd {
    pub(crate) fn new(crd: &Value) -> Self {
        let crd = Crd::from_json(crd);
        let versions = crd.versions.iter().filter(|version| version.served || version.storage);
        let losses = versions.flat_map(|version| {
            let lost = PluginKind::ALL.into_iter().filter(|kind| loses(version, *kind));
            lost.map(|kind| Loss {
                kind,
                version: version.name.clone(),
                is_storage: version.storage,
            })
        });
        Self(losses.collect())
    }

    /// What happens to a write in this version, which must survive the storage version too.
    pub(crate) fn pruning(&self, version: &str) -> Pruning {
        let losses = self.0.iter().filter(|loss| loss.is_storage || loss.version == version);
        Pruning::Known(losses.map(|loss| (loss.kind.name(), loss.version.clone())).collect())
    }

    pub(super) fn prunes_any(&self) -> bool {
        !self.0.is_empty()
    }
}

fn loses(version: &Version, kind: PluginKind) -> bool {
    let spec = Path::from(["spec", "plugins"]).child(0).child("spec");
    kind.fields().iter().any(|field| !version.keeps(&spec.child(*field)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A CRD whose storage version `v1` and served `v1beta1` give plugin specs these schemas.
    fn crd(v1: &Value, v1beta1: &Value, preserve_unknown_fields: bool) -> ProfileCrd {
        let object = |properties| json!({"type": "object", "properties": properties});
        let version = |name, spec| {
            let plugins = json!({"type": "array", "items": object(json!({"spec": spec}))});
            let root = object(json!({"spec": object(json!({"plugins": plugins}))}));
            json!({"name": name, "served": true, "storage": name == "v1",
                   "schema": {"openAPIV3Schema": root}})
        };
        let versions = [version("v1", v1), version("v1beta1", v1beta1)];
        let spec = json!({"versions": versions, "preserveUnknownFields": preserve_unknown_fields});
        ProfileCrd::new(&json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": spec}))
    }

    fn lost(crd: &ProfileCrd, version: &str) -> Vec<String> {
        let Pruning::Known(lost) = crd.pruning(version) else { panic!("the CRD is at hand") };
        lost.iter().map(|(kind, version)| format!("{kind} in {version}")).collect()
    }

    #[test]
    fn a_spec_must_survive_the_request_version_and_the_storage_version() {
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let google = json!({"type": "object", "properties": {"gcpServiceAccount": {}}});
        let old_version_prunes = crd(&open, &google, false);
        assert_eq!(lost(&old_version_prunes, "v1"), [""; 0]);
        assert_eq!(lost(&old_version_prunes, "v1beta1"), ["AwsIamForServiceAccount in v1beta1"]);
        assert_eq!(lost(&crd(&google, &open, false), "v1beta1"), ["AwsIamForServiceAccount in v1"]);
    }

    #[test]
    fn a_crd_upgraded_from_v1beta1_with_pruning_off_loses_nothing() {
        let bare = json!({"type": "object"});
        assert!(crd(&bare, &bare, false).prunes_any());
        assert!(!crd(&bare, &bare, true).prunes_any());
    }
}
