pullSecrets:
  - name: from-key
    secret: released-from-key
    images: [gcr.io/acme-ml, us-docker.pkg.dev/acme-ml]
    namespaceSelector: {matchLabels: {released: selected}}
    source: {gcpKey: user-gcp-sa}
  - secret: released-copy
    namespaceSelector:
      matchExpressions: [{key: released, operator: In, values: [selected]}]
    podSelector:
      matchExpressions:
        - {key: tier, operator: NotIn, values: [public]}
        - {key: no-secrets, operator: DoesNotExist}
    serviceAccounts: [default, trainer]
    source: {copyFrom: released-credhook}
  - secret: provided
    images: ["*.registry.example.com"]
    namespaceSelector: {matchLabels: {released: selected}}
gcpCredentials:
  - name: key
    namespaceSelector: {matchLabels: {released: selected}}
    podSelector: {matchExpressions: [{key: pipeline, operator: Exists}]}
    skipContainers: [istio-proxy]
    key: {secret: user-gcp-sa, file: key.json}
  - key: {fromLabels: [user-gcp-sa]}
    namespaceSelector: {matchLabels: {released: selected}}
  - serviceAccounts: [trainer]
    namespaceSelector: {matchLabels: {released: selected}}
    federation:
      provider: projects/123/locations/global/workloadIdentityPools/ml/providers/cluster
      serviceAccount: trainer@acme-ml.iam.gserviceaccount.com
      audience: acme
      tokenExpiration: 7200
  - federation: {fromServiceAccount: true}
    namespaceSelector: {matchLabels: {released: selected}}
profiles:
  defaults:
    - kind: WorkloadIdentity
      spec: {gcpServiceAccount: "kf-{profile}@acme-ml.iam.gserviceaccount.com"}
    - kind: AwsIamForServiceAccount
      spec: {awsIamRole: "arn:aws:iam::123456789012:role/kf-{profile}", annotateOnly: true}
  allow: ["gpu-{profile}@acme-ml.iam.gserviceaccount.com"]
  trustedUsers: [controller]
