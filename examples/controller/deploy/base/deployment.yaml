apiVersion: apps/v1
kind: Deployment
metadata: {namespace: daytwo-system, name: daytwo-controller}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: daytwo-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: daytwo-controller}
    spec:
      serviceAccountName: daytwo-controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: daytwo-controller}
      containers:
      - name: controller
        image: daytwo-controller
        # With an owner of its own, it leaves alone what nodeprops sync has set from other rules.
        args: [--rules=/etc/daytwo/rules.yaml, --owner=daytwo-controller]
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        # A subPath would keep edits of the ConfigMap from arriving.
        volumeMounts:
        - {name: rules, mountPath: /etc/daytwo, readOnly: true}
      volumes:
      - name: rules
        configMap: {name: daytwo-rules}
