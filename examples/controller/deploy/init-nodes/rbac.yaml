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
