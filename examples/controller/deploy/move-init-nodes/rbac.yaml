# --move-init-nodes, beside the rights of --init-nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: daytwo-move-init-nodes}
rules:
- {apiGroups: [provisioning.cattle.io], resources: [clusters], verbs: [patch]}
- {apiGroups: [""], resources: [secrets], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: daytwo-move-init-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: daytwo-move-init-nodes}
subjects: [{kind: ServiceAccount, namespace: daytwo-system, name: daytwo-controller}]
