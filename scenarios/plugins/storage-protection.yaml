apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: storage-protection
description: >-
  StorageObjectInUseProtection gives a claim a finalizer, which keeps it for as long as a pod on a node uses it.
steps:
  - name: a new claim gets the finalizer
    create:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    expect:
      mutatedBy: [StorageObjectInUseProtection]
      object: {metadata: {finalizers: [kubernetes.io/pvc-protection]}}
  - name: a pod on a node uses it
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        nodeName: worker
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        containers: [{name: app, image: "shop/web:1"}]
    expect: {allowed: true}
  - name: deleting the claim only marks it
    delete: &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
    expect:
      assert: [has(object.metadata.deletionTimestamp)]
  - name: it is still there
    get: *claim
    expect: {code: 200}
  - name: the pod is deleted
    delete: {apiVersion: v1, kind: Pod, metadata: {name: web}}
    deleteOptions: {gracePeriodSeconds: 0}
    expect: {allowed: true}
  - name: the claim is gone
    get: *claim
    expect: {code: 404}
