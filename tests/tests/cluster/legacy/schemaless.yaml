apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: viewers.legacy.example.com}
spec:
  group: legacy.example.com
  version: v1
  names: {kind: Viewer, plural: viewers}
---
apiVersion: legacy.example.com/v1
kind: Viewer
metadata: {name: board}
spec: {logs: {bucket: runs}}
notes: [anything]
