apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: a-policy-in-place-of-a-webhook
description: >-
  From 1.36 a MutatingAdmissionPolicy needs no flag, and can do what a small webhook did. It too runs after
  LimitRanger, so the sidecar that it adds gets its default limits only in the second round.
server:
  version: "1.36"
given:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: shop}
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: defaults, namespace: shop}
    spec:
      limits: [{type: Container, default: {memory: 256Mi}}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingAdmissionPolicy
    metadata: {name: add-proxy}
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      matchConditions:
        - {name: asks-for-it, expression: "object.metadata.?labels.mesh == optional.of('on')"}
      reinvocationPolicy: Never
      mutations:
        - patchType: ApplyConfiguration
          applyConfiguration:
            expression: >-
              Object{spec: Object.spec{initContainers: [
                Object.spec.initContainers{name: "proxy", image: "mesh/proxy:1", restartPolicy: "Always"}
              ]}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingAdmissionPolicyBinding
    metadata: {name: add-proxy}
    spec: {policyName: add-proxy}
steps:
  - name: a pod that asks for the proxy
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop, labels: {mesh: "on"}}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {spec: {initContainers: [{name: proxy, resources: {limits: {memory: 256Mi}}}]}}
  - name: a pod that does not
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: batch, namespace: shop}
      spec:
        containers: [{name: app, image: "shop/batch:1"}]
    expect:
      object: {spec: {initContainers: null}}
