apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: too-late-to-repair
description: >-
  Built-in mutators can refuse, and they run before webhooks. A webhook never sees the pod whose service account is
  missing, so it cannot give it another.
stubs:
  identity.example.com:
    - patch: [{op: replace, path: /spec/serviceAccountName, value: default}]
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: identity}
    webhooks:
      - name: identity.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: identity}}
        admissionReviewVersions: [v1]
        sideEffects: None
steps:
  - name: the missing account is refused before the webhook is called
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        serviceAccountName: placeholder
        containers: [{name: app, image: "shop/web:1"}]
    expect: {deniedBy: ServiceAccount, message: 'serviceaccount "placeholder" not found', mutatedBy: []}
