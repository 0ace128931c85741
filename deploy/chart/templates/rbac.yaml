{{- if and .Values.rbac.create (include "driftlens.inCluster" .) }}
{{- $name := include "driftlens.clusterName" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "driftlens.labels" . | nindent 4 }}
# The verb is list, as get on "*" would also open subresources such as a proxy or a console.
rules:
  # RBAC cannot say "all but Secrets", so the core group is spelt out.
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
      {{- if .Values.rbac.readSecrets }}
      - secrets
      {{- end }}
    verbs: [list]
  - apiGroups:
      # Kubernetes
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - apps
      - autoscaling
      - batch
      - coordination.k8s.io
      - discovery.k8s.io
      - flowcontrol.apiserver.k8s.io
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - resource.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
      # The operators that the rules know
      - cert-manager.io
      - certmanager.k8s.io
      - couchbase.com
      - crunchydata.com
      - keda.sh
      - pg.percona.com
      - pgv2.percona.com
      - postgres-operator.crunchydata.com
      - psmdb.percona.com
      - pxc.percona.com
      # What many charts render
      - autoscaling.k8s.io
      - gateway.networking.k8s.io
      - monitoring.coreos.com
      - snapshot.storage.k8s.io
    resources: ["*"]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects, rollouts]
    verbs: [list]
  {{- range .Values.rbac.extraRules }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "driftlens.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "driftlens.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- range .Values.rbac.readSecretsIn }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "driftlens.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "driftlens.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "driftlens.serviceAccount" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
