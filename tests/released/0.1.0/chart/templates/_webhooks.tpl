{{- define "credhook.registrationMetadata" -}}
{{ include "credhook.clusterMetadata" . }}
{{- if eq .Values.certificates.mode "certManager" }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "credhook.mountedCertificate" . }}
{{- end }}
{{- end -}}

{{/* What every webhook has in common. Takes (list $ PATH). */}}
{{- define "credhook.webhook" -}}
{{- $path := last . -}}
{{- with first . -}}
admissionReviewVersions: [v1]
sideEffects: None
matchPolicy: Equivalent
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    name: {{ include "credhook.fullname" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
    port: 443
    path: {{ $path }}
  {{- /* Otherwise someone else writes caBundle, and naming it here would undo that at each apply. */}}
  {{- if eq .Values.certificates.mode "secret" }}
  caBundle: {{ required "certificates.mode=secret needs certificates.secret.caBundle" .Values.certificates.secret.caBundle | b64enc }}
  {{- end }}
{{- end -}}
{{- end -}}

{{/* Takes (list $ PATH). */}}
{{- define "credhook.profileWebhook" -}}
name: profiles.credhook.io
{{ include "credhook.webhook" . }}
failurePolicy: Fail
rules:
  - apiGroups: [kubeflow.org]
    apiVersions: [v1]
    resources: [profiles]
    operations: [CREATE, UPDATE]
matchConditions:
  {{- /* Only the stored object's deletionTimestamp counts: a request can claim any. */}}
  - name: not-merely-finalizing
    expression: >-
      request.operation != "UPDATE" || !has(oldObject.metadata.deletionTimestamp) ||
      object.?spec.?plugins.orValue([]) != oldObject.?spec.?plugins.orValue([])
{{- end -}}
