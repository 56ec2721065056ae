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
{{- /* A number in a values file is a float, which would print with an exponent. */ -}}
{{- $tag := kindIs "float64" .tag | ternary (int64 .tag | toString) .tag -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ $tag | default $.Chart.AppVersion }}{{ end -}}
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

{{/* On a node's own network, 10250 is the kubelet's. */}}
{{- define "credhook.port" -}}
{{- and (.Values.hostNetwork | default false) (eq (int .Values.webhook.port) 10250) | ternary 10260 (int .Values.webhook.port) -}}
{{- end -}}

{{/* What the replicas and the policy's check have in common, in a pod's spec. */}}
{{- define "credhook.podSettings" -}}
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The same, in a container. */}}
{{- define "credhook.containerSettings" -}}
image: {{ include "credhook.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/* Metadata with more labels, by which a Prometheus selects. Takes (list $ LABELS). */}}
{{- define "credhook.monitoringMetadata" -}}
{{- $metadata := include "credhook.metadata" (first .) | fromYaml -}}
{{- set $metadata "labels" (merge dict (last . | default dict) $metadata.labels) | toYaml -}}
{{- end -}}
