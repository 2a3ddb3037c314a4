apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: workloads-and-their-pods
description: PodSecurity, LimitRanger and quota check pods, so a workload can be admitted and still get none.
state: ../fixtures/check/cluster.yaml
steps:
  - name: the DaemonSet is admitted, and its pods are not
    create:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: agent, namespace: shop}
      spec:
        selector: {matchLabels: {app: agent}}
        template:
          metadata: {labels: {app: agent}}
          spec: {hostNetwork: true, containers: [{name: agent, image: "agent:1"}]}
    simulateWorkloads: true
    expect: {pods: 0, podRefusal: host namespaces}
  - name: a StatefulSet stops at the claim that does not fit
    create:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: db, namespace: shop}
      spec:
        replicas: 2
        selector: {matchLabels: {app: db}}
        template:
          metadata: {labels: {app: db}}
          spec: {containers: [{name: db, image: "db:1"}]}
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}
    simulateWorkloads: true
    expect: {pods: 1, podRefusal: create Claim data-db-1 for Pod db-1}
  - name: a CronJob's run fits, and gives its quota back
    create:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: report, namespace: shop}
      spec:
        schedule: "@daily"
        jobTemplate:
          spec:
            completionMode: Indexed
            completions: 5
            parallelism: 3
            template:
              spec: {restartPolicy: Never, containers: [{name: report, image: "report:1"}]}
    simulateWorkloads: true
    expect: {pods: 3}
  - name: the default limit of each pod fills the quota
    create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        replicas: 5
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: web, image: "web:1"}]}
    simulateWorkloads: true
    expect: {pods: 3, podRefusal: "requested: limits.memory=192Mi, used: limits.memory=1Gi"}
  - name: smaller pods take the place of the old ones
    patch:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec: {template: {spec: {containers: [{name: web, resources: {limits: {memory: 100Mi}}}]}}}
    simulateWorkloads: true
    expect: {pods: 5}
  - name: only the new pods count
    get: {apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: shop}}
    expect: {object: {status: {used: {pods: "6", limits.memory: 948Mi, requests.storage: 3Gi}}}}
