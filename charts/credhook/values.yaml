image:
  # Where you pushed the image that the Dockerfile builds.
  repository: credhook
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:…; takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# For credhook's own image: credhook does not patch its own pods.
imagePullSecrets: []

# credhook's policy file: see docs/credhook-policy.md. The webhook registrations and RBAC are derived
# from it, so an empty one registers nothing.
policy: {}
#  pullSecrets:
#    - secret: regcred
#      images: [registry.example.com/ml]
#      namespaceSelector: {matchLabels: {app.kubernetes.io/part-of: kubeflow-profile}}
#      source: {copyFrom: credhook}

# Running pods load a changed policy when the kubelet delivers it, in about a minute.
# With true they are replaced instead, so `helm upgrade --wait` waits for the new policy.
restartOnPolicyChange: false

policyCheck:
  # A Job reads the policy before each upgrade, and a bad one fails the upgrade.
  enabled: true

events:
  # Kubernetes Events for a skipped rule, or a Secret that cannot be synced.
  enabled: true

serviceAccount:
  # Such as iam.gke.io/gcp-service-account, for a rule with `accessToken`.
  annotations: {}

# For a control plane that cannot reach pod addresses. Port 10250 then becomes 10260.
# Each replica then needs a node of its own, and they are replaced one at a time.
# On GKE, credhook then has the node's Google identity.
hostNetwork: false

webhook:
  # "[::]" in an IPv6 cluster.
  bindAddress: 0.0.0.0
  # A private GKE control plane reaches pods only on ports 443 and 10250.
  port: 10250
  # For the probes and the metrics.
  opsPort: 8080
  # How long the API server waits for credhook.
  timeoutSeconds: 5
  # While credhook is down, Ignore admits pods unpatched and Fail refuses them.
  failurePolicy: Ignore
  # Pods here never reach credhook and no Secret is copied here, as in kube-system and its own namespace.
  excludedNamespaces: []

certificates:
  # selfManaged, certManager or secret.
  mode: selfManaged
  selfManaged:
    # Each is replaced when half of its life is over.
    certLifetime: 90d
    caLifetime: 3650d
    # How long a new CA is published before it signs anything. Every API server must see it by then.
    rotationPause: 30s
  certManager:
    # An issuer that fills in ca.crt, as {kind, name}. Empty: the chart makes a CA.
    issuerRef: {}
  secret:
    # A kubernetes.io/tls Secret in the release's namespace, for SERVICE.NAMESPACE.svc.
    name: ""
    # The PEM of the CA that signed it.
    caBundle: ""

confinement:
  # A ValidatingAdmissionPolicy that holds credhook's writes to what it is for.
  enabled: true

replicaCount: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
# Empty: spread over nodes and zones where possible. An entry's labelSelector defaults to credhook's pods.
topologySpreadConstraints: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}

podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

serviceMonitor:
  # Needs the Prometheus Operator's CRDs.
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  # Alerts on what the ServiceMonitor scrapes.
  enabled: false
  labels: {}

networkPolicy:
  # Closes every port of credhook's pods but these two.
  enabled: false
  # NetworkPolicy peers, such as the control plane's ipBlock. Empty: anyone.
  webhookFrom: []
  metricsFrom: []

podAnnotations: {}
podLabels: {}
# More arguments for `credhook serve`, and more environment variables.
extraArgs: []
extraEnv: []
# Such as a federation file and its token, for a rule with `accessToken`.
extraVolumes: []
extraVolumeMounts: []
nameOverride: ""
fullnameOverride: ""
