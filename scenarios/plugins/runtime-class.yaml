apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: runtime-class
description: >-
  RuntimeClass gives a pod its class's overhead, node selector and tolerations, and refuses a selector that conflicts.
given:
  - apiVersion: node.k8s.io/v1
    kind: RuntimeClass
    metadata: {name: sandbox}
    handler: runsc
    overhead: {podFixed: {cpu: 250m}}
    scheduling:
      nodeSelector: {runtime: sandbox}
      tolerations: [{key: sandbox, operator: Exists}]
steps:
  - name: the class is merged into the pod
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        runtimeClassName: sandbox
        nodeSelector: {disk: ssd}
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object:
        spec:
          overhead: {cpu: 250m}
          nodeSelector: {disk: ssd, runtime: sandbox}
          tolerations: [{key: sandbox}]
  - name: a conflicting node selector is refused
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: other}
      spec:
        runtimeClassName: sandbox
        nodeSelector: {runtime: plain}
        containers: [{name: app, image: "shop/web:1"}]
    expect: {deniedBy: RuntimeClass, message: conflict}
