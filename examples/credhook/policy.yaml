# Try it from the repository's root:
#   credhook preview examples/credhook/objects.yaml --policy examples/credhook/policy.yaml
pullSecrets:
  - name: private-images
    secret: regcred
    images: [registry.example.com/ml, gcr.io/acme-ml]
    namespaceSelector:
      matchLabels: {app.kubernetes.io/part-of: kubeflow-profile}
    source: {copyFrom: credhook}

gcpCredentials:
  - name: pipeline-key
    podSelector:
      matchExpressions: [{key: workflows.argoproj.io/workflow, operator: Exists}]
    skipContainers: [istio-proxy]
    key: {secret: gcp-key}
  - name: keyless-trainer
    serviceAccounts: [trainer]
    federation:
      provider: projects/123/locations/global/workloadIdentityPools/ml/providers/cluster
      serviceAccount: trainer@acme-ml.iam.gserviceaccount.com

profiles:
  defaults:
    - kind: WorkloadIdentity
      spec: {gcpServiceAccount: "kf-{profile}@acme-ml.iam.gserviceaccount.com"}
  allow:
    - "gpu-{profile}@acme-ml.iam.gserviceaccount.com"
  trustedUsers:
    - system:serviceaccount:kubeflow:profiles-controller-service-account
