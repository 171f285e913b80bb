# Two clusters of Cluster API. The templates of old set a gate that 1.32 no longer has.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {namespace: shop, name: old}
spec: {controlPlaneRef: {kind: KubeadmControlPlane, name: old}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {namespace: shop, name: old}
spec:
  version: v1.30.5
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer: {extraArgs: {feature-gates: ValidatingAdmissionPolicy=true}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {namespace: shop, name: new}
spec: {controlPlaneRef: {kind: KubeadmControlPlane, name: new}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {namespace: shop, name: new}
spec: {version: v1.33.1, kubeadmConfigSpec: {}}
