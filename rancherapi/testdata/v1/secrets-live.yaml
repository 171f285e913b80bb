apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata: {name: vault, namespace: fleet-default, uid: u-1}
spec:
  kubernetesVersion: v1.30.5+rke2r1
  agentEnvVars:
  - {name: HTTP_PROXY, value: "http://me:hunter2@proxy:3128"}
  - {name: HTTPS_PROXY, value: "me:made-up@proxy:3128"}
  - {name: API_TOKEN, value: hunter2}
  - {name: TEAM, value: payments}
  rkeConfig:
    additionalManifest: "kind: Secret\nstringData: {a: hunter2}\n"
    chartValues:
      app:
        existingSecret: db
        imagePullSecrets: [registry]
        password: 123456
        notes: "no token\nhere\n"
        args: ["password: hunter2", plain, "https://me:hunter2@a", "--token=hunter2"]
    machineGlobalConfig:
      datastore-endpoint: "postgres://me:hunter2@db/k3s"
      kube-apiserver-arg: [token-auth-file=/etc/tokens.csv, oidc-client-secret=hunter2, v=2]
      kubelet-arg: ["a=https://me:hunter2@a", "a=https://me:hunter2@b"]
