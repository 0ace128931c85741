crVersion: 1.16.0
image: percona/percona-server-mongodb:7.0.8-5
tls: {}
replsets:
  rs0:
    size: 3
    storage: 10Gi
    resources:
      limits:
        memory: 1Gi
sharding:
  enabled: false
  configServers: 3
  routers: 2
backup:
  enabled: false
