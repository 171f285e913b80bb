apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: old-a}, spec: {providerID: 'aws:///us-east-2a/i-batch-0'}}
- {apiVersion: v1, kind: Node, metadata: {name: old-b}, spec: {providerID: 'aws:///us-east-2b/i-batch-1'}}
- apiVersion: v1
  kind: Node
  metadata: {name: new}
  status:
    allocatable: {pods: '10'}
    conditions: [{type: Ready, status: 'True'}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: web
    namespace: default
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
  spec: {nodeName: old-a, terminationGracePeriodSeconds: 0, containers: [{name: web, image: web}]}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: aws-node, namespace: kube-system}
  spec:
    selector: {matchLabels: {app: aws-node}}
    template:
      metadata: {labels: {app: aws-node}}
      spec: {containers: [{name: aws-node, image: cni}]}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: aws-auth, namespace: kube-system}
  data:
    mapRoles: |
      - rolearn: arn:aws:iam::123456789012:role/nodes
        username: system:node:{{EC2PrivateDNSName}}
        groups: [system:bootstrappers, system:nodes]
