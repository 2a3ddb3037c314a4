apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: reinvocation-needs-idempotence
description: >-
  An IfNeeded webhook is called again if anyone changed the object after it. The token mount that ServiceAccount
  gives its sidecar is such a change, so even a lone injector sees its own output.
stubs:
  inject.example.com:
    - patch: [{op: add, path: /spec/containers/-, value: {name: proxy, image: "mesh/proxy:1"}}]
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: mesh}
    webhooks:
      - name: inject.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: inject}}
        admissionReviewVersions: [v1]
        sideEffects: None
        reinvocationPolicy: IfNeeded
steps:
  - name: the proxy is injected twice
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect: {code: 422, message: 'Duplicate value: "proxy"'}
  - name: without a token to mount there is no second call
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      assert: [size(object.spec.containers) == 2]
