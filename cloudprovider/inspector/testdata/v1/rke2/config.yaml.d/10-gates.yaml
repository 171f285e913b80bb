kubelet-arg: [feature-gates=CSIMigrationAWS=true, v=2]
