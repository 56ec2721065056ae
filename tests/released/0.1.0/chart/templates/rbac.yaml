{{- $name := include "credhook.fullname" . }}
{{- $podRules := include "credhook.podRules" . | fromJsonArray }}
{{- $selectsNamespaces := omit (include "credhook.podConditionsByNamespaces" . | fromJson) "[]" }}
{{- $selfManaged := eq .Values.certificates.mode "selfManaged" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "credhook.clusterMetadata" . | nindent 2 }}
rules:
  {{- /* This role owns the TLS Secret, which takes knowing its uid. */}}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ $name | quote }}]
    verbs: [get]
  {{- if $selectsNamespaces }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $podRules }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch]
  {{- end }}
  {{- /* An empty resourceNames would mean every Secret. */}}
  {{- with include "credhook.secretsToRead" . | fromJsonArray }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson . }}
    verbs: [get, list, watch]
  {{- end }}
  {{- if include "credhook.admitsProfiles" . }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [profiles.kubeflow.org]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $selfManaged }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name | quote }}]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "credhook.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }}}
subjects:
  {{- include "credhook.subjects" . | nindent 2 }}
{{- if $selfManaged }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["{{ $name }}-tls"]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name | quote }}}
subjects:
  {{- include "credhook.subjects" . | nindent 2 }}
{{- end }}
{{- /*
One role for each synced Secret, which also owns its copies. When the rule leaves the policy, and
credhook loses the right to delete them, the garbage collector does.
*/}}
{{- range $secret := include "credhook.secretsToSync" . | fromJsonArray }}
{{- $role := printf "%s:sync:%s" $name $secret | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "credhook.labels" $ | nindent 4 }}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ $role }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $secret | quote }}]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "credhook.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  {{- include "credhook.subjects" $ | nindent 2 }}
{{- end }}
