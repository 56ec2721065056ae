{{- $name := include "credhook.fullname" . }}
{{- $certificate := include "credhook.mountedCertificate" . }}
{{- $selector := include "credhook.selectorLabels" . | fromYaml }}
{{- $port := include "credhook.port" . }}
{{- $opsPort := .Values.webhook.opsPort | default 8080 }}
{{- if eq (int $port) (int $opsPort) }}{{ fail "webhook.port and webhook.opsPort must differ" }}{{ end }}
{{- /* Its namespace is excluded too, unless kustomize has moved it. */}}
{{- $annotations := set (deepCopy .Values.podAnnotations) "credhook.io/inject" "false" }}
{{- if .Values.restartOnPolicyChange }}
{{- $_ := set $annotations "credhook.io/policy-checksum" (toYaml .Values.policy | sha256sum) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- /* Two replicas cannot share a node's ports, and there may be no node to spare. */}}
    rollingUpdate: {maxUnavailable: {{ if .Values.hostNetwork }}1, maxSurge: 0{{ else }}0, maxSurge: 1{{ end }}}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "credhook.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ $name | quote }}
      {{- include "credhook.podSettings" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      topologySpreadConstraints:
        {{- range .Values.topologySpreadConstraints | default (list (dict "topologyKey" "kubernetes.io/hostname") (dict "topologyKey" "topology.kubernetes.io/zone")) }}
        {{- $defaults := dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
        {{- if not .labelSelector }}{{ $_ := set $defaults "labelSelector" (dict "matchLabels" $selector) }}{{ end }}
        {{- merge (deepCopy .) $defaults | list | toYaml | nindent 8 }}
        {{- end }}
      containers:
        - name: credhook
          {{- include "credhook.containerSettings" . | nindent 10 }}
          args:
            - serve
            - --policy=/etc/credhook/policy/policy.yaml
            - --listen={{ .Values.webhook.bindAddress }}:{{ $port }}
            - --ops-listen={{ .Values.webhook.bindAddress }}:{{ $opsPort }}
            - --name={{ $name }}
            - --owned-secrets
            {{- range include "credhook.excludedNamespaces" . | fromJsonArray }}
            - --exclude={{ . }}
            {{- end }}
            {{- if not (.Values.events).enabled }}
            - --no-events
            {{- end }}
            {{- if $certificate }}
            - --tls-cert=/etc/credhook/tls/tls.crt
            - --tls-key=/etc/credhook/tls/tls.key
            {{- else }}
            {{- with .Values.certificates.selfManaged }}
            - --cert-lifetime={{ .certLifetime }}
            - --ca-lifetime={{ .caLifetime }}
            - --rotation-pause={{ .rotationPause }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: {{ $port }}}
            - {name: ops, containerPort: {{ $opsPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: policy, mountPath: /etc/credhook/policy, readOnly: true}
            {{- if $certificate }}
            - {name: tls, mountPath: /etc/credhook/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: policy
          configMap: {name: {{ $name | quote }}}
        {{- if $certificate }}
        - name: tls
          secret: {secretName: {{ $certificate | quote }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
