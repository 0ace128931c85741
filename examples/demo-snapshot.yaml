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
  - kind: ResourceQuota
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
    creationTimestamp: "2026-12-25T15:13:27Z"
    name: argocd-cm
    namespace: argocd
    resourceVersion: "220"
    uid: 24a15e62-9b4e-4ef1-b730-60419df994ff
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
    creationTimestamp: "2026-12-25T15:13:26Z"
    name: kube-root-ca.crt
    namespace: mongodb
    resourceVersion: "219"
    uid: 84f43834-354b-4971-a431-e29decb6feef
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-25T15:13:25Z"
    labels:
      kubernetes.io/metadata.name: mongodb
    name: mongodb
    resourceVersion: "199"
    uid: 0aa08b78-c680-409d-a419-ad8516b876ec
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      percona.com/ssl-hash: 4e7e8be77147c857094d840ef6d9f399
      percona.com/ssl-internal-hash: fdb9df2201581a006cce9780e31bc1bf
    creationTimestamp: "2026-12-25T15:14:36Z"
    generateName: psmdb-db-rs0-
    generation: 1
    labels:
      app: psmdb-db-rs0
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: psmdb-db-rs0-58dc5df949
      statefulset.kubernetes.io/pod-name: psmdb-db-rs0-0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:percona.com/ssl-hash: {}
            f:percona.com/ssl-internal-hash: {}
          f:generateName: {}
          f:labels:
            .: {}
            f:app: {}
            f:apps.kubernetes.io/pod-index: {}
            f:controller-revision-hash: {}
            f:statefulset.kubernetes.io/pod-name: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"318c340b-0d2b-41af-bdb6-4a3ce456396c"}: {}
        f:spec:
          f:containers:
            k:{"name":"mongod"}:
              .: {}
              f:image: {}
              f:imagePullPolicy: {}
              f:name: {}
              f:resources: {}
              f:terminationMessagePath: {}
              f:terminationMessagePolicy: {}
          f:dnsPolicy: {}
          f:enableServiceLinks: {}
          f:hostname: {}
          f:restartPolicy: {}
          f:schedulerName: {}
          f:securityContext: {}
          f:subdomain: {}
          f:terminationGracePeriodSeconds: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T15:14:36Z"
    name: psmdb-db-rs0-0
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: psmdb-db-rs0
      uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
    resourceVersion: "298"
    uid: 5bb6bd50-b68a-48d6-b341-0c0034eaf86c
  spec:
    containers:
    - image: percona/percona-server-mongodb:7.0.8-5
      imagePullPolicy: IfNotPresent
      name: mongod
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-8bwrf
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: psmdb-db-rs0-0
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    subdomain: psmdb-db-rs0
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
    - name: kube-api-access-8bwrf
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
    creationTimestamp: "2026-12-25T15:14:36Z"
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
            k:{"uid":"01cc4111-a75a-498f-b578-141aa10b2ff4"}: {}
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
      time: "2026-12-25T15:14:36Z"
    name: psmdb-operator-6db89574b8-ct6sh
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: psmdb-operator-6db89574b8
      uid: 01cc4111-a75a-498f-b578-141aa10b2ff4
    resourceVersion: "304"
    uid: 3f71eec9-4ab7-486b-b995-96901213e6e0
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
        name: kube-api-access-g2tw8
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
    - name: kube-api-access-g2tw8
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
    creationTimestamp: "2026-12-25T15:13:29Z"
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
            k:{"uid":"795ac6fd-3ec7-4cbc-8818-c1b5cf8c22fb"}: {}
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
      time: "2026-12-25T15:13:29Z"
    name: psmdb-operator-85cc6969dc-k257v
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: psmdb-operator-85cc6969dc
      uid: 795ac6fd-3ec7-4cbc-8818-c1b5cf8c22fb
    resourceVersion: "230"
    uid: 78bd6789-8ac1-4eae-aeb9-574208bfbeab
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
        name: kube-api-access-kbxxn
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
    - name: kube-api-access-kbxxn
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
    creationTimestamp: "2026-12-25T15:13:26Z"
    name: default
    namespace: mongodb
    resourceVersion: "218"
    uid: 25332bd5-272a-41ff-afe4-bcdc92b9dc43
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    creationTimestamp: "2026-12-25T15:13:27Z"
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
      time: "2026-12-25T15:13:27Z"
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
      time: "2026-12-25T15:13:28Z"
    name: perconaservermongodbs.psmdb.percona.com
    resourceVersion: "225"
    uid: 8414ac0b-5340-434b-bd30-160c1c7c5049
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
    - lastTransitionTime: "2026-12-25T15:13:27Z"
      message: no conflicts found
      reason: NoConflicts
      status: "True"
      type: NamesAccepted
    - lastTransitionTime: "2026-12-25T15:13:27Z"
      message: the initial names have been accepted
      reason: InitialNamesAccepted
      status: "True"
      type: Established
    storedVersions:
    - v1
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
        metadata:
          annotations:
            percona.com/ssl-hash: 4e7e8be77147c857094d840ef6d9f399
            percona.com/ssl-internal-hash: fdb9df2201581a006cce9780e31bc1bf
          labels:
            app: psmdb-db-rs0
        spec:
          containers:
          - image: percona/percona-server-mongodb:7.0.8-5
            imagePullPolicy: IfNotPresent
            name: mongod
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T15:14:26Z"
    labels:
      app: psmdb-db-rs0
      controller.kubernetes.io/hash: 58dc5df949
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:labels:
            .: {}
            f:app: {}
            f:controller.kubernetes.io/hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"318c340b-0d2b-41af-bdb6-4a3ce456396c"}: {}
        f:revision: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T15:14:26Z"
    name: psmdb-db-rs0-58dc5df949
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: psmdb-db-rs0
      uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
    resourceVersion: "293"
    uid: 28b7bbfe-3f3e-4fb1-a539-911a88b01e5a
  revision: 6
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
        metadata:
          annotations:
            percona.com/ssl-hash: 83f59be9675ba3217a09a498e803a3b0
            percona.com/ssl-internal-hash: df8a48c0c3f597d818f7fa944b719c17
          labels:
            app: psmdb-db-rs0
        spec:
          containers:
          - image: percona/percona-server-mongodb:7.0.8-5
            imagePullPolicy: IfNotPresent
            name: mongod
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T15:13:31Z"
    labels:
      app: psmdb-db-rs0
      controller.kubernetes.io/hash: 59954ddcdf
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:labels:
            .: {}
            f:app: {}
            f:controller.kubernetes.io/hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"318c340b-0d2b-41af-bdb6-4a3ce456396c"}: {}
        f:revision: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T15:13:31Z"
    name: psmdb-db-rs0-59954ddcdf
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: psmdb-db-rs0
      uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
    resourceVersion: "238"
    uid: 2951e642-d8c5-4c95-b5f0-19fc73072562
  revision: 1
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
        metadata:
          annotations:
            percona.com/ssl-hash: be3622a693578a9ebd7f05743d0f5082
            percona.com/ssl-internal-hash: bf74c44b1ae04d14a50d9d91bdaa0c76
          labels:
            app: psmdb-db-rs0
        spec:
          containers:
          - image: percona/percona-server-mongodb:7.0.8-5
            imagePullPolicy: IfNotPresent
            name: mongod
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T15:14:04Z"
    labels:
      app: psmdb-db-rs0
      controller.kubernetes.io/hash: 6d9b759555
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:labels:
            .: {}
            f:app: {}
            f:controller.kubernetes.io/hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"318c340b-0d2b-41af-bdb6-4a3ce456396c"}: {}
        f:revision: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T15:14:04Z"
    name: psmdb-db-rs0-6d9b759555
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: psmdb-db-rs0
      uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
    resourceVersion: "273"
    uid: 45489ae2-464d-4882-9822-c226d431577c
  revision: 4
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
        metadata:
          annotations:
            percona.com/ssl-hash: 425a219c3389131cfcb931351602b8b1
            percona.com/ssl-internal-hash: 0ef24fbed0a5d824f62c0b81389ade12
          labels:
            app: psmdb-db-rs0
        spec:
          containers:
          - image: percona/percona-server-mongodb:7.0.8-5
            imagePullPolicy: IfNotPresent
            name: mongod
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T15:13:54Z"
    labels:
      app: psmdb-db-rs0
      controller.kubernetes.io/hash: 76588c658b
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:labels:
            .: {}
            f:app: {}
            f:controller.kubernetes.io/hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"318c340b-0d2b-41af-bdb6-4a3ce456396c"}: {}
        f:revision: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T15:13:54Z"
    name: psmdb-db-rs0-76588c658b
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: psmdb-db-rs0
      uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
    resourceVersion: "263"
    uid: d6be9d7b-2468-4bcd-b663-118838b08c81
  revision: 3
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
        metadata:
          annotations:
            percona.com/ssl-hash: 967ef07a568a13b53b8a03e655f57ccf
            percona.com/ssl-internal-hash: 99c7f99ff4b9a2a816b914c1c2f3bb58
          labels:
            app: psmdb-db-rs0
        spec:
          containers:
          - image: percona/percona-server-mongodb:7.0.8-5
            imagePullPolicy: IfNotPresent
            name: mongod
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T15:13:42Z"
    labels:
      app: psmdb-db-rs0
      controller.kubernetes.io/hash: 95885dbb6
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:labels:
            .: {}
            f:app: {}
            f:controller.kubernetes.io/hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"318c340b-0d2b-41af-bdb6-4a3ce456396c"}: {}
        f:revision: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T15:13:42Z"
    name: psmdb-db-rs0-95885dbb6
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: psmdb-db-rs0
      uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
    resourceVersion: "252"
    uid: b5fcd6ee-d905-46fe-8d69-0443901c60ab
  revision: 2
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
        metadata:
          annotations:
            percona.com/ssl-hash: 61ba34a266e0bc01ca9be6a66dd3894c
            percona.com/ssl-internal-hash: 472977f2e8e4f4cdb17914c7d08f9fac
          labels:
            app: psmdb-db-rs0
        spec:
          containers:
          - image: percona/percona-server-mongodb:7.0.8-5
            imagePullPolicy: IfNotPresent
            name: mongod
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T15:14:15Z"
    labels:
      app: psmdb-db-rs0
      controller.kubernetes.io/hash: c97d67996
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {}
        f:metadata:
          f:labels:
            .: {}
            f:app: {}
            f:controller.kubernetes.io/hash: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"318c340b-0d2b-41af-bdb6-4a3ce456396c"}: {}
        f:revision: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-25T15:14:15Z"
    name: psmdb-db-rs0-c97d67996
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: psmdb-db-rs0
      uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
    resourceVersion: "283"
    uid: 0d3aeafd-5f88-4d8a-87cf-56585e2fe644
  revision: 5
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "2"
    creationTimestamp: "2026-12-25T15:13:29Z"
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
      time: "2026-12-25T15:13:29Z"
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
      time: "2026-12-25T15:14:36Z"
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
      time: "2026-12-25T15:14:36Z"
    name: psmdb-operator
    namespace: mongodb
    resourceVersion: "311"
    uid: 9d6874c6-1f61-4d0d-8e01-f893c6c08cf7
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
    - lastTransitionTime: "2026-12-25T15:13:29Z"
      lastUpdateTime: "2026-12-25T15:13:29Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-25T15:13:29Z"
      lastUpdateTime: "2026-12-25T15:14:36Z"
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
    creationTimestamp: "2026-12-25T15:14:36Z"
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
            k:{"uid":"9d6874c6-1f61-4d0d-8e01-f893c6c08cf7"}: {}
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
      time: "2026-12-25T15:14:36Z"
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
      time: "2026-12-25T15:14:36Z"
    name: psmdb-operator-6db89574b8
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: psmdb-operator
      uid: 9d6874c6-1f61-4d0d-8e01-f893c6c08cf7
    resourceVersion: "309"
    uid: 01cc4111-a75a-498f-b578-141aa10b2ff4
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
    creationTimestamp: "2026-12-25T15:13:29Z"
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
            k:{"uid":"9d6874c6-1f61-4d0d-8e01-f893c6c08cf7"}: {}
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
      time: "2026-12-25T15:13:29Z"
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
      time: "2026-12-25T15:13:29Z"
    name: psmdb-operator-85cc6969dc
    namespace: mongodb
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: psmdb-operator
      uid: 9d6874c6-1f61-4d0d-8e01-f893c6c08cf7
    resourceVersion: "234"
    uid: 795ac6fd-3ec7-4cbc-8818-c1b5cf8c22fb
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
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    creationTimestamp: "2026-12-25T15:13:31Z"
    generation: 6
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:ownerReferences:
            k:{"uid":"ab70a562-542c-45a9-80a9-71cea9855102"}: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:serviceName: {}
          f:template:
            f:metadata:
              f:annotations:
                f:percona.com/ssl-hash: {}
                f:percona.com/ssl-internal-hash: {}
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"mongod"}:
                  .: {}
                  f:image: {}
                  f:name: {}
          f:updateStrategy:
            f:type: {}
      manager: percona-server-mongodb-operator
      operation: Apply
      time: "2026-12-25T15:14:26Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:collisionCount: {}
          f:currentRevision: {}
          f:observedGeneration: {}
          f:replicas: {}
          f:updateRevision: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-25T15:14:36Z"
    name: psmdb-db-rs0
    namespace: mongodb
    ownerReferences:
    - apiVersion: psmdb.percona.com/v1
      controller: true
      kind: PerconaServerMongoDB
      name: psmdb-db
      uid: ab70a562-542c-45a9-80a9-71cea9855102
    resourceVersion: "301"
    uid: 318c340b-0d2b-41af-bdb6-4a3ce456396c
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: OrderedReady
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: psmdb-db-rs0
    serviceName: psmdb-db-rs0
    template:
      metadata:
        annotations:
          percona.com/ssl-hash: 4e7e8be77147c857094d840ef6d9f399
          percona.com/ssl-internal-hash: fdb9df2201581a006cce9780e31bc1bf
        labels:
          app: psmdb-db-rs0
      spec:
        containers:
        - image: percona/percona-server-mongodb:7.0.8-5
          imagePullPolicy: IfNotPresent
          name: mongod
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      type: OnDelete
  status:
    availableReplicas: 0
    collisionCount: 0
    currentRevision: psmdb-db-rs0-59954ddcdf
    observedGeneration: 6
    replicas: 1
    updateRevision: psmdb-db-rs0-58dc5df949
    updatedReplicas: 1
