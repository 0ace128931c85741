# Read by argocd-cmp-server from /home/argocd/cmp-server/config/plugin.yaml; it is no cluster resource.
# With no discovery rule, the plugin gets only the Applications that name it. With no version, its name never changes.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: driftlens
spec:
  generate:
    command: [driftlens]
    args: [cmp, generate]
  parameters:
    dynamic:
      command: [driftlens]
      args: [cmp, parameters]
