apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: flag-order-is-ignored
description: >-
  A flag chooses which plugins run. Their order is compiled into the server, whatever order the flag lists them in.
server:
  flags: ["--enable-admission-plugins=AlwaysPullImages,LimitRanger"]
given:
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: defaults}
    spec: {limits: [{type: Container, default: {memory: 128Mi}}]}
steps:
  - name: LimitRanger runs first, though it is typed last
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      mutatedBy: [LimitRanger, ServiceAccount, AlwaysPullImages, Priority, DefaultTolerationSeconds]
