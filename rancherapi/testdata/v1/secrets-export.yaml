apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: vault
  namespace: fleet-default
spec:
  agentEnvVars:
  - name: HTTP_PROXY
    value: (hidden)
  - name: HTTPS_PROXY
    value: me:made-up@proxy:3128
  - name: API_TOKEN
    value: (hidden)
  - name: TEAM
    value: payments
  kubernetesVersion: v1.30.5+rke2r1
  rkeConfig:
    additionalManifest: (hidden)
    chartValues:
      app:
        args:
        - (hidden)
        - plain
        - (hidden)
        - --token=(hidden)
        existingSecret: (hidden)
        imagePullSecrets:
        - (hidden)
        notes: (hidden)
        password: (hidden)
    machineGlobalConfig:
      datastore-endpoint: (hidden)
      kube-apiserver-arg:
      - token-auth-file=/etc/tokens.csv
      - oidc-client-secret=(hidden)
      - v=2
      kubelet-arg:
      - a=(hidden)
      - a=(hidden)
