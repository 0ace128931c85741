apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: sidecar-patch.yaml
    target: {kind: Deployment, name: argocd-repo-server}
