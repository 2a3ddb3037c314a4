apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: mutating-policies-precede-webhooks
description: >-
  A mutating policy runs before every webhook, so it misses an injected container unless it asks to be run again.
server:
  flags:
    - --feature-gates=MutatingAdmissionPolicy=true
    - --runtime-config=admissionregistration.k8s.io/v1beta1=true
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
  - apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicy
    metadata: {name: read-only}
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      reinvocationPolicy: Never
      mutations:
        - patchType: ApplyConfiguration
          applyConfiguration:
            expression: >-
              Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{
                name: c.name, securityContext: Object.spec.containers.securityContext{readOnlyRootFilesystem: true}})}}
  - apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicyBinding
    metadata: {name: everywhere}
    spec: {policyName: read-only}
steps:
  - name: the proxy comes too late for the policy
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: once}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      mutatedBy: [ServiceAccount, Priority, DefaultTolerationSeconds, read-only, inject.example.com]
      object: {spec: {containers: [{name: proxy, securityContext: null}]}}
  - name: the policy asks to be run again
    patch:
      apiVersion: admissionregistration.k8s.io/v1beta1
      kind: MutatingAdmissionPolicy
      metadata: {name: read-only}
      spec: {reinvocationPolicy: IfNeeded}
    expect: {allowed: true}
  - name: round two reaches the proxy
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: twice}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      assert: ["object.spec.containers.all(c, c.securityContext.readOnlyRootFilesystem)"]
