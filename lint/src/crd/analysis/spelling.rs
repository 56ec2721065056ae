//! Guesses which property or group a name was meant for.

use crdlint_manifest::suggest;
use crdlint_schema::Schema;

/// Among more properties nothing is guessed: a guess for each would cost by their square.
pub(crate) const MOST_PROPERTIES: usize = 500;

/// The kinds that people write, in each of Kubernetes' own groups.
const BUILT_IN: [(&str, &str); 17] = [
    (
        "admissionregistration.k8s.io",
        "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration \
         ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
    ),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("apiregistration.k8s.io", "APIService"),
    ("apps", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("batch", "CronJob Job"),
    ("certificates.k8s.io", "CertificateSigningRequest ClusterTrustBundle"),
    ("coordination.k8s.io", "Lease"),
    ("discovery.k8s.io", "EndpointSlice"),
    ("flowcontrol.apiserver.k8s.io", "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io", "Ingress IngressClass NetworkPolicy ServiceCIDR"),
    ("node.k8s.io", "RuntimeClass"),
    ("policy", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("resource.k8s.io", "DeviceClass ResourceClaim ResourceClaimTemplate"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("storage.k8s.io", "CSIDriver StorageClass VolumeAttributesClass"),
];

/// Whether `group` is `known` with one slip, or in other capitals.
pub(crate) fn is_slip(group: &str, known: &str) -> bool {
    group != known
        && known.len() < 254
        && known.len().abs_diff(group.len()) <= 1
        && strsim::osa_distance(&group.to_lowercase(), known) <= 1
}

/// The group of Kubernetes' own that has `kind`, and is a slip away from `group`.
pub(crate) fn built_in_near(group: &str, kind: &str) -> Option<&'static str> {
    let near = BUILT_IN.iter().filter(|(known, _)| known.len().abs_diff(group.len()) <= 1);
    let mut with_kind = near.filter(|(_, kinds)| kinds.split(' ').any(|own| own == kind));
    with_kind.find(|(known, _)| is_slip(group, known)).map(|&(known, _)| known)
}

/// The property of `schema` that is spelt much like `name`, of those that `is_candidate` lets
/// through.
pub(crate) fn similar_property<'a>(
    name: &str,
    schema: &'a Schema,
    is_candidate: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let properties = schema.properties.names();
    if properties.len() > MOST_PROPERTIES {
        return None;
    }
    suggest(name, properties.filter(|property| is_candidate(property)))
}

/// A name without its case and punctuation.
pub(crate) fn letters(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
