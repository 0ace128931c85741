image:
  repository: percona/percona-server-mongodb-operator
  tag: 1.16.0
logLevel: INFO
