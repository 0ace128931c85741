{{- define "driftlens.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where releases of one name would collide. */}}
{{- define "driftlens.clusterName" -}}
{{ include "driftlens.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "driftlens.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "driftlens.name" .) }}
{{- end }}

{{- define "driftlens.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "driftlens.labels" -}}
{{ include "driftlens.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "driftlens.metadata" -}}
name: {{ include "driftlens.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "driftlens.labels" . | nindent 2 }}
{{- end }}

{{- define "driftlens.image" -}}
{{- $image := .Values.image -}}
{{ $image.repository }}{{ if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Not empty where the service reads the cluster that it runs in. */}}
{{- define "driftlens.inCluster" -}}
{{- range .Values.config.clusters }}{{ if .inCluster }}true{{ end }}{{ end -}}
{{- end }}

{{- define "driftlens.publicURL" -}}
{{- if .Values.config.publicURL }}{{ .Values.config.publicURL }}
{{- else if .Values.ingress.enabled }}https://{{ .Values.ingress.host }}
{{- end -}}
{{- end }}

{{/* The ConfigMap's data. The pods' checksum covers this alone, so that a new label restarts nothing. */}}
{{- define "driftlens.files" -}}
{{- $config := deepCopy .Values.config -}}
{{- with include "driftlens.publicURL" . }}{{ $_ := set $config "publicURL" . }}{{ end -}}
{{- if .Values.serviceMonitor.enabled -}}
{{- $_ := set $config "tokens" (append ($config.tokens | default list) (dict "env" "DRIFTLENS_METRICS_TOKEN")) -}}
{{- end -}}
{{- merge (dict "config.yaml" (printf "%s\n" (toYaml $config))) (.Values.files | default dict) | toYaml -}}
{{- end }}

{{- define "driftlens.resources" -}}
{{- $memory := printf "%dMi" (add 1024 (mul 768 .Values.renderProcesses)) -}}
{{- merge (deepCopy (.Values.resources | default dict)) (dict "limits" (dict "memory" $memory)) | toYaml -}}
{{- end }}
