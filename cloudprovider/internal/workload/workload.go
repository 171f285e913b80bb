// Package workload tells which DaemonSets and Deployments serve the cloud, and which nodes their pods may run on.
package workload

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
)

// Workload is a DaemonSet or a Deployment.
type Workload struct {
	Kind, Namespace, Name string
	Pod                   *corev1.PodSpec
	// Wanted is how many pods it should have. Of a DaemonSet, that is how many nodes admit one.
	Wanted, Ready int32
	// Old is how many pods of an earlier template a rollout has yet to replace. They count among the ready ones.
	Old int32
	// Refusal is why the API server does not create its pods, if it has said so.
	Refusal string

	// ControllerImage is set if it runs a cloud controller manager.
	ControllerImage string
	// NodeManager is Azure's cloud-node-manager, which initialises the node that it runs on.
	NodeManager bool
	// CSIController creates and attaches volumes. CSINode mounts them on the node that it runs on.
	CSIController, CSINode bool
	// Driver is the name of its CSI driver, if that can be told.
	Driver string
}

// Object names it in a finding.
func (w Workload) Object() string { return daytwo.ObjectName(w.Kind, w.Namespace, w.Name) }

// Containers are told by their name and image together, since mirrors rename images.
var (
	cloudController = regexp.MustCompile(`cloud-controller-manager|cloud-provider-(aws|vsphere|kubevirt)[:@ ]|` +
		`cpi.release.manager|vsphere-cpi|harvester-cloud-provider`)
	notController = regexp.MustCompile(`\bcsi\b|-operator[:@ ]`)
	csiController = regexp.MustCompile(`(csi|external)-(provisioner|attacher)[:@ ]`)

	// drivers follows the images in each driver's own manifests.
	drivers = []struct {
		name  string
		image *regexp.Regexp
	}{
		{"ebs.csi.aws.com", regexp.MustCompile(`ebs-csi-driver[:@ ]|^ebs-plugin `)},
		{"disk.csi.azure.com", regexp.MustCompile(`azuredisk`)},
		{"file.csi.azure.com", regexp.MustCompile(`azurefile`)},
		{"pd.csi.storage.gke.io", regexp.MustCompile(`persistent-disk-csi-driver|^gce-pd-driver `)},
		{"cinder.csi.openstack.org", regexp.MustCompile(`cinder-csi-plugin`)},
		{"csi.vsphere.vmware.com", regexp.MustCompile(`vsphere.csi.(release.)?driver|csi-vsphere/driver|^vsphere-csi-(controller|node) `)},
	}
)

// All returns every workload, in the order of their objects' names.
func All(daemonSets []appsv1.DaemonSet, deployments []appsv1.Deployment) []Workload {
	all := make([]Workload, 0, len(daemonSets)+len(deployments))
	for i := range daemonSets {
		d := &daemonSets[i]
		all = append(all, Workload{
			Kind: "DaemonSet", Namespace: d.Namespace, Name: d.Name, Pod: &d.Spec.Template.Spec,
			Wanted: d.Status.DesiredNumberScheduled, Ready: d.Status.NumberReady,
			Old: unreplaced(d.Status.DesiredNumberScheduled, d.Status.UpdatedNumberScheduled),
		})
	}
	for i := range deployments {
		d := &deployments[i]
		w := Workload{
			Kind: "Deployment", Namespace: d.Namespace, Name: d.Name, Pod: &d.Spec.Template.Spec,
			Wanted: *cmp.Or(d.Spec.Replicas, new(int32(1))), Ready: d.Status.ReadyReplicas,
			Old: unreplaced(d.Status.Replicas, d.Status.UpdatedReplicas),
		}
		for _, c := range Refusals(d.Status) {
			w.Refusal = c.Message
		}
		all = append(all, w)
	}
	for i := range all {
		all[i].recognise()
	}
	slices.SortFunc(all, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// unreplaced is zero without a count of updated pods, which a trimmed dump may lack. A rollout starts by making one.
func unreplaced(pods, updated int32) int32 {
	if updated == 0 {
		return 0
	}
	return max(pods-updated, 0)
}

// Refusals returns the conditions that say why a Deployment's pods are not created.
func Refusals(status appsv1.DeploymentStatus) (refusals []appsv1.DeploymentCondition) {
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			refusals = append(refusals, c)
		}
	}
	return refusals
}

func (w *Workload) recognise() {
	for _, c := range w.Pod.Containers {
		text := c.Name + " " + c.Image + " "
		// Most containers are none of these, and need no pattern.
		if !slices.ContainsFunc([]string{"cloud-", "csi", "cpi", "external-", "azure", "ebs-", "gce-pd", "registrar"},
			func(word string) bool { return strings.Contains(text, word) }) {
			continue
		}
		switch {
		case strings.Contains(text, "cloud-node-manager"):
			w.NodeManager = true
		case cloudController.MatchString(text) && !notController.MatchString(c.Name+" "+path.Base(c.Image)+" ") &&
			!strings.Contains(c.Image, "/csi/"):
			w.ControllerImage = c.Image
		case csiController.MatchString(text):
			w.CSIController = true
		case strings.Contains(text, "driver-registrar"):
			w.CSINode = w.Kind == "DaemonSet"
		default:
			for _, driver := range drivers {
				if driver.image.MatchString(text) {
					w.Driver = driver.name
				}
			}
		}
	}
	// Some drivers register themselves, with no sidecar.
	w.CSINode = w.CSINode || w.Driver != "" && w.Kind == "DaemonSet" && !w.CSIController
}

var controllersFlag = regexp.MustCompile(`--controllers[= ]+['"]?([\w*,-]+)`)

// controllers returns the values of a container's --controllers flags, which add up.
func controllers(c corev1.Container) (names []string) {
	for _, flag := range controllersFlag.FindAllStringSubmatch(strings.Join(slices.Concat(c.Command, c.Args), " "), -1) {
		names = append(names, strings.Split(flag[1], ",")...)
	}
	return names
}

// ArgsRead returns the one argument of a container that is read. The others may hold secrets.
func ArgsRead(c corev1.Container) []string {
	if names := controllers(c); names != nil {
		return []string{"--controllers=" + strings.Join(names, ",")}
	}
	return nil
}

// InitialisesNodes reports whether it gives nodes their providerID and removes their taint. A
// controller's list is read as IsControllerEnabled in k8s.io/controller-manager/app reads it.
func (w Workload) InitialisesNodes() bool {
	for _, c := range w.Pod.Containers {
		if c.Image != w.ControllerImage || w.ControllerImage == "" {
			continue
		}
		names := controllers(c)
		for _, name := range names {
			if loop := strings.TrimSuffix(name, "-controller"); loop == "cloud-node" || loop == "-cloud-node" {
				return loop == "cloud-node"
			}
		}
		return names == nil || slices.Contains(names, "*")
	}
	return w.NodeManager
}
