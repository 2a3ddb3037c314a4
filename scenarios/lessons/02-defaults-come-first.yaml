apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: defaults-come-first
description: >-
  The kind's own defaults are filled in before any plugin runs. A limit becomes the request, so the LimitRange's
  default request finds no gap to fill.
given:
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: defaults}
    spec: {limits: [{type: Container, default: {cpu: 500m}, defaultRequest: {cpu: 100m}}]}
steps:
  - name: without a limit, the request comes from the LimitRange
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: bare}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {spec: {containers: [{resources: {requests: {cpu: 100m}, limits: {cpu: 500m}}}]}}
  - name: with a limit, the request is that limit
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: limited}
      spec:
        containers: [{name: app, image: "shop/web:1", resources: {limits: {cpu: "2"}}}]
    expect:
      object: {spec: {containers: [{resources: {requests: {cpu: "2"}}}]}}
