package initnode

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/initnode/internal/rke"
)

// secretObject is a Secret, or only its metadata. Its data holds the cluster's
// tokens, so nothing of it may be kept or quoted in an error.
type secretObject struct {
	Metadata metadata          `json:"metadata"`
	Data     map[string][]byte `json:"data"`
}

func (o secretObject) planSecret() PlanSecret {
	flag := func(name string) bool { return o.Metadata.Labels["rke.cattle.io/"+name] == "true" }
	note := func(name string) string { return o.Metadata.Annotations["rke.cattle.io/"+name] }
	secret := PlanSecret{
		Name:            o.Metadata.Name,
		Found:           true,
		UID:             o.Metadata.UID,
		ResourceVersion: o.Metadata.ResourceVersion,
		Etcd:            flag("etcd-role"),
		ControlPlane:    flag("control-plane-role"),
		Worker:          flag("worker-role"),
		Marked:          o.Metadata.Labels[rke.MarkLabel] == "true",
		MachineID:       o.Metadata.Labels[rke.MachineIDLabel],
		JoinURL:         o.Metadata.Annotations[rke.JoinURLAnnotation],
		Draining:        note("drain-options")+note("pre-drain")+note("post-drain")+note("uncordon") != "",
	}
	_, secret.Labelled = rke.ReadRecord(o.Metadata.Annotations[rke.LabelledAnnotation])
	joinedTo, known := o.Metadata.Annotations["rke.cattle.io/joined-to"]
	probesPassed, stamped := o.Metadata.Annotations["rke.cattle.io/plan-probes-passed"]
	switch {
	case len(o.Data["plan"]) > 0:
		secret.State, secret.FailingProbes = o.state()
		if !known { // before Rancher 2.7.5, and for a while after an upgrade from there
			joinedTo, known = o.configuredServer()
		}
	case probesPassed != "":
		secret.State, secret.MetadataOnly = PlanHealthy, true
	case stamped:
		secret.State, secret.MetadataOnly = PlanPending, true
	case known || secret.JoinURL != "":
		secret.State, secret.MetadataOnly = PlanUnknown, true
	default:
		secret.State, known = PlanNone, true
	}
	secret.JoinedTo, secret.JoinedToUnknown = joinedTo, !known
	return secret
}

// state follows SecretToNode in pkg/capr/planner/store.go, except that absent
// probes do not pass for healthy ones.
func (o secretObject) state() (PlanState, []string) {
	reported := string(o.Data["plan-state"]) // from Rancher 2.15
	switch {
	case reported == "succeeded":
	case reported == "failed" || o.failed():
		return PlanFailed, nil
	case reported == "in-progress" || !bytes.Equal(o.Data["plan"], o.Data["appliedPlan"]):
		return PlanPending, nil
	}
	var probes map[string]struct{ Healthy bool } // empty on an etcd-only K3s server, which has none
	if json.Unmarshal(o.Data["probe-statuses"], &probes) != nil || probes == nil {
		return PlanProbing, nil
	}
	known := []string{"calico", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"}
	var failing []string
	for name, probe := range probes {
		if !slices.Contains(known, name) {
			name = "other"
		}
		if !probe.Healthy {
			failing = append(failing, name)
		}
	}
	if len(failing) == 0 {
		return PlanHealthy, nil
	}
	slices.Sort(failing)
	return PlanProbing, slices.Compact(failing)
}

func (o secretObject) failed() bool {
	// An absent number reads as 0, and a threshold of 0 acts like the default of 1.
	count, _ := strconv.Atoi(string(o.Data["failure-count"]))
	threshold, _ := strconv.Atoi(string(o.Data["failure-threshold"]))
	return count > 0 && threshold != -1 && count >= threshold &&
		string(o.Data["failed-checksum"]) == fmt.Sprintf("%x", sha256.Sum256(o.Data["plan"]))
}

// configuredServer returns the server that the plan's config file joins.
func (o secretObject) configuredServer() (string, bool) {
	var plan struct {
		Files []struct {
			Path    string
			Content []byte
		}
	}
	if json.Unmarshal(o.Data["plan"], &plan) != nil {
		return "", false
	}
	for _, file := range plan.Files {
		var config struct{ Server string }
		if strings.HasSuffix(file.Path, "/50-rancher.yaml") && json.Unmarshal(file.Content, &config) == nil {
			return config.Server, true
		}
	}
	return "", false
}
