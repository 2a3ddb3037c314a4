apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: a-sidecar-meets-everyone
description: >-
  An injected sidecar is checked by PodSecurity, is given limits by LimitRanger in round two, and is counted by quota.
  Each refusal is about something that the user never wrote.
stubs:
  inject.example.com:
    - when: {object: {metadata: {labels: {mesh: iptables}}}}
      patch:
        - op: add
          path: /spec/containers/-
          value: {name: proxy, image: "mesh/proxy:1", securityContext: {capabilities: {add: [NET_ADMIN]}}}
    - when: {object: {metadata: {labels: {mesh: plain}}}}
      patch: [{op: add, path: /spec/containers/-, value: {name: proxy, image: "mesh/proxy:1"}}]
given:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: defaults, namespace: shop}
    spec: {limits: [{type: Container, default: {memory: 512Mi}}]}
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: memory, namespace: shop}
    spec: {hard: {limits.memory: 600Mi}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: mesh}
    webhooks:
      - name: inject.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: inject}}
        admissionReviewVersions: [v1]
        sideEffects: None
steps:
  - name: PodSecurity refuses the sidecar's capability
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {mesh: iptables}}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1", resources: {limits: {memory: 128Mi}}}]
    expect: {deniedBy: PodSecurity, message: NET_ADMIN}
  - name: quota refuses the sidecar's default limit
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {mesh: plain}}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1", resources: {limits: {memory: 128Mi}}}]
    expect: {deniedBy: ResourceQuota, message: "requested: limits.memory=640Mi"}
  - name: alone, the pod fits
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1", resources: {limits: {memory: 128Mi}}}]
    expect: {allowed: true}
