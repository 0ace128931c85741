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

backup:
  enabled: false
