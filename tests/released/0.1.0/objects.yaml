# Each key of policy.yaml decides something about one of these.
apiVersion: v1
kind: Namespace
metadata: {name: default, labels: {released: selected}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: annotated
  annotations:
    cloud.google.com/workload-identity-provider: projects/456/locations/global/workloadIdentityPools/ml/providers/other
    cloud.google.com/service-account-email: annotated@acme-ml.iam.gserviceaccount.com
    cloud.google.com/audience: other
    cloud.google.com/token-expiration: "3600"
---
apiVersion: v1
kind: Pod
metadata: {name: step, labels: {pipeline: train}}
spec:
  containers:
    - {name: main, image: "gcr.io/acme-ml/train:1"}
    - {name: istio-proxy, image: "eu.registry.example.com/proxy:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: labelled, labels: {tier: public, gcp-cred-secret: user-gcp-sa, gcp-cred-secret-filename: key.json}}
spec:
  containers: [{name: main, image: nginx}]
---
apiVersion: v1
kind: Pod
metadata: {name: trainer, labels: {no-secrets: "yes"}}
spec:
  serviceAccountName: trainer
  containers: [{name: main, image: nginx}]
---
apiVersion: v1
kind: Pod
metadata: {name: annotated}
spec:
  serviceAccountName: annotated
  containers: [{name: main, image: nginx}]
---
apiVersion: v1
kind: Pod
metadata: {name: opted-out, annotations: {credhook.io/inject: "false"}}
spec:
  containers: [{name: main, image: "gcr.io/acme-ml/train:1"}]
---
apiVersion: kubeflow.org/v1
kind: Profile
metadata: {name: vision}
spec: {}
---
apiVersion: kubeflow.org/v1
kind: Profile
metadata: {name: allowed}
spec:
  plugins: [{kind: WorkloadIdentity, spec: {gcpServiceAccount: gpu-allowed@acme-ml.iam.gserviceaccount.com}}]
---
apiVersion: kubeflow.org/v1
kind: Profile
metadata: {name: refused}
spec:
  plugins: [{kind: WorkloadIdentity, spec: {gcpServiceAccount: someone@acme-ml.iam.gserviceaccount.com}}]
---
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: trusted
  kind: {group: kubeflow.org, version: v1, kind: Profile}
  operation: CREATE
  userInfo: {username: controller}
  object:
    apiVersion: kubeflow.org/v1
    kind: Profile
    metadata: {name: trusted}
    spec:
      plugins: [{kind: WorkloadIdentity, spec: {gcpServiceAccount: someone@acme-ml.iam.gserviceaccount.com}}]
