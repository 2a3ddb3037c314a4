# A scenario starts a fresh API server, creates the objects under `given`, and sends each step's request.
#   kadmit run FILE       checks what the steps expect
#   kadmit explain FILE   shows who changed or refused each object
#   kadmit schema         prints this format's JSON Schema, for your editor
apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: my-first-scenario
description: PodSecurity checks a pod after a webhook has changed it.

# kube-apiserver's version and its own flags.
server:
  version: "1.37"
  flags: ["--enable-admission-plugins=AlwaysPullImages"]

# A stub answers in place of the webhook of its name. The first reply that applies is used.
# To ask your real webhook instead: kadmit run FILE --webhook inject.example.com=https://localhost:8443
stubs:
  inject.example.com:
    - when: {object: {metadata: {labels: {mesh: "on"}}}}
      patch:
        - op: add
          path: /spec/containers/-
          value: {name: proxy, image: "example.com/proxy:1", securityContext: {privileged: true}}

# An entry `file: PATH` stands for the objects in a file, folder or glob.
given:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
      labels: {pod-security.kubernetes.io/enforce: baseline}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: mesh}
    webhooks:
      - name: inject.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: mesh, name: injector}}
        admissionReviewVersions: [v1]
        sideEffects: None

# The verbs are create, update, patch, apply, delete, get and connect.
steps:
  - name: a plain pod is admitted
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: plain, namespace: shop}
      spec:
        containers: [{name: app, image: "nginx:1.29"}]
    expect:
      # A partial match: only what is written here is compared.
      object:
        spec:
          containers: [{name: app, imagePullPolicy: Always}]

  - name: the injected proxy gets the pod refused
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: meshed, namespace: shop, labels: {mesh: "on"}}
      spec:
        containers: [{name: app, image: "nginx:1.29"}]
    expect:
      deniedBy: PodSecurity
      message: container "proxy" must not set securityContext.privileged=true
