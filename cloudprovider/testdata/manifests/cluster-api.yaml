apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: ${CLUSTER_NAME}}
spec:
  controlPlaneRef: {kind: KubeadmControlPlane, name: "${CLUSTER_NAME}-servers"}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: ${CLUSTER_NAME}-servers
spec:
  version: v1.28.15
  replicas: ${CONTROL_PLANE_MACHINE_COUNT:=3}
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs: {enable-admission-plugins: NodeRestriction}
      controllerManager:
        extraArgs:
          feature-gates: ${GATES:-"${OTHER_GATES}"}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: ${CLUSTER_NAME}-md-0
spec:
  clusterName: ${CLUSTER_NAME}
  template:
    spec:
      version: v1.28.15
      bootstrap:
        configRef: {kind: KubeadmConfigTemplate, name: "${CLUSTER_NAME}-workers"}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: '{{ local_hostname }}'
          kubeletExtraArgs: {max-pods: "150"}
