# Stands in for the cluster: the policy selects namespaces by this label.
apiVersion: v1
kind: Namespace
metadata:
  name: vision
  labels: {app.kubernetes.io/part-of: kubeflow-profile}
---
# A pipeline step with a private image. It gets the pull secret and the key.
apiVersion: v1
kind: Pod
metadata:
  name: train
  namespace: vision
  labels: {workflows.argoproj.io/workflow: train}
spec:
  containers:
    - {name: main, image: "registry.example.com/ml/trainer:2.3"}
---
# A public image, run as `trainer`. It gets keyless credentials and no pull secret.
apiVersion: batch/v1
kind: Job
metadata: {name: evaluate, namespace: vision}
spec:
  template:
    spec:
      serviceAccountName: trainer
      restartPolicy: Never
      containers:
        - {name: main, image: "python:3.13"}
---
# No plugins, so it gets the default.
apiVersion: kubeflow.org/v1
kind: Profile
metadata: {name: vision}
spec:
  owner: {kind: User, name: owner@example.com}
