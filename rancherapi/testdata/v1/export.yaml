apiVersion: rke-machine-config.cattle.io/v1
blockDurationMinutes: "0"
httpProtocolIpv6: disabled
instanceType: m6i.large
ipv6AddressCount: "0"
kind: Amazonec2Config
metadata:
  name: shop-servers
  namespace: fleet-default
region: eu-west-1
retries: "5"
rootSize: "40"
securityGroup:
- rancher-nodes
spotPrice: "0.50"
sshUser: ubuntu
subnetId: subnet-0a1b2c3d
volumeType: gp2
vpcId: vpc-0a1b2c3d
zone: a
---
apiVersion: rke-machine-config.cattle.io/v1
blockDurationMinutes: "0"
httpProtocolIpv6: disabled
instanceType: m6i.xlarge
ipv6AddressCount: "0"
kind: Amazonec2Config
metadata:
  name: shop-workers
  namespace: fleet-default
region: eu-west-1
retries: "5"
rootSize: "80"
securityGroup:
- rancher-nodes
spotPrice: "0.50"
sshUser: ubuntu
subnetId: subnet-0a1b2c3d
volumeType: gp2
vpcId: vpc-0a1b2c3d
zone: a
---
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: shop
  namespace: fleet-default
spec:
  cloudCredentialSecretName: cattle-global-data:cc-00015
  kubernetesVersion: v1.30.5+rke2r1
  rkeConfig:
    chartValues:
      rke2-cilium:
        hubble:
          enabled: true
      rke2-ingress-nginx:
        controller:
          config:
            use-forwarded-headers: "true"
    machineGlobalConfig:
      cni: cilium
    machinePools:
    - controlPlaneRole: true
      drainBeforeDelete: true
      etcdRole: true
      machineConfigRef:
        kind: Amazonec2Config
        name: shop-servers
      name: servers
      quantity: 3
    - drainBeforeDelete: true
      labels:
        tier: web
      machineConfigRef:
        kind: Amazonec2Config
        name: shop-workers
      name: workers
      quantity: 2
      workerRole: true
