apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd}
data: {application.resourceTrackingMethod: label, dex.config: dex-client-secret}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-server, namespace: argocd}
spec:
  replicas: 0
  selector: {matchLabels: {app: argocd}}
  template:
    metadata: {labels: {app: argocd}}
    spec: {containers: [{name: server, image: "argoproj/argocd:v3.4.7"}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
status:
  resources: [{group: policy, version: v1, kind: PodDisruptionBudget, namespace: shop, name: leftover}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: leftover, namespace: shop}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gone}}}
---
apiVersion: example.com/v1
kind: Region
metadata: {name: eu}
---
apiVersion: v1
kind: Secret
metadata: {name: users, namespace: shop}
stringData: {root: Zq8xL2mV9wR4}
---
apiVersion: v1
kind: Secret
metadata: {name: sh.helm.release.v1.shop.v1, namespace: shop}
type: helm.sh/release.v1
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 1
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - name: db
          image: example/db:1.0
          args: [-pZq8xL2mV9wR4]
          env: [{name: DB_PASSWORD, value: hunter2}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: old, namespace: shop}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: current, namespace: shop}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: b}}
