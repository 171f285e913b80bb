package cloudprovider

import (
	"fmt"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

// Pieces of a dump of an OpenStack cluster.
const (
	uninitializedTaint = "{key: " + taintUninitialized + ", value: 'true', effect: NoSchedule}"
	tolerant           = "tolerations: [{operator: Exists}], "
	ccm                = "{name: m, image: 'example.com/openstack-cloud-controller-manager:v1.31.1'}"
	azureCCM           = "{name: m, image: example.com/azure-cloud-controller-manager, args: ['--password=hunter2', '--controllers', '*,-cloud-node']}"
	nodeManager        = "{name: m, image: example.com/azure-cloud-node-manager}"
	cinderController   = "{name: a, image: 'example.com/cinder-csi-plugin:v1'}, {name: b, image: 'example.com/csi-provisioner:v4'}"
	cinderNode         = "{name: a, image: 'example.com/cinder-csi-plugin:v1'}, {name: b, image: 'example.com/csi-node-driver-registrar:v2'}"
	cinderZone         = "topology.cinder.csi.openstack.org/zone"
)

func dumpedNode(name, taints string, registered bool) string {
	role, labels, drivers := "agent", "", ""
	if name == "cp" {
		role, labels = `server","--disable-cloud-controller","true`, "node-role.kubernetes.io/control-plane: 'true', "
	}
	if registered {
		labels, drivers = labels+cinderZone+": east", "{name: cinder.csi.openstack.org, nodeID: x}"
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {%s}, annotations: {rke2.io/node-args: '["%s","--cloud-provider-name","external"]'}},
  spec: {providerID: 'openstack:///4201aaaa-0000-4000-8000-%012[1]x', taints: [%[4]s]}, status: {nodeInfo: {kubeletVersion: v1.31.4+rke2r1}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %[1]s}, spec: {drivers: [%[5]s]}}`, name, labels, role, taints, drivers)
}

func dumpedWorkload(kind, name string, wanted, ready int, pod, containers string) string {
	replicas, status := "", fmt.Sprintf("desiredNumberScheduled: %d, numberReady: %d", wanted, ready)
	if kind == kindDeployment {
		replicas, status = fmt.Sprintf("replicas: %d, ", wanted), fmt.Sprint("readyReplicas: ", ready)
	}
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: ns}, spec: {%stemplate: {spec: {%scontainers: [%s]}}}, status: {%s}}",
		kind, name, replicas, pod, containers, status)
}

func dumpedVolume(zone string) string {
	return `{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {csi: {driver: cinder.csi.openstack.org, volumeHandle: h},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: ` + cinderZone + `, operator: In, values: [` + zone + `]}]}]}}}}`
}

func TestDiagnosisNamesTheCause(t *testing.T) {
	const (
		set, deployment = kindDaemonSet, kindDeployment
		serverTaint     = "{key: node-role.kubernetes.io/etcd, effect: NoExecute}"
		claim           = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: ns%s}, spec: {volumeName: %q}, status: {phase: %s}}"
	)
	healthy := map[string]string{
		"cp": dumpedNode("cp", "", true), "w": dumpedNode("w", "", true), "pv": dumpedVolume("east"),
		"claim": fmt.Sprintf(claim, "", "pv", "Bound"), "ccm": dumpedWorkload(set, "ccm", 1, 1, tolerant, ccm),
		"controller": dumpedWorkload(deployment, "csi", 1, 1, tolerant, cinderController), "plugin": dumpedWorkload(set, "plugin", 2, 2, "", cinderNode),
		"app": dumpedWorkload(deployment, "app", 1, 1, "", "{name: a, image: a}"),
	}
	waiting := dumpedNode("w", uninitializedTaint, true)
	for name, c := range map[string]struct {
		change map[string]string
		// want is the only warning or blocker, as its severity, its code and parts of its text.
		want []string
	}{
		"healthy":                          {},
		"a tainted server needs no plugin": {change: map[string]string{"cp": dumpedNode("cp", serverTaint, false)}},
		"a claim may wait for its pod":     {change: map[string]string{"claim": fmt.Sprintf(claim, "", "", "Pending")}},
		"a lost node explains a lost pod": {change: map[string]string{
			"w": dumpedNode("w", "{key: node.kubernetes.io/unreachable, effect: NoExecute}", true), "plugin": dumpedWorkload(set, "plugin", 2, 1, "", cinderNode),
		}},
		"toleration": {map[string]string{
			"cp": dumpedNode("cp", serverTaint, true), "w": waiting,
			"ccm": dumpedWorkload(set, "ccm", 0, 0, "nodeSelector: {node-role.kubernetes.io/control-plane: 'true'}, ", ccm),
		}, []string{"blocker NodeUninitialized", "tolerations: {key: node-role.kubernetes.io/etcd, operator: Exists, effect: NoExecute}"}},
		"selector": {map[string]string{"ccm": dumpedWorkload(deployment, "ccm", 1, 0, "nodeSelector: {node-role.kubernetes.io/control-plane: ''}, ", ccm)},
			[]string{"warning ControllerMissing", `on cp that label is "true"`}},
		"affinity": {map[string]string{"ccm": dumpedWorkload(set, "ccm", 0, 0, "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
			"{nodeSelectorTerms: [{matchExpressions: [{key: master, operator: Exists}]}]}}}, ", ccm)},
			[]string{"warning ControllerMissing", "node affinity asks for master"}},
		"scaled to zero": {map[string]string{"ccm": dumpedWorkload(deployment, "ccm", 0, 0, "", ccm)}, []string{"warning ControllerMissing", "scaled to zero"}},
		"a CSI controller is not the cloud's": {map[string]string{"w": waiting, "ccm": dumpedWorkload(set, "v", 1, 1, "",
			"{name: a, image: 'example.com/mirrored-cloud-provider-vsphere-csi-release-driver:v3'}")},
			[]string{"blocker NodeUninitialized", "Install the cloud controller manager"}},
		"no node manager": {map[string]string{"w": waiting, "ccm": dumpedWorkload(deployment, "ccm", 1, 1, "", azureCCM)},
			[]string{"blocker NodeUninitialized", "Install cloud-node-manager"}},
		"a node manager that is kept off": {map[string]string{
			"w": waiting, "ccm": dumpedWorkload(deployment, "ccm", 1, 1, "", azureCCM), "manager": dumpedWorkload(set, "manager", 1, 1, "", nodeManager),
		}, []string{"blocker NodeUninitialized", "DaemonSet/ns/manager has no pod there", "do not tolerate"}},
		"CSI controller down": {map[string]string{"controller": dumpedWorkload(deployment, "csi", 2, 0, "", cinderController)},
			[]string{"blocker DriverDown", "Deployment/ns/csi has no ready pod", "do not show why"}},
		"CSI controller missing": {map[string]string{"controller": ""}, []string{"warning DriverDown", "no Deployment"}},
		"node plugin down":       {map[string]string{"plugin": dumpedWorkload(set, "plugin", 2, 1, "", cinderNode)}, []string{"warning DriverDown", "1 of the 2"}},
		"node plugin kept off": {map[string]string{"w": dumpedNode("w", "{key: gpu, effect: NoSchedule}", false)},
			[]string{"warning DriverMissing", "not registered on w", "taint gpu:NoSchedule"}},
		"a pod waits on a tainted server": {map[string]string{"cp": dumpedNode("cp", serverTaint, false),
			"app": dumpedWorkload(deployment, "app", 1, 0, tolerant+"volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], ", "{name: a, image: a}")},
			[]string{"warning DriverMissing", "not registered on cp", "Deployment/ns/app"}},
		"unexplained claim": {map[string]string{"claim": fmt.Sprintf(claim, ", annotations: {volume.kubernetes.io/storage-provisioner: cinder.csi.openstack.org}", "", "Pending")},
			[]string{"warning ClaimPending", "ns/data"}},
		"zone names": {map[string]string{"pv": dumpedVolume("nova")}, []string{"blocker VolumeUnschedulable", "zone=nova", "zone east", "ignore-volume-az"}},
		"class zones": {map[string]string{"class": "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: c}, provisioner: cinder.csi.openstack.org, " +
			"allowedTopologies: [{matchLabelExpressions: [{key: " + cinderZone + ", values: [west]}]}]}"}, []string{"warning VolumeUnschedulable", "zone=west"}},
		"image gone": {map[string]string{"app": dumpedWorkload(deployment, "app", 1, 1, "", "{name: a, image: 'gcr.io/cloud-provider-vsphere/csi/release/syncer:v3.3.1'}")},
			[]string{"warning ImageGone", "registry.k8s.io/csi-vsphere"}},
	} {
		t.Run(name, func(t *testing.T) {
			var dump []byte
			for _, key := range []string{"cp", "w", "pv", "claim", "ccm", "controller", "plugin", "app", "manager", "class"} {
				text, changed := c.change[key]
				if !changed {
					text = healthy[key]
				}
				dump = append(dump, "---\n"+text+"\n"...)
			}
			s, err := DecodeSnapshot(daytwo.File{Name: "dump.yaml", Data: dump})
			testkit.NoError(t, err)
			if strings.Contains(fmt.Sprint(s.Deployments), "hunter2") {
				t.Error("an argument's secret is in the snapshot")
			}
			var got []string
			for _, f := range diagnose(t, s, CheckOptions{}).Findings {
				if f.Severity != daytwo.Info {
					got = append(got, fmt.Sprintln(f.Severity, f.Code, f.Object, f.Message, f.Fix))
				}
			}
			if len(got) != min(len(c.want), 1) {
				t.Fatalf("got %q, want one with %q", got, c.want)
			}
			for _, part := range c.want {
				if !strings.Contains(got[0], part) {
					t.Errorf("%q lacks %q", got[0], part)
				}
			}
		})
	}
}

func TestSetUpsNamePublishedImages(t *testing.T) {
	for _, c := range []struct {
		cloud         Cloud
		version, want string
	}{
		{AWS, "v1.20.15+rke2r1", "v1.20.3"}, {AWS, "v1.21.14+rke2r1", "v1.21.3"}, {AWS, "v1.23.17+rke2r1", "v1.23.20"},
		{AWS, "v1.24.17+rke2r1", "v1.24.19"}, {AWS, "v1.25.16+rke2r1", "v1.25.15"}, {OpenStack, "v1.32.5+rke2r1", "2.32.0"},
		{VSphere, "v1.27.16+k3s1", "image: docker.io/rancher/mirrored-cloud-provider-vsphere-cpi-release-manager"},
		{VSphere, "v1.28.15+k3s1", "image: registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere"},
	} {
		plan := setUp(t, Config{Version: c.version}, SetupOptions{Cloud: c.cloud, Values: allValues})
		if text := fmt.Sprint(plan.Manifests); !strings.Contains(text, c.want) {
			t.Errorf("%s on %s lacks %s:\n%s", c.cloud, c.version, c.want, text)
		}
	}
}
