# --own-nodes. Cluster API's kinds are read only where they are served.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: daytwo-own-nodes}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [list, watch, patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [list, watch]}
- {apiGroups: [bootstrap.cluster.x-k8s.io], resources: [kubeadmconfigs], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: daytwo-own-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: daytwo-own-nodes}
subjects: [{kind: ServiceAccount, namespace: daytwo-system, name: daytwo-controller}]
---
# --own-nodes. RBAC cannot confine create to one name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: kube-system, name: daytwo-node-records}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [daytwo-node-records], verbs: [get, patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: kube-system, name: daytwo-node-records}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: daytwo-node-records}
subjects: [{kind: ServiceAccount, namespace: daytwo-system, name: daytwo-controller}]
