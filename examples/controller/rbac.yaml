# The rights of every mode, generated from deploy/*/rbac.yaml. The kustomization grants only those in use.
---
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
---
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
---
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
---
# --init-nodes. The Secrets are Rancher's plan secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: daytwo-init-nodes}
rules:
- {apiGroups: [provisioning.cattle.io], resources: [clusters], verbs: [get, list, watch]}
- {apiGroups: [rke.cattle.io], resources: [rkecontrolplanes], verbs: [get, list, watch]}
- {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [list, watch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get]}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: daytwo-init-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: daytwo-init-nodes}
subjects: [{kind: ServiceAccount, namespace: daytwo-system, name: daytwo-controller}]
---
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
