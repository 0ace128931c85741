# Which fields of a PerconaServerMongoDB reach which pod templates.
#
# The entries were measured on operators 1.16.1 and 1.22.0, one field at a time, except those marked "read", which come
# from the source of 1.22.0. The entries with the longest matching field count; a field that none matches may restart
# anything in its scope.
#
#   fields      paths from the scope; * stands for one key
#   restarts    roles: mongod, arbiter, nonvoting, hidden, mongos; "own" is the member whose block holds the field
#   may         roles that restart in some cases only
#   when        fields of the spec that must be true on either side; unless: fields that must be unset
#   operator    the versions to which the entry applies
#   inherited   "field" or "leaf": a nonvoting or hidden member that sets that itself does not restart
#   through     cacheSize: only members whose WiredTiger cache changes; certificates: all, if cert-manager issues them
known: ">=1.16.0, <1.23.0"

# What the operator fills in, so that writing it out is no change. {name} is the resource's name.
defaults:
  cluster:
    imagePullPolicy: Always
    clusterServiceDNSMode: Internal
    clusterServiceDNSSuffix: svc.cluster.local
    tls.mode: preferTLS
    tls.allowInvalidCertificates: true
    secrets.ssl: "{name}-ssl"
    secrets.sslInternal: "{name}-ssl-internal"
    secrets.keyFile: "{name}-mongodb-keyfile"
    secrets.encryptionKey: "{name}-mongodb-encryption-key"
  member:
    serviceAccountName: default
    terminationGracePeriodSeconds: 60
    affinity.antiAffinityTopologyKey: kubernetes.io/hostname

# Paths from spec.
cluster:
  - fields: [image, imagePullPolicy, imagePullSecrets, initContainerSecurityContext, crVersion, tls.mode,
             tls.allowInvalidCertificates, unsafeFlags.tls, secrets.ssl, secrets.keyFile]
    restarts: &all [mongod, arbiter, nonvoting, hidden, mongos]
  - fields: [secrets.sslInternal, secrets.ldapSecret, schedulerName] # read
    restarts: *all
  - fields: [secrets.encryptionKey]
    restarts: &mongods [mongod, arbiter, nonvoting, hidden]
  - fields: [sharding.enabled, secrets.vault] # read
    restarts: *mongods
  - fields: [secrets.users, clusterServiceDNSMode]
    restarts: [mongos]
  - fields: [clusterServiceDNSSuffix]
    restarts: [mongos]
    through: certificates
  - fields: [tls.issuerConf, tls.certValidityDuration, multiCluster, allowUnsafeConfigurations, platform, unmanaged]
    may: *all

  # The agents run beside the members that hold data.
  - fields: [backup.enabled]
    restarts: &data [mongod, nonvoting, hidden]
  - fields: [backup.enabled] # PMM's default security context is set only with backups on.
    restarts: [mongos]
    when: [pmm.enabled]
    unless: [pmm.containerSecurityContext]
    operator: ">=1.17.0"
  - fields: [backup.image, backup.resources, backup.containerSecurityContext, backup.volumeMounts]
    restarts: *data
    when: [backup.enabled]
  - fields: [backup.storages.*.minio.caBundle]
    restarts: *mongods
    when: [backup.enabled]
    operator: ">=1.22.0"
  - fields: [pmm.enabled]
    restarts: &monitored [mongod, nonvoting, hidden, mongos]
  - fields: [pmm.image, pmm.serverHost, pmm.resources, pmm.customClusterName, pmm.containerSecurityContext]
    restarts: *monitored
    when: [pmm.enabled]
  - fields: [pmm.mongodParams]
    restarts: *data
    when: [pmm.enabled]
  - fields: [pmm.mongosParams]
    restarts: [mongos]
    when: [pmm.enabled]
  - fields: [logcollector.enabled]
    restarts: *mongods
  - fields: [logcollector.image, logcollector.resources]
    restarts: *data
    when: [logcollector.enabled]
  - fields: [logcollector]
    may: *data
    when: [logcollector.enabled]

  # The init image is compared as the operator works it out, from its own image and crVersion.
  - fields: [initImage, backup.annotations, backup.labels, backup.configuration, backup.pitr, backup.podSecurityContext,
             backup.storages, backup.tasks, backup.startingDeadlineSeconds, enableVolumeExpansion, storageScaling,
             enableExternalVolumeAutoscaling, ignoreAnnotations, ignoreLabels, unsafeFlags, updateStrategy, upgradeOptions,
             users, roles, pause, sharding.balancer]

# Paths from a replica set, the config servers' included.
set:
  - fields: [configuration]
    restarts: [mongod, arbiter]
  - fields: [containerSecurityContext, podSecurityContext]
    restarts: *mongods
    inherited: field
  - fields: [livenessProbe, readinessProbe]
    restarts: *mongods
    inherited: leaf
  - fields: [hostAliases]
    restarts: *mongods
  - fields: [env, envFrom, storage] # read
    restarts: *mongods
  - fields: [storage.wiredTiger.engineConfig.cacheSizeRatio]
    restarts: *mongods
    through: cacheSize
  - fields: [splitHorizons]
    through: certificates
    operator: ">=1.22.0"
  - fields: [primaryPreferTagSelector, externalNodes, replsetOverrides, name]

# Paths from the config servers' replica set alone.
configServers:
  - fields: [size] # mongos names each of them.
    restarts: [mongos]

# Paths from any member's own block: a replica set, its arbiter, nonvoting and hidden members, and mongos.
member:
  - fields: [affinity, annotations, labels, nodeSelector, tolerations, topologySpreadConstraints, priorityClassName,
             serviceAccountName, terminationGracePeriodSeconds, resources, sidecars, sidecarVolumes, hookScript,
             configuration, containerSecurityContext, podSecurityContext, livenessProbe, readinessProbe, hostAliases]
    restarts: [own]
  - fields: [runtimeClassName, env, envFrom, setParameter, port, hostPort, volumeSpec.emptyDir, volumeSpec.hostPath] # read
    restarts: [own]
  - fields: [size, enabled, expose, podDisruptionBudget, volumeSpec.persistentVolumeClaim]
