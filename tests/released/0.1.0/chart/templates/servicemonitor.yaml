{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "credhook.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge dict .Values.serviceMonitor.labels (include "credhook.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "credhook.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: ops
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
{{- end }}
