apiVersion: v1
driftlens:
  formatVersion: 1
  kubeVersion: v1.34.3
  apiVersions:
  - admissionregistration.k8s.io/v1
  - admissionregistration.k8s.io/v1/MutatingWebhookConfiguration
  - admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy
  - admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding
  - admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration
  - apiextensions.k8s.io/v1
  - apiextensions.k8s.io/v1/CustomResourceDefinition
  - apiregistration.k8s.io/v1
  - apiregistration.k8s.io/v1/APIService
  - apps/v1
  - apps/v1/ControllerRevision
  - apps/v1/DaemonSet
  - apps/v1/Deployment
  - apps/v1/ReplicaSet
  - apps/v1/StatefulSet
  - authentication.k8s.io/v1
  - authentication.k8s.io/v1/SelfSubjectReview
  - authentication.k8s.io/v1/TokenReview
  - authorization.k8s.io/v1
  - authorization.k8s.io/v1/LocalSubjectAccessReview
  - authorization.k8s.io/v1/SelfSubjectAccessReview
  - authorization.k8s.io/v1/SelfSubjectRulesReview
  - authorization.k8s.io/v1/SubjectAccessReview
  - autoscaling/v1
  - autoscaling/v1/HorizontalPodAutoscaler
  - autoscaling/v2
  - autoscaling/v2/HorizontalPodAutoscaler
  - batch/v1
  - batch/v1/CronJob
  - batch/v1/Job
  - certificates.k8s.io/v1
  - certificates.k8s.io/v1/CertificateSigningRequest
  - coordination.k8s.io/v1
  - coordination.k8s.io/v1/Lease
  - discovery.k8s.io/v1
  - discovery.k8s.io/v1/EndpointSlice
  - events.k8s.io/v1
  - events.k8s.io/v1/Event
  - flowcontrol.apiserver.k8s.io/v1
  - flowcontrol.apiserver.k8s.io/v1/FlowSchema
  - flowcontrol.apiserver.k8s.io/v1/PriorityLevelConfiguration
  - networking.k8s.io/v1
  - networking.k8s.io/v1/IPAddress
  - networking.k8s.io/v1/Ingress
  - networking.k8s.io/v1/IngressClass
  - networking.k8s.io/v1/NetworkPolicy
  - networking.k8s.io/v1/ServiceCIDR
  - node.k8s.io/v1
  - node.k8s.io/v1/RuntimeClass
  - policy/v1
  - policy/v1/PodDisruptionBudget
  - psmdb.percona.com/v1
  - psmdb.percona.com/v1/PerconaServerMongoDB
  - rbac.authorization.k8s.io/v1
  - rbac.authorization.k8s.io/v1/ClusterRole
  - rbac.authorization.k8s.io/v1/ClusterRoleBinding
  - rbac.authorization.k8s.io/v1/Role
  - rbac.authorization.k8s.io/v1/RoleBinding
  - resource.k8s.io/v1
  - resource.k8s.io/v1/DeviceClass
  - resource.k8s.io/v1/ResourceClaim
  - resource.k8s.io/v1/ResourceClaimTemplate
  - resource.k8s.io/v1/ResourceSlice
  - scheduling.k8s.io/v1
  - scheduling.k8s.io/v1/PriorityClass
  - storage.k8s.io/v1
  - storage.k8s.io/v1/CSIDriver
  - storage.k8s.io/v1/CSINode
  - storage.k8s.io/v1/CSIStorageCapacity
  - storage.k8s.io/v1/StorageClass
  - storage.k8s.io/v1/VolumeAttachment
  - storage.k8s.io/v1/VolumeAttributesClass
  - v1
  - v1/Binding
  - v1/ComponentStatus
  - v1/ConfigMap
  - v1/Endpoints
  - v1/Event
  - v1/LimitRange
  - v1/Namespace
  - v1/Node
  - v1/PersistentVolume
  - v1/PersistentVolumeClaim
  - v1/Pod
  - v1/PodTemplate
  - v1/ReplicationController
  - v1/ResourceQuota
  - v1/Secret
  - v1/Service
  - v1/ServiceAccount
  argoNamespace: argocd
  clusterScoped:
  - SelfSubjectReview.authentication.k8s.io
  - TokenReview.authentication.k8s.io
  - SelfSubjectAccessReview.authorization.k8s.io
  - SelfSubjectRulesReview.authorization.k8s.io
  - SubjectAccessReview.authorization.k8s.io
  covers:
  - kind: ConfigMap
    namespace: mongodb
  - kind: PersistentVolumeClaim
    namespace: mongodb
  - kind: Pod
    namespace: mongodb
  - kind: Secret
    namespace: mongodb
  - kind: Service
    namespace: mongodb
  - kind: ServiceAccount
    namespace: mongodb
  - kind: ControllerRevision.apps
    namespace: mongodb
  - kind: DaemonSet.apps
    namespace: mongodb
  - kind: Deployment.apps
    namespace: mongodb
  - kind: ReplicaSet.apps
    namespace: mongodb
  - kind: StatefulSet.apps
    namespace: mongodb
  - kind: HorizontalPodAutoscaler.autoscaling
    namespace: mongodb
  - kind: Job.batch
    namespace: mongodb
  - kind: Certificate.cert-manager.io
  - kind: ClusterIssuer.cert-manager.io
  - kind: Issuer.cert-manager.io
  - kind: ScaledObject.keda.sh
  - kind: PerconaServerMongoDB.psmdb.percona.com
    namespace: mongodb
  - kind: Role.rbac.authorization.k8s.io
    namespace: mongodb
  - kind: RoleBinding.rbac.authorization.k8s.io
    namespace: mongodb
  - kind: StorageClass.storage.k8s.io
