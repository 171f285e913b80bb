apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: rancher-edits}
webhooks:
- name: rancher-edits.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: # add your caBundle
    service: {namespace: infra, name: rancher-edits, port: 9443, path: /clusters}
  rules:
  - {apiGroups: [provisioning.cattle.io], apiVersions: [v1], resources: [clusters], operations: [UPDATE]}
  matchConditions:
  - {name: spec-changes, expression: "object.spec != oldObject.spec"}
