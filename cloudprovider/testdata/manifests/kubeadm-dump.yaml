apiVersion: v1
kind: Node
metadata: {name: server-1, labels: {node-role.kubernetes.io/control-plane: ""}}
status: {nodeInfo: {kubeletVersion: v1.28.15}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: nfs.example.com, path: /data}}
---
apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver-server-1
  namespace: kube-system
  labels: {component: kube-apiserver, tier: control-plane}
  annotations: {kubernetes.io/config.mirror: "1"}
spec:
  nodeName: server-1
  containers:
  - name: kube-apiserver
    image: registry.k8s.io/kube-apiserver:v1.28.15
    command: [kube-apiserver, --enable-admission-plugins=NodeRestriction, --secure-port=6443, "--etcd-servers=https://me:hunter2@etcd:2379"]
    env: [{name: KEY, value: hunter2}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeadm-config, namespace: kube-system}
data:
  ClusterConfiguration: |
    apiVersion: kubeadm.k8s.io/v1beta3
    kind: ClusterConfiguration
    apiServer:
      extraArgs: {audit-log-maxage: '30', etcd-servers: "https://me:hunter2@etcd:2379"}
    scheduler:
      extraArgs: {feature-gates: SidecarContainers=true}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubelet-config, namespace: kube-system}
data:
  kubelet: |
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
    featureGates: {GracefulNodeShutdown: true}
    staticPodURLHeader: {Authorization: [hunter2]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: other-settings, namespace: kube-system}
data: {password: hunter2}
