apiVersion: kadmit/v1
kind: Scenario
server:
  version: "1.37"

# The requests. Raise the quota below, or take the label away.
steps:
  - name: a pod in the mesh
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, labels: {mesh: "on"}}
      spec:
        containers:
          - name: app
            image: shop/web:1
            resources: {limits: {memory: 128Mi}}

# What the cluster holds already.
given:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: memory}
    spec: {hard: {limits.memory: 600Mi}}
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: defaults}
    spec: {limits: [{type: Container, default: {memory: 512Mi}}]}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: mesh}
    webhooks:
      - name: inject.example.com
        objectSelector: {matchLabels: {mesh: "on"}}
        rules:
          - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
        clientConfig: {service: {namespace: mesh, name: inject}}
        admissionReviewVersions: [v1]
        sideEffects: None

# What each webhook answers.
stubs:
  inject.example.com:
    - patch:
        - {op: add, path: /spec/containers/-, value: {name: proxy, image: "mesh/proxy:1"}}
