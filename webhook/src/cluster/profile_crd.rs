//! Which parts of the plugins the Profile CRD prunes.
//!
//! Only the CRD can tell: pruning comes before admission, so a pruned spec looks like an empty one.

use std::time::{Duration, Instant};

use crdlint_schema::Crd;
use credhook_policy::{PluginPart, Pruning};
use serde_json::Value;

/// An API server goes on pruning by the old CRD until its own watch has brought the new one.
const SERVER_DELAY: Duration = Duration::from_secs(2);
/// A controller goes on with the Profiles that it read then, until it has listed them again.
const CLIENT_DELAY: Duration = Duration::from_secs(60);

pub(crate) struct ProfileCrd {
    losses: Vec<Loss>,
    /// Those of the CRDs just before it, each with the time when it was mended.
    mended: Vec<(Loss, Instant)>,
}

#[derive(Clone, PartialEq)]
struct Loss {
    part: PluginPart,
    version: String,
    /// Objects are pruned by the version that they are stored in, whichever a client uses.
    is_stored: bool,
}

impl ProfileCrd {
    pub(crate) fn new(crd: &Value) -> Self {
        let crd = Crd::from_json(crd);
        let mut losses = Vec::new();
        for version in &crd.versions {
            let is_stored = crd.stores(version);
            let is_lost = |part: &PluginPart| !part.paths().iter().all(|path| version.keeps(path));
            let lost = PluginPart::all().filter(is_lost).filter(|_| is_stored || version.served);
            losses.extend(lost.map(|part| Loss { part, version: version.name.clone(), is_stored }));
        }
        Self { losses, mended: Vec::new() }
    }

    /// The same CRD, as the one that has just replaced `last`.
    pub(super) fn after(self, last: Option<&Self>) -> Self {
        let ended =
            last.iter().flat_map(|last| &last.losses).filter(|loss| !self.losses.contains(loss));
        let ended = ended.map(|loss| (loss.clone(), Instant::now()));
        let recent = last.into_iter().flat_map(|last| last.mended_within(CLIENT_DELAY)).cloned();
        Self { mended: recent.chain(ended).collect(), ..self }
    }

    /// What happens to a write in this version.
    pub(crate) fn pruning(&self, version: &str) -> Pruning {
        pruning(self.losses.iter(), version, false)
    }

    /// The same, where others may still go by `earlier`, or by the CRD before that.
    pub(super) fn pruning_since(&self, earlier: &Self, version: &str) -> Pruning {
        let lingering = earlier.mended_within(SERVER_DELAY).map(|(loss, _)| loss);
        let is_just_mended = earlier.mended_within(CLIENT_DELAY).next().is_some();
        pruning(lingering.chain(&earlier.losses).chain(&self.losses), version, is_just_mended)
    }

    pub(super) fn prunes_any(&self) -> bool {
        self.losses.iter().any(|loss| loss.part != PluginPart::Spec(None))
    }

    fn mended_within(&self, period: Duration) -> impl Iterator<Item = &(Loss, Instant)> {
        self.mended.iter().filter(move |(_, time)| time.elapsed() < period)
    }
}

fn pruning<'a>(
    losses: impl Iterator<Item = &'a Loss>,
    version: &str,
    is_just_mended: bool,
) -> Pruning {
    let losses = losses.filter(|loss| loss.is_stored || loss.version == version);
    let losses = losses.map(|loss| (loss.part, loss.version.clone())).collect();
    Pruning::Known { losses, is_just_mended }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A CRD whose storage version `v1` and served `v1beta1` give plugin specs these schemas.
    fn crd(v1: &Value, v1beta1: &Value, preserve_unknown_fields: bool) -> ProfileCrd {
        let object = |properties| json!({"type": "object", "properties": properties});
        let version = |name, spec| {
            let plugins =
                json!({"type": "array", "items": object(json!({"kind": {}, "spec": spec}))});
            let root = object(json!({"spec": object(json!({"plugins": plugins}))}));
            json!({"name": name, "served": true, "storage": name == "v1",
                   "schema": {"openAPIV3Schema": root}})
        };
        let versions = [version("v1", v1), version("v1beta1", v1beta1)];
        let spec = json!({"versions": versions, "preserveUnknownFields": preserve_unknown_fields});
        ProfileCrd::new(&json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": spec}))
    }

    fn lost(crd: &ProfileCrd, version: &str) -> Vec<String> {
        let Pruning::Known { losses: lost, .. } = crd.pruning(version) else {
            panic!("the CRD is at hand")
        };
        let known = lost.iter().filter_map(|(part, version)| match part {
            PluginPart::Spec(kind) => Some(format!("{} in {version}", kind.as_ref()?.name())),
            _ => Some(format!("{part:?} in {version}")),
        });
        known.collect()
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
