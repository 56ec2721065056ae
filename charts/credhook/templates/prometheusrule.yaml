{{- if (.Values.prometheusRule).enabled -}}
{{- $ours := printf "service=%q" (include "credhook.fullname" .) -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "credhook.monitoringMetadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    - name: credhook
      rules:
        {{- range list
          (list "Down" "5m" "absent(up{%s} == 1)" "No replica is up, so new pods are not patched.")
          (list "PolicyRefused" "5m" "credhook_policy_stale{%s} == 1" "The policy file is invalid, and a restart would fail.")
          (list "PolicyPending" "10m" "credhook_policy_pending{%s} == 1" "A namespace goes on with a retired pull secret, since the new one cannot be synced.")
          (list "CacheStale" "5m" "credhook_stale_caches{%s} > 0" "A replica cannot watch the cluster.")
          (list "ProfileCrdPrunes" "1m" "credhook_profile_crd_prunes{%s} == 1" "The Profile CRD prunes the specs of plugins.")
          (list "CertificateExpiring" "1h" "credhook_certificate_expiry_timestamp_seconds{%s} - time() < 7 * 86400" "The webhook's certificate ends within a week.")
          (list "TokenNotRenewed" "10m" "increase(credhook_token_renewal_failures_total{%s}[5m]) > 0" "An access token cannot be renewed, and pulls fail when it ends.")
          (list "SecretNotSynced" "0m" "increase(credhook_secret_sync_failures_total{%s}[15m]) > 0" "A pull secret cannot be synced.")
          (list "RuleSkipped" "0m" "increase(credhook_decisions_total{%s,outcome='skipped'}[15m]) > 0" "A rule matched and could not be applied.")
          (list "LogsDropped" "0m" "increase(credhook_dropped_log_lines_total{%s}[15m]) > 0" "Nothing reads a replica's log fast enough.")
        }}
        - alert: Credhook{{ index . 0 }}
          for: {{ index . 1 }}
          expr: {{ printf (index . 2) $ours | quote }}
          labels: {severity: warning}
          annotations: {summary: {{ index . 3 | quote }}}
        {{- end }}
{{- end }}
