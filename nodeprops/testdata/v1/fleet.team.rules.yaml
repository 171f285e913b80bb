apiVersion: daytwo/v1
kind: NodeRules
rules:
- name: team
  nodeNames: ["gpu-*", web-1]
  labels: {node-restriction.kubernetes.io/team: a}
  taints: [{key: team, value: a, effect: PreferNoSchedule}]
