{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "driftlens.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # With the database down no pod is ready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "driftlens.selector" . | nindent 6 }}
{{- end }}
