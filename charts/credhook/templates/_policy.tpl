{{/* What follows from the policy. A template can only return text, so lists and maps are JSON. */}}

{{/*
The policy, with the installed rules for each synced Secret that has left it. They stay, retired,
until credhook has removed the last copy and then the role that owned them.
*/}}
{{- define "credhook.policy" -}}
{{- $name := include "credhook.fullname" . -}}
{{- $policy := deepCopy .Values.policy -}}
{{- $synced := list -}}
{{- range $policy.pullSecrets }}{{ if .source }}{{ $synced = append $synced .secret }}{{ end }}{{ end -}}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace $name | dig "data" "policy.yaml" "" | fromYaml -}}
{{- range $installed.pullSecrets -}}
  {{- if and .source (not (has .secret $synced)) (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (printf "%s:sync:%s" $name .secret)) -}}
    {{- $retired := set (omit . "name") "retired" true -}}
    {{- $_ := set $policy "pullSecrets" (append ($policy.pullSecrets | default list) $retired) -}}
  {{- end -}}
{{- end -}}
{{- toJson $policy -}}
{{- end -}}

{{- define "credhook.podRules" -}}
{{- $rules := list -}}
{{- range concat (.Values.policy.pullSecrets | default list) (.Values.policy.gcpCredentials | default list) -}}
  {{- if not .retired }}{{ $rules = append $rules . }}{{ end -}}
{{- end -}}
{{- toJson $rules -}}
{{- end -}}

{{/* The names and patterns under `crdGuard`. */}}
{{- define "credhook.listedCrds" -}}
{{- $guard := .Values.policy.crdGuard -}}
{{- kindIs "map" $guard | ternary (($guard).crds | default (list "profiles.kubeflow.org")) list | toJson -}}
{{- end -}}

{{/* Those, and the Profile CRD if there is a `profiles` section. */}}
{{- define "credhook.guardedCrds" -}}
{{- $implied := include "credhook.admitsProfiles" . | empty | ternary list (list "profiles.kubeflow.org") -}}
{{- concat (include "credhook.listedCrds" . | fromJsonArray) $implied | uniq | default list | toJson -}}
{{- end -}}

{{/* CEL for "this CRD is one of these". Takes names and patterns, as JSON. */}}
{{- define "credhook.crdCondition" -}}
{{- $terms := list -}}
{{- range fromJsonArray . -}}
  {{- $test := hasPrefix "*" . | ternary "request.name.endsWith(%s)" "request.name == %s" -}}
  {{- $terms = append $terms (trimPrefix "*" . | toJson | printf $test) -}}
{{- end -}}
{{- join " || " $terms | default "false" -}}
{{- end -}}

{{/* Not empty if this section of the policy is only audited. Takes (list $ SECTION). */}}
{{- define "credhook.audits" -}}
{{- $policy := (first .).Values.policy -}}
{{- if has "audit" (list $policy.mode (get $policy (last .) | default dict).mode) }}true{{ end -}}
{{- end -}}

{{/* Not empty if the policy has a `profiles` section, even an empty one. */}}
{{- define "credhook.admitsProfiles" -}}
{{- if kindIs "map" .Values.policy.profiles }}true{{ end -}}
{{- end -}}

{{/* Takes a policy. */}}
{{- define "credhook.secretsToRead" -}}
{{- $names := list -}}
{{- range concat (.pullSecrets | default list) (.gcpCredentials | default list) -}}
  {{- $names = concat $names (list .secret (.source).gcpKey (.key).secret) ((.key).fromLabels | default list) -}}
{{- end -}}
{{- $names | compact | uniq | sortAlpha | toJson -}}
{{- end -}}

{{/* Takes a policy. For each synced Secret, whether any of its rules is not retired. */}}
{{- define "credhook.secretsToSync" -}}
{{- $secrets := dict -}}
{{- range .pullSecrets -}}
  {{- if .source }}{{ $_ := set $secrets .secret (or (get $secrets .secret) (not .retired)) }}{{ end -}}
{{- end -}}
{{- toJson $secrets -}}
{{- end -}}

{{/* A label selector, as one list of expressions. */}}
{{- define "credhook.requirements" -}}
{{- $requirements := list -}}
{{- range $key, $value := (.).matchLabels -}}
  {{- $requirements = append $requirements (dict "key" $key "operator" "In" "values" (list $value)) -}}
{{- end -}}
{{- concat $requirements ((.).matchExpressions | default list) | default list | toJson -}}
{{- end -}}

{{/*
CEL for "this rule is about this pod", the namespace aside. Images are left to credhook: the API
server calls a webhook again only if it called it before, so a private sidecar that a later webhook
adds to a public pod would be missed.
*/}}
{{- define "credhook.podCondition" -}}
{{- $requirements := include "credhook.requirements" .podSelector | fromJsonArray -}}
{{- if (.key).fromLabels -}}
  {{- $requirements = append $requirements (dict "key" "gcp-cred-secret" "operator" "Exists") -}}
{{- end -}}
{{- $terms := list -}}
{{- range $requirements -}}
  {{- $label := printf "object.metadata.?labels[?%s]" (toJson .key) -}}
  {{- $term := printf "%s.hasValue()" $label -}}
  {{- /* Before Kubernetes 1.32, optMap does not compile on an object of unknown type. */ -}}
  {{- if .values -}}
    {{- $term = printf "(%s && %s.value() in %s)" $term $label (toJson .values) -}}
  {{- end -}}
  {{- $terms = append $terms (has .operator (list "In" "Exists") | ternary $term (print "!" $term)) -}}
{{- end -}}
{{- with .serviceAccounts -}}
  {{- $terms = append $terms (printf "object.spec.?serviceAccountName.orValue(\"default\") in %s" (toJson .)) -}}
{{- end -}}
{{- join " && " $terms | default "true" -}}
{{- end -}}

{{/*
The conditions of the pod rules, by their namespace requirements. CEL cannot see a namespace's
labels and selectors have no "or", so each group needs a webhook of its own.
Takes (list $ KEY), and leaves that key of each rule out.
*/}}
{{- define "credhook.podConditionsByNamespaces" -}}
{{- $groups := dict -}}
{{- range include "credhook.podRules" (first .) | fromJsonArray -}}
  {{- $namespaces := include "credhook.requirements" .namespaceSelector -}}
  {{- $conditions := append (get $groups $namespaces | default list) (omit . (last $) | include "credhook.podCondition") -}}
  {{- $_ := set $groups $namespaces (uniq $conditions) -}}
{{- end -}}
{{- toJson $groups -}}
{{- end -}}

{{/* The namespaces that credhook keeps out of. */}}
{{- define "credhook.excludedNamespaces" -}}
{{- concat (list "kube-system" .Release.Namespace) .Values.webhook.excludedNamespaces | uniq | toJson -}}
{{- end -}}
