{{- $name := include "credhook.fullname" . }}
{{- $certificate := include "credhook.mountedCertificate" . }}
{{- $selector := include "credhook.selectorLabels" . | fromYaml }}
{{- $annotations := deepCopy .Values.podAnnotations }}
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
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "credhook.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name | quote }}
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range .Values.topologySpreadConstraints | default (list (dict "topologyKey" "kubernetes.io/hostname") (dict "topologyKey" "topology.kubernetes.io/zone")) }}
        {{- $defaults := dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
        {{- if not .labelSelector }}{{ $_ := set $defaults "labelSelector" (dict "matchLabels" $selector) }}{{ end }}
        {{- merge (deepCopy .) $defaults | list | toYaml | nindent 8 }}
        {{- end }}
      containers:
        - name: credhook
          image: {{ include "credhook.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --policy=/etc/credhook/policy/policy.yaml
            - --listen={{ .Values.webhook.bindAddress }}:{{ .Values.webhook.port }}
            - --ops-listen={{ .Values.webhook.bindAddress }}:8080
            - --name={{ $name }}
            - --owned-secrets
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
            - {name: https, containerPort: {{ .Values.webhook.port }}}
            - {name: ops, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: policy, mountPath: /etc/credhook/policy, readOnly: true}
            {{- if $certificate }}
            - {name: tls, mountPath: /etc/credhook/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: policy
          configMap: {name: {{ $name | quote }}}
        {{- if $certificate }}
        - name: tls
          secret: {secretName: {{ $certificate | quote }}}
        {{- end }}
