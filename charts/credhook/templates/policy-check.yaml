{{- /*
The values' schema cannot see every mistake, and a replica that restarted on a bad policy would
crash. So the new image reads the new policy before an upgrade changes anything.
*/}}
{{- if dig "policyCheck" "enabled" true .Values.AsMap }}
{{- $metadata := include "credhook.metadata" . | fromYaml }}
{{- /* A Job cannot be changed, and not every tool that applies this knows it for a hook. */}}
{{- $suffix := printf "%s%s" (toJson .Values) .Chart.Version | sha256sum | trunc 8 }}
{{- $name := printf "%s-check-%s" (trunc 48 $metadata.name | trimSuffix "-") $suffix -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- set $metadata "name" $name | toYaml | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 240
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      {{- /* Not the replicas' labels, which the Service selects. A sidecar would never exit. */}}
      labels:
        {{- merge (dict "app.kubernetes.io/name" "credhook-check" "sidecar.istio.io/inject" "false") .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        credhook.io/inject: "false"
        credhook.io/policy: |
          {{- toYaml .Values.policy | nindent 10 }}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      {{- include "credhook.podSettings" . | nindent 6 }}
      containers:
        - name: check
          {{- include "credhook.containerSettings" . | nindent 10 }}
          args: [preview, --policy=/etc/credhook/policy.yaml]
          volumeMounts:
            - {name: policy, mountPath: /etc/credhook, readOnly: true}
      volumes:
        - name: policy
          downwardAPI:
            items:
              - path: policy.yaml
                fieldRef: {fieldPath: "metadata.annotations['credhook.io/policy']"}
{{- end }}
