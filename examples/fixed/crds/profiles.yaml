# In v1, a free-form object needs the marker on the last line.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profiles.kubeflow.org
spec:
  group: kubeflow.org
  scope: Cluster
  names:
    kind: Profile
    plural: profiles
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              plugins:
                type: array
                items:
                  type: object
                  properties:
                    kind:
                      type: string
                    spec:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
