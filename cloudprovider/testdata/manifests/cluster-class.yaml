apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop, namespace: shop}
spec:
  topology: {classRef: {name: standard}, version: v1.28.15}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: standard, namespace: shop}
spec:
  controlPlane:
    templateRef: {kind: KubeadmControlPlaneTemplate, name: servers}
  workers:
    machineDeployments:
    - class: small
      bootstrap:
        templateRef: {kind: KubeadmConfigTemplate, name: workers}
  patches:
  - name: gates
    definitions:
    - selector: {kind: KubeadmConfigTemplate, matchResources: {machineDeploymentClass: {names: ["*"]}}}
      jsonPatches:
      - op: add
        path: /spec/template/spec/joinConfiguration/nodeRegistration/kubeletExtraArgs/-
        value: {name: feature-gates, value: SidecarContainers=true}
  - name: optional
    enabledIf: '{{ .old }}'
    definitions:
    - selector: {kind: KubeadmControlPlaneTemplate, matchResources: {controlPlane: true}}
      jsonPatches:
      - op: add
        path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/apiServer/extraArgs/-
        value: {name: insecure-port, value: "0"}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: servers, namespace: shop}
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            extraArgs: [{name: enable-admission-plugins, value: NodeRestriction}]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: workers, namespace: shop}
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs: [{name: max-pods, value: "150"}]
