{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "driftlens.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "driftlens.labels" . | fromYaml) (.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "driftlens.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials:
          name: {{ quote .Values.serviceMonitor.existingSecret }}
          key: {{ quote .Values.serviceMonitor.key }}
{{- end }}
