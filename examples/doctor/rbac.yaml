# The least rights for doctor. Bind them with ClusterRoleBindings or, for -n and --cluster,
# the second with a RoleBinding in the clusters' namespace.
#
# On any cluster whose own Nodes are checked.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: daytwo-doctor}
rules:
- {apiGroups: [""], resources: [nodes, pods, persistentvolumes, persistentvolumeclaims], verbs: [list]}
- {apiGroups: [""], resources: [configmaps], verbs: [get]} # needed only in kube-system
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list]}
- {apiGroups: [apps], resources: [daemonsets, deployments], verbs: [list]}
---
# On a management cluster. Whoever may read these Secrets is an administrator of the workload clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: daytwo-doctor-management}
rules:
- {apiGroups: [provisioning.cattle.io], resources: [clusters], verbs: [get, list]}
- {apiGroups: [rke.cattle.io], resources: [rkecontrolplanes], verbs: [get, list]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters, machines, machinedeployments, machinepools], verbs: [get, list]}
- {apiGroups: [controlplane.cluster.x-k8s.io], resources: [kubeadmcontrolplanes, rke2controlplanes], verbs: [list]}
- {apiGroups: [bootstrap.cluster.x-k8s.io], resources: [kubeadmconfigs, kubeadmconfigtemplates, rke2configs, rke2configtemplates], verbs: [list]}
- {apiGroups: [""], resources: [secrets], verbs: [get, list]} # list only for Rancher's plan secrets
