apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: the-second-round
description: >-
  When a webhook changes the object, the whole mutating chain runs once more. That is how an injected container gets
  its token and its pull policy.
server:
  flags: ["--enable-admission-plugins=AlwaysPullImages"]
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
steps:
  - name: built-in plugins finish the injected container
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      mutatedBy: [ServiceAccount, AlwaysPullImages, Priority, DefaultTolerationSeconds, inject.example.com,
                  ServiceAccount, AlwaysPullImages]
      object:
        spec:
          containers: [{name: proxy, imagePullPolicy: Always, volumeMounts: [{readOnly: true}]}]
