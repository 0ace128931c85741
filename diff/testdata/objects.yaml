apiVersion: apps/v1
kind: Deployment
metadata: {name: x, namespace: default, labels: {app: web}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: web:1
          args: [serve, --fast]
          env: [{name: A, value: a}, {name: B, value: b}]
          ports: [{name: http, containerPort: 80}]
          resources: {limits: {cpu: 2000m, memory: 1024Mi}}
          securityContext: {privileged: true}
          readinessProbe: {httpGet: {path: /, port: http}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: x, namespace: default}
spec:
  serviceName: db
  replicas: 3
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: "db:1"}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: x, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 2}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      tolerations: [{key: a, operator: Exists}]
      containers: [{name: agent, image: "agent:1"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: x, namespace: default}
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "migrate:1"}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: x, namespace: default}
spec:
  schedule: 0 1 * * *
  suspend: false
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: backup, image: "backup:1"}]
---
apiVersion: v1
kind: Service
metadata: {name: x, namespace: default}
spec:
  type: ClusterIP
  selector: {app: web}
  ports: [{name: dns, port: 53, protocol: TCP}, {name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: x, namespace: default}
immutable: false
data: {a.conf: one, b: two}
---
apiVersion: v1
kind: Secret
metadata: {name: x, namespace: default}
type: Opaque
data: {user: YWRtaW4=}
stringData: {password: first}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: x, namespace: default}
automountServiceAccountToken: false
imagePullSecrets: [{name: pull}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: x, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 5
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: x, namespace: default}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: db}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: x, namespace: default}
spec:
  rules:
    - host: example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: x, namespace: default}
spec:
  podSelector: {}
  ingress: [{from: [{ipBlock: {cidr: 10.1.2.3/8}}], ports: [{port: 80}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: x}
rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: x}
provisioner: example.com/disk
allowVolumeExpansion: true
parameters: {type: fast}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: x}
value: 1000
description: databases
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: x}
webhooks:
  # It has no rules, so the server never calls it.
  - name: check.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {caBundle: Cg==, service: {name: hook, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: x, namespace: default}
rules: [{apiGroups: [apps], resources: [statefulsets], resourceNames: [db], verbs: [get]}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: x, namespace: default}
spec:
  limits: [{type: Container, max: {cpu: 4000m}, min: {cpu: 100m}}]
---
apiVersion: example.com/v1
kind: Store
metadata: {name: x, namespace: default}
spec:
  engine: wired
  tier: small
  cpu: 2000m
  note: kept
  tags: [a, b]
  options: {x.y: z}
  extra: {any: {thing: [1, 2]}}
  shards: [{name: s0, zone: a, weight: 2}]
  users: [{name: ann}, {name: bob, role: writer}]
