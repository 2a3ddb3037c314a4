apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: mutation-before-validation
description: >-
  Every mutator runs before any validator, so PodSecurity checks the pod that the webhook leaves, and not the one
  that was sent.
stubs:
  repair.example.com:
    - patch: [{op: remove, path: /spec/hostPID}]
given:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: repair}
    webhooks:
      - name: repair.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: repair}}
        admissionReviewVersions: [v1]
        sideEffects: None
        objectSelector: {matchLabels: {repair: "true"}}
steps:
  - name: the pod is refused as it was sent
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec:
        hostPID: true
        containers: [{name: app, image: "shop/web:1"}]
    expect: {deniedBy: PodSecurity, message: hostPID=true}
  - name: the repaired pod is admitted
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {repair: "true"}}
      spec:
        hostPID: true
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {spec: {hostPID: null}}
