apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: quota-comes-last
description: >-
  ResourceQuota is the last plugin, so it counts all that the others added, such as a RuntimeClass's overhead. It
  still comes before the store, and so before the check for a name that is taken.
given:
  - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: microvm}, handler: kata, overhead: {podFixed: {memory: 200Mi}}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: memory}, spec: {hard: {requests.memory: 500Mi}}}
steps:
  - name: 400Mi in a microvm does not fit into 500Mi
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        runtimeClassName: microvm
        containers: [{name: app, image: "shop/web:1", resources: {requests: {memory: 400Mi}}}]
    expect: {deniedBy: ResourceQuota, message: "requested: requests.memory=600Mi"}
  - name: outside it, it fits
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1", resources: {requests: {memory: 400Mi}}}]
    expect: {allowed: true}
  - name: sent again, it is over quota before it is a duplicate
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1", resources: {requests: {memory: 400Mi}}}]
    expect: {code: 403, deniedBy: ResourceQuota}
