apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.acme.io
spec:
  group: acme.io
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [zone]
            properties:
              size: {type: integer, default: 1, maximum: 10}
              zone:
                type: string
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: zone is immutable}
          status:
            type: object
            properties:
              phase: {type: string, enum: [Pending, Ready]}
