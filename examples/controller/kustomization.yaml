apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deploy/base]
# Each mode adds its flag and its rights. move-init-nodes needs init-nodes too.
components:
- deploy/own-nodes
# - deploy/workload-nodes
# - deploy/init-nodes
# - deploy/move-init-nodes
# No image is published: build one from the Containerfile, and name it here.
images:
- {name: daytwo-controller, newName: registry.example.com/daytwo-controller, newTag: v1}
# The name stays the same, so an edit reaches the running pods.
configMapGenerator:
- namespace: daytwo-system
  name: daytwo-rules
  files: [rules.yaml]
  options: {disableNameSuffixHash: true}
