# The shop, on the in-tree AWS provider.
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  kubernetesVersion: v1.31.9+rke2r1 # see the change calendar
  rkeConfig:
    machineGlobalConfig:
      cni: canal
      cloud-provider-name: aws
      # Volumes stay in-tree until we have the driver.
      kube-controller-manager-arg:
        - terminated-pod-gc-threshold=100 # keeps etcd small
        - cloud-provider=external
      disable-cloud-controller: true
      kube-apiserver-arg:
        - cloud-provider=external

    machineSelectorConfig:
      - config: {}
      - config:
          kubelet-arg:
            - 'max-pods=200'
            - 'cloud-provider=external'
    additionalManifest: |
      apiVersion: helm.cattle.io/v1
      kind: HelmChart
      metadata:
        name: aws-ebs-csi-driver
        namespace: kube-system
      spec:
        repo: https://kubernetes-sigs.github.io/aws-ebs-csi-driver
        chart: aws-ebs-csi-driver
        version: "2.44.0"
        targetNamespace: kube-system
        valuesContent: |
          node:
            tolerateAllTaints: true
      ---
      apiVersion: helm.cattle.io/v1
      kind: HelmChart
      metadata:
        name: aws-cloud-controller-manager
        namespace: kube-system
      spec:
        repo: https://kubernetes.github.io/cloud-provider-aws
        chart: aws-cloud-controller-manager
        version: "0.0.11"
        targetNamespace: kube-system
        bootstrap: true
        valuesContent: |
          image:
            tag: v1.31.9
          hostNetworking: true
          args:
          - --v=2
          - --cloud-provider=aws
          - --configure-cloud-routes=false
          nodeSelector:
            node-role.kubernetes.io/control-plane: "true"
          tolerations:
          - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
          - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
          - {key: node-role.kubernetes.io/control-plane, operator: Exists}
          - {key: node-role.kubernetes.io/master, operator: Exists}
          - {key: node-role.kubernetes.io/etcd, operator: Exists}
          - {key: CriticalAddonsOnly, operator: Exists}
    upgradeStrategy:
      controlPlaneDrainOptions:
        deleteEmptyDirData: true
        enabled: true
      workerDrainOptions:
        deleteEmptyDirData: true
        enabled: true
---
# Not a cluster.
apiVersion: v1
kind: ConfigMap
metadata: {name: notes}
