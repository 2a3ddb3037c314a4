apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: priority
description: >-
  Priority turns a class's name into its number, and gives the global default to a pod that names none.
given:
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
steps:
  - name: a class gives its value
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: urgent}
      spec:
        priorityClassName: high
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {spec: {priority: 1000, preemptionPolicy: PreemptLowerPriority}}
  - name: no class means the global default
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: plain}
      spec:
        containers: [{name: app, image: "shop/web:1"}]
    expect:
      object: {spec: {priorityClassName: usual, priority: 10}}
  - name: a class that does not exist is refused
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: lost}
      spec:
        priorityClassName: hgih
        containers: [{name: app, image: "shop/web:1"}]
    expect: {deniedBy: Priority, message: no PriorityClass with name hgih was found}
  - name: there can be only one global default
    create: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: other}, value: 5, globalDefault: true}
    expect: {deniedBy: Priority, message: Only one default can exist}
