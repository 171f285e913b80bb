# A healthy RKE2 cluster of one server.
apiVersion: v1
kind: Node
metadata:
  name: server-1
  labels: {node-role.kubernetes.io/control-plane: "true", node-role.kubernetes.io/master: "true", node-role.kubernetes.io/etcd: "true"}
  annotations: {rke2.io/node-args: '["server"]'}
spec: {providerID: "rke2://server-1"}
status: {nodeInfo: {kubeletVersion: v1.30.5+rke2r1}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: nfs.example.com, path: /data}}
