package rancherapi

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo/daytwo/internal/input"
)

// Registration holds Rancher's commands for joining a custom cluster, which lack
// roles. Each contains the cluster's token.
type Registration struct {
	Linux           string `json:"nodeCommand"`
	InsecureLinux   string `json:"insecureNodeCommand"`
	Windows         string `json:"windowsNodeCommand"`
	InsecureWindows string `json:"insecureWindowsNodeCommand"`
}

// NodeOptions describe a node that is to join.
type NodeOptions struct {
	// At least one role is required. A Windows node is always and only a worker.
	Etcd         bool `json:"etcd,omitempty"`
	ControlPlane bool `json:"controlPlane,omitempty"`
	Worker       bool `json:"worker,omitempty"`
	// Windows asks for PowerShell instead of sh.
	Windows bool `json:"windows,omitempty"`
	// Insecure fetches the installer without verifying Rancher's certificate, for
	// nodes that do not trust its CA yet.
	Insecure bool   `json:"insecure,omitempty"`
	Name     string `json:"name,omitempty"`
	// An address is an IP address, or whatever else the installer takes, such as
	// the name of an interface or "awslocal".
	Address         string            `json:"address,omitempty"`
	InternalAddress string            `json:"internalAddress,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Taints          []corev1.Taint    `json:"taints,omitempty"`
}

const windowsLabel = "-Label 'cattle.io/os=windows"

var address = regexp.MustCompile(`^([\w:][\w.:%-]*)?$`)

// Command returns the line to run on the node. The installer splits values at
// commas and puts them into HTTP headers, so quoting is not enough: whatever is
// not a valid label, taint, name or address is refused.
func (r Registration) Command(o NodeOptions) (string, error) {
	if err := o.Validate(); err != nil {
		return "", err
	}
	command := r.Linux
	switch {
	case o.Windows && o.Insecure:
		command = r.InsecureWindows
	case o.Windows:
		command = r.Windows
	case o.Insecure:
		command = r.InsecureLinux
	}
	// Rancher's Kubernetes API leaves "{token}" in place from 2.15.
	if command = strings.TrimSpace(command); command == "" || strings.Contains(command, "{token}") {
		return "", input.Errorf("the registration holds no usable command; read it again from /v3/clusterregistrationtokens")
	}
	var labels, taints []string
	for _, key := range slices.Sorted(maps.Keys(o.Labels)) {
		labels = append(labels, key+"="+o.Labels[key])
	}
	for _, taint := range o.Taints {
		taints = append(taints, taint.Key+"="+taint.Value+":"+string(taint.Effect)) // ignored without the "="
	}
	if !o.Windows {
		return command + o.roleFlags() + flag("--node-name", o.Name) + flag("--address", o.Address) +
			flag("--internal-address", o.InternalAddress) + flag("--label", labels...) + flag("--taints", taints...), nil
	}
	// PowerShell takes each parameter once.
	if joined := strings.Join(labels, ","); !strings.Contains(command, windowsLabel) {
		command += flag("-Label", joined)
	} else if joined != "" {
		command = strings.Replace(command, windowsLabel, windowsLabel+","+joined, 1)
	}
	return command + flag("-NodeName", o.Name) + flag("-Address", o.Address) +
		flag("-InternalAddress", o.InternalAddress) + flag("-Taint", strings.Join(taints, ",")), nil
}

// Validate returns the error that [Registration.Command] would return for o, so
// that a typo need not wait for Rancher to make the command.
func (o NodeOptions) Validate() error {
	problems := labelProblems(o.Labels, o.Taints)
	if key, refused := find(slices.Sorted(maps.Keys(o.Labels)), kubeletRefuses); refused {
		problems = append(problems, "the kubelet does not start with the label "+key+"; set it on the Node afterwards")
	}
	if _, set := o.Labels["cattle.io/os"]; set {
		problems = append(problems, "the label cattle.io/os belongs to Rancher")
	}
	if o.Windows && (o.Etcd || o.ControlPlane) {
		problems = append(problems, "a Windows node can only be a worker")
	}
	if !o.Windows && o.roleFlags() == "" {
		problems = append(problems, "a node needs a role: etcd, control plane or worker")
	}
	problems = append(problems, explain("node name", o.Name, validation.IsDNS1123Subdomain(cmp.Or(o.Name, "a")))...)
	for _, text := range []string{o.Address, o.InternalAddress} {
		if !address.MatchString(text) {
			problems = append(problems, explain("address", text, []string{"not an IP address or an interface"})...)
		}
	}
	if len(problems) > 0 {
		return input.Errorf("%s", strings.Join(problems, "; "))
	}
	return nil
}

func (o NodeOptions) roleFlags() (flags string) {
	for i, has := range []bool{o.Etcd, o.ControlPlane, o.Worker} {
		if has {
			flags += []string{" --etcd", " --controlplane", " --worker"}[i]
		}
	}
	return flags
}

// flag repeats a flag for each value. Checked values hold no quotes.
func flag(name string, values ...string) (text string) {
	for _, value := range values {
		if value != "" {
			text += " " + name + " '" + value + "'"
		}
	}
	return text
}

func labelProblems(labels map[string]string, taints []corev1.Taint) []string {
	var problems []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		problems = append(problems, explain("label", key+"="+labels[key],
			append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...))...)
	}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for _, taint := range taints {
		reasons := append(validation.IsQualifiedName(taint.Key), validation.IsValidLabelValue(taint.Value)...)
		if !slices.Contains(effects, taint.Effect) {
			reasons = append(reasons, "the effect must be NoSchedule, PreferNoSchedule or NoExecute")
		}
		problems = append(problems, explain("taint", taint.ToString(), reasons)...)
	}
	return problems
}

// explain words the first reason, without the examples that apimachinery appends.
func explain(what, text string, reasons []string) []string {
	if len(reasons) == 0 {
		return nil
	}
	reason, _, _ := strings.Cut(reasons[0], " (e.g.")
	return []string{what + " " + strconv.Quote(text) + ": " + reason}
}