- apiVersion: psmdb.percona.com/v1
  kind: PerconaServerMongoDB
  metadata:
    creationTimestamp: "2026-12-25T15:13:30Z"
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
      time: "2026-12-25T15:13:30Z"
    name: psmdb-db
    namespace: mongodb
    resourceVersion: "236"
    uid: ab70a562-542c-45a9-80a9-71cea9855102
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
    creationTimestamp: "2026-12-25T15:13:18Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:basic-user
    resourceVersion: "53"
    uid: 68a76040-1381-4507-a38b-aa25330291da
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
    creationTimestamp: "2026-12-25T15:13:18Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:discovery
    resourceVersion: "47"
    uid: 2dbfc4bd-bdc3-449b-aa10-9362892648dd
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
    creationTimestamp: "2026-12-25T15:13:18Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:public-info-viewer
    resourceVersion: "55"
    uid: d1394cd2-7b53-4da5-9d84-40d15cce14d8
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
    creationTimestamp: "2026-12-25T15:13:19Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:service-account-issuer-discovery
    resourceVersion: "92"
    uid: cb96e83d-8ddd-41e5-93e3-951da60fb6b2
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
    creationTimestamp: "2026-12-25T15:13:21Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:basic-user
    resourceVersion: "136"
    uid: e6003432-f25c-4690-a34a-1501ca31be23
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
    creationTimestamp: "2026-12-25T15:13:21Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:discovery
    resourceVersion: "135"
    uid: 8c9c5e1c-a4a4-422c-9322-774ba16bddc7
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
    creationTimestamp: "2026-12-25T15:13:21Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:public-info-viewer
    resourceVersion: "137"
    uid: 7e736a0b-d49e-4ced-8e8b-ad1c687447d7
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
    creationTimestamp: "2026-12-25T15:13:22Z"
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:service-account-issuer-discovery
    resourceVersion: "144"
    uid: 7886e85f-7316-4077-ac83-d6611f36178c
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:service-account-issuer-discovery
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:serviceaccounts
kind: List
