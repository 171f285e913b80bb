package capa

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// bootstrapSpec is that of a NodeadmConfig or of an EKSConfig.
type bootstrapSpec struct {
	Kubelet struct {
		Flags []string `json:"flags"`
	} `json:"kubelet,omitzero"`
	KubeletExtraArgs map[string]string `json:"kubeletExtraArgs,omitempty"`
}

// writeDeployments spreads the nodes over one MachineDeployment a subnet, since
// each stays in one zone and volumes are tied to theirs.
func (r *replacement) writeDeployments(w *writer) {
	image, found := find(r.stock(), func(name string) bool { return !r.retired(name) && r.im.capa.lookup(name) != "" })
	if !found {
		r.noImage("Use a managed node group instead: leave out --machine-deployments.\nOr upgrade CAPA, or write a MachineDeployment whose ami.id names that image.")
		return
	}
	if len(r.SubnetIDs) == 0 {
		r.report(finding.Blocker, CodeResourceMissing, "The old pool names no subnet, so there is none for the new machines.", "Set the subnets of its Auto Scaling group.")
		return
	}
	lookup := r.im.capa.lookup(image)
	config, machine := r.writeBootstrap(w, lookup, true), r.machine(lookup, r.im.capa.has(overridesGroups))
	machine.IAMInstanceProfile, machine.AdditionalTags = lastSegment(r.RoleARN), r.Tags
	// nodeadm reads the user data itself, so it cannot be in Secrets Manager.
	machine.CloudInit.InsecureSkipSecretsManager = usesNodeadm(lookup)
	if r.CapacityType == "SPOT" {
		machine.SpotMarketOptions = &struct{}{}
	}
	for i, subnet := range r.SubnetIDs {
		share := func(total int32) int32 { return (total + int32(len(r.SubnetIDs)-1-i)) / int32(len(r.SubnetIDs)) }
		name := childName(w.options.Name, fmt.Sprintf("%s-%d", r.Name, i))
		machine.Subnet.ID = subnet
		spec := w.workers(new(share(r.Size.Desired)), r.Version, write(w, machineTemplateKind, name, nil, template(machine)))
		spec.Template.Spec.Bootstrap.ConfigRef = config
		spec.Template.Metadata.Labels = map[string]string{clusterv1.ClusterNameLabel: w.options.Name, clusterv1.MachineDeploymentNameLabel: name}
		spec.Selector = &metav1.LabelSelector{MatchLabels: spec.Template.Metadata.Labels}
		var bounds map[string]string
		if r.Size.Min != r.Size.Max {
			bounds = map[string]string{
				clusterv1.AutoscalerMinSizeAnnotation: fmt.Sprint(share(r.Size.Min)),
				clusterv1.AutoscalerMaxSizeAnnotation: fmt.Sprint(share(r.Size.Max)),
			}
		}
		write(w, deploymentKind, name, bounds, spec)
	}
	r.checkNodeAccess(machine.IAMInstanceProfile)
	r.lost.when(r.AMIType != "" && r.AMIType != image, daytwo.Warning, "AMI type %s", r.AMIType)
	r.lost.when(r.Repair != nil && *r.Repair, daytwo.Warning, "node repair")
	r.lost.when(r.MaxUnavailable > 1 || r.MaxUnavailablePercentage > 0, daytwo.Warning, "how many nodes an update takes at once")
	r.summarise("Pool/"+r.Name, fmt.Sprintf("%s as %d MachineDeployments", image, len(r.SubnetIDs)))
}

func usesNodeadm(lookup string) bool { return strings.Contains(lookup, "2023") }

// writeBootstrap writes a template for MachineDeployments, or else the config of a MachinePool.
func (r *replacement) writeBootstrap(w *writer, lookup string, asTemplate bool) reference {
	args := map[string]string{}
	if len(r.Labels) > 0 {
		args["node-labels"] = labels.Set(r.Labels).String()
	}
	if len(r.Taints) > 0 {
		args["register-with-taints"] = strings.Join(names(r.Taints, func(t Taint) string {
			return t.Key + "=" + ptr.Deref(t.Value, "") + ":" + string(t.Effect)
		}), ",")
	}
	kind, spec := schema.GroupKind{Group: "bootstrap.cluster.x-k8s.io", Kind: "EKSConfig"}, bootstrapSpec{KubeletExtraArgs: args}
	if usesNodeadm(lookup) {
		kind.Kind, spec = "NodeadmConfig", bootstrapSpec{}
		spec.Kubelet.Flags = names(sortedKeys(args), func(name string) string { return "--" + name + "=" + args[name] })
	}
	if !asTemplate {
		return write(w, kind, childName(w.options.Name, r.Name), nil, spec)
	}
	kind.Kind += "Template"
	return write(w, kind, childName(w.options.Name, r.Name), nil, template(spec))
}

func (r *replacement) checkNodeAccess(profile string) {
	if !slices.ContainsFunc(r.im.Instances, func(i Instance) bool { return i.Profile == profile }) {
		r.report(finding.Warning, CodeResourceMissing,
			"CAPA needs an instance profile with the same name as the node role, and no node uses a profile named "+profile+". Without it, no instance launches.",
			"Create that instance profile, with the role of the same name, unless it exists.")
	}
	if entry, _ := r.im.accessEntry(r.RoleARN); !r.im.Cluster.usesConfigMap() && entry.Type != "EC2_LINUX" {
		r.report(finding.Warning, CodeResourceMissing,
			"The cluster ignores aws-auth, and CAPA creates no access entry for "+r.RoleARN+". Without one, the new nodes cannot join.",
			"Create one of type EC2_LINUX: "+terminal.Command("aws", "eks", "create-access-entry",
				"--region", r.im.Cluster.region(), "--cluster-name", r.im.Cluster.Name, "--principal-arn", r.RoleARN, "--type", "EC2_LINUX"))
	}
}
