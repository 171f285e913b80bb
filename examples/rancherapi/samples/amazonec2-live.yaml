# The cluster of amazonec2.yaml some time earlier, as kubectl prints it.
apiVersion: v1
kind: List
items:
- apiVersion: provisioning.cattle.io/v1
  kind: Cluster
  metadata:
    name: shop
    namespace: fleet-default
    annotations: {field.cattle.io/creatorId: u-abc12}
    finalizers: [wrangler.cattle.io/provisioning-cluster-remove]
    resourceVersion: "6508"
  spec:
    kubernetesVersion: v1.29.9+rke2r1
    cloudCredentialSecretName: cattle-global-data:cc-abc12
    localClusterAuthEndpoint: {}
    rkeConfig:
      machineGlobalConfig: {cni: cilium}
      chartValues:
        rke2-ingress-nginx: {controller: {config: {use-forwarded-headers: "true"}}}
      machinePoolDefaults: {}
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
        labels: {tier: web}
        machineConfigRef: {kind: Amazonec2Config, name: shop-workers}
      rotateCertificates: {generation: 2}
  status: {clusterName: c-m-abcd1234, ready: true}
- apiVersion: rke-machine-config.cattle.io/v1
  kind: Amazonec2Config
  metadata: {name: shop-servers, namespace: fleet-default}
  instanceType: m6i.large
  region: eu-west-1
  rootSize: "40"
  subnetId: subnet-0a1b2c3d
  volumeType: gp2
  vpcId: vpc-0a1b2c3d
  zone: a
- apiVersion: rke-machine-config.cattle.io/v1
  kind: Amazonec2Config
  metadata: {name: shop-workers, namespace: fleet-default}
  instanceType: m6i.xlarge
  region: eu-west-1
  rootSize: "40"
  subnetId: subnet-0a1b2c3d
  volumeType: gp2
  vpcId: vpc-0a1b2c3d
  zone: a
