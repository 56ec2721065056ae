apiVersion: kubeflow.org/v1
kind: Profile
metadata:
  name: ml
spec:
  plugins:
  - kind: WorkloadIdentity
    spec:
      gcpServiceAccount: ml-team@acme-ml.iam.gserviceaccount.com
