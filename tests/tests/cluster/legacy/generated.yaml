# As early generators wrote them: bare objects, a root without a type, and one schema for all versions.
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: null
  name: trainers.legacy.example.com
spec:
  additionalPrinterColumns:
  - JSONPath: .spec.framework
    name: Framework
    type: string
  group: legacy.example.com
  names:
    kind: Trainer
    plural: trainers
  subresources:
    scale:
      specReplicasPath: .spec.workers
      statusReplicasPath: .status.workers
    status: {}
  validation:
    openAPIV3Schema:
      properties:
        metadata:
          description: The standard metadata.
          properties:
            labels:
              type: object
        spec:
          properties:
            port:
              anyOf:
              - type: string
              - type: integer
            template:
              properties:
                metadata:
                  type: object
                spec:
                  type: object
              type: object
            workers:
              type: integer
  version: v1
  versions:
  - name: v1
    served: true
    storage: true
  - name: v1alpha1
    served: true
    storage: false
status:
  acceptedNames:
    kind: ""
    plural: ""
  conditions: []
  storedVersions: []
---
apiVersion: legacy.example.com/v1alpha1
kind: Trainer
metadata: {name: mnist}
spec:
  framework: torch
  port: http
  workers: 2
  template:
    metadata: {labels: {team: ml}}
    spec: {containers: [{name: main, image: trainer}]}
