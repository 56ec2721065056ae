apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
data:
  policy.yaml: |
    {{- toYaml .Values.policy | nindent 4 }}
