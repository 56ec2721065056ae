{{- if (.Values.networkPolicy).enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "credhook.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := dict "https" .Values.networkPolicy.webhookFrom "ops" .Values.networkPolicy.metricsFrom }}
    - ports: [{port: {{ $port }}, protocol: TCP}]
      {{- with $peers }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
