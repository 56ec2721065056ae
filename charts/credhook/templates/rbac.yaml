{{- $name := include "credhook.fullname" . }}
{{- $podRules := include "credhook.podRules" . | fromJsonArray }}
{{- $policy := include "credhook.policy" . | fromJson }}
{{- $synced := include "credhook.secretsToSync" $policy | fromJson }}
{{- $selectsNamespaces := omit (include "credhook.podConditionsByNamespaces" . | fromJson) "[]" }}
{{- $selfManaged := eq .Values.certificates.mode "selfManaged" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "credhook.clusterMetadata" . | nindent 2 }}
rules:
  {{- /* This role owns the TLS Secret and the Lease, which takes knowing its uid. */}}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ $name | quote }}]
    verbs: [get]
  {{- if or $selectsNamespaces $synced }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $podRules }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $policy.gcpCredentials }}
  - apiGroups: [kubeflow.org]
    resources: [poddefaults]
    verbs: [list, watch]
  {{- end }}
  {{- if and (.Values.events).enabled (or $podRules $synced ($policy.profiles).defaults) }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- end }}
  {{- /* An empty resourceNames would mean every Secret. */}}
  {{- with include "credhook.secretsToRead" $policy | fromJsonArray }}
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
{{- if or $selfManaged $synced }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
rules:
  {{- if $selfManaged }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["{{ $name }}-tls"]
    verbs: [get, list, watch, create, patch]
  {{- end }}
  {{- if $synced }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name | quote }}]
    verbs: [get, create, patch]
  {{- end }}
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
One role for each synced Secret, which also owns its copies. Helm and Argo CD leave it, since the
garbage collector would take the copies from running pods. Without its binding it grants nothing.
*/}}
{{- range $secret, $isLive := $synced }}
{{- $role := printf "%s:sync:%s" $name $secret | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "credhook.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ $role }}]
    verbs: [get{{ if not $isLive }}, delete{{ end }}]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $secret | quote }}]
    verbs: [create, patch, delete]
  {{- /* To see that no pod needs a copy before deleting it. */}}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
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
