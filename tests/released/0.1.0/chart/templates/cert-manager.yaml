{{- if eq .Values.certificates.mode "certManager" }}
{{- $name := include "credhook.fullname" . }}
{{- $issuer := .Values.certificates.certManager.issuerRef }}
{{- $ca := printf "%s-ca" $name }}
{{- /* A lasting CA, so that renewing the serving certificate leaves caBundle as it is. */}}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" $ca }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- set (include "credhook.metadata" . | fromYaml) "name" $ca | toYaml | nindent 2 }}
spec:
  isCA: true
  commonName: credhook CA
  secretName: {{ $ca }}
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name | quote }}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- set (include "credhook.metadata" . | fromYaml) "name" $ca | toYaml | nindent 2 }}
spec:
  ca: {secretName: {{ $ca }}}
{{- end }}
{{- $serving := include "credhook.mountedCertificate" . }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- set (include "credhook.metadata" . | fromYaml) "name" $serving | toYaml | nindent 2 }}
spec:
  secretName: {{ $serving }}
  dnsNames: ["{{ $name }}.{{ .Release.Namespace }}.svc"]
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}
