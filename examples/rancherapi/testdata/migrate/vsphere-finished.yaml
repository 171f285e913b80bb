# The shop, on the in-tree vSphere provider.
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  kubernetesVersion: "v1.31.9+rke2r1"
  rkeConfig:
    additionalManifest: | # applied by the servers
      apiVersion: v1
      kind: Secret
      metadata: {name: mail, namespace: default}
      stringData: {password: hunter2-not-for-output}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: cloud-config
        namespace: kube-system
      data:
        vsphere.conf: |
          global:
            port: 443
            secretName: vsphere-cpi-creds
            secretNamespace: kube-system
          vcenter:
            "vc.example.com":
              server: "vc.example.com"
              datacenters: ["dc1"]
      ---
      apiVersion: helm.cattle.io/v1
      kind: HelmChart
      metadata:
        name: vsphere-cpi
        namespace: kube-system
      spec:
        repo: https://kubernetes.github.io/cloud-provider-vsphere
        chart: vsphere-cpi
        version: "v1.31.0"
        targetNamespace: kube-system
        bootstrap: true
        valuesContent: |
          config:
            enabled: false
          daemonset:
            image: registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere
            dnsPolicy: Default
            tolerations:
            - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
            - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
            - {key: node-role.kubernetes.io/control-plane, operator: Exists}
            - {key: node-role.kubernetes.io/master, operator: Exists}
            - {key: node-role.kubernetes.io/etcd, operator: Exists}
            - {key: CriticalAddonsOnly, operator: Exists}
    machineGlobalConfig:
      cloud-provider-name: external # in-tree
      cloud-provider-config: |
        [Global]
        password = "vcenter-not-for-output"
      kube-controller-manager-arg:
        - cloud-provider=external
      disable-cloud-controller: true
    upgradeStrategy:
      controlPlaneDrainOptions: &drain
        enabled: true # slow
        deleteEmptyDirData: true
      workerDrainOptions: *drain
