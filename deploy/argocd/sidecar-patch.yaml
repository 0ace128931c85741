# Adds the plugin to Argo CD's repo server, whose own volumes var-files and plugins it shares.
# A merge patch would put the sidecar first, where other patches and kubectl expect the server.
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: driftlens
    # Name your own build with `images` in the kustomization.
    image: driftlens
    command: [/var/run/argocd/argocd-cmp-server]
    env:
      - name: XDG_CACHE_HOME
        value: /tmp/cache
    securityContext:
      runAsNonRoot: true
      runAsUser: 999
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      seccompProfile:
        type: RuntimeDefault
    resources:
      requests:
        cpu: 100m
        memory: 256Mi
    volumeMounts:
      - name: var-files
        mountPath: /var/run/argocd
      - name: plugins
        mountPath: /home/argocd/cmp-server/plugins
      # Not the repo server's /tmp, which holds its clones of every repository.
      - name: driftlens-tmp
        mountPath: /tmp
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: driftlens-tmp
    emptyDir: {}
