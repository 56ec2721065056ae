apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
data:
  policy.yaml: |
    {{- include "credhook.policy" . | fromJson | toYaml | nindent 4 }}
