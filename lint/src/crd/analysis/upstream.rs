//! Recognises the types of Kubernetes itself that a generator has copied into a CRD.

use crdlint_manifest::Path;
use crdlint_schema::Version;

/// Each type, and fields that only it has together.
const TYPES: [(&str, &[&str]); 14] = [
    ("PodSpec", &["containers", "dnsPolicy", "hostPID"]),
    ("Container", &["image", "stdinOnce", "terminationMessagePath"]),
    ("Volume", &["awsElasticBlockStore", "emptyDir", "gitRepo"]),
    ("VolumeMount", &["mountPath", "mountPropagation", "subPathExpr"]),
    ("Affinity", &["nodeAffinity", "podAffinity", "podAntiAffinity"]),
    ("PersistentVolumeClaimSpec", &["accessModes", "dataSource", "volumeMode"]),
    ("SecurityContext", &["runAsNonRoot", "seLinuxOptions", "windowsOptions"]),
    ("Probe", &["httpGet", "successThreshold", "tcpSocket"]),
    ("Lifecycle", &["postStart", "preStop"]),
    ("TopologySpreadConstraint", &["maxSkew", "topologyKey", "whenUnsatisfiable"]),
    ("ResourceRequirements", &["claims", "limits", "requests"]),
    ("EnvVarSource", &["configMapKeyRef", "fieldRef", "resourceFieldRef"]),
    ("ServiceSpec", &["clusterIP", "externalTrafficPolicy", "sessionAffinity"]),
    ("HostAlias", &["hostnames", "ip"]),
];

/// The outermost such type that has `field`, at any depth.
pub(crate) fn type_around(version: &Version, field: &Path) -> Option<&'static str> {
    // `spec` itself may inline one beside fields of its own.
    (2..field.segments().len()).find_map(|depth| {
        let (schema, _) = version.locate(&field.segments()[..depth].iter().cloned().collect())?;
        let has_all = |fields: &[&str]| fields.iter().all(|it| schema.properties.contains(it));
        TYPES.iter().find(|(_, fields)| has_all(fields)).map(|(name, _)| *name)
    })
}
