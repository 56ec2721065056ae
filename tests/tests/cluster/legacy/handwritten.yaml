# As people wrote them: loose types, junctors that declare, and keywords that nothing checked.
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: routes.legacy.k8s.io}
spec:
  group: legacy.k8s.io
  version: v1
  names: {kind: Route, plural: routes}
  validation:
    openAPIV3Schema:
      properties:
        spec:
          required: [host]
          properties:
            host: &name {type: string, minLenght: 1}
            alias: *name
            headers: {type: array}
            options: {additionalProperties: true}
            retry:
              oneOf:
              - type: boolean
              - {type: object, properties: {attempts: {type: integer}}}
            backend:
              properties:
                weight: {type: integer}
              oneOf:
              - {required: [service], properties: {service: {type: string}}}
              - {required: [bucket], description: Static content.}
---
apiVersion: legacy.k8s.io/v1
kind: Route
metadata: {name: site}
spec:
  host: example.com
  headers: [{name: a, values: [b]}]
  options: {cors: {origins: [example.org]}}
  retry: {attempts: 3}
  backend: {weight: 1, bucket: {name: pages}}
status: {ready: true}
