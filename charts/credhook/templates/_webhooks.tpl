{{- define "credhook.registrationMetadata" -}}
{{ include "credhook.clusterMetadata" . }}
annotations:
  {{- /* Or AKS adds to each namespaceSelector, and Helm and Argo CD then see a conflict. */}}
  admissions.enforcer/disabled: "true"
{{- if eq .Values.certificates.mode "certManager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "credhook.mountedCertificate" . }}
{{- end }}
{{- end -}}

{{/* What every webhook has in common. Takes (list $ PATH). */}}
{{- define "credhook.webhook" -}}
{{- $path := last . -}}
{{- with first . -}}
admissionReviewVersions: [v1]
sideEffects: {{ (.Values.events).enabled | default false | ternary "NoneOnDryRun" "None" }}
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

{{/* Takes (list $ PREFIX CONDITIONS-BY-NAMESPACES FAILURE-POLICY). */}}
{{- define "credhook.podWebhooks" -}}
{{- $top := first . -}}
{{- $groups := index . 2 | fromJson -}}
{{- $excluded := include "credhook.excludedNamespaces" $top | fromJsonArray -}}
{{- $notExcluded := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded -}}
{{- range $index, $namespaces := keys $groups | sortAlpha }}
- name: {{ index $ 1 }}-{{ $index }}.credhook.io
  {{- include "credhook.webhook" (list $top "/mutate") | nindent 2 }}
  failurePolicy: {{ last $ }}
  reinvocationPolicy: IfNeeded
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
  namespaceSelector:
    matchExpressions:
      {{- prepend (fromJsonArray $namespaces) $notExcluded | toYaml | nindent 6 }}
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
{{- end -}}

{{/* Takes (list $ NAME PATH FAILURE-POLICY CONDITION). */}}
{{- define "credhook.profileWebhook" -}}
- name: {{ index . 1 }}.credhook.io
  {{- include "credhook.webhook" (list (first .) (index . 2)) | nindent 2 }}
  failurePolicy: {{ index . 3 }}
  rules:
    - apiGroups: [kubeflow.org]
      apiVersions: ["*"]
      {{- /* A status write stores the whole object again, as the CRD has pruned it. */}}
      resources: [profiles{{ if eq (index . 2) "/validate" }}, profiles/status{{ end }}]
      operations: [CREATE, UPDATE]
  matchConditions:
    - name: by-its-plugins
      expression: {{ last . | quote }}
{{- end -}}

{{/* CEL for "this write changes the Profile's plugins". */}}
{{- define "credhook.changesPlugins" -}}
object.?spec.?plugins.orValue([]) != (request.operation == "CREATE" ? [] : oldObject.?spec.?plugins.orValue([]))
{{- end -}}

{{/*
CEL for "the CRD seems to hide a stored plugin", which any write would make final. managedFields is
not pruned. Only the stored object's deletionTimestamp counts: a request can claim any.
*/}}
{{- define "credhook.hidesPlugin" -}}
{{- $isEmptied := `!has(p.kind) || (has(p.spec) ? p.spec == {} : p.kind in ["WorkloadIdentity", "AwsIamForServiceAccount"])` -}}
{{- $wasWritten := `oldObject.metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?"f:spec"][?"f:plugins"].hasValue())` -}}
request.operation == "UPDATE" && !has(oldObject.metadata.deletionTimestamp) && (
{{- printf "type(oldObject.?spec.?plugins.orValue(null)) == list ? oldObject.spec.plugins.exists(p, type(p) == map && (%s)) : %s" $isEmptied $wasWritten -}}
)
{{- end -}}

{{/* Takes (list $ NAME FAILURE-POLICY CONDITION). */}}
{{- define "credhook.crdWebhook" -}}
- name: {{ index . 1 }}.credhook.io
  {{- include "credhook.webhook" (list (first .) "/validate") | nindent 2 }}
  failurePolicy: {{ index . 2 }}
  rules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions]
      operations: [UPDATE]
  matchConditions:
    - name: guarded
      expression: {{ include "credhook.guardedCrds" (first .) | include "credhook.crdCondition" | quote }}
    - name: by-what-it-changes
      expression: {{ last . | quote }}
{{- end -}}

{{/* CEL for "this update can make the CRD prune, and does not say that it may". */}}
{{- define "credhook.mayPrune" -}}
{{- $changes := list -}}
{{- range list `spec.versions` `spec.?preserveUnknownFields.orValue(false)` `spec.?conversion.?strategy.orValue("None")` -}}
  {{- $changes = append $changes (printf "object.%s != oldObject.%s" . .) -}}
{{- end -}}
{{- $leave := `metadata.?annotations[?"credhook.io/allow-pruning"].orValue("")` -}}
({{ join " || " $changes }}) && (object.{{ $leave }} == oldObject.{{ $leave }} || object.{{ $leave }}.lowerAscii() in ["", "false", "no"])
{{- end -}}
