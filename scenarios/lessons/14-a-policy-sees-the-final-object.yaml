apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: a-policy-sees-the-final-object
description: >-
  A validating policy runs after every mutator. One that passes on the manifest alone can refuse the pod for an
  injected image, or for the volume that ServiceAccount adds.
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
        objectSelector: {matchLabels: {mesh: "true"}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: house-rules}
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      validations:
        - expression: object.spec.containers.all(c, c.image.startsWith("shop/"))
          message: all containers must use images from shop/
        - expression: "!has(object.spec.volumes)"
          message: pods may have no volumes
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: everywhere}
    spec: {policyName: house-rules, validationActions: [Deny]}
steps:
  - name: a pod without volumes is refused for its token volume
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect: {deniedBy: house-rules, message: pods may have no volumes}
  - name: a pod with only its own image is refused for the proxy's
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, labels: {mesh: "true"}}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1"}]
    expect: {deniedBy: house-rules, message: must use images from shop/}
  - name: with neither, it is admitted
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        automountServiceAccountToken: false
        containers: [{name: app, image: "shop/web:1"}]
    expect: {allowed: true}
