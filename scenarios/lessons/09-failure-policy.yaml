apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: failure-policy
description: >-
  A webhook that answers too late has failed, whatever it was going to say. Under Fail that stops every matching
  request; under Ignore it lets through what it would have refused.
stubs:
  images.example.com:
    - {delaySeconds: 2, allowed: false, status: {message: the image is not signed}}
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: images}
    webhooks:
      - name: images.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: images}}
        admissionReviewVersions: [v1]
        sideEffects: None
        timeoutSeconds: 1
steps:
  - name: under Fail, the timeout refuses the pod
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect: {code: 500, deniedBy: images.example.com, message: failed calling webhook}
  - name: the policy becomes Ignore
    patch:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: images}
      webhooks: [{name: images.example.com, failurePolicy: Ignore}]
    expect: {allowed: true}
  - name: under Ignore, the unsigned image is admitted
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      auditAnnotations: {failed-open.validating.webhook.admission.k8s.io/round_0_index_0: images.example.com}
