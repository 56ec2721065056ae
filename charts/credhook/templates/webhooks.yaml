{{- /*
Where only some requests must fail while credhook is down, there are two webhooks: one for those,
and one for the others, which still reach credhook while it is up.
*/}}
{{- $matching := include "credhook.podConditionsByNamespaces" (list . "") }}
{{- /* A PodDefault may yet give the pod another ServiceAccount. */}}
{{- $anyAccount := include "credhook.podConditionsByNamespaces" (list . "serviceAccounts") }}
{{- $podsFail := and (eq .Values.webhook.failurePolicy "Fail") (not (include "credhook.audits" (list . "pods"))) }}
{{- $profiles := include "credhook.admitsProfiles" . }}
{{- $auditsProfiles := include "credhook.audits" (list . "profiles") }}
{{- $profilePolicy := empty $auditsProfiles | ternary "Fail" "Ignore" }}
{{- if or (fromJson $matching) $profiles }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "credhook.registrationMetadata" . | nindent 2 }}
webhooks:
  {{- if not $podsFail }}
  {{- include "credhook.podWebhooks" (list . "pods" $anyAccount "Ignore") | indent 2 }}
  {{- else }}
  {{- include "credhook.podWebhooks" (list . "pods" $matching "Fail") | indent 2 }}
  {{- if ne $matching $anyAccount }}
  {{- include "credhook.podWebhooks" (list . "other-pods" $anyAccount "Ignore") | indent 2 }}
  {{- end }}
  {{- end }}
  {{- if $profiles }}
  {{- $mayNeedDefault := include "credhook.changesPlugins" . }}
  {{- if .Values.policy.profiles.defaults }}
  {{- $mayNeedDefault = print $mayNeedDefault ` || request.operation == "CREATE" && object.metadata.?annotations[?"credhook.io/inject"].orValue("") != "false"` }}
  {{- end }}
  {{- include "credhook.profileWebhook" (list . "profiles" "/mutate" $profilePolicy $mayNeedDefault) | nindent 2 }}
    reinvocationPolicy: IfNeeded
  {{- end }}
{{- end }}
{{- if include "credhook.guardedCrds" . | fromJsonArray }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "credhook.registrationMetadata" . | nindent 2 }}
webhooks:
  {{- if $profiles }}
  {{- $mayHarm := printf "%s || %s" (include "credhook.changesPlugins" .) (include "credhook.hidesPlugin" .) }}
  {{- include "credhook.profileWebhook" (list . "profiles" "/validate" $profilePolicy $mayHarm) | nindent 2 }}
  {{- include "credhook.profileWebhook" (list . "other-profiles" "/validate" "Ignore" (printf "!(%s)" $mayHarm)) | nindent 2 }}
  {{- end }}
  {{- $isListed := include "credhook.listedCrds" . | include "credhook.crdCondition" }}
  {{- $auditsListed := include "credhook.audits" (list . "crdGuard") }}
  {{- $mayPrune := printf "(%s ? %t : %t) && %s" $isListed (empty $auditsListed) (empty $auditsProfiles) (include "credhook.mayPrune" .) }}
  {{- include "credhook.crdWebhook" (list . "crds" (and $auditsListed $auditsProfiles | empty | ternary "Fail" "Ignore") $mayPrune) | nindent 2 }}
  {{- include "credhook.crdWebhook" (list . "other-crds" "Ignore" (printf "!(%s)" $mayPrune)) | nindent 2 }}
{{- end }}
