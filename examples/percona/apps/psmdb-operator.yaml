apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: psmdb-operator
  namespace: argocd
spec:
  project: default
  sources:
    - repoURL: https://percona.github.io/percona-helm-charts/
      chart: psmdb-operator
      targetRevision: 1.16.1
      helm:
        valueFiles:
          - $values/values/psmdb-operator.yaml
    - repoURL: https://git.example.com/platform/gitops.git
      targetRevision: HEAD
      ref: values
  destination:
    server: https://kubernetes.default.svc
    namespace: mongodb
  syncPolicy:
    automated: {}
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
