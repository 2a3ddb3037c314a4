apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: priority-is-already-written
description: >-
  Priority writes 0 before a webhook names a class, and in round two refuses its own number. The webhook must remove
  that number too.
stubs:
  class.example.com:
    - when: {object: {metadata: {labels: {careful: "true"}}}}
      patch: [{op: add, path: /spec/priorityClassName, value: high}, {op: remove, path: /spec/priority}]
    - patch: [{op: add, path: /spec/priorityClassName, value: high}]
given:
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: class}
    webhooks:
      - name: class.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: class}}
        admissionReviewVersions: [v1]
        sideEffects: None
steps:
  - name: the pod is refused for a priority that no user wrote
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect: {deniedBy: Priority, message: the integer value of priority (0) must not be provided}
  - name: with the number removed, round two fills in the right one
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, labels: {careful: "true"}}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {spec: {priority: 1000}}
