{{/* What follows from the policy. A template can only return text, so lists and maps are JSON. */}}

{{- define "credhook.podRules" -}}
{{- concat (.Values.policy.pullSecrets | default list) (.Values.policy.gcpCredentials | default list) | toJson -}}
{{- end -}}

{{/* Not empty if the policy has a `profiles` section, even an empty one. */}}
{{- define "credhook.admitsProfiles" -}}
{{- if kindIs "map" .Values.policy.profiles }}true{{ end -}}
{{- end -}}

{{- define "credhook.secretsToRead" -}}
{{- $names := list -}}
{{- range include "credhook.podRules" . | fromJsonArray -}}
  {{- $names = concat $names (list .secret (.source).gcpKey (.key).secret) ((.key).fromLabels | default list) -}}
{{- end -}}
{{- $names | compact | uniq | sortAlpha | toJson -}}
{{- end -}}

{{- define "credhook.secretsToSync" -}}
{{- $names := list -}}
{{- range .Values.policy.pullSecrets -}}
  {{- if .source }}{{ $names = append $names .secret }}{{ end -}}
{{- end -}}
{{- $names | uniq | sortAlpha | toJson -}}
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
  {{- if .values -}}
    {{- $term = printf "%s.optMap(value, value in %s).orValue(false)" $label (toJson .values) -}}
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
*/}}
{{- define "credhook.podConditionsByNamespaces" -}}
{{- $groups := dict -}}
{{- range include "credhook.podRules" . | fromJsonArray -}}
  {{- $namespaces := include "credhook.requirements" .namespaceSelector -}}
  {{- $conditions := append (get $groups $namespaces | default list) (include "credhook.podCondition" .) -}}
  {{- $_ := set $groups $namespaces (uniq $conditions) -}}
{{- end -}}
{{- toJson $groups -}}
{{- end -}}
