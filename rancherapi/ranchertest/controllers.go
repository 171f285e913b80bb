package ranchertest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

const noNodes = "waiting for at least one control plane, etcd, and worker node to be registered"

// changed starts the controllers of a cluster, or of the one that owns a config.
// They take several steps, and the old conditions show until the second.
func (s *Server) changed(r ref) {
	if r.group() == configGroup {
		r = ref{clusters, r.namespace, tree.Get[string](s.objects[r], "metadata", "ownerReferences", "[0]", "name")}
	}
	if r.resource == clusters {
		s.run(r, s.adopt, s.start, s.provision, s.serveAuthTokens)
	}
}

func (s *Server) run(r ref, steps ...func(ref, rancherapi.Cluster)) {
	s.later(func() {
		var c rancherapi.Cluster
		if s.objects[r] == nil || tree.Into(s.objects[r], &c) != nil || c.DeletionTimestamp != nil {
			return
		}
		if steps[0](r, c); len(steps) > 1 {
			s.run(r, steps[1:]...)
		}
	})
}

// setCondition dates each change of a condition a second after its last.
func setCondition(object tree.Map, name, status, message string) {
	conditions := tree.Get[[]any](object, "status", "conditions")
	i := slices.IndexFunc(conditions, func(c any) bool { return tree.Get[string](c, "type") == name })
	if i < 0 {
		i, conditions = len(conditions), append(conditions, nil)
	} else if tree.Get[string](conditions[i], "status") == status && tree.Get[string](conditions[i], "message") == message {
		return
	}
	last, _ := time.Parse(time.RFC3339, cmp.Or(tree.Get[string](conditions[i], "lastUpdateTime"), timestamp)) // any time will do
	condition := tree.Map{"type": name, "status": status, "lastUpdateTime": last.Add(time.Second).Format(time.RFC3339)}
	if message != "" {
		condition["message"], condition["reason"] = message, map[string]string{"Unknown": "Waiting", "False": "Error"}[status]
	}
	conditions[i], at(object, "status")["conditions"] = condition, conditions
}

func (s *Server) adopt(r ref, c rancherapi.Cluster) {
	id := cmp.Or(c.Status.ClusterName, s.name("c-m-000"))
	if cluster := (ref{managed, "", id}); s.objects[cluster] == nil {
		s.store(cluster, tree.Map{"name": r.name})
		s.later(func() { s.readers[cluster] = c.Annotations[creator] })
	}
	s.edit(r, func(object tree.Map) {
		if len(c.Finalizers) == 0 {
			at(object, "metadata")["finalizers"] = []string{"wrangler.cattle.io/provisioning-cluster-remove",
				"wrangler.cattle.io/rke-cluster-remove"}
		}
		if s.since("2.11") {
			at(object, "metadata", "annotations")["provisioning.cattle.io/management-cluster-display-name"] = r.name
		}
		s.fillZeros(object)
		for i, pool := range c.Pools() {
			if driver := driverTypes[driverName(pool)]; pool.DynamicSchemaSpec == "" && driver != nil && s.since("2.7.2") {
				at(object, "spec", "rkeConfig")["machinePools"].([]any)[i].(tree.Map)["dynamicSchemaSpec"] = dynamicSchema(driver)
			}
		}
		at(object, "status")["clusterName"], at(object, "status")["fleetWorkspaceName"] = id, r.namespace
		setCondition(object, "Created", "True", "")
	})
	s.edit(r, func(object tree.Map) {
		at(object, "status")["observedGeneration"] = at(object, "metadata")["generation"]
	})
}

// fillZeros adds what a trip through Rancher's Go structs adds.
func (s *Server) fillZeros(object tree.Map) {
	at(object, "spec", "localClusterAuthEndpoint")
	rke := tree.Get[tree.Map](object, "spec", "rkeConfig")
	if rke == nil {
		return
	}
	rke["chartValues"], rke["machineGlobalConfig"] = tree.Get[any](rke, "chartValues"), tree.Get[any](rke, "machineGlobalConfig")
	for _, field := range []string{"machinePoolDefaults", "dataDirectories"} {
		if s.since(rkeFields[field]) {
			at(rke, field)
		}
	}
	for _, role := range []string{"controlPlaneDrainOptions", "workerDrainOptions"} {
		drain := at(rke, "upgradeStrategy", role)
		for field, zero := range (tree.Map{"enabled": false, "force": false, "deleteEmptyDirData": false, "disableEviction": false,
			"gracePeriod": 0, "timeout": 0, "skipWaitForDeleteTimeoutSeconds": 0}) {
			drain[field] = cmp.Or(drain[field], zero)
		}
	}
}

// planeSpec returns the spec of a cluster's RKEControlPlane.
func (s *Server) planeSpec(r ref) tree.Map {
	spec := copyOf(tree.Get[tree.Map](s.objects[r], "spec"))
	plane := at(spec, "rkeConfig")
	delete(plane, "machinePools")
	delete(plane, "machinePoolDefaults")
	for _, field := range []string{"kubernetesVersion", "agentEnvVars", "localClusterAuthEndpoint"} {
		if spec[field] != nil {
			plane[field] = spec[field]
		}
	}
	plane["clusterName"], plane["managementClusterName"] = r.name, tree.Get[string](s.objects[r], "status", "clusterName")
	return plane
}

