apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: workloads-are-not-pods
description: >-
  PodSecurity, LimitRanger and quota check pods. A Deployment is admitted with at most a warning, and the refusal
  goes to its controller, where no one is looking.
given:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
steps:
  - name: the Deployment is admitted
    create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: &spec
            hostNetwork: true
            containers: [{name: app, image: "shop/web:1"}]
    expect: {code: 201, warnings: [would violate PodSecurity]}
  - name: its pod is not
    as: system:serviceaccount:kube-system:replicaset-controller
    create: {apiVersion: v1, kind: Pod, metadata: {generateName: web-, namespace: shop, labels: {app: web}}, spec: *spec}
    expect: {deniedBy: PodSecurity, message: hostNetwork=true}
