apiVersion: kadmit/v1
kind: Scenario
metadata:
  name: a-policy-that-guards-policies
description: >-
  No stored policy is asked about policies, so whoever may delete one can turn it off. From 1.37 the server also reads
  policies from files. Those run first, cannot be deleted, and are asked about the stored ones.
server:
  version: "1.37"
  admissionConfig:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins:
      - name: ValidatingAdmissionPolicy
        configuration:
          apiVersion: apiserver.config.k8s.io/v1
          kind: ValidatingAdmissionPolicyConfiguration
          staticManifestsDir: /etc/kubernetes/policies
  staticManifests:
    /etc/kubernetes/policies:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: guard.static.k8s.io}
        spec: &guard
          matchConstraints:
            resourceRules:
              - apiGroups: [admissionregistration.k8s.io]
                apiVersions: [v1]
                operations: [DELETE]
                resources: [validatingadmissionpolicies]
          validations:
            - {expression: "oldObject.metadata.?labels.keep != optional.of('yes')", message: this policy must stay}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: guard.static.k8s.io}
        spec: {policyName: guard.static.k8s.io, validationActions: [Deny]}
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: house-rules, labels: {keep: "yes"}}
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      validations: [{expression: "!has(object.spec.hostNetwork)"}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: house-rules}
    spec: {policyName: house-rules, validationActions: [Deny]}
steps:
  - name: deleting the stored policy
    delete:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: house-rules}
    expect: {deniedBy: ValidatingAdmissionPolicy, message: this policy must stay}
  - name: deleting the guard, which the API does not have
    delete:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: guard.static.k8s.io}
    expect: {code: 404}
  - name: storing a policy under such a name
    create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: other.static.k8s.io}
      spec: *guard
    expect: {code: 422, message: reserved for static manifest-based configurations}
