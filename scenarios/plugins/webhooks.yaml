apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: webhooks
description: >-
  A mutating webhook labels the pods that have no team, and a validating one, which sees that label, warns or refuses.
stubs:
  label.example.com:
    - when: {object: {metadata: {labels: {team: null}}}}
      patch: [{op: add, path: /metadata/labels/team, value: unknown}]
  teams.example.com:
    - when: {object: {metadata: {labels: {team: unknown}}}}
      warnings: [say which team owns this pod]
    - unless: {object: {metadata: {labels: {team: shop}}}}
      allowed: false
      status: {code: 403, message: there is no such team}
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: label}
    webhooks:
      - name: label.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: label}}
        admissionReviewVersions: [v1]
        sideEffects: None
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: teams}
    webhooks:
      - name: teams.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: teams}}
        admissionReviewVersions: [v1]
        sideEffects: None
steps:
  - name: a pod with a team passes both untouched
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: owned, labels: {team: shop}}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect: {warnings: [], mutatedBy: [ServiceAccount, Priority, DefaultTolerationSeconds]}
  - name: a pod without one is labelled, and that draws a warning
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: stray, labels: {app: web}}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {metadata: {labels: {team: unknown}}}
      warnings: [say which team]
  - name: a pod with another team is refused
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: odd, labels: {team: pirates}}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect: {code: 403, deniedBy: teams.example.com, message: there is no such team}
