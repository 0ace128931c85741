tls:
  issuerConf:
    name: company-ca
    kind: ClusterIssuer
    group: cert-manager.io

replsets:
  rs0:
    size: 3
    resouces:
      limits:
        memory: 4Gi

sharding:
  enabled: true

# This chart renders unset storages and tasks as null, which server-side apply refuses.
backup:
  storages:
    s3:
      type: s3
      s3:
        bucket: mongodb-backups
        region: eu-west-1
        credentialsSecret: backup-s3
  tasks:
    - name: daily
      enabled: true
      schedule: "0 3 * * *"
      storageName: s3
