{{- include "driftlens.validate" . -}}
{{- $postgres := .Values.postgresql.existingSecret -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "driftlens.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- else }}
    # One process at a time can use the SQLite database.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "driftlens.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "driftlens.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "driftlens.files" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "driftlens.serviceAccount" . | quote }}
      automountServiceAccountToken: {{ not (empty (include "driftlens.inCluster" .)) }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: driftlens
          image: {{ include "driftlens.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:8080
            - --config=/etc/driftlens/config.yaml
            - --data=/data
            - --log-format={{ .Values.logFormat }}
          env:
            # This is also the number of render processes, which would else grow with the node and outgrow the memory limit.
            - name: GOMAXPROCS
              value: {{ int .Values.renderProcesses | quote }}
            {{- if $postgres }}
            - name: DRIFTLENS_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ quote $postgres }}
                  key: {{ quote .Values.postgresql.key }}
            {{- end }}
            {{- if .Values.serviceMonitor.enabled }}
            - name: DRIFTLENS_METRICS_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ quote .Values.serviceMonitor.existingSecret }}
                  key: {{ quote .Values.serviceMonitor.key }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          # The database is upgraded before the port opens.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if $postgres }}
          # Requests keep coming until proxies learn that the pod is going, and a forge does not resend a lost webhook.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
          {{- end }}
          resources:
            {{- include "driftlens.resources" . | nindent 12 }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/driftlens, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- range $i, $name := .Values.existingSecrets }}
            - {name: secret-{{ $i }}, mountPath: /etc/secrets/{{ $name }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "driftlens.name" . | quote }}
        - name: data
          {{- if $postgres }}
          emptyDir:
            sizeLimit: {{ .Values.cacheSize }}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "driftlens.name" .) | quote }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- range $i, $name := .Values.existingSecrets }}
        - name: secret-{{ $i }}
          secret:
            secretName: {{ quote $name }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if $postgres }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "driftlens.selector" . | nindent 14 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
