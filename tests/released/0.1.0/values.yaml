# Every key but `policy`, which is policy.yaml.
image:
  repository: registry.example.com/credhook
  tag: "0.1.0"
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullPolicy: Always
imagePullSecrets: [{name: own-pull}]
restartOnPolicyChange: true
webhook:
  bindAddress: "[::]"
  port: 9443
  timeoutSeconds: 7
  failurePolicy: Fail
  excludedNamespaces: [istio-system]
certificates:
  mode: selfManaged
  selfManaged: {certLifetime: 30d, caLifetime: 365d, rotationPause: 1m}
  certManager:
    issuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: internal}
  secret: {name: own-certificate, caBundle: the CA}
confinement: {enabled: true}
replicaCount: 3
podDisruptionBudget: {enabled: true, maxUnavailable: 50%}
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 2}]
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        preference: {matchExpressions: [{key: spot, operator: DoesNotExist}]}
priorityClassName: system-cluster-critical
resources: {requests: {cpu: 100m, memory: 100Mi}, limits: {memory: 300Mi}}
podSecurityContext: {runAsUser: 1234}
securityContext: {runAsGroup: 1234}
serviceMonitor: {enabled: true, interval: 15s, labels: {release: monitoring}}
podAnnotations: {example.com/owner: platform}
podLabels: {tier: system}
extraArgs: [--drain-delay=9]
extraEnv: [{name: CREDHOOK_LOG, value: warn}]
nameOverride: hook
fullnameOverride: the-hook
global: {}
enabled: true
