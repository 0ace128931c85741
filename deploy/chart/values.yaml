# No image is published: build the Dockerfile, and name your copy here.
image:
  repository: driftlens
  tag: "" # the chart's appVersion
  digest: "" # wins over tag
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

# The service's configuration file (docs/service.md). It goes into a ConfigMap, so it only names credentials.
config:
  allowRepos: []
  tokens:
    - file: /etc/secrets/driftlens/token
  clusters:
    - name: in-cluster
      inCluster: true
  keepReports: 2160h

# Secrets of the release's namespace. Each key is mounted as /etc/secrets/NAME/KEY.
existingSecrets:
  - driftlens

# Files that are not secret, such as a CA or known_hosts, by name. They lie beside the configuration.
files: {}

# More environment variables, as in a container. Credentials come through valueFrom.secretKeyRef.
env: []

logFormat: json

# More than one needs PostgreSQL.
replicas: 1

# Naming a Secret that holds a postgres:// URL selects PostgreSQL. Otherwise the database is SQLite.
postgresql:
  existingSecret: ""
  key: uri

# The volume for SQLite and the cache. It outlives the release.
persistence:
  existingClaim: ""
  storageClass: ""
  size: 10Gi

# With PostgreSQL, each pod keeps its cache in an emptyDir of this size.
cacheSize: 10Gi

# The rights to read this cluster. They are granted only while a cluster in config has inCluster.
rbac:
  create: true
  # Secrets of every namespace, or of those listed. Without them, an app's Secrets are reported as not checked.
  readSecrets: false
  readSecretsIn: []
  # Further kinds that your apps render, such as {apiGroups: [traefik.io], resources: ["*"]}. The verb is always list.
  extraRules: []

serviceAccount:
  create: true
  name: ""
  annotations: {}

# How many renders run at once in a pod, each within 768 MiB.
renderProcesses: 2

# limits.memory defaults to 768 MiB for each render process, and 1 GiB for the service and git.
resources:
  requests:
    cpu: 250m
    memory: 512Mi
  limits: {}

# The service exits within 30 s of SIGTERM. With PostgreSQL, that comes 5 s late.
terminationGracePeriodSeconds: 45

service:
  type: ClusterIP
  port: 80
  annotations: {}

# config.publicURL defaults to https://HOST.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# /metrics needs a token. The one in this Secret is given to Prometheus and added to config.tokens.
serviceMonitor:
  enabled: false
  existingSecret: ""
  key: token
  interval: 60s
  labels: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 999
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

fullnameOverride: ""
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraVolumes: []
extraVolumeMounts: []
