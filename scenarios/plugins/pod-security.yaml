apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: pod-security
description: >-
  A namespace's labels say what PodSecurity enforces and what it only warns of.
given:
  - file: ../../fixtures/objects/namespace.yaml
steps:
  - name: a plain pod meets baseline, with a warning about restricted
    create: {file: ../../fixtures/objects/pod.yaml}
    expect:
      warnings: ['would violate PodSecurity "restricted:latest"']
      auditAnnotations: {pod-security.kubernetes.io/enforce-policy: "baseline:latest"}
  - name: a privileged pod is refused
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: root, namespace: shop}
      spec:
        containers: [{name: app, image: "shop/web:1", securityContext: {privileged: true}}]
    expect: {code: 403, deniedBy: PodSecurity, message: must not set securityContext.privileged=true}
  - name: a dry run shows which pods a stricter level would refuse
    dryRun: true
    patch: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}
    expect:
      warnings: [existing pods in namespace "shop" violate, "web: allowPrivilegeEscalation != false"]
