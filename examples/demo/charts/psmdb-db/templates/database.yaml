apiVersion: psmdb.percona.com/v1
kind: PerconaServerMongoDB
metadata:
  name: {{ .Release.Name }}
spec:
  crVersion: {{ .Values.crVersion }}
  image: {{ .Values.image }}
  updateStrategy: SmartUpdate
  {{- with .Values.tls }}
  tls: {{- toYaml . | nindent 4 }}
  {{- end }}
  replsets:
    {{- range $name, $set := .Values.replsets }}
    - name: {{ $name }}
      size: {{ $set.size }}
      resources: {{- toYaml $set.resources | nindent 8 }}
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests:
              storage: {{ $set.storage }}
    {{- end }}
  sharding:
    enabled: {{ .Values.sharding.enabled }}
    configsvrReplSet:
      size: {{ .Values.sharding.configServers }}
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests:
              storage: 1Gi
    mongos:
      size: {{ .Values.sharding.routers }}
  backup:
    enabled: {{ .Values.backup.enabled }}
