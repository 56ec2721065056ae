{{- $name := include "credhook.fullname" . }}
{{- $podRules := include "credhook.podRules" . | fromJsonArray }}
{{- $policy := include "credhook.policy" . | fromJson }}
{{- $synced := include "credhook.secretsToSync" $policy | fromJson }}
{{- $selectsNamespaces := omit (include "credhook.podConditionsByNamespaces" (list . "") | fromJson) "[]" }}
{{- $needsPodDefaults := $policy.gcpCredentials }}
{{- range $podRules }}{{ $needsPodDefaults = or $needsPodDefaults .serviceAccounts }}{{ end }}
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
  {{- if $needsPodDefaults }}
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
  {{- /* To see whether an update loses a value. A group with no dot is built in, and has no CRD. */}}
  {{- range include "credhook.guardedCrds" . | fromJsonArray }}
  {{- $parts := splitn "." 2 . }}
  {{- if contains "." $parts._1 }}
  - apiGroups: [{{ quote $parts._1 }}]
    resources: [{{ quote $parts._0 }}]
    verbs: [list]
  {{- end }}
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
garbage collector would take the copies from running pods. It has all that withdrawing them takes.
*/}}
{{- range $secret, $isLive := $synced }}
{{- $role := printf "%s:sync:%s" $name $secret | quote }}
{{- $sources := list $secret }}
{{- range $policy.pullSecrets }}{{ if eq .secret $secret }}{{ $sources = append $sources (.source).gcpKey }}{{ end }}{{ end }}
{{- /* A copy may still be from an earlier key. */}}
{{- range (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (printf "%s:sync:%s" $name $secret)).rules }}
{{- if has "secrets" .resources }}{{ $sources = concat $sources (.resourceNames | default list) }}{{ end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "credhook.labels" $ | nindent 4 }}
    credhook.io/managed-by: {{ $name | quote }}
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
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ compact $sources | uniq | sortAlpha | toJson }}
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name | quote }}]
    verbs: [get, patch]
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
{{- /*
After a rollback, or where nothing can look up what is installed, a rule leaves the policy without
being retired and its role loses its binding. This keeps such roles in force until the uninstall.
*/}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "{{ $name }}:sync"
  labels:
    {{- include "credhook.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {credhook.io/managed-by: {{ $name | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "{{ $name }}:sync"
  labels:
    {{- include "credhook.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $name }}:sync"}
subjects:
  {{- include "credhook.subjects" . | nindent 2 }}
