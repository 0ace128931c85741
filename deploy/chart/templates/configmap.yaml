apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "driftlens.metadata" . | nindent 2 }}
data:
  {{- include "driftlens.files" . | nindent 2 }}
