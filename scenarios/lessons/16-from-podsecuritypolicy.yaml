apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: from-podsecuritypolicy
description: >-
  PodSecurityPolicy filled in what a pod left out; PodSecurity only validates. Compare the two with
  `kadmit diff FILE --to '1.34 --enable-admission-plugins=PodSecurity'`.
server:
  version: "1.24"
  flags: ["--enable-admission-plugins=PodSecurityPolicy", "--disable-admission-plugins=PodSecurity"]
given:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
  - apiVersion: policy/v1beta1
    kind: PodSecurityPolicy
    metadata: {name: house-rules}
    spec:
      runAsUser: {rule: MustRunAs, ranges: [{min: 1000, max: 1999}]}
      seLinux: {rule: RunAsAny}
      fsGroup: {rule: RunAsAny}
      supplementalGroups: {rule: RunAsAny}
      volumes: [projected, hostPath]
steps:
  - name: a pod that names no user
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {spec: {containers: [{securityContext: {runAsUser: 1000}}]}}
  - name: a pod that runs as root
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: root, namespace: shop}
      spec:
        containers: [{name: app, image: "shop/web:1", securityContext: {runAsUser: 0}}]
    expect: {deniedBy: PodSecurityPolicy, message: must be in the ranges}
  - name: a pod that reads the node's logs
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: logs, namespace: shop}
      spec:
        volumes: [{name: logs, hostPath: {path: /var/log}}]
        containers: [{name: app, image: "shop/logs:1"}]
    expect: {allowed: true}