func (s *Server) start(r ref, c rancherapi.Cluster) {
	s.edit(ref{managed, "", c.Status.ClusterName}, func(object tree.Map) { object["token"] = "join-" + c.Status.ClusterName })
	if c.Spec.RKEConfig == nil {
		return
	}
	plane := ref{controlPlanes, r.namespace, r.name}
	generation := tree.Get[int64](s.objects[plane], "metadata", "generation")
	object := tree.Map{"apiVersion": "rke.cattle.io/v1", "kind": "RKEControlPlane", "spec": s.planeSpec(r),
		"status":   s.objects[plane]["status"],
		"metadata": tree.Map{"labels": tree.Map{"cluster.x-k8s.io/cluster-name": r.name}}}
	s.store(plane, object)
	if tree.Get[int64](s.objects[plane], "metadata", "generation") > generation {
		s.configure(r, c)
	}
}

func (s *Server) configure(r ref, _ rancherapi.Cluster) { s.report(r, "Unknown", "configuring nodes") }

// report sets the control plane's Ready, and the cluster's copies of it.
func (s *Server) report(r ref, status, message string) {
	s.edit(ref{controlPlanes, r.namespace, r.name}, func(object tree.Map) {
		setCondition(object, "Ready", status, message)
		at(object, "status")["observedGeneration"] = at(object, "metadata")["generation"]
	})
	s.edit(r, func(object tree.Map) {
		for _, name := range []string{"Updated", "Provisioned", "Ready"} {
			if name != "Updated" || s.since("2.6.6") {
				setCondition(object, name, status, message)
			}
		}
		if status == "True" {
			at(object, "status")["ready"] = true // and never false again
		}
	})
}

func (s *Server) provision(r ref, c rancherapi.Cluster) {
	cluster, plane := ref{managed, "", c.Status.ClusterName}, ref{controlPlanes, r.namespace, r.name}
	s.edit(cluster, func(object tree.Map) { object["commands"] = true })
	if c.Spec.RKEConfig == nil {
		return
	}
	if problem := s.syncPools(r, c); problem != "" {
		s.edit(r, func(object tree.Map) { setCondition(object, "RKECluster", "False", problem) })
		return
	}
	s.edit(r, func(object tree.Map) { setCondition(object, "RKECluster", "True", "") })
	if s.stuck[r] != "" {
		s.report(r, "Unknown", s.stuck[r])
		return
	}
	all := s.machinesOf(r)
	for _, role := range roleLabels {
		if !slices.ContainsFunc(all, func(m ref) bool { return s.label(m, role) == "true" }) {
			s.report(r, "Unknown", noNodes)
			return
		}
	}
	// All looks settled until the planner meets the edited Machines. It reads an S3
	// credential only now, since no change to one wakes it.
	if c.Status.Conditions.Get("Provisioned").Status == "True" && s.restartDue(r, c) {
		s.run(r, s.configure, s.provision)
		return
	}
	version := tree.Get[string](s.objects[plane], "spec", "kubernetesVersion")
	for _, machine := range all {
		s.runNode(machine, c, version)
	}
	s.edit(plane, func(object tree.Map) { s.operate(r, at(object, "spec"), at(object, "status")) })
	s.edit(cluster, func(object tree.Map) { object["connected"], object["version"] = true, version })
	s.report(r, "True", "")
}

// operate runs the one-shot operations whose trigger changed, and notes the spec as applied.
func (s *Server) operate(r ref, spec, status tree.Map) {
	for trigger, last := range map[string]string{"etcdSnapshotCreate": "Finished", "etcdSnapshotRestore": "Finished",
		"rotateEncryptionKeys": "Done"} {
		if len(tree.Diff(tree.Get[tree.Map](spec, trigger), tree.Get[tree.Map](status, trigger))) == 0 {
			continue
		}
		status[trigger], status[trigger+"Phase"] = spec[trigger], last
		if trigger == "etcdSnapshotCreate" {
			s.store(ref{snapshots, r.namespace, fmt.Sprintf("%s-on-demand-%d", r.name, tree.Get[int64](spec, trigger, "generation"))},
				tree.Map{"apiVersion": "rke.cattle.io/v1",
					"kind": "ETCDSnapshot", "spec": tree.Map{"clusterName": r.name}, "snapshotFile": tree.Map{"status": "successful"}})
		}
	}
	if generation := tree.Get[int64](spec, "rotateCertificates", "generation"); generation > 0 {
		status["certificateRotationGeneration"] = generation
	}
	if s.since("2.7.2") {
		status["appliedSpec"] = asApplied(spec)
	}
}

// serveAuthTokens installs the CRD that the authorized endpoint needs.
func (s *Server) serveAuthTokens(_ ref, c rancherapi.Cluster) {
	s.edit(ref{managed, "", c.Status.ClusterName}, func(object tree.Map) {
		object["authTokens"] = object["connected"] == true && c.Spec.LocalClusterAuthEndpoint.Enabled
	})
}

// tearDown takes a standard user's rights away before the object goes.
func (s *Server) tearDown(r ref) {
	cluster := ref{managed, "", tree.Get[string](s.objects[r], "status", "clusterName")}
	delete(s.readers, r)
	delete(s.readers, cluster)
	if r.resource != clusters {
		delete(s.objects, r)
		return
	}
	s.edit(r, func(object tree.Map) {
		setCondition(object, "Removed", "Unknown", "waiting for machines to be deleted")
	})
	s.later(func() {
		for other, object := range s.objects {
			owners := []string{tree.Get[string](object, "spec", "clusterName"),
				tree.Get[string](object, "metadata", "ownerReferences", "[0]", "name")}
			if other == r || other.namespace == r.namespace && slices.Contains(owners, r.name) {
				delete(s.objects, other)
			}
		}
		s.later(func() { delete(s.objects, cluster) })
	})
}

func driverName(pool rancherapi.MachinePool) string {
	return strings.ToLower(strings.TrimSuffix(pool.MachineConfigRef.Kind, "Config"))
}
