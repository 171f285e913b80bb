apiVersion: v1
kind: Namespace
metadata:
  name: daytwo-system
  labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: daytwo-system, name: daytwo-controller}
---
# --leader-elect
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: daytwo-system, name: daytwo-leader-election}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [daytwo-controller], verbs: [get, update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: daytwo-system, name: daytwo-leader-election}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: daytwo-leader-election}
subjects: [{kind: ServiceAccount, namespace: daytwo-system, name: daytwo-controller}]
