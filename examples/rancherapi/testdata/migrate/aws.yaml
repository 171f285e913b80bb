# The shop, on the in-tree AWS provider.
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  kubernetesVersion: v1.23.17+rke2r1 # see the change calendar
  rkeConfig:
    machineGlobalConfig:
      cni: canal
      cloud-provider-name: aws
      # Volumes stay in-tree until we have the driver.
      kube-controller-manager-arg:
        - feature-gates=CSIMigrationAWS=false
        - terminated-pod-gc-threshold=100 # keeps etcd small
      kube-scheduler-arg: [feature-gates=CSIMigrationAWS=false]

    machineSelectorConfig:
      - config: {}
      - config:
          kubelet-arg:
            - 'max-pods=200'
            - 'feature-gates=CSIMigrationAWS=false'
---
# Not a cluster.
apiVersion: v1
kind: ConfigMap
metadata: {name: notes}
