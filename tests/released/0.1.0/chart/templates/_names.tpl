{{- define "credhook.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* Names the Service, the registrations and nearly everything else. */}}
{{- define "credhook.fullname" -}}
{{- $name := include "credhook.name" . -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "credhook.selectorLabels" -}}
app.kubernetes.io/name: {{ include "credhook.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "credhook.labels" -}}
{{ include "credhook.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end -}}

{{- define "credhook.clusterMetadata" -}}
name: {{ include "credhook.fullname" . | quote }}
labels:
  {{- include "credhook.labels" . | nindent 2 }}
{{- end -}}

{{- define "credhook.metadata" -}}
{{ include "credhook.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- define "credhook.subjects" -}}
- kind: ServiceAccount
  name: {{ include "credhook.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- define "credhook.image" -}}
{{- with .Values.image -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* The Secret that is mounted as the certificate; nothing when credhook manages its own. */}}
{{- define "credhook.mountedCertificate" -}}
{{- if eq .Values.certificates.mode "certManager" -}}
{{ include "credhook.fullname" . }}-serving
{{- else if eq .Values.certificates.mode "secret" -}}
{{ required "certificates.mode=secret needs certificates.secret.name" .Values.certificates.secret.name }}
{{- end -}}
{{- end -}}
