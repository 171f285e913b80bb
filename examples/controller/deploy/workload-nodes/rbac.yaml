# --workload-nodes. The Secrets are the workload clusters' kubeconfigs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: daytwo-workload-nodes}
rules:
- {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [list, watch, patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [list, watch]}
- {apiGroups: [bootstrap.cluster.x-k8s.io], resources: [kubeadmconfigs], verbs: [list, watch]}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: daytwo-workload-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: daytwo-workload-nodes}
subjects: [{kind: ServiceAccount, namespace: daytwo-system, name: daytwo-controller}]
