# The same schema, moved to v1.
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
