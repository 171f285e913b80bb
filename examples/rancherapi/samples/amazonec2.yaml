# An RKE2 cluster on EC2. The credential's keys come from the environment.
apiVersion: management.cattle.io/v3
kind: CloudCredential
metadata:
  name: shop-aws
spec:
  amazonec2credentialConfig:
    accessKey: ${AWS_ACCESS_KEY_ID}
    secretKey: ${AWS_SECRET_ACCESS_KEY}
    defaultRegion: eu-west-1
---
apiVersion: rke-machine-config.cattle.io/v1
kind: Amazonec2Config
metadata:
  name: shop-servers
region: eu-west-1
zone: a
vpcId: vpc-0a1b2c3d
subnetId: subnet-0a1b2c3d
instanceType: m6i.large
rootSize: "40"
---
apiVersion: rke-machine-config.cattle.io/v1
kind: Amazonec2Config
metadata:
  name: shop-workers
region: eu-west-1
zone: a
vpcId: vpc-0a1b2c3d
subnetId: subnet-0a1b2c3d
instanceType: m6i.xlarge
rootSize: "80"
---
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: shop
spec:
  kubernetesVersion: v1.30.5+rke2r1
  cloudCredentialSecretName: shop-aws
  rkeConfig:
    machineGlobalConfig:
      cni: cilium
    chartValues:
      rke2-cilium:
        hubble:
          enabled: true
      rke2-ingress-nginx:
        controller:
          config:
            use-forwarded-headers: "true"
    upgradeStrategy:
      controlPlaneDrainOptions: {enabled: true, deleteEmptyDirData: true}
      workerDrainOptions: {enabled: true, deleteEmptyDirData: true}
    machinePools:
    - name: servers
      quantity: 3
      etcdRole: true
      controlPlaneRole: true
      drainBeforeDelete: true
      machineConfigRef: {kind: Amazonec2Config, name: shop-servers}
    - name: workers
      quantity: 2
      workerRole: true
      drainBeforeDelete: true
      labels:
        tier: web
      machineConfigRef: {kind: Amazonec2Config, name: shop-workers}
