apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: webhooks-sort-by-name
description: >-
  Mutating configurations run in the order of their names, as text: 010 comes before 05. Of two that write one field,
  the last wins.
stubs:
  cheap.example.com:
    - patch: [{op: add, path: /spec/nodeSelector, value: {pool: spot}}]
  steady.example.com:
    - patch: [{op: add, path: /spec/nodeSelector, value: {pool: reserved}}]
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: 05-cheap}
    webhooks:
      - name: cheap.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: cheap}}
        admissionReviewVersions: [v1]
        sideEffects: None
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: 010-steady}
    webhooks:
      - name: steady.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: steady}}
        admissionReviewVersions: [v1]
        sideEffects: None
steps:
  - name: the larger number runs first, and is overwritten
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      mutatedBy: [ServiceAccount, Priority, DefaultTolerationSeconds, steady.example.com, cheap.example.com]
      object: {spec: {nodeSelector: {pool: spot}}}
