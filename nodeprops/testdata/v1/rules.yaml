apiVersion: daytwo/v1
kind: NodeRules
rules:
- name: gpu
  selector: {matchLabels: {pool: gpu}}
  nodeNames: ["gpu-*"]
  labels: {tier: gold}
  annotations: {example.com/owner: ml}
  taints: [{key: dedicated, value: gpu, effect: NoSchedule}, {key: boot, effect: NoSchedule, once: true}]
  omitDefaults: [node.kubernetes.io/exclude-from-external-load-balancers]
