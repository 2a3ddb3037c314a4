# One object of each sort, as a server stores it. @UID@ and the other such words differ in each copy.
apiVersion: v1
kind: Namespace
metadata:
  name: team-@TEAM@
  labels: {kubernetes.io/metadata.name: team-@TEAM@, pod-security.kubernetes.io/enforce: baseline}
  uid: x@UID@
spec: {finalizers: [kubernetes]}
status: {phase: Active}
---
apiVersion: v1
kind: Node
metadata:
  name: node-@NODE@
  annotations: {node.alpha.kubernetes.io/ttl: "60", volumes.kubernetes.io/controller-managed-attach-detach: "true"}
  labels:
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-@NODE@
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: standard-16
    topology.kubernetes.io/region: north
    topology.kubernetes.io/zone: north-a
  uid: x@UID@
spec: {podCIDR: 10.4.7.0/24, podCIDRs: [10.4.7.0/24], providerID: "example://north-a/node-@NODE@"}
status:
  addresses: [{address: 192.0.2.17, type: InternalIP}, {address: node-@NODE@, type: Hostname}]
  allocatable: {cpu: 15890m, ephemeral-storage: "95491281146", memory: 60879812Ki, pods: "110"}
  capacity: {cpu: "16", ephemeral-storage: 104779756Ki, memory: 65851332Ki, pods: "110"}
  conditions:
    - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available, lastHeartbeatTime: &time "2025-11-03T09:14:07Z", lastTransitionTime: *time}
    - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available, lastHeartbeatTime: *time, lastTransitionTime: *time}
    - {type: Ready, status: "True", reason: KubeletReady, message: kubelet is posting ready status, lastHeartbeatTime: *time, lastTransitionTime: *time}
  daemonEndpoints: {kubeletEndpoint: {Port: 10250}}
  images: [&image {names: ["registry.example.com/base@sha256:4b9e7a1c0d3f5e6a8b2c9d0e1f3a5b7c9d2e4f6a8b0c1d3e5f7a9b2c4d6e8f0a", "registry.example.com/base:1.4.2"], sizeBytes: 48211903}, *image, *image, *image, *image, *image, *image, *image, *image, *image]
  nodeInfo: {architecture: amd64, bootID: x@UID@, containerRuntimeVersion: "containerd://2.1.4", kernelVersion: 6.12.48-cloud, kubeProxyVersion: "", kubeletVersion: v1.34.3, machineID: x@UID@, operatingSystem: linux, osImage: Debian GNU/Linux 13, systemUUID: x@UID@}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: team-@TEAM@, uid: x@UID@}
spec:
  limits: [{type: Container, default: {memory: 256Mi}, defaultRequest: {cpu: 50m, memory: 128Mi}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: team-@TEAM@, uid: x@UID@}
spec:
  hard: &hard {pods: "30", requests.cpu: "8", limits.memory: 16Gi}
status:
  hard: *hard
  used: {pods: "15", requests.cpu: 1500m, limits.memory: 7680Mi}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: team-@TEAM@, uid: x@UID@}
---
apiVersion: v1
kind: Service
metadata: {name: app-0, namespace: team-@TEAM@, uid: x@UID@}
spec:
  clusterIP: 10.96.@ADDRESS@
  clusterIPs: [10.96.@ADDRESS@]
  internalTrafficPolicy: Cluster
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports: [{name: http, port: 80, protocol: TCP, targetPort: http}]
  selector: {app.kubernetes.io/name: app-0}
  sessionAffinity: None
  type: ClusterIP
status: {loadBalancer: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: app-@APP@-7c9d8f6b5-p@POD@
  generateName: app-@APP@-7c9d8f6b5-
  namespace: team-@TEAM@
  annotations: {prometheus.io/port: "9090", prometheus.io/scrape: "true"}
  labels: {app.kubernetes.io/name: app-@APP@, app.kubernetes.io/version: v2.1.0, pod-template-hash: 7c9d8f6b5}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: app-@APP@-7c9d8f6b5, uid: y@UID@, controller: true, blockOwnerDeletion: true}]
  uid: x@UID@
spec:
  containers:
    - name: app
      image: registry.example.com/team-@TEAM@/app:2.1.0
      imagePullPolicy: IfNotPresent
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: POD_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
      ports: [{name: http, containerPort: 8080, protocol: TCP}]
      readinessProbe: {httpGet: {path: /ready, port: http, scheme: HTTP}, failureThreshold: 3, periodSeconds: 10, successThreshold: 1, timeoutSeconds: 1}
      resources: &resources {limits: {memory: 512Mi}, requests: {cpu: 100m, memory: 256Mi}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts: [{name: kube-api-access-x7k2p, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}]
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: node-@NODE@
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {runAsNonRoot: true}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  volumes:
    - name: kube-api-access-x7k2p
      projected:
        defaultMode: 420
        sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}]}
status:
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastProbeTime: null, lastTransitionTime: &time "2025-11-03T09:14:07Z"}
    - {type: Initialized, status: "True", lastProbeTime: null, lastTransitionTime: *time}
    - {type: Ready, status: "True", lastProbeTime: null, lastTransitionTime: *time}
    - {type: ContainersReady, status: "True", lastProbeTime: null, lastTransitionTime: *time}
    - {type: PodScheduled, status: "True", lastProbeTime: null, lastTransitionTime: *time}
  containerStatuses:
    - name: app
      containerID: containerd://@UID@
      image: registry.example.com/team-@TEAM@/app:2.1.0
      imageID: registry.example.com/team-@TEAM@/app@sha256:4b9e7a1c0d3f5e6a8b2c9d0e1f3a5b7c9d2e4f6a8b0c1d3e5f7a9b2c4d6e8f0a
      lastState: {}
      ready: true
      resources: *resources
      restartCount: 0
      started: true
      state: {running: {startedAt: *time}}
  hostIP: 192.0.2.17
  hostIPs: [{ip: 192.0.2.17}]
  phase: Running
  podIP: 10.4.7.21
  podIPs: [{ip: 10.4.7.21}]
  qosClass: Burstable
  startTime: *time
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-@APP@, namespace: team-@TEAM@, generation: 1, uid: x@UID@}
spec:
  progressDeadlineSeconds: 600
  replicas: 5
  revisionHistoryLimit: 10
  selector: {matchLabels: {app.kubernetes.io/name: app-@APP@}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}
status: {availableReplicas: 5, observedGeneration: 1, readyReplicas: 5, replicas: 5, updatedReplicas: 5}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: app-@APP@-7c9d8f6b5
  namespace: team-@TEAM@
  generation: 1
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: app-@APP@, uid: y@UID@, controller: true, blockOwnerDeletion: true}]
  uid: x@UID@
spec:
  replicas: 5
  selector: {matchLabels: {app.kubernetes.io/name: app-@APP@, pod-template-hash: 7c9d8f6b5}}
status: {availableReplicas: 5, observedGeneration: 1, readyReplicas: 5, replicas: 5}
