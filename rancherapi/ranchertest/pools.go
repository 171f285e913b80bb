package ranchertest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

const (
	poolLabel       = "rke.cattle.io/rke-machine-pool-name"
	deploymentLabel = "cluster.x-k8s.io/deployment-name"
	setLabel        = "cluster.x-k8s.io/set-name"
)

var (
	roleLabels  = []string{"rke.cattle.io/etcd-role", "rke.cattle.io/control-plane-role", "rke.cattle.io/worker-role"}
	driverTypes = map[string]reflect.Type{
		"amazonec2": reflect.TypeFor[rancherapi.Amazonec2Config](), "azure": reflect.TypeFor[rancherapi.AzureConfig](),
		"digitalocean": reflect.TypeFor[rancherapi.DigitaloceanConfig](), "harvester": reflect.TypeFor[rancherapi.HarvesterConfig](),
		"linode": reflect.TypeFor[rancherapi.LinodeConfig](), "openstack": reflect.TypeFor[rancherapi.OpenstackConfig](),
		"vmwarevsphere": reflect.TypeFor[rancherapi.VmwarevsphereConfig](),
	}
)

func (s *Server) installDrivers() {
	for name := range driverTypes {
		s.store(ref{drivers, "", name}, tree.Map{"active": name != "linode" && name != "openstack"})
	}
	s.handle("POST /v3/nodedrivers/{name}", norman, func(c call) reply {
		driver := ref{drivers, "", c.PathValue("name")}
		if answer := s.read(c, driver); answer.failed() {
			return answer
		}
		active := c.URL.Query().Get("action") == "activate"
		s.later(func() { s.edit(driver, func(object tree.Map) { object["active"] = active }) })
		return reply{status: http.StatusOK, body: tree.Map{"type": "nodeDriver", "id": driver.name, "active": active}}
	})
}

func dynamicSchema(driver reflect.Type) string {
	fields := tree.Map{}
	for name, value := range tree.Defaults(driver) {
		form := map[reflect.Kind][2]string{reflect.String: {"string", "stringValue"}, reflect.Bool: {"boolean", "boolValue"},
			reflect.Slice: {"array[string]", "stringSliceValue"}}[reflect.ValueOf(value).Kind()]
		fields[name] = tree.Map{"type": form[0], "default": tree.Map{form[1]: value}}
	}
	data, _ := json.Marshal(tree.Map{"resourceFields": fields}) // plain data
	return string(data)
}

func (s *Server) label(r ref, key string) string {
	return tree.Get[string](s.objects[r], "metadata", "labels", key)
}

func (s *Server) machinesOf(cluster ref) (found []ref) {
	for m, object := range s.objects {
		if m.resource != machines || m.namespace != cluster.namespace {
			continue
		}
		meta, _ := object["metadata"].(tree.Map)
		if labels, _ := meta["labels"].(tree.Map); labels[rke.ClusterLabel] == cluster.name {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b ref) int { return cmp.Compare(a.name, b.name) })
	return found
}

func (s *Server) addMachine(cluster ref, name string, pool rancherapi.MachinePool, set string) {
	labels := tree.Map{"cluster.x-k8s.io/cluster-name": cluster.name}
	if pool.Name != "" {
		labels[deploymentLabel], labels[setLabel] = cluster.name+"-"+pool.Name, set
	}
	if pool.Name != "" && s.since("2.6.6") {
		labels[poolLabel] = pool.Name
	}
	for i, has := range []bool{pool.EtcdRole, pool.ControlPlaneRole, pool.WorkerRole} {
		if has {
			labels[roleLabels[i]] = "true"
		}
	}
	meta, machine := tree.Map{"labels": labels}, ref{machines, cluster.namespace, name}
	annotate := func(key string, value any, size int) {
		if size > 0 {
			data, _ := json.Marshal(value) // plain data
			at(meta, "annotations")[key] = string(data)
		}
	}
	annotate(rke.LabelsAnnotation, pool.Labels, len(pool.Labels))
	annotate(rke.TaintsAnnotation, pool.Taints, len(pool.Taints))
	status := s.objects[machine]["status"]
	if status == nil {
		status = tree.Map{"phase": "Pending"}
	}
	s.store(machine, tree.Map{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine",
		"metadata": meta, "spec": tree.Map{"clusterName": cluster.name}, "status": status})
}

// syncPools makes the machines match the pools in one go, or says why it cannot.
func (s *Server) syncPools(r ref, c rancherapi.Cluster) (problem string) {
	for _, pool := range c.Pools() {
		config := ref{plural(pool.MachineConfigRef.Kind), r.namespace, pool.MachineConfigRef.Name}
		if owner := tree.Get[string](s.objects[config], "metadata", "ownerReferences", "[0]", "name"); s.objects[config] == nil {
			return fmt.Sprintf("%s.%s %q not found", pool.MachineConfigRef.Kind, configGroup, r.namespace+"/"+config.name)
		} else if owner != "" && owner != r.name {
			return fmt.Sprintf("can not use %s because it is already owned by cluster %s", config.name, owner)
		}
		s.edit(config, func(object tree.Map) {
			at(object, "metadata", "annotations")["ownerBindingsCreated"] = "true"
			at(object, "metadata")["ownerReferences"] = []tree.Map{{"apiVersion": "provisioning.cattle.io/v1", "kind": "Cluster",
				"name": r.name, "uid": c.UID, "controller": true, "blockOwnerDeletion": true}}
		})
	}
	stale := slices.DeleteFunc(s.machinesOf(r), func(m ref) bool { return s.label(m, deploymentLabel) == "" })
	for _, pool := range c.Pools() {
		if pool.Paused {
			stale = slices.DeleteFunc(stale, func(m ref) bool { return s.label(m, deploymentLabel) == r.name+"-"+pool.Name })
			continue
		}
		set := fmt.Sprintf("%s-%s-%s", r.name, pool.Name, s.templateHash(r, pool))
		for i := range pool.Size() {
			name := fmt.Sprintf("%s-%d", set, i)
			stale = slices.DeleteFunc(stale, func(m ref) bool { return m.name == name })
			s.addMachine(r, name, pool, set)
		}
	}
	for _, machine := range stale {
		delete(s.objects, machine)
		delete(s.objects, nodeOf(machine))
	}
	return ""
}

// templateHash changes when a pool's machines must be replaced.
func (s *Server) templateHash(cluster ref, pool rancherapi.MachinePool) string {
	values := maps.Clone(s.objects[ref{plural(pool.MachineConfigRef.Kind), cluster.namespace, pool.MachineConfigRef.Name}])
	schema := tree.Get[tree.Map](tree.From(json.RawMessage(pool.DynamicSchemaSpec)), "resourceFields")
	maps.DeleteFunc(values, func(field string, value any) bool {
		return field == "metadata" || schema != nil && schema[field] == nil || value == "" || reflect.DeepEqual(value, []any{})
	})
	if !s.since("2.8") {
		values["template"] = []any{pool.Labels, pool.Taints, pool.EtcdRole, pool.ControlPlaneRole, pool.WorkerRole,
			pool.DrainBeforeDelete}
	}
	data, _ := json.Marshal(values) // plain data
	return fmt.Sprintf("%.4x", sha256.Sum256(data))
}
