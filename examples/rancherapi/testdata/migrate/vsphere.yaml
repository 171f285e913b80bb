# The shop, on the in-tree vSphere provider.
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  kubernetesVersion: "v1.25.16+rke2r1"
  rkeConfig:
    additionalManifest: | # applied by the servers
      apiVersion: v1
      kind: Secret
      metadata: {name: mail, namespace: default}
      stringData: {password: hunter2-not-for-output}
    machineGlobalConfig:
      cloud-provider-name: vsphere # in-tree
      cloud-provider-config: |
        [Global]
        password = "vcenter-not-for-output"
      kube-controller-manager-arg:
      - feature-gates=CSIMigrationvSphere=false
      kube-scheduler-arg:
      - feature-gates=CSIMigrationvSphere=false
      kubelet-arg:
      - feature-gates=CSIMigrationvSphere=false
    upgradeStrategy:
      controlPlaneDrainOptions: &drain
        enabled: false # slow
      workerDrainOptions: *drain
