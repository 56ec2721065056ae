{{- $groups := include "credhook.podConditionsByNamespaces" . | fromJson }}
{{- $profiles := include "credhook.admitsProfiles" . }}
{{- $excluded := concat (list "kube-system" .Release.Namespace) .Values.webhook.excludedNamespaces | uniq }}
{{- $notExcluded := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded }}
{{- if or $groups $profiles }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "credhook.registrationMetadata" . | nindent 2 }}
webhooks:
  {{- range $index, $namespaces := keys $groups | sortAlpha }}
  - name: pods-{{ $index }}.credhook.io
    {{- include "credhook.webhook" (list $ "/mutate") | nindent 4 }}
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    namespaceSelector:
      matchExpressions:
        {{- prepend (fromJsonArray $namespaces) $notExcluded | toYaml | nindent 8 }}
    matchConditions:
      - name: not-opted-out
        expression: >-
          object.metadata.?annotations[?"credhook.io/inject"].orValue("") != "false"
      {{- if not (has "true" (get $groups $namespaces)) }}
      - name: a-rule-can-match
        expression: {{ get $groups $namespaces | join " || " | quote }}
      {{- end }}
      {{- /* One call applies the whole policy. */}}
      {{- if and (ne $namespaces "[]") (hasKey $groups "[]") }}
      - name: not-sent-by-the-webhook-for-any-namespace
        expression: {{ get $groups "[]" | join " || " | printf "!(%s)" | quote }}
      {{- end }}
  {{- end }}
  {{- if $profiles }}
  - {{ include "credhook.profileWebhook" (list . "/mutate") | indent 4 | trim }}
    reinvocationPolicy: IfNeeded
  {{- end }}
{{- end }}
{{- if $profiles }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "credhook.registrationMetadata" . | nindent 2 }}
webhooks:
  - {{ include "credhook.profileWebhook" (list . "/validate") | indent 4 | trim }}
{{- end }}
