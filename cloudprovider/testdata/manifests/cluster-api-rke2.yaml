apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: RKE2ControlPlane
metadata: {name: servers}
spec:
  version: v1.28.15+rke2r1
  serverConfig:
    cloudProviderName: external
    kubeAPIServer:
      extraArgs: [--enable-admission-plugins=NodeRestriction]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: RKE2ConfigTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      agentConfig:
        kubelet:
          extraArgs: [max-pods=150]
