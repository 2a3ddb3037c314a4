apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: what-if
description: >-
  If Priority ran after webhooks, the careless webhook of lesson 8 would work. No real server runs this order.
server:
  chain: [{plugin: Priority, after: [MutatingAdmissionWebhook]}]
stubs:
  class.example.com:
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
  - name: naming the class is enough
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      mutatedBy: [ServiceAccount, DefaultTolerationSeconds, class.example.com, Priority]
      object: {spec: {priority: 1000}}
