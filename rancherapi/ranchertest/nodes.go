package ranchertest

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// nodeConfig returns what Rancher's planner puts into a machine's config.yaml from
// outside the control plane's spec: no appliedSpec shows whether it has arrived.
func (s *Server) nodeConfig(machine ref, c rancherapi.Cluster) tree.Map {
	annotation := func(key string) []byte {
		return []byte(tree.Get[string](s.objects[machine], "metadata", "annotations", key))
	}
	var taints []corev1.Taint
	_ = json.Unmarshal(annotation(rke.TaintsAnnotation), &taints) // a pool without taints has no annotation
	config := tree.Map{"node-label": string(annotation(rke.LabelsAnnotation)), "node-taint": strings.Join(rke.Taints(taints), ",")}
	for _, role := range roleLabels {
		config[role] = s.label(machine, role)
	}
	if s3 := c.Spec.RKEConfig.Etcd.S3; s.label(machine, roleLabels[0]) == "true" && s3.CloudCredentialName != "" {
		credential := s.objects[ref{credentials, "", s3.CloudCredentialName}]
		value := func(field string) string { return tree.Get[string](credential, s.configKey(credential), field) }
		maps.Copy(config, tree.Map{"etcd-s3-access-key": value("accessKey"), "etcd-s3-secret-key": value("secretKey"),
			"etcd-s3-bucket": cmp.Or(s3.Bucket, value("defaultBucket")), "etcd-s3-folder": cmp.Or(s3.Folder, value("defaultFolder")),
			"etcd-s3-region": cmp.Or(s3.Region, value("defaultRegion")), "etcd-s3-endpoint": cmp.Or(s3.Endpoint, value("defaultEndpoint"))})
	}
	return config
}

func nodeOf(machine ref) ref { return ref{nodes, machine.namespace, machine.name} }

// restartDue reports whether a running node has another config than the planner would give it.
func (s *Server) restartDue(r ref, c rancherapi.Cluster) bool {
	return slices.ContainsFunc(s.machinesOf(r), func(machine ref) bool {
		node := s.objects[nodeOf(machine)]
		return node != nil && !reflect.DeepEqual(node["config"], s.nodeConfig(machine, c))
	})
}

func (s *Server) runNode(machine ref, c rancherapi.Cluster, version string) {
	s.store(nodeOf(machine), tree.Map{"spec": tree.Map{"clusterName": c.Name}, "config": s.nodeConfig(machine, c)})
	s.edit(machine, func(object tree.Map) {
		object["status"] = tree.Map{"phase": "Running", "nodeInfo": tree.Map{"kubeletVersion": version}}
	})
}

// asApplied returns a control plane's spec as the planner records it, which is after it
// has written the cluster's ID into the values of every chart.
func asApplied(spec tree.Map) tree.Map {
	spec = copyOf(spec)
	for _, values := range tree.Get[tree.Map](spec, "chartValues") {
		if values, isMap := values.(tree.Map); isMap {
			at(values, "global", "cattle")["clusterId"] = spec["managementClusterName"]
		}
	}
	return spec
}
