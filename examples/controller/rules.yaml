apiVersion: daytwo/v1
kind: NodeRules
rules: []
