# v1beta1 prunes nothing, so a plugin's spec is stored whole although the schema says nothing about it.
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: profiles.kubeflow.org
spec:
  group: kubeflow.org
  scope: Cluster
  names:
    kind: Profile
    plural: profiles
  version: v1
  validation:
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
