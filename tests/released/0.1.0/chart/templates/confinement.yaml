{{- /*
RBAC limits credhook to a few names, but not what it writes there. A Secret of type
service-account-token would be filled with any account's token, and a registration with wider rules
would show credhook every object in the cluster.
*/}}
{{- if .Values.confinement.enabled }}
{{- $name := include "credhook.fullname" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "credhook.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: ["*"]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
  matchConditions:
    - name: written-by-credhook
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  variables:
    {{- /* dyn, because these are checked against each kind above. */}}
    - name: after
      expression: dyn(object)
    - name: before
      expression: dyn(oldObject)
    - name: isSecret
      expression: request.resource.resource == "secrets"
    - name: allowedTypes
      expression: >-
        request.namespace == "{{ .Release.Namespace }}" && request.name == "{{ $name }}-tls"
        ? ["kubernetes.io/tls"] : ["kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"]
  validations:
    - message: credhook may write only pull secrets and its own TLS Secret
      reason: Forbidden
      expression: >-
        !variables.isSecret || request.operation == "DELETE" ||
        variables.after.type in variables.allowedTypes
    - message: credhook may change only Secrets that it created
      reason: Forbidden
      expression: >-
        !variables.isSecret || request.operation == "CREATE" ||
        variables.before.metadata.?labels[?"credhook.io/managed-by"].orValue("") == "{{ $name }}"
    - message: credhook may change only caBundle in its registration
      reason: Forbidden
      expression: >-
        variables.isSecret || (
          ["labels", "annotations", "finalizers", "ownerReferences"].all(key,
            variables.after.metadata[?key] == variables.before.metadata[?key]) &&
          variables.after.?webhooks.orValue([]).map(w, w.name) ==
            variables.before.?webhooks.orValue([]).map(w, w.name) &&
          variables.after.?webhooks.orValue([]).all(a, variables.before.webhooks.exists(b,
            a.name == b.name && a.size() == b.size() &&
            a.all(key, key == "clientConfig" || a[?key] == b[?key]) &&
            ["url", "service"].all(key, a.clientConfig[?key] == b.clientConfig[?key]))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "credhook.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
{{- end }}
