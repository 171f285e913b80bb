apiVersion: v1
kind: Pod
metadata: {name: kube-apiserver, namespace: kube-system, labels: {tier: control-plane}}
spec:
  containers:
  - name: kube-apiserver
    image: registry.k8s.io/kube-apiserver:v1.28.15
    command: [/go-runner, --log-file=/var/log/a, /usr/local/bin/kube-apiserver]
    args: [--enable-admission-plugins=NodeRestriction, -v=2, --profiling]
---
apiVersion: v1
kind: Pod
metadata: {name: kube-scheduler, namespace: kube-system, labels: {tier: control-plane}}
spec:
  containers:
  - name: main
    image: registry.example.com:5000/kube-scheduler:v1.28.15@sha256:00
    command: [sh, -c, "exec kube-scheduler --feature-gates SidecarContainers=true 2>&1 | tee --append /var/log/s"]