items:
- apiVersion: v1
  data:
    application.resourceTrackingMethod: label
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-25T13:04:43Z"
    name: argocd-cm
    namespace: argocd
    resourceVersion: "272"
    uid: 9a1cd921-f290-422d-a94a-66c5c52bcf17
- apiVersion: v1
  data:
    ca.crt: <masked-1>
  kind: ConfigMap
  metadata:
    annotations:
      kubernetes.io/description: Contains a CA bundle that can be used to verify the
        kube-apiserver when using internal endpoints such as the internal service
        IP or kubernetes.default.svc. No other usage is guaranteed across distributions
        of Kubernetes clusters.
    creationTimestamp: "2026-12-25T13:04:43Z"
    name: kube-root-ca.crt
    namespace: mongodb
    resourceVersion: "270"
    uid: 05e34c3e-f025-4230-8d47-eb82c5771156
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T13:04:43Z"
    labels:
      kubernetes.io/metadata.name: mongodb
    name: mongodb
    resourceVersion: "269"
    uid: 4291a44f-9920-4f0d-8847-117ba357974b
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T13:04:44Z"
    generateName: psmdb-operator-6db89574b8-
    generation: 1
    labels:
      app: psmdb-operator
      pod-template-hash: 6db89574b8
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:generateName: {}
          f:labels:
            .: {}
            f:app: {}
            f:pod-template-hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"356aa161-0e0f-4a79-a866-8921d9b63d80"}: {}
        f:spec:
          f:containers:
            k:{"name":"operator"}:
              .: {}
              f:env:
                .: {}
                k:{"name":"LOG_LEVEL"}:
                  .: {}
                  f:name: {}
                  f:value: {}
                k:{"name":"WATCH_NAMESPACE"}:
                  .: {}
                  f:name: {}
                  f:value: {}
              f:image: {}
              f:imagePullPolicy: {}
              f:name: {}
              f:resources: {}
              f:terminationMessagePath: {}
              f:terminationMessagePolicy: {}
          f:dnsPolicy: {}
          f:enableServiceLinks: {}
          f:restartPolicy: {}
          f:schedulerName: {}
          f:securityContext: {}
          f:terminationGracePeriodSeconds: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T13:04:44Z"
    name: psmdb-operator-6db89574b8-tnfcc
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: psmdb-operator-6db89574b8
      uid: 356aa161-0e0f-4a79-a866-8921d9b63d80
    resourceVersion: "291"
    uid: 713d8247-60eb-4ba9-ab47-91e32ec6c5bc
  spec:
    containers:
    - env:
      - name: WATCH_NAMESPACE
        value: mongodb
      - name: LOG_LEVEL
        value: DEBUG
      image: percona/percona-server-mongodb-operator:1.16.0
      imagePullPolicy: IfNotPresent
      name: operator
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-jb5hl
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-jb5hl
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T13:04:44Z"
    generateName: psmdb-operator-85cc6969dc-
    generation: 1
    labels:
      app: psmdb-operator
      pod-template-hash: 85cc6969dc
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:generateName: {}
          f:labels:
            .: {}
            f:app: {}
            f:pod-template-hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"d7ee88af-c234-447f-8bf9-e90a44eca579"}: {}
        f:spec:
          f:containers:
            k:{"name":"operator"}:
              .: {}
              f:env:
                .: {}
                k:{"name":"LOG_LEVEL"}:
                  .: {}
                  f:name: {}
                  f:value: {}
                k:{"name":"WATCH_NAMESPACE"}:
                  .: {}
                  f:name: {}
                  f:value: {}
              f:image: {}
              f:imagePullPolicy: {}
              f:name: {}
              f:resources: {}
              f:terminationMessagePath: {}
              f:terminationMessagePolicy: {}
          f:dnsPolicy: {}
          f:enableServiceLinks: {}
          f:restartPolicy: {}
          f:schedulerName: {}
          f:securityContext: {}
          f:terminationGracePeriodSeconds: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T13:04:44Z"
    name: psmdb-operator-85cc6969dc-7qgkp
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: psmdb-operator-85cc6969dc
      uid: d7ee88af-c234-447f-8bf9-e90a44eca579
    resourceVersion: "280"
    uid: 8670a917-213f-4c0b-9f2b-e2a32025cb49
  spec:
    containers:
    - env:
      - name: WATCH_NAMESPACE
        value: mongodb
      - name: LOG_LEVEL
        value: ERROR
      image: percona/percona-server-mongodb-operator:1.16.0
      imagePullPolicy: IfNotPresent
      name: operator
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-l2kh6
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-l2kh6
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-25T13:04:43Z"
    name: default
    namespace: mongodb
    resourceVersion: "271"
    uid: b4d89e49-d121-45b7-9ed2-a0c7b8328de4
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    creationTimestamp: "2026-12-25T13:04:43Z"
    generation: 1
    managedFields:
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:group: {}
          f:names:
            f:kind: {}
            f:plural: {}
          f:scope: {}
          f:versions: {}
      manager: argocd-controller
      operation: Apply
      time: "2026-12-25T13:04:43Z"
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:acceptedNames:
            f:kind: {}
            f:listKind: {}
            f:plural: {}
            f:singular: {}
          f:conditions:
            k:{"type":"Established"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"NamesAccepted"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
      manager: kube-apiserver
      operation: Update
      subresource: status
      time: "2026-12-25T13:04:43Z"
    name: perconaservermongodbs.psmdb.percona.com
    resourceVersion: "276"
    uid: 95ab0a79-9f4d-4bec-b1d5-3efa24483306
  spec:
    conversion:
      strategy: None
    group: psmdb.percona.com
    names:
      kind: PerconaServerMongoDB
      listKind: PerconaServerMongoDBList
      plural: perconaservermongodbs
      singular: perconaservermongodb
    scope: Namespaced
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
          type: object
      served: true
      storage: true
  status:
    acceptedNames:
      kind: PerconaServerMongoDB
      listKind: PerconaServerMongoDBList
      plural: perconaservermongodbs
      singular: perconaservermongodb
    conditions:
    - lastTransitionTime: "2026-12-25T13:04:43Z"
      message: no conflicts found
      reason: NoConflicts
      status: "True"
      type: NamesAccepted
    - lastTransitionTime: "2026-12-25T13:04:43Z"
      message: the initial names have been accepted
      reason: InitialNamesAccepted
      status: "True"
      type: Established
    storedVersions:
    - v1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "2"
    creationTimestamp: "2026-12-25T13:04:44Z"
    generation: 2
    labels:
      app.kubernetes.io/instance: psmdb-operator
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:app.kubernetes.io/instance: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  .: {}
                  f:env:
                    k:{"name":"LOG_LEVEL"}:
                      .: {}
                      f:name: {}
                    k:{"name":"WATCH_NAMESPACE"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                  f:image: {}
                  f:name: {}
      manager: argocd-controller
      operation: Apply
      time: "2026-12-25T13:04:44Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:replicas: {}
          f:unavailableReplicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-25T13:04:44Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:template:
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  f:env:
                    k:{"name":"LOG_LEVEL"}:
                      f:value: {}
      manager: kubectl-set
      operation: Update
      time: "2026-12-25T13:04:44Z"
    name: psmdb-operator
    namespace: mongodb
    resourceVersion: "298"
    uid: 9fa75459-c32b-4e73-9a2b-10c521b766bb
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: psmdb-operator
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: psmdb-operator
      spec:
        containers:
        - env:
          - name: WATCH_NAMESPACE
            value: mongodb
          - name: LOG_LEVEL
            value: DEBUG
          image: percona/percona-server-mongodb-operator:1.16.0
          imagePullPolicy: IfNotPresent
          name: operator
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T13:04:44Z"
      lastUpdateTime: "2026-12-25T13:04:44Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-25T13:04:44Z"
      lastUpdateTime: "2026-12-25T13:04:44Z"
      message: ReplicaSet "psmdb-operator-6db89574b8" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 2
    replicas: 2
    unavailableReplicas: 2
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "2"
    creationTimestamp: "2026-12-25T13:04:44Z"
    generation: 1
    labels:
      app: psmdb-operator
      pod-template-hash: 6db89574b8
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/desired-replicas: {}
            f:deployment.kubernetes.io/max-replicas: {}
            f:deployment.kubernetes.io/revision: {}
          f:labels:
            .: {}
            f:app: {}
            f:pod-template-hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"9fa75459-c32b-4e73-9a2b-10c521b766bb"}: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
                f:pod-template-hash: {}
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  .: {}
                  f:env:
                    .: {}
                    k:{"name":"LOG_LEVEL"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                    k:{"name":"WATCH_NAMESPACE"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T13:04:44Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:fullyLabeledReplicas: {}
          f:observedGeneration: {}
          f:replicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-25T13:04:44Z"
    name: psmdb-operator-6db89574b8
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: psmdb-operator
      uid: 9fa75459-c32b-4e73-9a2b-10c521b766bb
    resourceVersion: "296"
    uid: 356aa161-0e0f-4a79-a866-8921d9b63d80
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: psmdb-operator
        pod-template-hash: 6db89574b8
    template:
      metadata:
        labels:
          app: psmdb-operator
          pod-template-hash: 6db89574b8
      spec:
        containers:
        - env:
          - name: WATCH_NAMESPACE
            value: mongodb
          - name: LOG_LEVEL
            value: DEBUG
          image: percona/percona-server-mongodb-operator:1.16.0
          imagePullPolicy: IfNotPresent
          name: operator
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T13:04:44Z"
    generation: 1
    labels:
      app: psmdb-operator
      pod-template-hash: 85cc6969dc
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/desired-replicas: {}
            f:deployment.kubernetes.io/max-replicas: {}
            f:deployment.kubernetes.io/revision: {}
          f:labels:
            .: {}
            f:app: {}
            f:pod-template-hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"9fa75459-c32b-4e73-9a2b-10c521b766bb"}: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
                f:pod-template-hash: {}
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  .: {}
                  f:env:
                    .: {}
                    k:{"name":"LOG_LEVEL"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                    k:{"name":"WATCH_NAMESPACE"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T13:04:44Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:fullyLabeledReplicas: {}
          f:observedGeneration: {}
          f:replicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-25T13:04:44Z"
    name: psmdb-operator-85cc6969dc
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: psmdb-operator
      uid: 9fa75459-c32b-4e73-9a2b-10c521b766bb
    resourceVersion: "285"
    uid: d7ee88af-c234-447f-8bf9-e90a44eca579
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: psmdb-operator
        pod-template-hash: 85cc6969dc
    template:
      metadata:
        labels:
          app: psmdb-operator
          pod-template-hash: 85cc6969dc
      spec:
        containers:
        - env:
          - name: WATCH_NAMESPACE
            value: mongodb
          - name: LOG_LEVEL
            value: ERROR
          image: percona/percona-server-mongodb-operator:1.16.0
          imagePullPolicy: IfNotPresent
          name: operator
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: psmdb.percona.com/v1
  kind: PerconaServerMongoDB
  metadata:
    creationTimestamp: "2026-12-25T13:04:44Z"
    generation: 1
    labels:
      app.kubernetes.io/instance: psmdb-db
    managedFields:
    - apiVersion: psmdb.percona.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:app.kubernetes.io/instance: {}
        f:spec:
          f:backup:
            .: {}
            f:enabled: {}
          f:crVersion: {}
          f:image: {}
          f:replsets: {}
          f:sharding:
            .: {}
            f:configsvrReplSet:
              .: {}
              f:size: {}
              f:volumeSpec:
                .: {}
                f:persistentVolumeClaim:
                  .: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:storage: {}
            f:enabled: {}
            f:mongos:
              .: {}
              f:size: {}
          f:tls:
            .: {}
            f:issuerConf:
              .: {}
              f:group: {}
              f:kind: {}
              f:name: {}
          f:updateStrategy: {}
      manager: argocd-controller
      operation: Apply
      time: "2026-12-25T13:04:44Z"
    name: psmdb-db
    namespace: mongodb
    resourceVersion: "288"
    uid: f5530c1f-f4d9-4bd6-8482-b903795dcdf2
  spec:
    backup:
      enabled: false
    crVersion: 1.16.0
    image: percona/percona-server-mongodb:7.0.8-5
    replsets:
    - name: rs0
      resources:
        limits:
          memory: 1Gi
      size: 3
      volumeSpec:
        persistentVolumeClaim:
          resources:
            requests:
              storage: 10Gi
    sharding:
      configsvrReplSet:
        size: 3
        volumeSpec:
          persistentVolumeClaim:
            resources:
              requests:
                storage: 1Gi
      enabled: true
      mongos:
        size: 2
    tls:
      issuerConf:
        group: cert-manager.io
        kind: ClusterIssuer
        name: company-ca
    updateStrategy: SmartUpdate
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:55Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:basic-user
    resourceVersion: "68"
    uid: 5b6617ff-2b51-4359-9916-f230902b9fc0
  rules:
  - apiGroups:
    - authorization.k8s.io
    resources:
    - selfsubjectaccessreviews
    - selfsubjectrulesreviews
    verbs:
    - create
  - apiGroups:
    - authentication.k8s.io
    resources:
    - selfsubjectreviews
    verbs:
    - create
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:55Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:discovery
    resourceVersion: "66"
    uid: 4dafa94d-7983-4bd4-84c1-52d75f89c448
  rules:
  - nonResourceURLs:
    - /api
    - /api/*
    - /apis
    - /apis/*
    - /healthz
    - /livez
    - /openapi
    - /openapi/*
    - /readyz
    - /version
    - /version/
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:55Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:public-info-viewer
    resourceVersion: "69"
    uid: 7c73f08c-f267-42c6-8e90-7f5d43927d82
  rules:
  - nonResourceURLs:
    - /healthz
    - /livez
    - /readyz
    - /version
    - /version/
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:55Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:service-account-issuer-discovery
    resourceVersion: "92"
    uid: 34b64ff4-efdb-4be0-8fa0-7702e1d41bbe
  rules:
  - nonResourceURLs:
    - /.well-known/openid-configuration
    - /.well-known/openid-configuration/
    - /openid/v1/jwks
    - /openid/v1/jwks/
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:56Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:basic-user
    resourceVersion: "136"
    uid: 55a01e1b-7bf3-4e9a-a0fd-7b07ac5117a8
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:basic-user
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:56Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:discovery
    resourceVersion: "135"
    uid: 93838411-652e-45ac-ab7e-d248f3f7be5d
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:discovery
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:56Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:public-info-viewer
    resourceVersion: "137"
    uid: a558a8dc-323d-41cb-9a13-aa0648663a8d
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:public-info-viewer
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:unauthenticated
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: "true"
    creationTimestamp: "2026-12-25T12:55:56Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:service-account-issuer-discovery
    resourceVersion: "144"
    uid: 1dc7f2e9-e8fe-47f9-a110-31cd555db69e
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:service-account-issuer-discovery
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:serviceaccounts
kind: List
