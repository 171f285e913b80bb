apiVersion: daytwo/v1
kind: NodeRules
rules:
- name: gpu
  selector: {matchLabels: {pool: gpu}}
  labels: {node-role.kubernetes.io/gpu: "", node-restriction.kubernetes.io/tier: gold, tier: gold}
  annotations: {example.com/owner: ml}
  taints: [{key: dedicated, value: gpu, effect: NoSchedule}, {key: boot, effect: NoSchedule, once: true}]
